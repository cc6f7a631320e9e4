"""How the API spells items, streams and times."""

import re

from msgspec import Struct

from feedhost.problems import FeedhostError

ITEM = "tag:google.com,2005:reader/item/"
STATE = "user/-/state/com.google/"
LABEL = "user/-/label/"

_HEX = re.compile(rf"{re.escape(ITEM)}(-?[0-9a-fA-F]{{1,16}})|([0-9a-fA-F]{{16}})")
_DECIMAL = re.compile("-?[0-9]{1,20}")
_STREAM = re.compile("(feed)/(.+)|user/[^/]+/(?:(label)|(state)/com\\.google)/(.+)", re.DOTALL)
_LATEST_SECOND = 10**11  # in the year 5138, and as milliseconds in 1973


class Stream(Struct, frozen=True):
    kind: str  # feed, label or state
    name: str  # a feed's id or address, a folder's name, or a state such as `starred`


def long_item_id(item_id: int) -> str:
    return f"{ITEM}{item_id:016x}"


def item_ids(texts: list[str]) -> list[int]:
    """Each once, less those that are well formed but that no item can have, as negative ones."""
    return [each for each in dict.fromkeys(map(_item_id, texts)) if 0 < each < 2**63]


def _item_id(text: str) -> int:
    # Sixteen bare digits are Reeder's padded hexadecimal: no decimal id is that long.
    if found := _HEX.fullmatch(text):
        return int(found[1] or found[2], 16)
    if _DECIMAL.fullmatch(text):
        return int(text)
    raise FeedhostError("google_reader.bad_item", text=text[:80])


def stream(text: str) -> Stream:
    """Whatever follows `user/` stands for the user who asks."""
    if not (found := _STREAM.fullmatch(text)):
        raise FeedhostError("google_reader.bad_stream", text=text[:80])
    return Stream(found[1] or found[3] or found[4], found[2] or found[5])


def name_of(kind: str, text: str) -> str:
    """Of a stream that must be of this kind."""
    if (found := stream(text)).kind != kind:
        raise FeedhostError("google_reader.wrong_kind", text=text[:80], kind=kind)
    return found.name


def seconds(time: int | None) -> int | None:
    """From seconds, or from milli-, micro- or nanoseconds, since clients do not agree."""
    while time and time >= _LATEST_SECOND:
        time //= 1000
    return time
