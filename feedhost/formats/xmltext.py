"""The text of a feed's element, which may be plain, escaped HTML, inline XHTML or Base64."""

import binascii
import re
from html import escape

from lxml import etree

from feedhost.formats.entry import NotAFeed
from feedhost.formats.html import VOID_TAGS, as_html, as_text, html_to_text, text_to_html
from feedhost.formats.text import one_line
from feedhost.formats.xmlnames import local_name, role_of
from feedhost.formats.xmltree import Element, tag_of

MAX_NAMESPACES = 200  # each is copied for every piece of inline markup

_PREFIX = re.compile(r"<(/?)[\w.-]+:")
_PREFIXED = re.compile(r"<[\w.-]+:")
_EMPTY_TAG = re.compile(r"<(\w+)([^<>]*)/>")
_SURE_HTML = re.compile(r"</(?:p|a|div|li|span)>|<br ?/?>|<img\s")


def html_of(element: Element | None, plain_by_default: bool = False) -> str | None:
    if element is None:
        return None
    kind, mode = _type_and_mode(element)
    kind = kind.lower()
    if len(element):
        return _inner_markup(element, kind)
    text = _text(element, mode)
    if "xhtml" in kind and mode in (None, "xml") and not _SURE_HTML.search(text):
        return escape(text.strip(), quote=False)
    if "html" in kind:
        return text.strip()
    if not (kind or plain_by_default):
        return as_html(text)
    if "/" in kind and not kind.startswith("text/"):
        return None  # an image or the like
    # Many feeds forget to say type="html".
    return text.strip() if not kind and _SURE_HTML.search(text) else text_to_html(text)


def title_of(element: Element | None) -> str | None:
    if element is None:
        return None
    kind, mode = _type_and_mode(element)
    if "html" in kind or len(element):
        return one_line(html_to_text(html_of(element) or ""))
    text = _text(element, mode)
    is_plain = kind or (mode is None and role_of(tag_of(element)) == "atom_title")
    return one_line(text if is_plain else as_text(text))


def _type_and_mode(element: Element) -> tuple[str, str | None]:
    # Most elements have no attributes, and lxml says so sooner than it looks for one.
    return (element.get("type", ""), element.get("mode")) if element.keys() else ("", None)


def _text(element: Element, mode: str | None) -> str:
    text = element.text or ""
    if mode != "base64":
        return text
    try:
        return binascii.a2b_base64(text).decode(errors="replace").replace("\0", "")
    except ValueError:
        return ""


def _inner_markup(element: Element, kind: str) -> str:
    first = element[0]
    around = (element.text or "") + (first.tail or "")
    if kind and len(element) == 1 and local_name(tag_of(first)) == "div" and not around.strip():
        element = first  # Atom's wrapper
    if kind == "html" and not len(element):
        return (element.text or "").strip()
    if len(element.nsmap) > MAX_NAMESPACES:
        raise NotAFeed("formats.too_many_namespaces", limit=MAX_NAMESPACES)
    markup = etree.tostring(element, encoding="unicode", with_tail=False)
    markup = markup[markup.find(">") + 1 : markup.rfind("<")]
    if "xhtml" not in kind and element.text and _SURE_HTML.search(element.text):
        markup = element.text + markup[max(markup.find("<"), 0) :]  # escaped HTML, then inline
    if _PREFIXED.search(markup):
        markup = _PREFIX.sub(r"<\1", markup)
    return (_EMPTY_TAG.sub(_html_tag, markup) if "/>" in markup else markup).strip()


def _html_tag(empty: re.Match[str]) -> str:
    """HTML takes `<script/>` for an opening tag."""
    return empty[0] if empty[1].lower() in VOID_TAGS else f"<{empty[1]}{empty[2]}></{empty[1]}>"
