"""A site's index.html, for people. It is one file, and loads nothing else."""

import hashlib
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import nh3
from importlib_resources import files
from jinja2 import Environment, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup
from packaging.version import Version

from feedhost.sdk.settings import is_required
from feedhost.updates.layout import trust_command
from feedhost.updates.manifest import Release

_SIGNATURE = b'<meta name="generator" content="feedhost publish">'
_README_LEVEL = 4  # of the highest heading in a README


def is_ours(path: Path) -> bool:
    """False for a page that the publisher wrote, which is left alone."""
    return not path.exists() or _SIGNATURE in path.read_bytes()


def render(releases: Iterable[Release], url: str, first_root: bytes) -> bytes:
    template, style, script = (
        files(__package__).joinpath(f"index.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"markdown": _markdown, "libraries": _libraries, "targets": _targets}
    newest_first = sorted(releases, key=lambda each: Version(each.version), reverse=True)
    page = environment.from_string(template).render(
        releases=sorted(newest_first, key=lambda each: each.name),
        url=url,
        command=trust_command(url, first_root),
        is_required=is_required,
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src {_allowed(style)}; script-src {_allowed(script)}",
    )
    return page.encode()


def _allowed(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _markdown(text: str) -> Markup:
    """An author's HTML is shown as text, and an image becomes a link."""
    parser = MarkdownIt("js-default").disable("image")
    tokens = parser.parse(text)
    if tokens and tokens[0].tag == "h1":  # The page has the plugin's name already.
        del tokens[:3]
    headings = [each for each in tokens if each.type in ("heading_open", "heading_close")]
    levels = sorted({each.tag for each in headings})
    for each in headings:
        each.tag = f"h{min(_README_LEVEL + levels.index(each.tag), 6)}"
    html = parser.renderer.render(tokens, parser.options, {})
    # A relative link leads to a file that the site does not have.
    return Markup(nh3.clean(html, link_rel="nofollow noopener noreferrer", url_relative="deny"))


def _libraries(release: Release) -> list[str]:
    wheels = {wheel for each in release.details.libraries for wheel in each.wheels}
    return sorted({f"{wheel.name} {wheel.version}" for wheel in wheels})


def _targets(release: Release) -> dict[str, list[str]]:
    pythons = defaultdict(list)
    for each in release.details.libraries:
        pythons[each.target.platform].append(each.target.python)
    return {platform: sorted(versions) for platform, versions in pythons.items()}
