"""A room's list of feeds: shown, imported, exported and shortened, all without fetching."""

from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.naming import make_up_name
from feedhost.model import FeedRef
from feedhost.net.urls import feed_url, locate, redact
from feedhost.problems import FeedhostError, Problem
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import feeds, items, sharing
from feedhost.store.content.feeds import Feed
from feedhost.store.content.sharing import Asker
from feedhost.store.readers import mixes


class Listed(Struct, frozen=True):
    subscription: Subscription
    feed: Feed
    items: int


class Imported(Struct, frozen=True):
    added: int
    present: int  # already
    skipped: list[Problem]
    feed_ids: dict[str, int]  # by URL as given


def listing(conn: Connection, followed: Sequence[Subscription]) -> list[Listed]:
    ids = {each.feed_id for each in followed}
    states, counts = feeds.get(conn, ids), items.counts(conn, ids)
    return [Listed(each, states[each.feed_id], counts.get(each.feed_id, 0)) for each in followed]


def unsubscribe(
    conn: Connection, followed: Sequence[Subscription], now: float, by_room: bool = False
) -> None:
    """A web user's mixes are made of their feeds, so those lose them too.

    `by_room` says that it was not the operator's decision, so the room may undo it.
    """
    gone = {(each.room, each.feed_id) for each in followed}
    owners = {
        m.room: room for room in {s.room for s in followed} for m in mixes.of_reader(conn, room)
    }
    sharers = subscriptions.of_feeds(conn, [each.feed_id for each in followed]) if owners else []
    mixed = [each for each in sharers if (owners.get(each.room), each.feed_id) in gone]
    sharing.leave(conn, [*followed, *mixed], now, by_room)


def mixes_with(conn: Connection, followed: Sequence[Subscription]) -> list[str]:
    """The names of the operator's mixes that have one of these feeds."""
    rooms = {s.room for s in subscriptions.of_feeds(conn, [each.feed_id for each in followed])}
    return [mix.name for mix in mixes.every(conn) if mix.user_id is None and mix.room in rooms]


def import_feeds(
    conn: Connection,
    room: Room,
    refs: Sequence[FeedRef],
    now: float,
    *,
    trusted: bool,
    keep_titles: bool = True,
) -> Imported:
    """What each feed lists when it is first fetched will count as announced."""
    urls, skipped = {}, []
    for ref in refs:
        try:
            urls[ref] = as_written(ref.url)
        except FeedhostError as error:
            skipped.append(why_skipped(ref, error))
    asker = Asker(room, trusted)
    stored = sharing.ensure(conn, asker, list(urls.values()))
    present = subscriptions.in_room(conn, room)
    followed = {each.feed_id for each in present}
    names = {each.name for each in present}
    rows: list[dict[str, object]] = []
    for ref, url in urls.items():
        if stored[url].id not in followed:
            title = None if ref.title in (ref.url, url) else ref.title
            name = make_up_name(title, url, names)
            followed.add(stored[url].id)
            names.add(name)
            rows.append(
                {
                    "feed_id": stored[url].id,
                    "name": name,
                    "title": title if keep_titles else None,
                    "site": ref.site,
                    "folder": ref.folder,
                    "other_folders": "\n".join(ref.other_folders) or None,
                }
            )
    sharing.join(conn, asker, rows, now)
    ids = {ref.url: stored[url].id for ref, url in urls.items()}
    return Imported(len(rows), len(set(ids.values())) - len(rows), skipped, ids)


def why_skipped(ref: FeedRef, error: FeedhostError) -> Problem:
    return Problem("actions.at_address", {"url": redact(ref.url)[:200]}, error.problem)


def export_feeds(conn: Connection, room: Room | None) -> bytes:
    from feedhost.formats.opml import write_opml

    refs = {
        each.feed_id: FeedRef(each.url, each.title, each.folder, each.site, tuple(each.folders[1:]))
        for each in sorted(
            subscriptions.visible(conn, room), key=lambda each: each.folder is not None
        )
        if not each.is_mix
    }
    return write_opml(refs.values())


def as_written(address: str) -> str:
    """Unchanged where it can be fetched as it is, so that an export gives back what came in."""
    try:
        locate(address)
    except FeedhostError:
        return feed_url(address)
    return address
