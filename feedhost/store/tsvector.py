"""The index on PostgreSQL: a GIN index narrows the items down, and their folded text decides.

A tsvector's positions cannot decide phrases: they stop at 16,383, and at 256 for each word.
"""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import astuple
from sqlalchemy import ColumnElement, Connection, Select, and_, cast, column, func, or_, select
from sqlalchemy import table as named_table
from sqlalchemy.dialects.postgresql import TSQUERY

from feedhost.query.syntax import Phrase
from feedhost.query.words import Words
from feedhost.store.index import Indexed
from feedhost.store.rows import among, chunks
from feedhost.store.schema.feeds import items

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
                " (%s, array_to_tsvector(string_to_array(%s, ' ')), %s, %s, %s, %s)",
                [_row(item_id, words) for item_id, _, words in chunk],
            )

    def remove(self, conn: Connection, rows: Sequence[Indexed]) -> None:
        if rows:
            conn.execute(_words.delete().where(among(_words.c.item_id, [row[0] for row in rows])))

    def has(self, phrases: Sequence[Phrase]) -> ColumnElement[bool]:
        found = select(_words.c.item_id).where(_words.c.item_id == items.c.id, _all([phrases]))
        return found.correlate(items).exists()

    def matching(
        self,
        wanted: Sequence[Sequence[Phrase]],
        unwanted: Sequence[Phrase],
        feed_ids: Collection[int] | None,
    ) -> Select[int, int]:
        return (
            select(items.c.id, items.c.date)
            .join_from(_words, items, items.c.id == _words.c.item_id)
            .where(_all(wanted), *(~_in_text(phrase) for phrase in dict.fromkeys(unwanted)))
            .order_by(_words.c.item_id.desc())
        )


def _row(item_id: int, words: Words) -> tuple[object, ...]:
    fields = [[word.decode() for word in folded.split()] for folded in astuple(words)]
    lexemes: set[str] = set()
    for field, listed in zip(_FIELDS, fields, strict=True):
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


def _all(clauses: Sequence[Sequence[Phrase]]) -> ColumnElement[bool]:
    clauses = list(dict.fromkeys(tuple(dict.fromkeys(clause)) for clause in clauses))
    query = " & ".join(f"({' | '.join(map(_tsquery, clause))})" for clause in clauses)
    return and_(
        _words.c.lexemes.bool_op("@@")(cast(f"{query} | '{_EVERY_WORD}'", TSQUERY)),
        *(or_(*map(_in_text, clause)) for clause in clauses),
    )


def _tsquery(phrase: Phrase) -> str:
    # Folded words hold no quote or backslash.
    lexemes = _lexemes(phrase.field, map(bytes.decode, phrase.words))
    quoted = [f"'{lexeme}'" for lexeme in lexemes]
    quoted[-1] += ":*" * phrase.prefix
    return " & ".join(dict.fromkeys(quoted))


def _in_text(phrase: Phrase) -> ColumnElement[bool]:
    needle = f" {b' '.join(phrase.words).decode()}{'' if phrase.prefix else ' '}"
    fields = [phrase.field] if phrase.field else reversed(_FIELDS)  # the long body last
    return or_(*(func.strpos(_words.c[field], needle) > 0 for field in fields))
