"""Keeps a room from spelling out a feed's token by asking for `a*`, `ab*` and so on.

The index has secrets too. So where an item repeats one, any prefix matches only as a whole word,
and the answer says nothing of how near a guess was.
"""

from collections.abc import Iterator

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.delivery.redaction import redaction_for
from feedhost.query.links import link_phrases
from feedhost.query.matching import spaced
from feedhost.query.tree import And, FromFeed, Group, Node, Not, Or, Phrase, Query, join
from feedhost.query.words import fold
from feedhost.room import Room
from feedhost.store.announcing import mix_subscriptions, subscriptions
from feedhost.store.engine.time_limit import TimeLimit
from feedhost.store.search import queries


def guarded(conn: Connection, room: Room, query: Query, limit: TimeLimit) -> Query:
    prefixes = [term for term, _ in query.terms() if isinstance(term, Phrase) and term.prefix]
    if not (query.root and prefixes):
        return query
    sources = mix_subscriptions.sources(conn, subscriptions.in_room(conn, room))
    secrets = [(each, redaction_for(conn, each).secrets) for each in sources]

    def repeats(field: str | None) -> Iterator[Node]:
        for source, spellings in secrets:
            if phrases := [Phrase(field, w) for w in _fewest(spellings, field)]:
                found = join(Or, phrases)
                if not queries.last_stored(conn, Query(found), [source], 1, 0, limit):
                    continue  # as with most feeds, which keeps the query small
                # These may be plain words, which other feeds use innocently.
                yield join(And, [found, FromFeed(source.name)]) if source.feed_private else found

    by_field = {field: list(repeats(field)) for field in {each.field for each in prefixes}}

    def guard(node: Node) -> Node:
        if isinstance(node, Group):
            return join(type(node), map(guard, node.parts))
        if isinstance(node, Not):
            return Not(guard(node.part))
        if isinstance(node, Phrase) and node.prefix and by_field[node.field]:
            whole = replace(node, prefix=False)
            return And((node, Not(join(And, [join(Or, by_field[node.field]), Not(whole)]))))
        return node

    return replace(query, root=guard(query.root))


def _fewest(spellings: list[str], field: str | None) -> list[tuple[bytes, ...]]:
    """Their words, less each spelling that holds another, as finding that one is enough."""
    spelt = {spaced(b" ".join(words)) for text in spellings if (words := _words(text, field))}
    alone = (each for each in spelt if not any(other in each for other in spelt - {each}))
    return sorted(tuple(each.split()) for each in alone)


def _words(secret: str, field: str | None) -> tuple[bytes, ...]:
    if field == "link":
        return next(iter(link_phrases(f"/{secret}", prefix=False)), ())
    return tuple(fold(secret).split())
