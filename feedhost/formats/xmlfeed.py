"""RSS, RDF and Atom trees. One reader serves them all, since real feeds mix their elements."""

from collections.abc import Iterable, Iterator
from itertools import chain

from feedhost.formats.dates import read_date
from feedhost.formats.entry import byline, make_entry, make_place, number, whole_entries
from feedhost.formats.html import as_text
from feedhost.formats.links import clean_link, public_base
from feedhost.formats.xmlmedia import read_files
from feedhost.formats.xmlnames import local_name, role_of
from feedhost.formats.xmltext import html_of, title_of
from feedhost.formats.xmltree import UNFINISHED, Element, tag_of
from feedhost.model import Document, Enclosure, Entry, Picture, Place

_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_PERIODS = {"hourly": 1, "daily": 24, "weekly": 168, "monthly": 720, "yearly": 8760}  # hours
_REPEATED = frozenset({"link", "author", "tag", "tags", "enclosure", "media", "group", "item"})


class _Fields:
    """The children of a channel or an item, by role, with their links resolved."""

    __slots__ = ("authors", "base", "declared_base", "files", "first", "links", "settled", "tags")

    def __init__(self, element: Element, base: str | None, declared_base: bool) -> None:
        own_base = _own_base(element, base)
        self.base = own_base or base
        self.declared_base = declared_base or bool(own_base)
        self.first: dict[str | None, Element] = {}
        self.settled: set[str | None] = set()  # roles whose first element is known to have text
        self.links: dict[str, str] = {}  # by relation
        self.authors: list[Element] = []
        self.tags: list[str] = []
        self.files: list[Element] = []
        self._gather(element)

    def _gather(self, parent: Element) -> None:
        first = self.first
        for child in parent[:]:  # A slice is made in one go, and so sooner than by iterating.
            role = role_of(child.tag)  # type: ignore[arg-type]
            if role not in _REPEATED:
                if role not in first:
                    first[role] = child
                elif role not in self.settled:
                    if _is_blank(first[role]):
                        first[role] = child
                    else:
                        self.settled.add(role)
            elif role == "tag":
                self._add_tag(child)
            elif role == "author":
                self.authors.append(child)
            elif role == "link":
                self._add_link(child)
            elif role == "tags":
                self.tags += (child.text or "").split(",")
            elif role != "item":
                if role != "group":
                    self.files.append(child)
                self._gather(child)

    def _add_tag(self, element: Element) -> None:
        named = element.keys() and (element.get("term") or element.get("text"))
        self.tags.append(named or element.text or element.get("label") or "")
        if len(element):  # iTunes nests its categories
            self._gather(element)

    def _add_link(self, element: Element) -> None:
        href, relation = None, "page"
        if element.keys():
            href = element.get("href")
            named = element.get("rel", "").strip().lower().rpartition("/")[2]
            if named == "enclosure":
                self.files.append(element)
                return
            if named or href is not None:
                relation = named or "alternate"
                if "html" not in (element.get("type") or "html"):
                    relation += " file"
        href = href or element.text
        if relation not in self.links and (link := self.resolve(href, element)):
            self.links[relation] = link

    def resolve(self, link: str | None, element: Element) -> str | None:
        return clean_link(link, _own_base(element, self.base) or self.base)

    def text(self, role: str) -> str | None:
        element = self.first.get(role)
        return None if element is None else element.text

    def url(self, role: str) -> str | None:
        element = self.first.get(role)
        return None if element is None else self.address(element)

    def address(self, element: Element) -> str | None:
        link = element.get("url") or element.get("href") or element.get(_RDF + "resource")
        if not link and " " not in (text := (element.text or "").strip()) and "/" in text:
            link = text
        return self.resolve(link, element)

    def title(self) -> str | None:
        get = self.first.get
        return title_of(get("title")) or title_of(get("atom_title")) or title_of(get("other_title"))

    def page(self) -> str | None:
        return self.links.get("page") or self.links.get("alternate")

    def license(self) -> str | None:
        return self.links.get("license") or self.url("license")

    def author(self) -> str | None:
        named = byline(chain(*map(_names, self.authors))) if self.authors else None
        other = self.first.get("other_author")
        return named or (None if other is None else byline(_names(other)))


def read_tree(root: Element, base: str | None, cut_short: bool) -> Document:
    _leave_wrong_namespaces(root)
    head = _Fields(root, base, False)
    if (channel := head.first.get("channel")) is not None:
        head = _Fields(channel, head.base, head.declared_base)
    site = head.page()
    if channel is not None and not head.declared_base:
        # RSS has no rule for relative links. Publishers mean their site, whoever serves the feed.
        head.base = public_base(_Fields(channel, None, False).page()) or head.base
    own = head.links.get("self") or head.links.get("self file")
    if head.base is None and (fallback := own or site):
        head = _Fields(root if channel is None else channel, public_base(fallback), False)
        site = head.page()
    language = (head.text("language") or root.get(_XML_LANG) or "").strip()[:20]
    # An RSS channel's author is often its editor or host; only Atom's is every entry's.
    author = head.author() if channel is None else None
    license, base = head.license(), site or head.base
    items, unfinished = list(_items(root)), None
    if cut_short and items and items[-1].get(UNFINISHED) is not None:
        last = items.pop()
        entry = _entry(last, head, author, license, base, language)
        if entry and entry.link and entry.date and _Fields(last, None, False).title():
            unfinished = entry

    def take(item: Element) -> Entry | None:
        entry = _entry(item, head, author, license, base, language)
        item.clear()  # so that a large feed is not in memory twice
        return entry

    entries = whole_entries(map(take, items))
    hub = head.links.get("hub") or head.links.get("hub file")
    title, ttl = head.title() or None, _ttl(head)
    return Document(title, site, entries, ttl, cut_short, unfinished, hub, own)


