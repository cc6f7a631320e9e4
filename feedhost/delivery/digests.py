"""Turns what was gathered into a digest: a feed's own, or the one of the whole room."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.delivery import timing
from feedhost.delivery.redaction import RoomView
from feedhost.delivery.render import Style, feed_title
from feedhost.language import _
from feedhost.model import shortened
from feedhost.store.announcing import fold_pages, folds, mix_subscriptions, outbox, subscriptions
from feedhost.store.announcing.outbox import Gathered, Kind, Row, State
from feedhost.store.announcing.rooms import RoomSettings
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import items
from feedhost.wording import counted, joined

TITLES_IN_A_LINE, TITLE_LENGTH = 3, 80
OTHER_FEEDS_NAMED = 4


class _Group(Struct, frozen=True):
    """What one feed has in the room's digest."""

    source: Subscription
    rows: list[Row]
    ids: list[int]
    fold: str


def due(conn: Connection, room: RoomSettings, now: float) -> list[Gathered]:
    """The subscriptions whose items are to be released. The room's digest takes all of its own."""
    waiting = [each for each in outbox.gathered(conn, room.room) if (each.paused_until or 0) <= now]
    ripe = [each for each in waiting if timing.digest_due(room, *each[1:]) <= now]
    if any(each.digest is None for each in ripe):
        return [each for each in waiting if each.digest is None or each in ripe]
    return ripe


def release(conn: Connection, room: RoomSettings, style: Style, now: float) -> None:
    together = []
    for each in due(conn, room, now):
        source = subscriptions.get(conn, each.subscription_id)
        if source.in_room_digest:
            together.append(source)
        else:
            _release_feed(conn, source, now)
    if together:
        _release_room(conn, room, _groups(conn, together), style, now)


def _release_feed(conn: Connection, source: Subscription, now: float) -> None:
    released = outbox.gathered_rows(conn, [source.id])
    outbox.change_all(conn, [row.id for row in released], state=State.PENDING)
    if source.own_digest:
        count = sum(row.size for row in released)
        if source.own_digest == "hourly":
            text = counted("Hourly digest: {count} item", "Hourly digest: {count} items", count)
        else:
            text = counted("Daily digest: {count} item", "Daily digest: {count} items", count)
        heading = Row(room=source.room, subscription_id=source.id, kind=Kind.NOTE, queued_at=now)
        outbox.add(conn, [replace(heading, text=text, place=released[0].position - 1)])


def _groups(conn: Connection, followed: Sequence[Subscription]) -> list[_Group]:
    """In the order of their first items."""
    sources = {(s.id, s.member_id): s for s in mix_subscriptions.sources(conn, followed)}
    by_source = defaultdict(list)
    for row in outbox.gathered_rows(conn, [each.id for each in followed]):
        by_source[row.subscription_id, row.member_id].append(row)
    return [
        _Group(sources[key], rows, sorted({i for r in rows for i in r.item_ids}), folds.new_token())
        for key, rows in by_source.items()
    ]


def _release_room(
    conn: Connection, room: RoomSettings, groups: list[_Group], style: Style, now: float
) -> None:
    def line(group: _Group, kind: Kind, text: str | None, fold: str | None) -> Row:
        row = Row(room=room.room, subscription_id=group.source.id, queued_at=now)
        member_id = group.source.member_id if kind == Kind.DIGEST else None
        return replace(row, kind=kind, text=text, fold=fold, member_id=member_id)

    page = folds.new_token()
    fold_pages.add(conn, [fold_pages.part(g.source, g.ids, g.fold, now, page) for g in groups])
    if room.digest_weekday is None:
        # Translators: {items} is such as "5 items", and {feeds} such as "from 2 feeds".
        heading = _("Daily digest: {items} {feeds}")
    else:
        heading = _("Weekly digest: {items} {feeds}")
    feeds = counted("from {count} feed", "from {count} feeds", len(groups))
    heading = heading.format(items=_count(groups), feeds=feeds)
    lines = []
    most = style.burst  # with 0 nothing is folded, so each item has its line
    shown, others = (groups[:most], groups[most:]) if most else (groups, [])
    whole: list[Row] = []
    folded = {row.id: group.fold for group in others for row in group.rows}
    for group in shown:
        if not most or len(group.ids) == 1:
            whole += group.rows
            lines += [replace(row, state=State.PENDING, place=None) for row in group.rows]
        else:
            folded |= {row.id: group.fold for row in group.rows}
            lines.append(line(group, Kind.DIGEST, _titles(conn, group), group.fold))
    if others:
        lines.append(line(others[0], Kind.HEADING, _rest(conn, others, style.prefix), None))
        # That line speaks for these, which are there for `more` to find.
        unsaid = (line(group, Kind.DIGEST, None, group.fold) for group in others)
        lines += [replace(row, state=State.SENT, sent_at=now) for row in unsaid]
    outbox.remove(conn, [row.id for row in whole])
    outbox.fold_each(conn, folded)
    if folded and not (others or style.web_url):
        heading += f" ({style.prefix}more)"
    outbox.add(conn, [line(groups[0], Kind.HEADING, heading, page), *lines])


def _count(groups: Sequence[_Group]) -> str:
    return counted("{count} item", "{count} items", sum(len(group.ids) for group in groups))


def _titles(conn: Connection, group: _Group) -> str:
    view = RoomView(conn, group.source)
    first = (view.item(item).entry for item in items.get(conn, group.ids[:TITLES_IN_A_LINE]))
    titles = " · ".join(shortened(entry.title or _("(untitled)"), TITLE_LENGTH) for entry in first)
    rest = len(group.ids) - TITLES_IN_A_LINE
    more = counted("and {count} more", "and {count} more", rest)
    return f"{_count([group])}: {titles}" + (f" · {more}" if rest > 0 else "")


def _rest(conn: Connection, groups: Sequence[_Group], prefix: str) -> str:
    names = [feed_title(RoomView(conn, each.source).source) for each in groups[:OTHER_FEEDS_NAMED]]
    facts = {"items": _count(groups), "names": joined(names, ", ")}
    if unnamed := len(groups) - len(names):
        text = counted(
            "And {items} from {names} and {count} other feed",
            "And {items} from {names} and {count} other feeds",
            unnamed,
            **facts,
        )
    else:
        text = _("And {items} from {names}").format(**facts)
    return f"{text} ({prefix}more)"
