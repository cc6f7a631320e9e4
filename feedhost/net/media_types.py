"""Which answers count as a picture, a sound or a film."""

import re
from mimetypes import guess_type

_MEDIA = re.compile(r"(?:image|audio|video)/[a-z0-9.-]+|image/svg\+xml")
# File stores say one of these of whatever they were not told about.
_VAGUE = ("", "application/octet-stream", "binary/octet-stream", "application/x-download")
_OTHER_NAMES = {"application/ogg": "audio/ogg", "application/mp4": "video/mp4"}


def media_type(content_type: str, *urls: str) -> str | None:
    """The type to serve it as, or None if it is no media. `urls` are where it was asked for."""
    kind = content_type.partition(";")[0].strip().lower()
    if kind in _VAGUE:
        guesses = (guess_type(re.split("[?#]", url)[0], strict=False)[0] for url in urls)
        kind = next((each for each in guesses if each and _MEDIA.fullmatch(each)), "")
    return kind if _MEDIA.fullmatch(kind) else _OTHER_NAMES.get(kind)
