"""Picks, from many queries, the few that an item may match."""

from collections import defaultdict

from feedhost.query.matching import Subject
from feedhost.query.tree import Query


class Shortlist:
    """Most queries need a word that the item lacks, so they are looked up by its words."""

    def __init__(self) -> None:
        self.size = 0
        self._by_word: dict[bytes, list[int]] = defaultdict(list)
        self._always: list[int] = []
        self._has_prefix = False

    def add(self, query: Query) -> None:
        for word in query.needed:
            self._by_word[word].append(self.size)
        if not query.needed:
            self._always.append(self.size)
        self._has_prefix |= query.has_prefix
        self.size += 1

    def for_item(self, item: Subject) -> list[int]:
        """The queries' places, in the order of adding."""
        words = self._by_word.keys() & item.vocabulary
        if self._has_prefix:
            words |= self._by_word.keys() & item.beginnings
        return sorted({*self._always, *(at for word in words for at in self._by_word[word])})
