"""Finds the stored subscription that each one in the file describes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from feedhost.actions.setup.addresses import Address, is_fetched, plain_spelling
from feedhost.actions.setup.wanted import Follower, WantedFeed
from feedhost.room import Room
from feedhost.store.announcing.setup_rows import Followed


@dataclass(slots=True)
class Pair:
    """A subscription that the file wants, and the stored one that it describes."""

    feed: WantedFeed
    follower: Follower
    address: Address
    stored: Followed | None = None
    feed_id: int = 0

    @property
    def is_trusted(self) -> bool:
        return self.feed.is_trusted(self.follower)


def match(pairs: Sequence[Pair], stored: dict[str, Followed]) -> list[Followed]:
    """Gives each pair its stored subscription, by address before name, and returns the rest."""
    left = dict(stored)
    for pair in pairs:
        if (same := left.get(pair.follower.name)) and pair.address.has_url_of(same.feed):
            pair.stored = left.pop(same.name)
    by_address = defaultdict(list)
    for each in left.values():
        by_address[plain_spelling(each.feed.url)].append(each)
        by_address[each.feed.key].append(each)
    for pair in (each for each in pairs if left and not each.stored):
        address = pair.address
        for place in (*address.keys(address.headers or ""), plain_spelling(address.url)):
            for each in by_address.get(place, ()):
                is_same = address.headers in (None, each.feed.headers) or place == each.feed.key
                if is_same and not pair.stored and each.name in left:
                    pair.stored = left.pop(each.name)
    for pair in (each for each in pairs if not each.stored):
        same = left.get(pair.follower.name)
        if same and is_fetched(same.feed.url) and is_fetched(pair.address.url):
            pair.stored = left.pop(same.name)
    return list(left.values())


def subject_of(room: Room) -> str:
    return str(room) if room.is_spoken_to else f"mix {room.name}"
