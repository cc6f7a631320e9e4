"""A query as a tree of values, which the matcher and both search indexes read."""

from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Struct

from feedhost.problems import Problem
from feedhost.query.patterns import Pattern

BEGINNING = 4  # bytes of a prefix, by which an item that lacks it is passed over


class Node(Struct, frozen=True):
    pass


class Phrase(Node, frozen=True):
    field: str | None  # title, author, tag, link, or None for anywhere but the link
    words: tuple[bytes, ...]
    prefix: bool = False  # the last word may go on


class Regex(Node, frozen=True):
    field: str | None
    pattern: Pattern


class FromFeed(Node, frozen=True):
    name: str


class Since(Node, frozen=True):
    """`after:`, which includes its moment. `before:` is its negation."""

    seconds: int
    ago: bool = False  # counted back from the time of asking, and not on from 1970

    def time(self, now: float) -> int:
        return int(now) - self.seconds if self.ago else self.seconds


class Not(Node, frozen=True):
    part: Node


class Group(Node, frozen=True):
    parts: tuple[Node, ...]


class And(Group, frozen=True):
    pass


class Or(Group, frozen=True):
    pass


class Query(Struct, frozen=True):
    root: Node | None  # None finds nothing
    mistake: Problem | None = None  # the first thing that could not be read as it was meant
    depth: int = 0  # of its parentheses, as they were typed
    pattern_bytes: int = 0  # how much of an item its regular expressions read
    needed: tuple[bytes, ...] = ()  # if it has any, no item matches without one of these words
    has_prefix: bool = False  # so one of `needed` may only begin a word
    typed: tuple[bytes, ...] = ()  # the words of `plain_terms` in their order, with any repeats

    def terms(self) -> Iterator[tuple[Node, bool]]:
        """Each leaf, and whether it is wanted rather than negated."""
        return _terms(self.root, True) if self.root else iter(())

    def plain_terms(self) -> list[Phrase]:
        """Those that it wants anywhere, or in the title."""
        phrases = (term for term, wanted in self.terms() if wanted and isinstance(term, Phrase))
        return [each for each in phrases if each.field in (None, "title")]


def needed_words(node: Node | None) -> tuple[bytes, ...]:
    """Words, or beginnings of words, of which whatever matches has one; if there are such."""
    if isinstance(node, Phrase):
        if node.prefix and len(node.words) == 1 and len(node.words[0]) >= BEGINNING:
            return (node.words[0][:BEGINNING],)
        return (node.words[:-1] if node.prefix else node.words)[-1:]
    if not isinstance(node, Group):
        return ()
    of_parts = [needed_words(part) for part in node.parts]
    if isinstance(node, And):
        return next(filter(None, of_parts), ())
    return tuple(chain(*of_parts)) if all(of_parts) else ()


def negate(node: Node) -> Node:
    return node.part if isinstance(node, Not) else Not(node)


def join(kind: type[Group], nodes: Iterable[Node]) -> Node:
    """One or more nodes as one, without repeats or needless nesting."""
    parts = tuple(dict.fromkeys(part for node in nodes for part in parts_of(kind, node)))
    return parts[0] if len(parts) == 1 else kind(parts)


def parts_of(kind: type[Group], node: Node) -> tuple[Node, ...]:
    return node.parts if isinstance(node, kind) else (node,)


def _terms(node: Node, wanted: bool) -> Iterator[tuple[Node, bool]]:
    if isinstance(node, Not):
        yield from _terms(node.part, not wanted)
    elif isinstance(node, Group):
        for part in node.parts:
            yield from _terms(part, wanted)
    else:
        yield node, wanted
