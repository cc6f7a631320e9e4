"""Links from one place in an item to another, such as a footnote and its way back."""

import re
from html import escape
from urllib.parse import quote, unquote

from feedhost.formats.html import REST_OF_TAG, attributes, decode_references
from feedhost.formats.links import clean_link

_OPENING = re.compile(rf"<([a-zA-Z][a-zA-Z0-9]*)(\s{REST_OF_TAG})")
_LINK_TO_A_PLACE = re.compile(r"""(?:href|HREF)\s*=\s*["']?[^"'<>#]{0,2000}+#""")
_SECTION = re.compile(r"<(/?)(?:aside|article|footer|header|nav|section)(?=[\s>])", re.I)


class Footnotes:
    """Gives the places that an item links to ids that nothing else on the page has."""

    def __init__(self, html: str, base: str | None, scope: str) -> None:
        self._base = base
        self._scope = scope
        self._ids: set[str] = set()
        if _LINK_TO_A_PLACE.search(html):
            tags = [self._values(tag) for tag in _OPENING.finditer(html)]
            linked = {self._fragment(each.get("href", "")) for each in tags}
            self._ids = linked & {each["id"] for each in tags if each.get("id")}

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
        name = self._values(tag).get("id")
        return f'<{tag[1]} id="{escape(name)}"{tag[2]}' if name and name in self._ids else tag[0]

    @staticmethod
    def _values(tag: re.Match[str]) -> dict[str, str]:
        values = {key.lower(): decode_references(text) for key, text in attributes(tag[2]).items()}
        if tag[1].lower() == "a" and "name" in values:
            values.setdefault("id", values["name"])
        return values
