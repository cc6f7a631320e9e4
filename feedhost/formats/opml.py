"""OPML. Real exports leave quotes, ampersands and HTML unescaped, so no XML parser reads them."""

import re
from collections.abc import Iterable, Iterator

from lxml import etree

from feedhost.formats.html import decode_references
from feedhost.formats.links import clean_link
from feedhost.formats.text import one_line, without_controls
from feedhost.model import FeedRef
from feedhost.problems import FeedhostError, Problem

MAX_FOLDER_DEPTH = 32
MAX_FOLDER_LENGTH = 200
FOLDER_SEPARATOR = " / "

_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.S)
_OUTLINE = re.compile(r"<(/?)outline\b", re.I)
# A quote ends a value only if another attribute or the end of the tag comes next.
_ATTRIBUTE = re.compile(
    r"""(?<![\w:.-])([\w:.-]++)\s*+=\s*+
        (?:(["'])(.*?)(?:\2(?=\s*+(?:[\w:.-]++\s*+=|/?>))|(\Z))|([^\s"'>]++))""",
    re.S | re.X,
)
_SELF_CLOSED = re.compile(r"""["'\s]/>""")


def outlines(text: str) -> Iterator[tuple[int, FeedRef | Problem]]:
    """Each feed with its line number, or in its place the reason that it cannot be read."""
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    before, *parts = _OUTLINE.split(text)
    tags = [(bool(slash), rest) for slash, rest in zip(parts[::2], parts[1::2], strict=True)]
    read = [_attributes(rest) for _, rest in tags]
    opened = sum(not empty for (end, _), (_, empty) in zip(tags, read, strict=True) if not end)
    feeds_lack_end_tags = opened > sum(end for end, _ in tags) and "</opml" in text.lower()
    line = before.count("\n") + 1
    folders: list[str] = []
    for (end, rest), (values, empty) in zip(tags, read, strict=True):
        if end:
            del folders[-1:]
        else:
            title = one_line(values.get("title") or "") or one_line(values.get("text") or "")
            kind = values.get("type", "").lower()
            url = values.get("xmlurl") or (values.get("url") if kind in ("rss", "atom") else None)
            if url:
                around = FOLDER_SEPARATOR.join(filter(None, folders))
                folder, *others = [around] if around else _categories(values) or [""]
                site = clean_link(values.get("htmlurl"), None)
                yield line, FeedRef(url.strip(), title or None, folder or None, site, tuple(others))
            elif empty and (kind in ("rss", "atom", "link", "include") or "htmlurl" in values):
                yield line, Problem("formats.no_xml_url")
            if not empty and not (url and feeds_lack_end_tags):
                folders.append("" if url else title[:MAX_FOLDER_LENGTH])
                if len(folders) > MAX_FOLDER_DEPTH:
                    raise FeedhostError(
                        "formats.folders_too_deep", line=line, limit=MAX_FOLDER_DEPTH
                    )
        line += rest.count("\n")
    if not re.search(r"</(?:opml|body)|<body\s*/>", text, re.I):
        yield line, Problem("formats.list_cut_short")


def write_opml(refs: Iterable[FeedRef]) -> bytes:
    root = etree.Element("opml", version="2.0")
    etree.SubElement(etree.SubElement(root, "head"), "title").text = "feedhost subscriptions"
    body = etree.SubElement(root, "body")
    folders: dict[tuple[etree.Element, str], etree.Element] = {}
    listings = [(ref, folder) for ref in refs for folder in (ref.folder, *ref.other_folders)]
    for ref, folder in listings:
        parent = body
        names = _printable(folder).split(FOLDER_SEPARATOR, MAX_FOLDER_DEPTH - 1)
        for name in filter(None, names):
            if (parent, name) not in folders:
                folders[parent, name] = etree.SubElement(parent, "outline", text=name, title=name)
            parent = folders[parent, name]
        # Readers need `text`. The address would do, but it may hold a secret and is no title.
        title = _printable(ref.title)
        values = {"type": "rss", "text": title, "title": title, "xmlUrl": _printable(ref.url)}
        if ref.site:
            values["htmlUrl"] = _printable(ref.site)
        etree.SubElement(parent, "outline", values)
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def _printable(text: str | None) -> str:
    return one_line(without_controls(text or ""))


def _attributes(rest: str) -> tuple[dict[str, str], bool]:
    """An outline's attributes by lower-case name, and whether its tag closes itself."""
    values: dict[str, str] = {}
    end = 0
    for found in _ATTRIBUTE.finditer(rest):
        name, _, quoted, cut, bare = found.groups()
        if cut is None:
            values.setdefault(name.lower(), decode_references(quoted or bare or ""))
            end = found.end() - 1
    return values, bool(_SELF_CLOSED.search(rest, end)) or rest.startswith("/>")


def _categories(values: dict[str, str]) -> list[str]:
    """OPML 2.0's other way to file a feed: comma-separated paths."""
    paths = (path[:MAX_FOLDER_LENGTH] for path in one_line(values.get("category", "")).split(","))
    names = (FOLDER_SEPARATOR.join(filter(None, map(str.strip, path.split("/")))) for path in paths)
    return list(filter(None, names))
