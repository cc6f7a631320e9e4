"""Where things are on a published site, and what names the site. Its top holds TUF's targets."""

import hashlib
import shlex
from urllib.parse import urlsplit

from feedhost.problems import FeedhostError

FIRST_ROOT = "root.json"
MANIFEST = "update-manifest.xml"
INDEX = "index.html"
METADATA = "metadata"


def site_url(text: str) -> str:
    """The one spelling of a site's address, from that of its top or of a file there."""
    try:
        parts = urlsplit(text.strip())
    except ValueError:
        parts = None
    if not (parts and parts.scheme in ("http", "https") and parts.netloc) or parts.query:
        raise FeedhostError("updates.not_a_site_url")
    top, _, last = parts.path.rpartition("/")
    path = top if last in (FIRST_ROOT, MANIFEST, INDEX) else parts.path
    login, at, host = parts.netloc.rpartition("@")
    return f"{parts.scheme}://{login}{at}{host.lower()}{path.rstrip('/')}/"


def fingerprint(first_root: bytes) -> str:
    """Every later root is signed from the first, so this outlasts a rotation."""
    return f"sha256:{hashlib.sha256(first_root).hexdigest()}"


def trust_command(url: str, first_root: bytes) -> str:
    address = shlex.quote(url or "URL")
    return f"feedhost plugin trust {address} --fingerprint {fingerprint(first_root)}"
