"""An entry in the shape that `--json` prints."""

from msgspec.structs import asdict

from feedhost.formats.dates import format_date
from feedhost.formats.sanitize import safe_html
from feedhost.model import Entry


def entry_json(entry: Entry) -> dict[str, object]:
    def html(text: str | None) -> str | None:
        return (text and safe_html(text, entry.base)) or None

    def time(seconds: int | None) -> str | None:
        return None if seconds is None else format_date(seconds)

    return {
        "id": entry.id,
        "title": entry.title,
        "link": entry.link,
        "author": entry.author,
        "published": time(entry.published),
        "updated": time(entry.updated),
        "summary": html(entry.summary),
        "content": html(entry.content),
        "tags": list(entry.tags),
        "enclosures": [asdict(enclosure) for enclosure in entry.enclosures],
        "pictures": [asdict(picture) for picture in entry.pictures],
        "thumbnail": entry.thumbnail,
        "place": asdict(entry.place) if entry.place else None,
        "license": entry.license,
        "comments": entry.comments,
        "fields": dict(entry.fields),
    }
