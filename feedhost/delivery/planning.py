"""Chooses a room's next line: digests, pauses and folding all happen here."""

from enum import Enum, auto
from itertools import chain, islice

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.chat.network import Line, Span
from feedhost.delivery import digests, timing
from feedhost.delivery.redaction import RoomView
from feedhost.delivery.render import Style, feed_title, render
from feedhost.language import _, speaking
from feedhost.model import Item
from feedhost.room import Room
from feedhost.store.announcing import folds, mix_subscriptions, outbox, queueing, rooms
from feedhost.store.announcing.outbox import Hold, Kind, Row, State
from feedhost.store.announcing.rooms import RoomSettings
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import items
from feedhost.wording import and_more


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
            due = timing.digest_due(room, each.digest, each.paused_until, each.since)
        if not each.asked:
            due = max(due, timing.held_until(room, now, each.urgent) or 0, each.paused_until or 0)
        times[each.room] = min(due, times.get(each.room, due))
    return times


def next_announcement(
    conn: Connection, name: Room, style: Style, now: float
) -> Announcement | Needs | None:
    """This only reads. When the queue needs changing first, `arrange` does that."""
    room = rooms.get(conn, name)
    hold = timing.hold(room, now)
    digest_due = hold == Hold.NONE and digests.due(conn, room, now)
    if digest_due or folds.crowded(conn, name, style.burst, now, hold):
        return Needs.ARRANGING
    row = outbox.first_due(conn, name, now, hold)
    with speaking(room.language):
        return None if row is None else _announcement(conn, row, room, style) or Needs.ARRANGING


def arrange(conn: Connection, name: Room, style: Style, now: float) -> None:
    """Release the digests that are due, fold bursts, and pass over a line whose item is gone."""
    room = rooms.get(conn, name)
    hold = timing.hold(room, now)
    queueing.withdraw(conn, name, now)
    if hold == Hold.NONE:
        with speaking(room.language):
            digests.release(conn, room, style, now)
    for subscription_id in folds.crowded(conn, name, style.burst, now, hold):
        folds.fold_burst(conn, subscription_id, style.burst, now, hold)
    row = outbox.first_due(conn, name, now, hold)
    if row and not (items.exists(conn, row.item_id) if row.item_id else _note(conn, row, style)):
        outbox.mark_sent(conn, row, now)


def _announcement(
    conn: Connection, row: Row, room: RoomSettings, style: Style
) -> Announcement | None:
    """None if what the row spoke of has been removed."""
    if not (follower := mix_subscriptions.source(conn, row.subscription_id, row.member_id)):
        return None
    view = RoomView(conn, follower)
    source, item = view.source, None
    if row.item_id is None:
        if not (spans := _note(conn, row, style)):
            return None
        if row.kind != Kind.HEADING:
            spans = (Span(f"[{feed_title(source)}] {spans[0].text}"), *spans[1:])
    elif found := items.get(conn, [row.item_id]):
        item = view.item(found[0])
        spans = render(source.template or style.template, item, source, room.timezone)
        if row.kind == Kind.EDIT:
            spans = (Span(_("(updated)") + " "), *spans)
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
    text = row.text or ""
    if row.kind == Kind.FOLD and row.fold:
        if not (count := folds.count_folded(conn, row.fold)):
            return ()
        text = f"{and_more(count)} ({style.prefix}more)"
    if row.fold and row.kind != Kind.DIGEST and style.web_url:
        return Span(text), Span(f" {style.web_url.rstrip('/')}/more/{row.fold}", keep=True)
    return (Span(text),)
