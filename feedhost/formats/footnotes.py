"""Links from one place in an item to another, such as a footnote and its way back."""

import re
from html import escape
from urllib.parse import quote, unquote

from xxhash import xxh32_hexdigest

from feedhost.formats.html import REST_OF_TAG, attributes, decode_references
from feedhost.formats.links import clean_link

_OPENING = re.compile(rf"<([a-zA-Z][a-zA-Z0-9]*)(\s{REST_OF_TAG})")
# It begins at the "=" of `href`, since a pattern that begins with one fixed character is quick.
_LINK_TO_A_PLACE = re.compile(r"""=(?<=[fF\s]=)\s*["']?[^"'<>#]{0,2000}+#""")
_HASH = re.compile("#|&num")
_NAMING = re.compile(r"(?:id|name)\s*=")
_SECTION = re.compile(r"<(/?)(?:aside|article|footer|header|nav|section)(?=[\s>])", re.I)


class Footnotes:
    """Gives the places that an item links to ids that nothing else on the page has."""

    def __init__(self, html: str, base: str | None, scope: str | None) -> None:
        self._base = base
        self._ids: set[str] = set()
        if _LINK_TO_A_PLACE.search(html):
            tags = set(_OPENING.findall(html))
            if ids := {_id_of(*tag) for tag in tags} - {""}:
                links = (_values(rest).get("href", "") for _, rest in tags if _HASH.search(rest))
                self._ids = ids & set(map(self._fragment, links))
        self._scope = scope or (self._ids and xxh32_hexdigest(f"{base} {html}".encode()))

    def marked(self, html: str) -> str:
        """With each such place in a form that the sanitiser keeps."""
        if not self._ids:
            return html
        return _OPENING.sub(self._with_id, _SECTION.sub(r"<\1div", html))

    def id(self, name: str) -> str | None:
        return f"note-{self._scope}-{quote(name, safe='')}" if name in self._ids else None

    def link(self, href: str) -> str | None:
        """None unless it leads to a place in the item."""
        target = self._ids and self.id(self._fragment(href))
        return f"#{target}" if target else None

    def _fragment(self, href: str) -> str:
        page, _, fragment = href.strip().partition("#")
        if page and fragment and not self._is_own(page):
            return ""
        return unquote(fragment)

    def _is_own(self, page: str) -> bool:
        own = (self._base or "").partition("#")[0]
        return (clean_link(page, self._base) or page).rstrip("/") == own.rstrip("/")

    def _with_id(self, tag: re.Match[str]) -> str:
        name = _id_of(tag[1], tag[2])
        return f'<{tag[1]} id="{escape(name)}"{tag[2]}' if name in self._ids else tag[0]


def _id_of(tag: str, rest: str) -> str:
    if not _NAMING.search(rest.lower()):  # which spares most tags the reading of their attributes
        return ""
    values = _values(rest)
    return values.get("id", values.get("name", "") if tag.lower() == "a" else "")


def _values(rest: str) -> dict[str, str]:
    return {key.lower(): decode_references(text) for key, text in attributes(rest).items()}
