"""The names by which people refer to subscriptions."""

import re
import unicodedata
from collections.abc import Collection
from difflib import get_close_matches
from itertools import chain, count

from sqlalchemy import Connection

from feedhost.net.urls import host_of, is_plugin_feed, redact, without_password
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content.entry_hashes import address_hash
from feedhost.store.readers import mixes

ALL = "all"  # in place of a name, unless a feed was given that one
MAX_NAME_LENGTH = 40
_MADE_UP_LENGTH = 24


def checked_name(name: str) -> str:
    if not (name.isprintable() and re.fullmatch(rf"[^\s/\"]{{1,{MAX_NAME_LENGTH}}}", name)):
        raise FeedhostError("actions.bad_feed_name", most=MAX_NAME_LENGTH)
    return folded(name)


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.lower())


def make_up_name(title: str | None, url: str, taken: Collection[str]) -> str:
    if is_plugin_feed(url):  # its title comes and goes with its items
        title = url.partition("/")[2]
    # Not \w, which leaves out the vowel signs of Indic scripts and Thai.
    spelt = folded(re.sub("['’\ufe0f]", "", title or ""))
    words = "".join(c if unicodedata.category(c)[0] in "LMN" or c == "_" else " " for c in spelt)
    name = "-".join(words.split()) or host_of(url).removeprefix("www.") or "feed"
    if len(name) > _MADE_UP_LENGTH:
        name = name[: _MADE_UP_LENGTH + 1].rsplit("-", 1)[0][:_MADE_UP_LENGTH]
    # Past a few namesakes, jump ahead: a list may hold thousands of untitled feeds of one host.
    numbered = (f"{name}-{number}" for number in chain(range(2, 20), count(len(taken))))
    return next(each for each in chain([name], numbered) if each not in taken and each != ALL)


def named(conn: Connection, room: Room | None, name: str) -> list[Subscription]:
    """The subscriptions with this name or URL: one in a room, or for None one in each room."""
    wanted = folded(name.strip('"'))
    if room is not None and (found := subscriptions.by_name(conn, room, wanted)):
        return found
    known = subscriptions.visible(conn, room)
    found = [each for each in known if wanted == each.name or name == each.url]
    if found := found or [each for each in known if _address(each.url) == _address(name)]:
        return found
    names = sorted({each.name for each in known})
    nearest = [each for each in names if each.startswith(wanted)]
    nearest = nearest or get_close_matches(wanted, names, n=1)
    nearest = nearest or [each for each in names if wanted in each]
    if nearest:
        raise FeedhostError(
            "actions.misspelt_feed", name=(redact(name) or name)[:80], nearest=nearest[0]
        )
    raise FeedhostError("actions.no_such_feed", name=(redact(name) or name)[:80])


def of_one_feed(conn: Connection, room: Room | None, name: str) -> list[Subscription]:
    """As `named`, but it refuses a name that stands for different feeds in different rooms."""
    found = named(conn, room, name)
    return found if len({each.feed_id for each in found}) == 1 else [one_named(conn, room, name)]


def _address(url: str) -> int | None:
    """The same with or without a scheme, a password or a final slash."""
    return address_hash(without_password(url))


def one_named(
    conn: Connection, room: Room | None, name: str, or_in_mix: bool = False
) -> Subscription:
    if or_in_mix and room is None:
        theirs = [mix.room for mix in mixes.every(conn) if mix.user_id is None]
        mixed = [each for room in theirs for each in subscriptions.in_room(conn, room)]
        known = [*subscriptions.visible(conn, None), *mixed]
        # One subscription that is marked private makes its feed so in all.
        same = [each for each in known if folded(name) == each.name or name == each.url]
        if same and same[0] in mixed and len({each.feed_id for each in same}) == 1:
            return same[0]
    first, *others = named(conn, room, name)
    if others:
        where = ", ".join(str(each.room) for each in (first, *others))
        raise FeedhostError("actions.feed_in_several_rooms", name=first.name, rooms=where)
    return first
