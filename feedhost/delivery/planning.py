"""Chooses a room's next line: digests, pauses and folding all happen here."""

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.chat.network import Line, Span
from feedhost.delivery import timing
from feedhost.delivery.redaction import RoomView
from feedhost.delivery.render import feed_title, render
from feedhost.model import Item
from feedhost.store import items, outbox, rooms, subscriptions
from feedhost.store.outbox import Kind, Row
from feedhost.store.rooms import Room
from feedhost.store.subscriptions import Subscription


class Style(Struct, frozen=True):
    template: str
    burst: int
    prefix: str  # of commands
    web_url: str | None


class Letter(Struct, frozen=True):
    row: Row
    source: Subscription
    item: Item | None
    line: Line


def next_letter(conn: Connection, name: str, style: Style, now: float) -> Letter | float | None:
    """What to send now; failing that, when something will be due, if ever."""
    room = rooms.get(conn, name)
    held_until = timing.held_until(room, now)
    later = [held_until]
    if held_until is None:
        later += _release_digests(conn, room, now)
        if style.burst:
            outbox.fold_bursts(conn, name, style.burst, now)
    while row := outbox.first_due(conn, name, now, only_asked=held_until is not None):
        if letter := _write(conn, row, room, style):
            return letter
        outbox.mark_sent(conn, row.id, now)
    return min(filter(None, [*later, outbox.next_retry(conn, name, now)]), default=None)


def _release_digests(conn: Connection, room: Room, now: float) -> list[float]:
    """Returns when those that are not due yet will be."""
    later = []
    for subscription_id, since in outbox.gathered(conn, room.room):
        period = subscriptions.get(conn, subscription_id).digest
        if (due := timing.digest_due(period, since, room.timezone)) > now:
            later.append(due)
            continue
        released = outbox.release_gathered(conn, subscription_id)
        if period:
            count = f"{len(released)} item{'s' * (len(released) != 1)}"
            heading = Row(
                room=room.room,
                subscription_id=subscription_id,
                kind=Kind.NOTE,
                text=f"{period.capitalize()} digest: {count}",
                place=released[0] - 1,
                queued_at=now,
            )
            outbox.add(conn, [heading])
    return later


def _write(conn: Connection, row: Row, room: Room, style: Style) -> Letter | None:
    """None if what the row spoke of has been removed."""
    view = RoomView(conn, subscriptions.get(conn, row.subscription_id))
    source = view.source
    item = None
    spans: tuple[Span, ...]
    if row.item_id is not None:
        if not (found := items.get(conn, [row.item_id])):
            return None
        item = view.item(found[0])
        spans = render(source.template or style.template, item, source, room.timezone)
        if row.kind == Kind.EDIT:
            spans = (Span("(updated) "), *spans)
        elif row.text:
            spans = (Span(f"{row.text}: "), *spans)
    elif row.fold:
        if not (count := outbox.count_folded(conn, row.fold)):
            return None
        spans = (Span(f"[{feed_title(source)}] and {count} more ({style.prefix}more)"),)
        if style.web_url:
            spans += (Span(f" {style.web_url.rstrip('/')}/more/{row.fold}", keep=True),)
    else:
        spans = (Span(f"[{feed_title(source)}] {row.text}"),)
    line = Line(spans, source.notice, id=f"feedhost-{row.queued_at:.0f}-{row.id}")
    return Letter(row, source, item, line)
