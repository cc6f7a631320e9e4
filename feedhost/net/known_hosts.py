"""Trust on first use: each Gemini server's key, a line each, in a file that processes share."""

import fcntl
import hashlib
import re
from datetime import UTC, datetime
from pathlib import Path

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.x509 import Certificate

from feedhost.net.exchange import FetchError
from feedhost.net.urls import Origin

_TIME = "%Y-%m-%dT%H:%M:%SZ"  # which sorts as text


def check_key(
    path: Path, origin: Origin, now: float, faults: list[object], certificate: Certificate
) -> None:
    """Pin a server's key. While another is pinned, a certificate with `faults` is refused."""
    server = origin._replace(host=origin.site).host_and_port
    key = certificate.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    digest = hashlib.sha256(key).hexdigest()
    expires = certificate.not_valid_after_utc.strftime(_TIME)
    pin = rf"^[ \t]*{re.escape(server)}\s+sha256:([0-9a-f]{{64}})\s+(\S+Z)\s*?$"
    try:
        # Lines are only added, and the last one counts, so a crash cannot lose a pin.
        with path.open("a+", encoding="utf-8-sig", errors="replace") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            text = file.read()
            if pins := re.findall(pin, text, re.M):
                pinned, until = pins[-1]
                if pinned == digest and until >= expires:
                    return
                if not faults and (digest, expires) in pins:
                    return  # Servers behind one name may take turns.
                today = datetime.fromtimestamp(now, UTC).strftime(_TIME)
                if faults and pinned != digest and until > today:
                    raise FetchError("net.certificate_changed", server=server, file=path.name)
            gap = "\n" if text and not text.endswith("\n") else ""
            file.buffer.write(f"{gap}{server} sha256:{digest} {expires}\n".encode())
    except OSError as error:
        raise FetchError(
            "net.known_hosts_unwritable", file=path.name, reason=error.strerror
        ) from None
