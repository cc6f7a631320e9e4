"""Decides which of a document's entries are new. Pure.

Publishers change, repeat and omit every part of an entry, so no one part decides:

1. Each known item stands for one entry at most, and the closest match takes it.
2. An entry is a known item when what they share weighs as much as what differs.
3. A value that several entries have, such as one id for all, is no evidence of sameness.
4. A part that changed in most entries at once, such as all the ids, is no evidence of difference.
5. An unseen entry at the old end, older than all that was ever listed, is backlog and not news.
6. At a new address, ids and links are no evidence of difference. If nothing there is known, what is
   older than the last known item is backlog.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations, pairwise
from operator import attrgetter

from msgspec import Struct

from feedhost.store.content.entry_hashes import EntryHashes, SeenEntry
from feedhost.store.schema.feeds import PUSHED

_SHARED = {"guid": 4, "link": 3, "title": 2, "text": 2, "date": 3}
_DIFFERENT = {"guid": 4, "link": 3, "title": 2, "text": 1, "date": 1}
# What has left the feed and comes back with a new date is more likely a recurrence than an edit.
_REDATED_AFTER_LEAVING = 4
_ROUND_TIME = 900
_PLACEHOLDER_DATES_END = 86400 * 366  # software writes 1970 for "unknown"

# More parts first; among equals the id last, as some feeds number their entries by position.
_CLOSEST_FIRST = [
    parts
    for size in range(len(_SHARED), 0, -1)
    for parts in sorted(combinations(_SHARED, size), key=lambda parts: "guid" in parts)
    if parts != ("date",)
]


class Identified(Struct, frozen=True):
    """Entries are named by their position in the document."""

    known: dict[int, SeenEntry]
    unseen: list[int]  # oldest first
    backlog: set[int]  # those of the unseen that are not news
    oldest: int | None


def identify(
    entries: Sequence[EntryHashes],
    seen: Sequence[SeenEntry],
    oldest: int | None,
    reread: bool = False,
    new_address: bool = False,
) -> Identified:
    """`oldest` is the earliest date that the feed has listed before.

    `reread` says that an earlier release made the hashes, so what differs may be our own doing.
    """
    distinct = _without_repeats(entries)
    known = _recognise(distinct, seen, reread, new_address) if seen else {}
    unseen = [position for position in distinct if position not in known]
    oldest_first = _is_oldest_first(distinct, known, unseen)
    if not oldest_first:
        unseen.reverse()
    dates = {
        position: entry.date
        for position, entry in distinct.items()
        if entry.date and entry.date > _PLACEHOLDER_DATES_END
    }
    if all(position in dates for position in unseen):
        unseen.sort(key=dates.__getitem__)

    backlog = set()
    # One earlier item alone may have been misdated, unless its place in the document agrees.
    if oldest and (known or len(seen) > 1):
        newest_known = (max if oldest_first else min)(known, default=None)
        backlog = {
            position
            for position in unseen
            if dates.get(position, oldest) < oldest
            and (newest_known is None or (position < newest_known) == oldest_first)
        }
    if new_address and not known:
        last = max((old.hashes.date or 0 for old in seen), default=0)
        backlog |= {position for position, date in dates.items() if date < last}
    earliest = min([*dates.values(), *([oldest] if oldest else [])], default=None)
    return Identified(known, unseen, backlog, earliest)


def _without_repeats(entries: Sequence[EntryHashes]) -> dict[int, EntryHashes]:
    first: dict[object, int] = {}
    for position, entry in enumerate(entries):
        whole = entry.link and entry.date
        first.setdefault(
            (entry.link, entry.title, entry.text, entry.date) if whole else entry, position
        )
    return {position: entries[position] for position in first.values()}


def _is_oldest_first(
    entries: dict[int, EntryHashes], known: dict[int, SeenEntry], new: list[int]
) -> bool:
    dates = [date for position in sorted(known) if (date := entries[position].date)]
    if dates and dates[0] != dates[-1]:
        rises = sum(a < b for a, b in pairwise(dates))
        return rises * 2 >= len(dates)
    undated = all(entries[position].date is None for position in new)
    return bool(known and new) and undated and new[0] > max(known)


def _recognise(
    entries: dict[int, EntryHashes], seen: Sequence[SeenEntry], reread: bool, new_address: bool
) -> dict[int, SeenEntry]:
    common = {
        (part, value)
        for group in (list(entries.values()), [each.hashes for each in seen])
        for part in _SHARED
        for value, count in Counter(map(attrgetter(part), group)).items()
        if count > 1
    }

    def shared(entry: EntryHashes, old: EntryHashes) -> int:
        return sum(
            weight
            for part, weight in _SHARED.items()
            if (value := getattr(entry, part)) is not None
            and value == getattr(old, part)
            and (part, value) not in common
        )

    likely = _pair(entries, seen, lambda entry, old: shared(entry, old.hashes) > 0)
    changes = [_differences(entries[at], old.hashes) for at, old in likely.items()]
    restless = _restless(changes, len(entries)) | ({"link", "title", "text"} if reread else set())

    def is_same(entry: EntryHashes, old: SeenEntry) -> bool:
        differences = _differences(entry, old.hashes)
        evidence = shared(entry, old.hashes)
        if new_address and evidence and "title" not in differences:
            redated = "date" in differences and ("text" in differences or old.listed is None)
            if not redated:
                return True
        if "guid" in differences and not evidence:
            return False
        if entry.guid == entry.link and old.hashes.guid == old.hashes.link:
            differences.discard("guid")  # one change, not two
        if old.listed == PUSHED:
            differences.discard("text")  # a hub may have shortened or rewritten it
        differences -= restless
        against = sum(_DIFFERENT[part] for part in differences)
        if "date" in differences and old.listed is None:
            against += _REDATED_AFTER_LEAVING
        if len(entries) == 1 and "title" in differences:
            against += 1  # with no other entry, one link for all cannot show itself
        return evidence >= against

    pairs = _pair(entries, seen, is_same)
    # What the last address did not list may be known from an earlier stay at this one.
    if new_address and all(old.listed is None for old in pairs.values()):
        left = {at: entry for at, entry in entries.items() if at not in pairs}
        taken = set(pairs.values())
        pairs |= _pair_by_time(left, [old for old in seen if old not in taken])
    return pairs


def _pair_by_time(
    entries: dict[int, EntryHashes], seen: Sequence[SeenEntry]
) -> dict[int, SeenEntry]:
    """For entries whose every other part holds a token. A round time may be a coincidence."""
    old = {each.hashes.date: each for each in seen if (each.hashes.date or 0) % _ROUND_TIME}
    return {at: old.pop(entry.date) for at, entry in entries.items() if entry.date in old}


def _differences(entry: EntryHashes, old: EntryHashes) -> set[str]:
    return {
        part
        for part in _SHARED
        if None not in (pair := (getattr(entry, part), getattr(old, part))) and pair[0] != pair[1]
    }


def _restless(pairs: list[set[str]], listed: int) -> set[str]:
    """The parts that changed in most of the pairs that are plainly one item."""
    plain = [each for each in pairs if "title" not in each and not {"link", "text"} <= each]
    changes = Counter(part for differences in plain for part in differences)
    parts = {part for part, count in changes.items() if count > max(1, len(plain) / 2)}
    # A few old titles with new links and dates, amid news, are regular columns and not a move.
    return set() if {"link", "date"} <= parts and len(plain) <= listed / 2 else parts


def _pair(
    entries: dict[int, EntryHashes],
    seen: Sequence[SeenEntry],
    accept: Callable[[EntryHashes, SeenEntry], bool],
) -> dict[int, SeenEntry]:
    # The likeliest candidate for a key goes last, where it is taken from.
    ranked = sorted(seen, key=lambda old: (old.listed is not None, old.item_id))
    free = {old.item_id: old for old in ranked}
    waiting = dict(entries)
    pairs: dict[int, SeenEntry] = {}

    def match(key: Callable[[EntryHashes], object], exact: bool) -> None:
        candidates = defaultdict(list)
        for old in free.values():
            candidates[key(old.hashes)].append(old)
        for position, entry in list(waiting.items()):
            found = candidates.get(key(entry))
            if found and (exact or accept(entry, found[-1])):
                pairs[position] = free.pop(found.pop().item_id)
                del waiting[position]

    match(lambda hashes: hashes, exact=True)
    left = [old.hashes for old in free.values()]
    in_both = {
        part
        for part in _SHARED
        if set(map(attrgetter(part), waiting.values())) & set(map(attrgetter(part), left)) - {None}
    }
    for parts in filter(in_both.issuperset, _CLOSEST_FIRST):
        if waiting and free:
            match(partial(_values, parts), exact=False)
    return pairs


def _values(parts: tuple[str, ...], hashes: EntryHashes) -> object:
    values = tuple(getattr(hashes, part) for part in parts)
    return object() if None in values else values  # a missing part equals nothing