def _leave_wrong_namespaces(root: Element) -> None:
    """Read a feed whose default namespace is not its format's as if it had none."""
    channel = next(root.iterchildren("{*}channel"), None)
    item = next((root if channel is None else channel).iterchildren("{*}item"), None)
    namespaces = {root.nsmap.get(None): "entry" if local_name(tag_of(root)) == "feed" else "item"}
    for each in (channel, item):
        if each is not None and each.prefix is None and tag_of(each).startswith("{"):
            namespaces[each.nsmap[None]] = "item"
    for namespace, expected in namespaces.items():
        if namespace and role_of(f"{{{namespace}}}{expected}") != "item":
            for element in root.iter(f"{{{namespace}}}*"):
                element.tag = tag_of(element).rpartition("}")[2].rpartition(":")[2] or "unnamed"


def _names(author: Element) -> list[str]:
    if not len(author):
        return [author.text or ""]
    person = _Fields(author, None, False)
    name = person.text("name") or person.text("email") or (author.text or "").strip()
    return [name] if name else [each.text or "" for each in author.iter(_RDF + "li")]


def _items(parent: Element) -> Iterator[Element]:
    for child in parent[:]:
        role = role_of(tag_of(child))
        if role == "item":
            yield child
        elif role in ("channel", "items"):
            yield from _items(child)


def _entry(
    item: Element,
    head: _Fields,
    author: str | None,
    license: str | None,
    site: str | None,
    language: str,
) -> Entry | None:
    fields = _Fields(item, head.base, head.declared_base)
    get, text = fields.first.get, fields.text
    identifier = text("id") or item.get(_RDF + "about")
    link = fields.page() or _permalink(identifier, get("id")) or fields.links.get("alternate file")
    description, atom_summary = html_of(get("summary")), html_of(get("atom_summary"), True)
    summary = (
        description
        or atom_summary
        or html_of(get("other_summary"))
        or html_of(get("media_summary"), True)
    )
    content = (
        html_of(get("content"))
        or html_of(get("atom_content"), True)
        or (description and atom_summary)
    )
    base = fields.base if fields.declared_base else link or site
    for role in ("content", "atom_content", "summary", "atom_summary"):
        if (body := get(role)) is not None:
            base = _own_base(body, fields.base) or base
            break
    if (source := get("source")) is not None:
        author = _Fields(source, None, False).author() or author
    enclosures, pictures = _files(fields) if fields.files else ((), ())
    first, last = (
        text("published") or text("date") or text("created"),
        text("updated") or text("date"),
    )
    published = read_date(first, language)
    return make_entry(
        id=identifier,
        title=fields.title(),
        link=link,
        author=fields.author() or author,
        published=published,
        updated=published if last == first else read_date(last, language),
        summary=summary,
        content=content,
        base=base,
        tags=map(as_text, fields.tags),
        enclosures=enclosures,
        pictures=pictures,
        thumbnail=fields.url("thumbnail") or _first_url(pictures),
        place=_place(fields),
        license=fields.license() or license,
        comments=fields.url("comments") or fields.links.get("replies"),
    )


def _files(fields: _Fields) -> tuple[list[Enclosure | None], list[Picture | None]]:
    files = [(file, fields.address(file)) for file in fields.files]
    return read_files(files, fields.text("duration"))


def _first_url(pictures: Iterable[Picture | None]) -> str | None:
    for picture in pictures:
        if picture:
            return picture.url
    return None


def _own_base(element: Element, base: str | None) -> str | None:
    # Listing the attributes is quicker than asking for one that has a namespace.
    return clean_link(element.get(_XML_BASE), base) if _XML_BASE in element.keys() else None  # noqa: SIM118


def _is_blank(element: Element) -> bool:
    return not (len(element) or (element.text or "").strip() or element.get("url"))


def _permalink(identifier: str | None, element: Element | None) -> str | None:
    if not identifier or "://" not in identifier:
        return None
    attributes = () if element is None else element.items()
    if any(k.lower() == "ispermalink" and v.lower() == "false" for k, v in attributes):
        return None
    return clean_link(identifier, None)


def _place(fields: _Fields) -> Place | None:
    """A point, or the first point of a larger shape."""
    if (shape := fields.first.get("shape")) is not None:
        numbers = " ".join(shape.itertext())
    elif "latitude" in fields.first:
        numbers = f"{fields.text('latitude')} {fields.text('longitude')}"
    else:
        return None
    try:
        latitude, longitude = map(float, numbers.replace(",", " ").split(None, 2)[:2])
    except ValueError:
        return None
    return make_place(latitude, longitude, fields.text("place_name"))


def _ttl(head: _Fields) -> int | None:
    if minutes := number(head.text("ttl")):
        return minutes * 60
    hours = _PERIODS.get((head.text("period") or "").strip().lower(), 0)
    return hours * 3600 // (number(head.text("frequency")) or 1) or None


def is_feed(root: Element) -> bool:
    name = local_name(tag_of(root))
    if name == "rdf":
        return any(local_name(tag_of(child)) in ("channel", "item") for child in root)
    return name in ("rss", "feed", "channel")
