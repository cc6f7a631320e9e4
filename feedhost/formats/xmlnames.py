"""What each element of RSS, RDF, Atom and their modules means to us."""

import re
from functools import lru_cache

# The start of a namespace, less its scheme and "www.", and its usual prefix.
_PREFIXES = {
    "w3.org/2005/atom": "atom:",
    "purl.org/atom/": "atom:",
    "purl.org/echo": "atom:",
    "purl.org/pie": "atom:",
    "example.com/necho": "atom:",
    "example.com/newformat": "atom:",
    "uri/of/echo/namespace": "atom:",
    "purl.org/rss/1.0/modules/content": "content:",
    "purl.org/rss/1.0/modules/syndication": "sy:",
    "purl.org/rss/1.0/modules/": "other:",
    "purl.org/rss/1.0": "",
    "purl.org/net/rss1.1": "",
    "my.netscape.com/rdf/simple": "",
    "channel.netscape.com/rdf/simple": "",
    "backend.userland.com/creativecommons": "cc:",
    "backend.userland.com/rss": "",
    "blogs.law.harvard.edu/tech/creativecommons": "cc:",
    "blogs.law.harvard.edu/tech/rss": "",
    "cyber.law.harvard.edu/rss/creativecommons": "cc:",
    "creativecommons.org/ns": "cc:",
    "web.resource.org/cc": "cc:",
    "purl.org/dc/elements": "dc:",
    "purl.org/dc/terms": "dc:",
    "search.yahoo.com/mrss": "media:",
    "video.search.yahoo.com/mrss": "media:",
    "rssboard.org/media-rss": "media:",
    "itunes.com/dtds/podcast": "itunes:",
    "example.com/dtds/podcast": "itunes:",
    "podcastindex.org/namespace": "podcast:",
    "georss.org/georss": "georss:",
    "w3.org/2003/01/geo/wgs84_pos": "geo:",
    "w3.org/1999/xhtml": "xhtml:",
}
_SCHEME = re.compile(r"^https?://(?:www\.)?")

_ELEMENTS = {
    "item": "item entry atom:entry",
    "channel": "channel",
    "items": "items",
    "id": "guid id atom:id",
    "title": "title",
    "atom_title": "atom:title",
    "other_title": "dc:title media:title itunes:title",
    "link": "link atom:link",
    "author": "author atom:author dc:creator dc:author",
    "other_author": "itunes:author media:credit",
    "name": "name atom:name",
    "email": "email atom:email",
    "published": "pubdate published issued atom:published atom:issued dc:issued",
    "date": "dc:date date",
    "created": "created atom:created dc:created",
    "updated": "updated modified atom:updated atom:modified dc:modified",
    "summary": "description",
    "atom_summary": "summary atom:summary",
    "other_summary": "dc:description dc:abstract itunes:summary",
    "media_summary": "media:description itunes:subtitle",
    "content": "content:encoded fullitem body xhtml:body",
    "atom_content": "content atom:content",
    "tag": "category atom:category dc:subject media:category itunes:category",
    "tags": "tags media:keywords itunes:keywords",
    "enclosure": "enclosure atom:enclosure",
    "media": "media:content",
    "group": "media:group geo:point",
    "duration": "itunes:duration",
    "thumbnail": "media:thumbnail itunes:image",
    "comments": "comments",
    "license": "cc:license dc:license media:license podcast:license",
    "source": "atom:source",
    "shape": "georss:point georss:line georss:polygon georss:box georss:where",
    "place_name": "georss:featurename",
    "latitude": "geo:lat",
    "longitude": "geo:long geo:lon",
    "language": "language dc:language",
    "ttl": "ttl",
    "period": "sy:updateperiod",
    "frequency": "sy:updatefrequency",
}
_ROLES = {name: role for role, names in _ELEMENTS.items() for name in names.split()}


@lru_cache(maxsize=2048)
def role_of(tag: str) -> str | None:
    """The role of an lxml tag. One whose prefix was never declared is taken at its word."""
    namespace, _, name = tag.lower().rpartition("}")
    if not namespace:
        return _ROLES.get(name.replace("dcterms:", "dc:"))
    namespace = _SCHEME.sub("", namespace[1:].strip())
    prefix = next((p for start, p in _PREFIXES.items() if namespace.startswith(start)), "other:")
    return _ROLES.get(prefix + name)


def local_name(tag: str) -> str:
    return tag.rpartition("}")[2].rpartition(":")[2].lower()
