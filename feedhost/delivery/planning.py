"""Chooses a room's next line: digests, pauses and folding all happen here."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import chain, islice

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.chat.network import Line, Span
from feedhost.delivery import timing
from feedhost.delivery.redaction import RoomView
from feedhost.delivery.render import feed_title, render
from feedhost.model import Item
from feedhost.room import Room
from feedhost.store.announcing import folds, outbox, rooms, subscriptions
from feedhost.store.announcing.outbox import Kind, Row, State
from feedhost.store.announcing.rooms import RoomSettings
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import items
from feedhost.wording import plural


class Style(Struct, frozen=True):
    template: str
    burst: int
    prefix: str  # of commands
    web_url: str | None


class Announcement(Struct, frozen=True):
    row: Row  # the line is about its first item
    source: Subscription
    item: Item | None
    line: Line


class Needs(Enum):
    ARRANGING = auto()


def due_times(conn: Connection, now: float) -> dict[Room, float]:
    """When each room that has lines waiting may next have one to say."""
    waiting = [each for each in outbox.waiting(conn) if each.state != State.UNMATCHED]
    known = rooms.named(conn, {each.room for each in waiting})
    times: dict[Room, float] = {}
    for each in waiting:
        room, due = known[each.room], each.not_before
        if each.state == State.GATHERED:
            due = timing.digest_due(each.digest, each.since, room.timezone)
        if not each.asked:
            due = max(due, timing.held_until(room, now) or 0)
        times[each.room] = min(due, times.get(each.room, due))
    return times


def next_announcement(
    conn: Connection, name: Room, style: Style, now: float
) -> Announcement | Needs | None:
    """This only reads. When the queue needs changing first, `arrange` does that."""
    room = rooms.get(conn, name)
    held = timing.held_until(room, now) is not None
    if not held and (any(_due_digests(conn, room, now)) or _crowded(conn, name, style, now)):
        return Needs.ARRANGING
    row = outbox.first_due(conn, name, now, only_asked=held)
    return None if row is None else _announcement(conn, row, room, style) or Needs.ARRANGING


def arrange(conn: Connection, name: Room, style: Style, now: float) -> None:
    """Release the digests that are due, fold bursts, and pass over a line whose item is gone."""
    room = rooms.get(conn, name)
    held = timing.held_until(room, now) is not None
    if not held:
        for source in list(_due_digests(conn, room, now)):
            _release_digest(conn, source, now)
        for subscription_id in _crowded(conn, name, style, now):
            folds.fold_burst(conn, subscription_id, style.burst, now)
    row = outbox.first_due(conn, name, now, only_asked=held)
    if row and not (items.exists(conn, row.item_id) if row.item_id else _note(conn, row, style)):
        outbox.mark_sent(conn, row, now)


def _crowded(conn: Connection, room: Room, style: Style, now: float) -> list[int]:
    return folds.crowded(conn, room, style.burst, now) if style.burst else []


def _due_digests(conn: Connection, room: RoomSettings, now: float) -> Iterator[Subscription]:
    for subscription_id, since in outbox.gathered(conn, room.room):
        source = subscriptions.get(conn, subscription_id)
        if timing.digest_due(source.digest, since, room.timezone) <= now:
            yield source


def _release_digest(conn: Connection, source: Subscription, now: float) -> None:
    released = outbox.release_gathered(conn, source.id)
    if source.digest:
        count = plural(sum(row.size for row in released), "item")
        heading = Row(
            room=source.room,
            subscription_id=source.id,
            kind=Kind.NOTE,
            text=f"{source.digest.capitalize()} digest: {count}",
            place=released[0].position - 1,
            queued_at=now,
        )
        outbox.add(conn, [heading])


def _announcement(
    conn: Connection, row: Row, room: RoomSettings, style: Style
) -> Announcement | None:
    """None if what the row spoke of has been removed."""
    view = RoomView(conn, subscriptions.get(conn, row.subscription_id))
    source, item = view.source, None
    if row.item_id is None:
        if not (spans := _note(conn, row, style)):
            return None
        spans = (Span(f"[{feed_title(source)}] {spans[0].text}"), *spans[1:])
    elif found := items.get(conn, [row.item_id]):
        item = view.item(found[0])
        spans = render(source.template or style.template, item, source, room.timezone)
        if row.kind == Kind.EDIT:
            spans = (Span("(updated) "), *spans)
        elif row.text:
            named = ((Span(", "), Span(name, mention=True)) for name in row.text.split(", "))
            spans = (*islice(chain(*named), 1, None), Span(": "), *spans)
    else:
        return None
    # A row's items move to other rows as it is split, but keep their place.
    # The kind is in the id because a row and an item may have the same number.
    line_id = f"feedhost-{row.queued_at:.0f}-{row.position}-{row.kind}-{row.item_id or row.id}"
    return Announcement(row, source, item, Line(spans, source.notice, id=line_id))


def _note(conn: Connection, row: Row, style: Style) -> tuple[Span, ...]:
    """What a row says that is about no one item."""
    if not row.fold:
        return (Span(row.text or ""),)
    if not (count := folds.count_folded(conn, row.fold)):
        return ()
    link = (
        [Span(f" {style.web_url.rstrip('/')}/more/{row.fold}", keep=True)] if style.web_url else []
    )
    return (Span(f"and {count} more ({style.prefix}more)"), *link)
