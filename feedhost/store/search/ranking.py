"""Best first. It asks the index only which items match what, so both databases give one order.

Results come in three tiers, each looked for only if those before it are too few:

1. The title is the query.
2. The title has all of its words.
3. The other matches.

A tier's newest items are scored, and its older ones follow by date. Neither depends on how many
results are asked for, so each page goes on where the last one ended.
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from math import log2

from msgspec.structs import replace

from feedhost.query.syntax import SHORT_PREFIX
from feedhost.query.tree import And, Group, Node, Phrase, Query, join, parts_of
from feedhost.store.search.finder import Finder
from feedhost.store.search.index import WHOLE_TITLE

SCORED = 200  # of a tier's items
SAMPLED_ITEMS = 5000  # the last stored, by which words are judged rare
MOST_TERMS = 8  # that count in a score
# What a word is worth, times its rarity: for being there, in the query's order, and in the title.
PRESENT, IN_PHRASE, IN_TITLE = 4, 3, 2


def best_first(finder: Finder, query: Query, limit: int) -> list[int]:
    found: dict[int, None] = {}
    for tier in _Ranking(finder, query, limit).tiers():
        found |= dict.fromkeys(tier)
        if len(found) >= limit:
            break
    return list(found)[:limit]


class _Ranking:
    def __init__(self, finder: Finder, query: Query, limit: int) -> None:
        assert query.root
        self._finder, self._limit = finder, limit
        self._root, self._typed, self._terms = query.root, query.typed, query.plain_terms()
        self._scored_terms = [each for each in self._terms if not _is_vague(each)][:MOST_TERMS]

    def tiers(self) -> Iterator[list[int]]:
        terms, parts = self._terms, parts_of(And, self._root)
        if not terms:
            yield self._finder.newest(self._root, self._limit)
            return
        rest = _not_implied(self._root, terms)
        yield self._finder.newest(join(And, [Phrase(WHOLE_TITLE, self._typed), *rest]), self._limit)

        phrase = [Phrase(None, self._typed, terms[-1].prefix)] * (1 < len(terms) <= MOST_TERMS)
        titled = join(And, [*map(_in_title, terms), *rest])
        everywhere = set(parts_of(And, titled)) == set(parts)
        yield self._tier(titled, None if everywhere else self._finder.recent, _in_titles(phrase))
        if everywhere:
            return

        choices = [term for term in self._scored_terms if term not in parts]
        in_title = _in_titles([term for term in self._scored_terms if term.field is None])
        if len(terms) == 1 and self._finder.recent.start == 1:
            in_title = []  # they were all in the last tier
        yield self._tier(self._root, None, [*choices, *phrase, *in_title], choices or phrase)

    def _tier(
        self,
        root: Node,
        ids: range | None,
        features: list[Phrase],
        sought: list[Phrase] | None = None,
    ) -> list[int]:
        """Recent items with the best of the `sought` features are scored too."""
        found = self._finder.newest(root, max(self._limit, SCORED * bool(features)), ids)
        if not features or len(found) < 2:
            return found
        scored = found[:SCORED]
        # If these reach further back than that, they include the recent matches already.
        if sought and len(scored) == SCORED and min(scored) in self._finder.recent:
            best = max(sought, key=self._worth) if len(sought) > 1 else sought[0]
            with_best = join(And, [*_not_implied(root, [best]), best])
            more = self._finder.newest(with_best, SCORED, self._finder.recent)
            scored = list(dict.fromkeys(scored + more))
        having = zip(features, self._finder.which(scored, root, features), strict=True)
        telling = {feature: its for feature, its in having if 0 < len(its) < len(scored)}
        scores = dict.fromkeys(scored, 0)
        for feature, its in telling.items():
            worth = self._worth(feature) if len(telling) > 1 else 1
            for item_id in its:
                scores[item_id] += worth
        return sorted(scored, key=scores.__getitem__, reverse=True) + found[SCORED:]

    def _worth(self, feature: Phrase) -> int:
        if feature in self._rarity:
            return PRESENT * self._rarity[feature]
        if (anywhere := replace(feature, field=None)) in self._rarity:
            return IN_TITLE * self._rarity[anywhere]
        return IN_PHRASE * sum(self._rarity.values())

    @cached_property
    def _rarity(self) -> dict[Phrase, int]:
        """In whole bits, so that words which are about as rare leave the order to the date."""
        sample = self._finder.recent[-SAMPLED_ITEMS:]
        counts = self._finder.count(self._scored_terms, sample)
        bits = (round(log2(1 + (len(sample) + 1) / (count + 1))) for count in counts)
        return dict(zip(self._scored_terms, bits, strict=True))


def _is_vague(term: Phrase) -> bool:
    """So many words begin that way that it tells little, and each look at it reads them all."""
    return term.prefix and len(b" ".join(term.words).decode()) <= SHORT_PREFIX


def _not_implied(root: Node, terms: Collection[Phrase]) -> list[Node]:
    """The parts of a query that remain to be asked of an item that has these terms."""

    def is_implied(node: Node) -> bool:
        if isinstance(node, Group):
            return (all if isinstance(node, And) else any)(map(is_implied, node.parts))
        return node in terms

    return [part for part in parts_of(And, root) if not is_implied(part)]


def _in_title(term: Phrase) -> Phrase:
    return replace(term, field="title")


def _in_titles(terms: list[Phrase]) -> list[Phrase]:
    return list(map(_in_title, terms))
