"""The index on PostgreSQL: a GIN index narrows the items down, and their folded text decides.

A tsvector's positions cannot decide phrases: they stop at 16,383, and at 256 for each word.
"""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import astuple
from sqlalchemy import ColumnElement, Connection, Select, and_, cast, column, func, or_, select
from sqlalchemy import table as named_table
from sqlalchemy.dialects.postgresql import TSQUERY

from feedhost.query.tree import And, Group, Node, Not, Or, Phrase
from feedhost.query.words import TEXT_FIELDS, Words
from feedhost.store.engine.rows import among, chunks
from feedhost.store.schema.feeds import items
from feedhost.store.search.index import Indexed, split_negated

# A lexeme must be under 2 kB, and a whole tsvector under 1 MB.
LEXEME_CHARACTERS = 100
MOST_LEXEME_BYTES = 900_000
_ROWS_AT_ONCE = 200
# No word has a colon. This stands for all the words of an item that has too many to list.
_EVERY_WORD = ":every"

_FIELDS = Words.__struct_fields__
_words = named_table("words", *map(column, ("item_id", "lexemes", *_FIELDS)))


class TsVector:
    def create(self, conn: Connection) -> None:
        texts = ", ".join(f'{field} text COLLATE "C" NOT NULL' for field in _FIELDS)
        conn.exec_driver_sql(
            f"CREATE TABLE words (item_id bigint PRIMARY KEY, lexemes tsvector NOT NULL, {texts});"
            "CREATE INDEX words_by_lexemes ON words USING gin (lexemes)"
        )

    def add(self, conn: Connection, rows: Sequence[Indexed]) -> None:
        for chunk in chunks(rows, _ROWS_AT_ONCE):
            conn.exec_driver_sql(
                "INSERT INTO words VALUES"
                " (%s, array_to_tsvector(string_to_array(%s, ' ')), %s, %s, %s, %s, %s)",
                [_row(item_id, words) for item_id, _, words in chunk],
            )

    def remove(self, conn: Connection, rows: Sequence[Indexed]) -> None:
        if rows:
            conn.execute(_words.delete().where(among(_words.c.item_id, [row[0] for row in rows])))

    def has(self, node: Node) -> ColumnElement[bool]:
        found = select(_words.c.item_id).where(_words.c.item_id == items.c.id, _matches(node))
        return found.correlate(items).exists()

    def matching(self, node: Node, feed_ids: Collection[int] | None) -> Select[int, int]:
        return (
            select(items.c.id, items.c.date)
            .join_from(_words, items, items.c.id == _words.c.item_id)
            .where(_matches(node))
            .order_by(_words.c.item_id.desc())
        )


def _row(item_id: int, words: Words) -> tuple[object, ...]:
    fields = [[word.decode() for word in folded.split()] for folded in astuple(words)]
    lexemes: set[str] = set()
    for field, listed in zip(_FIELDS, fields, strict=True):
        if field != "link":
            lexemes.update(_lexemes(None, set(listed)))
        if field != "body":
            lexemes.update(_lexemes(field, listed))
    listing = " ".join(lexemes)
    if len(listing.encode()) > MOST_LEXEME_BYTES:
        listing = _EVERY_WORD
    return item_id, listing, *(f" {' '.join(listed)} " for listed in fields)


def _lexemes(field: str | None, words: Iterable[str]) -> list[str]:
    marker = f":{field}:" if field else ""
    return [marker + word[:LEXEME_CHARACTERS] for word in words]


def _matches(node: Node) -> ColumnElement[bool]:
    narrowed = cast(f"{_tsquery(node)} | '{_EVERY_WORD}'", TSQUERY)
    return and_(_words.c.lexemes.bool_op("@@")(narrowed), _in_text(node))


def _tsquery(node: Node) -> str:
    """The words that a match needs. Having a negated phrase's words rules nothing out."""
    if isinstance(node, Or):
        return f"({' | '.join(map(_tsquery, node.parts))})"
    if isinstance(node, And):
        return " & ".join(map(_tsquery, split_negated(node)[0]))
    assert isinstance(node, Phrase)
    # Folded words hold no quote or backslash.
    quoted = [f"'{lexeme}'" for lexeme in _lexemes(node.field, map(bytes.decode, node.words))]
    quoted[-1] += ":*" * node.prefix
    return " & ".join(dict.fromkeys(quoted))


def _in_text(node: Node) -> ColumnElement[bool]:
    if isinstance(node, Group):
        return (and_ if isinstance(node, And) else or_)(*map(_in_text, node.parts))
    if isinstance(node, Not):
        return ~_in_text(node.part)
    assert isinstance(node, Phrase)
    needle = f" {b' '.join(node.words).decode()}{'' if node.prefix else ' '}"
    fields = [node.field] if node.field else TEXT_FIELDS
    return or_(*(func.strpos(_words.c[field], needle) > 0 for field in fields))
