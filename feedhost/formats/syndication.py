"""Writes a feed: as Atom, as JSON Feed, and as Gemini text in the Shannon format."""

from collections.abc import Sequence
from urllib.parse import quote

import msgspec
from msgspec import Struct

from feedhost.formats.dates import format_date
from feedhost.formats.text import for_xml, one_line
from feedhost.model import Entry

JSON_FEED = "https://jsonfeed.org/version/1.1"
_ATOM = "http://www.w3.org/2005/Atom"


class Category(Struct, frozen=True):
    term: str
    scheme: str
    label: str


class Article(Struct, frozen=True):
    entry: Entry
    title: str
    html: str  # sanitised
    published: int
    updated: int
    source: str
    site: str | None
    categories: Sequence[Category] = ()  # for Atom, beside the entry's tags

    @property
    def author(self) -> str:
        return self.entry.author or self.source


class Publication(Struct, frozen=True):
    id: str
    title: str
    page: str  # the feeds are at this address with .atom and .json added
    articles: Sequence[Article]
    changed: int = 0  # its date while it has no articles
    atom_address: str | None = None  # if it is somewhere else


def write_atom(publication: Publication) -> bytes:
    from lxml import etree

    def add(
        parent: etree.Element, tag: str, text: str | None = None, **more: object
    ) -> etree.Element:
        values = {name: for_xml(str(value)) for name, value in more.items() if value}
        element = etree.SubElement(parent, f"{{{_ATOM}}}{tag}", values)
        element.text = text and for_xml(text)
        return element

    feed = etree.Element(f"{{{_ATOM}}}feed", nsmap={None: _ATOM})
    add(feed, "id", publication.id)
    add(feed, "title", publication.title)
    add(
        feed,
        "updated",
        format_date(max((a.updated for a in publication.articles), default=publication.changed)),
    )
    address = publication.atom_address or f"{publication.page}.atom"
    add(feed, "link", rel="self", type="application/atom+xml", href=address)
    add(feed, "link", rel="alternate", type="text/html", href=publication.page)
    add(feed, "generator", "feedhost")
    for article in publication.articles:
        entry, element = article.entry, add(feed, "entry")
        add(element, "id", entry.id)
        add(element, "title", article.title)
        add(element, "published", format_date(article.published))
        add(element, "updated", format_date(article.updated))
        add(add(element, "author"), "name", article.author)
        links = {"alternate": entry.link, "replies": entry.comments, "license": entry.license}
        for rel, href in links.items():
            if href and "://" in href:
                add(element, "link", rel=rel, href=href)
        for each in entry.enclosures:
            add(element, "link", rel="enclosure", href=each.url, type=each.type, length=each.length)
        for tag in entry.tags:
            add(element, "category", term=tag)
        for one in article.categories:
            add(element, "category", term=one.term, scheme=one.scheme, label=one.label)
        add(element, "content", article.html, type="html")
        source = add(element, "source")
        add(source, "title", article.source)
        if article.site:
            add(source, "link", rel="alternate", href=article.site)
    return etree.tostring(feed, xml_declaration=True, encoding="utf-8", pretty_print=True)


def write_json_feed(publication: Publication) -> bytes:
    return msgspec.json.encode(
        {
            "version": JSON_FEED,
            "title": publication.title,
            "home_page_url": publication.page,
            "feed_url": f"{publication.page}.json",
            "items": list(map(json_item, publication.articles)),
        }
    )


def json_item(article: Article) -> dict[str, object]:
    def present(**values: object) -> dict[str, object]:
        return {name: value for name, value in values.items() if value}

    return present(
        id=article.entry.id,
        url=article.entry.link,
        title=article.title,
        image=article.entry.thumbnail,
        date_published=format_date(article.published),
        date_modified=format_date(article.updated),
        authors=[present(name=article.author, url=article.site)],
        tags=article.entry.tags,
        attachments=[
            present(
                url=each.url,
                mime_type=each.type or "application/octet-stream",
                size_in_bytes=each.length,
                duration_in_seconds=each.duration,
            )
            for each in article.entry.enclosures
        ],
    ) | {"content_html": article.html}


def write_shannon(publication: Publication) -> bytes:
    lines = [f"# {one_line(publication.title)}", ""]
    for article in publication.articles:
        link = article.entry.link or f"{publication.page}#{quote(article.entry.id or '', ':')}"
        time = format_date(article.published).replace("Z", "+00:00")
        # Commas part the fields, and only the last may have any of its own.
        author = one_line(article.author.replace(",", " "))
        lines.append(f"=> {link} {time}, {author}, {one_line(article.title)}")
    return "".join(f"{line}\n" for line in lines).encode()
