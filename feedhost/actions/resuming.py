"""Undoing an unsubscription, by the subscription's old name or address."""

from collections.abc import Collection
from contextlib import suppress

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions.naming import folded, make_up_name
from feedhost.actions.rooms import describe_feed_pause
from feedhost.language import _
from feedhost.net.urls import feed_url, without_password
from feedhost.problems import FeedhostError
from feedhost.room import MIX_SCHEME, Room
from feedhost.store.announcing import mix_subscriptions, subscriptions
from feedhost.store.announcing.outbox import Kind
from feedhost.store.announcing.queueing import News, queue_news
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import ended, feeds, sharing
from feedhost.store.content.ended import Ended
from feedhost.store.content.sharing import Asker


def find(conn: Connection, asker: Asker, typed: str, now: float, by_owner: bool) -> Ended | None:
    """The ended subscription that this names, if the asker may bring it back.

    It comes with its password, its headers and the operator's trust. So one that the operator made
    and then removed is not the room's to bring back.
    """
    if not (candidates := ended.in_room(conn, asker.room, now)):
        return None
    name, url = folded(typed.strip()), None
    with suppress(FeedhostError):
        url = feed_url(typed)
    present = subscriptions.in_room(conn, asker.room)
    if any(name == each.name or url in (each.url, without_password(each.url)) for each in present):
        return None
    for each in sorted(
        candidates, key=lambda each: (each.url, each.headers) != (url, asker.headers)
    ):
        named = name == each.name or (url and url in _spellings(each.url))
        if not named or asker.headers not in ("", each.headers):
            continue
        if each.trusted and not (each.by_room or asker.trusted or by_owner):
            if url:  # they may have it as anyone would
                continue
            raise FeedhostError("changing.ended_by_operator", name=each.name)
        feed = feeds.get(conn, [each.feed_id])[each.feed_id]
        if url and asker.trusted and not feed.trusted:
            continue  # subscribing as usual gives it the operator's trust, and then resumes it
        if sharing.may_reach(replace(asker, trusted=asker.trusted or each.trusted), feed):
            return each
    return None


def _spellings(stored: str) -> tuple[str, str]:
    """An imported address is stored as it was written."""
    url = stored if stored.startswith(MIX_SCHEME) else feed_url(stored)
    return url, without_password(url)


def of_feed(conn: Connection, room: Room, feed_id: int, now: float) -> Ended | None:
    return next(iter(ended.in_room(conn, room, now, feed_id)), None)


def room_that_had(conn: Connection, name: str, now: float) -> Room | None:
    """For the command line, where no room need be named."""
    rooms = [room for room in ended.rooms_with(conn, folded(name), now) if room.is_spoken_to]
    if len(rooms) > 1:
        where = ", ".join(map(str, rooms))
        raise FeedhostError("changing.ended_in_several_rooms", name=name, rooms=where)
    return next(iter(rooms), None)


def name_for(was: Ended, taken: Collection[str]) -> str:
    return make_up_name(was.name, "", taken) if was.name in taken else was.name


def what_came_back(back: Subscription, now: float) -> str:
    """In English, to end the command line's sentence."""
    return f"with its settings and history. {what_comes_next(back, now)}"


def what_comes_next(back: Subscription, now: float) -> str:
    if not back.announce:
        return _("It still has announce off.")
    if pause := describe_feed_pause(back, now):
        # Translators: "it" is a feed, and {state} a label such as "paused for 2h".
        return _("It is still {state}.").format(state=pause)
    return _("What it published meanwhile will be announced.")


def resume(
    conn: Connection, asker: Asker, was: Ended, name: str, folder: str | None, now: float
) -> None:
    """Subscribe as before, and queue what the room has missed of what is stored."""
    settings = was.settings | ({"folder": folder, "other_folders": None} if folder else {})
    row = settings | {"feed_id": was.feed_id, "name": name, "trusted": asker.trusted}
    alone = not subscriptions.of_feeds(conn, [was.feed_id])
    sharing.join(conn, asker, [row], now)
    if alone and was.last_item is not None:  # so that the next poll finds news
        feed = feeds.get(conn, [was.feed_id])[was.feed_id]
        feeds.save(conn, [(feed, replace(feed, primed=True))])
    (back,) = subscriptions.by_name(conn, asker.room, name)
    sources = mix_subscriptions.sources(conn, [back])
    missed = [News(each.feed_id, Kind.ITEM, ended.missed(conn, was, each)) for each in sources]
    queue_news(conn, [each for each in missed if each.item_ids], now, only=back.id)
