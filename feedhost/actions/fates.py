"""What became of a room's items, by the outbox and by what was noted of those left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.rooms import clock
from feedhost.config import duration
from feedhost.config.duration import MINUTE
from feedhost.delivery import timing
from feedhost.delivery.redaction import RoomView
from feedhost.language import N_, _
from feedhost.model import Entry, Item, shortened
from feedhost.query.syntax import parse_search
from feedhost.room import Room
from feedhost.store.announcing import (
    fates,
    fold_pages,
    folds,
    id_ranges,
    mix_subscriptions,
    outbox,
    rooms,
    subscriptions,
)
from feedhost.store.announcing.fates import MEMORY, Dropped, Fate, Note
from feedhost.store.announcing.outbox import Kind, Row, State
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import feeds, items
from feedhost.wording import and_more, joined

MOST_COUNTED = 100
QUERY_LENGTH = 150
LATE = 2 * MINUTE
RANKS = {fate: rank for rank, fate in enumerate(Fate)}
LABELS = {
    Fate.ANNOUNCED: N_("announced"),
    Fate.DIGESTED: N_("in a digest"),
    Fate.FOLDED: N_("folded"),
    Fate.COPIED: N_("said in the original room"),
    Fate.REFUSED: N_("refused"),
    Fate.PAUSED: N_("held by the pause"),
    Fate.QUIET: N_("held for quiet hours"),
    Fate.GATHERED: N_("held for the digest"),
    Fate.WAITING: N_("waiting"),
    Fate.UNSUBSCRIBED: N_("lost by unsubscribing"),
    Fate.WITHDRAWN: N_("withdrawn by the mix"),
    Fate.DUPLICATE: N_("had from another feed"),
    Fate.FILTERED: N_("filtered out"),
    Fate.MUTED: N_("with announce off"),
    Fate.NOT_IN_MIX: N_("left out by the mix"),
    Fate.DROPPED: N_("dropped by a plugin"),
    Fate.BEFORE: N_("from before the subscription"),
    Fate.BACKLOG: N_("old when first listed"),
    Fate.UNKNOWN: N_("not recorded"),
}
_NOTED = {
    Fate.COPIED: N_("not announced here, but in the room that this one was copied from"),
    Fate.UNSUBSCRIBED: N_("still waiting when the room unsubscribed"),
    Fate.WITHDRAWN: N_("still waiting when the mix lost that feed or was made private"),
    Fate.MUTED: N_("not announced, as announce was off"),
    Fate.BEFORE: N_("already there when the feed was first fetched, before the subscription began"),
    Fate.BACKLOG: N_("not announced, as it was old when the feed first listed it"),
}

Verdict = tuple[Fate, str]


class Outcome(Struct, frozen=True):
    """An item, as its room may see it, and what became of it there."""

    title: str | None
    link: str | None
    feed: str | None  # its name, unless the room no longer gets it
    found: float
    fate: Fate
    text: str  # such as "filtered out by: rust"
    hidden: bool = False  # a mix kept it from the room, which is told of it only by its link

    @property
    def label(self) -> str:
        return _(LABELS[self.fate])


def counted_label(fate: Fate, count: int) -> str:
    # Translators: {fate} is a label such as "announced". If need be, write "{fate}: {count}".
    return _("{count} {fate}").format(count=count, fate=_(LABELS[fate]))


def recent(
    conn: Connection, room: Room, now: float, limit: int = 50, only: Subscription | None = None
) -> list[Outcome]:
    """The last items to be found, of the room or of one subscription, newest first."""
    return [each for each in _recent(conn, room, now, limit, only) if not each.hidden]


def counts(conn: Connection, followed: Subscription, now: float) -> dict[Fate, int]:
    """Of the items that are recent enough for their fates to be known, or are still held."""
    outcomes = _recent(conn, followed.room, now, MOST_COUNTED, followed)
    is_past = (Fate.BEFORE, Fate.UNKNOWN)
    found = Counter(o.fate for o in outcomes if o.found > now - MEMORY or o.fate not in is_past)
    return {fate: found[fate] for fate in Fate if found[fate]}


def _recent(
    conn: Connection, room: Room, now: float, limit: int, only: Subscription | None
) -> list[Outcome]:
    history = History(conn, room, now)
    feed_ids = {s.feed_id for s in history.sources if only is None or s.id == only.id}
    stored = {item.id: item for item in items.last_found(conn, feed_ids, limit)}
    dropped = {each.item_id: each for each in fates.dropped(conn, feed_ids, limit)}
    both: dict[int, Item | Dropped] = {**stored, **dropped}
    return history.outcomes([both[each] for each in sorted(both, reverse=True)[:limit]])


class History:
    """Judges one room's items."""

    def __init__(self, conn: Connection, room: Room, now: float) -> None:
        self._conn, self._now = conn, now
        self.room = rooms.get(conn, room)
        self._followed = {each.id: each for each in subscriptions.in_room(conn, room)}
        self.sources = mix_subscriptions.sources(conn, list(self._followed.values()))
        self.view = cache(self._read_view)
        self._folded = cache(self._read_fold)

    @cached_property
    def _by_feed(self) -> dict[int, list[Subscription]]:
        found = defaultdict(list)
        for each in self.sources:
            found[each.feed_id].append(each)
        return found

    def _read_view(self, feed_id: int) -> RoomView | None:
        sources = self._by_feed.get(feed_id)
        return RoomView(self._conn, sources[0]) if sources else None

    def outcomes(self, wanted: Sequence[Item | Dropped]) -> list[Outcome]:
        stored = [each for each in wanted if isinstance(each, Item)]
        ids, feed_ids = sorted(each.id for each in stored), {each.feed_id for each in stored}
        rows: dict[int, list[Row]] = defaultdict(list)
        notes: dict[int, list[Note]] = defaultdict(list)
        if ids:
            ways = [s.id for s in self._followed.values() if s.is_mix or s.feed_id in feed_ids]
            for row in outbox.spanning(self._conn, ways, ids[0], ids[-1]):
                for item_id in id_ranges.among(row.items, ids):
                    rows[item_id].append(row)
            for note in fates.noted(self._conn, self.room.room, feed_ids):
                for item_id in id_ranges.among(note.items, ids):
                    notes[item_id].append(note)
        return [
            self._of_item(each, rows[each.id], notes[each.id])
            if isinstance(each, Item)
            else self._of_dropped(each)
            for each in wanted
        ]

    def _of_dropped(self, dropped: Dropped) -> Outcome:
        item = Item(
            dropped.item_id,
            dropped.feed_id,
            0,
            int(dropped.found),
            None,
            Entry(title=dropped.title),
        )
        verdict = Fate.DROPPED, _("dropped by the plugin {name}").format(name=dropped.plugin)
        return self._outcome(item, verdict, all(s.via for s in self._by_feed[item.feed_id]))

    def _of_item(self, item: Item, rows: list[Row], notes: list[Note]) -> Outcome:
        # Past this age some of what was known may be gone, and the rest would mislead.
        notes = notes if item.found > self._now - MEMORY else []
        verdicts = [
            *(self._of_row(row, item) for row in rows if row.kind == Kind.ITEM),
            *(self._of_note(note, item) for note in notes if not note.edit),
        ]
        fate, text = min(
            [*self._before(item), *verdicts], key=_rank, default=None
        ) or self._unknown(item)
        if edit := self._of_edit(item, rows, notes):
            text = joined([text, edit], "; ")
        never_had = RANKS[fate] >= RANKS[Fate.NOT_IN_MIX]
        return self._outcome(item, (fate, text), never_had and not self._is_open(item))

    def _outcome(self, item: Item, verdict: Verdict, hidden: bool) -> Outcome:
        view = self.view(item.feed_id)
        entry = view.item(item).entry if view and not hidden else Entry()
        name = view.source.name if view else None
        return Outcome(entry.title, entry.link, name, item.found, *verdict, hidden or not view)

    def _is_open(self, item: Item) -> bool:
        """A mix publishes only those items of a private feed that its query lets through."""
        sources = self._by_feed.get(item.feed_id, [])
        if not sources or not all(each.mix_query for each in sources):
            return bool(sources)
        feed = feeds.get(self._conn, [item.feed_id])[item.feed_id]
        is_secret = feed.headers or feed.shown_url != feed.url or sources[0].feed_private
        if not (is_secret or feed.internal or feed.is_emitted):
            return True
        return any(
            RoomView(self._conn, each).matches(
                item.entry, item.date, parse_search(each.mix_query or ""), self._now
            )
            for each in sources
        )

    def _before(self, item: Item) -> Iterator[Verdict]:
        sources = self._by_feed.get(item.feed_id)
        if sources and all(item.id <= (each.since_item or 0) for each in sources):
            if sources[0].via:
                yield (
                    Fate.BEFORE,
                    _("there before the subscription, or before the mix had that feed"),
                )
            else:
                yield Fate.BEFORE, _("there before the subscription")

    def _unknown(self, item: Item) -> Verdict:
        if item.found <= self._now - MEMORY:
            age, kept = duration.shown(self._now - item.found), duration.shown(MEMORY)
            text = _("found {time} ago, and fates are kept for {kept}")
            return Fate.UNKNOWN, text.format(time=age, kept=kept)
        if id_ranges.among(
            feeds.get(self._conn, [item.feed_id])[item.feed_id].unannounced, [item.id]
        ):
            return Fate.WAITING, _("waiting for the rest of its fetch to be stored")
        text = _("found at {clock}, and nothing more is recorded")
        return Fate.UNKNOWN, text.format(clock=self._clock(item.found))

    def _of_row(self, row: Row, item: Item) -> Verdict:
        if row.sent_at is not None and row.error:
            return Fate.COPIED, _(_NOTED[Fate.COPIED])
        if row.sent_at is not None:
            return self._announced(
                row.sent_at, item.found if row.kind == Kind.ITEM else row.sent_at
            )
        if row.state == State.FOLDED:
            return self._folded(row.fold)
        source, room, now = self._followed[row.subscription_id], self.room, self._now
        held = None if row.asked else timing.held_until(room, now, row.urgent)
        if source.is_paused(now) and not row.asked:
            # Translators: {until} is "until 08:00 CET" or "until someone says resume".
            text = _("held by the pause of {name} {until}")
            return Fate.PAUSED, text.format(
                name=source.name, until=self._until(source.paused_until)
            )
        if held and held == room.paused_until:
            return Fate.PAUSED, _("held by the room's pause {until}").format(
                until=self._until(held)
            )
        if row.state == State.GATHERED:
            due = timing.digest_due(room, source.digest, source.paused_until, row.queued_at)
            if (due := timing.held_until(room, max(due, now)) or due) > now:
                return Fate.GATHERED, _("held for the digest {until}").format(
                    until=self._until(due)
                )
        if row.error:
            text = _("refused by the server ({problem}), and will be tried again")
            return Fate.REFUSED, text.format(problem=row.error.shown())
        if held and row.state != State.UNMATCHED:
            return Fate.QUIET, _("held for quiet hours {until}").format(until=self._until(held))
        if row.not_before > now:
            return Fate.WAITING, _("waiting {until}").format(until=self._until(row.not_before))
        if row.state == State.UNMATCHED:
            text = _("waiting to meet the filter and watches since {clock}")
        else:
            text = _("waiting to be said since {clock}")
        return Fate.WAITING, text.format(clock=self._clock(row.queued_at))

    def _of_note(self, note: Note, item: Item) -> Verdict:
        fate, cause = Fate(note.fate), shortened(note.cause or "", QUERY_LENGTH)
        if fate is Fate.ANNOUNCED:
            return self._announced(note.at, note.at if note.edit else item.found)
        if fate is Fate.FOLDED:
            return self._folded(note.cause)
        if fate is Fate.FILTERED:
            return fate, _("filtered out by: {query}").format(query=cause)
        if fate is Fate.DUPLICATE and cause:
            return fate, _("not announced, as the same link came from {name}").format(name=cause)
        if fate is Fate.DUPLICATE:
            return fate, _("not announced, as the same link came from another feed")
        if fate is Fate.NOT_IN_MIX:
            return fate, _("left out by the mix's query") + f": {cause}" * self._may_see_query(item)
        return fate, _(_NOTED[fate])

    def _may_see_query(self, item: Item) -> bool:
        """A web user's query is shown to nobody else."""
        ways = [self._followed[s.id] for s in self._by_feed.get(item.feed_id, ()) if s.via]
        found = [mix_subscriptions.mix_of(self._conn, each) for each in ways]
        return bool(found) and all(mix and mix.user_id is None for mix in found)

    def _of_edit(self, item: Item, rows: list[Row], notes: list[Note]) -> str | None:
        """Of its last edit, unless a line of the item itself shows that."""
        edited = item.edited
        if not edited or edited <= self._now - MEMORY:
            return None
        if any(row.kind == Kind.ITEM and (row.sent_at or self._now) >= edited + 1 for row in rows):
            return None
        verdicts = [
            *(
                self._of_row(r, item)
                for r in rows
                if r.kind == Kind.EDIT and (r.sent_at or edited) >= edited
            ),
            *(self._of_note(note, item) for note in notes if note.edit and note.at >= edited),
        ]
        __, text = min(
            verdicts, key=_rank, default=(Fate.MUTED, _("not announced, as edits were off"))
        )
        return _("its edit of {clock}: {fate}").format(clock=self._clock(edited), fate=text)

    def _announced(self, at: float, found: float) -> Verdict:
        if at - found > LATE:
            text = _("announced at {clock}, {time} after it was found")
            return Fate.ANNOUNCED, text.format(
                clock=self._clock(at), time=duration.shown(at - found)
            )
        return Fate.ANNOUNCED, _("announced at {clock}").format(clock=self._clock(at))

    def _read_fold(self, fold: str) -> Verdict:
        parts = fold_pages.get(self._conn, fold)
        lines = folds.lines_of(self._conn, [fold])
        if any(row.sent_at and row.error for row in lines):
            return Fate.COPIED, _(_NOTED[Fate.COPIED])
        if not parts:
            return Fate.FOLDED, _('folded into an "and … more"')
        is_unsaid = lines and not any(row.sent_at for row in lines)
        at = self._clock(parts[0].made_at)
        if parts[0].digest:
            if is_unsaid:
                text = _("in the digest of {clock}, which has yet to be said")
            else:
                text = _("in the digest of {clock}")
            return Fate.DIGESTED, text.format(clock=at)
        if is_unsaid:
            # Translators: {line} is such as "and 45 more".
            text = _('folded into "{line}" at {clock}, which has yet to be said')
        else:
            text = _('folded into "{line}" at {clock}')
        count = sum(len(each.item_ids) for each in parts)
        return Fate.FOLDED, text.format(line=and_more(count), clock=at)

    def _until(self, end: float | None) -> str:
        if end is None or end == timing.UNTIL_RESUMED:
            return _("until someone says resume")
        return _("until {clock}").format(clock=self._clock(end))

    def _clock(self, at: float) -> str:
        return clock(self.room, at, self._now)


def _rank(verdict: Verdict) -> int:
    return RANKS[verdict[0]]
