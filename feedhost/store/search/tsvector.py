"""The index on PostgreSQL: a GIN index narrows the items down, and their folded text decides.

A tsvector's positions cannot decide phrases: they stop at 16,383, and at 256 for each word.

GIN finds all of a word's items at once and in no order. So each lexeme begins with the number of
its item's segment, a range of ids, and a search reads segments from the last until it has enough.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from zlib import crc32

from msgspec.structs import astuple
from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Connection,
    FromClause,
    Select,
    Text,
    and_,
    cast,
    column,
    func,
    or_,
    select,
    true,
)
from sqlalchemy import table as named_table
from sqlalchemy.dialects.postgresql import TSQUERY

from feedhost.query.tree import And, Group, Node, Not, Or, Phrase
from feedhost.query.words import TEXT_FIELDS, Words
from feedhost.store.engine.rows import among, chunks
from feedhost.store.schema.feeds import items
from feedhost.store.search.index import WHOLE_TITLE, Conditions, Indexed, split_negated, title_word

SEGMENT = 16_384  # ids
# A lexeme must be under 2 kB, and a whole tsvector under 1 MB.
LEXEME_CHARACTERS = 100
MOST_LEXEME_BYTES = 900_000
# Most items have any two common words somewhere, so each pair of neighbours is a lexeme too. Pairs
# of short words are few and are spelt out. The others share so many hashes: enough that a long
# article has few of them, since its text is read whenever it has the one that is looked for.
SHORT_WORD, PAIR_HASHES = 4, 65_536
_MOST_FEED_LEXEMES = 40
_ROWS_AT_ONCE = 200
# No word has a colon. This stands for all the words of an item that has too many to list.
_EVERY_WORD = ":every"
_SOME_SEGMENT = "#"  # nor this

_FIELDS = Words.__struct_fields__
_words = named_table(
    "words",
    column("item_id", BigInteger),
    column("unlisted", Boolean),
    *map(column, ("feed_id", "lexemes", *_FIELDS)),
)


class TsVector:
    def create(self, conn: Connection) -> None:
        texts = ", ".join(f'{field} text COLLATE "C" NOT NULL' for field in _FIELDS)
        # A common word reads each row of a segment, so rows are kept narrow. Each segment that is
        # asked for reads the pending list, so that is kept short.
        conn.exec_driver_sql(
            "CREATE TABLE words (item_id bigint PRIMARY KEY, feed_id bigint NOT NULL,"
            f" unlisted boolean NOT NULL, lexemes tsvector NOT NULL, {texts})"
            " WITH (toast_tuple_target = 500);"
            "ALTER TABLE words ALTER lexemes SET STORAGE EXTERNAL;"
            "CREATE INDEX words_by_lexemes ON words USING gin (lexemes)"
            " WITH (gin_pending_list_limit = 512)"
        )

    def add(self, conn: Connection, rows: Sequence[Indexed]) -> None:
        for chunk in chunks(rows, _ROWS_AT_ONCE):
            conn.exec_driver_sql(
                "INSERT INTO words VALUES"
                " (%s, %s, %s, array_to_tsvector(string_to_array(%s, ' ')), %s, %s, %s, %s, %s)",
                [_row(*each) for each in chunk],
            )

    def remove(self, conn: Connection, rows: Sequence[Indexed]) -> None:
        if rows:
            conn.execute(_words.delete().where(among(_words.c.item_id, [row[0] for row in rows])))

    def has(self, node: Node, feed_ids: Collection[int] | None) -> ColumnElement[bool]:
        segments, found = _found(node, feed_ids, None)
        ids = select(found.c.item_id).join_from(segments, found, true())
        return items.c.id.in_(ids.where(_confirmed(node, found)))

    def lacks(self, node: Node, feed_ids: Collection[int] | None) -> ColumnElement[bool]:
        return ~_has_text(node, items.c.id)

    def matching(
        self, node: Node, feed_ids: Collection[int] | None, where: Conditions, ids: range | None
    ) -> Select[int, int]:
        segments, found = _found(node, feed_ids, ids)
        item = select(items.c.id, items.c.date).where(items.c.id == found.c.item_id, *where)
        # Each of these needs the one before, and OFFSET keeps it whole. That leaves the planner
        # only nested loops, which keep the order and stop at the limit. ORDER BY would read on.
        its = item.correlate(found).offset(0).lateral()
        joined = select(its).join_from(segments, found, true()).join(its, true())
        return joined.where(_confirmed(node, found))

    def which(
        self, conn: Connection, ids: Collection[int], found_by: Node | None, nodes: Sequence[Node]
    ) -> list[set[int]]:
        each = (func.array_agg(_words.c.item_id).filter(_in_text(node)) for node in nodes)
        lists = conn.execute(select(*each).where(among(_words.c.item_id, ids))).one()
        return [set(found or ()) for found in lists]


def _row(item_id: int, feed_id: int, words: Words) -> tuple[object, ...]:
    fields = [list(map(bytes.decode, folded.split())) for folded in astuple(words)]
    lexemes = {_feed_lexeme(feed_id), title_word(words.title).decode()}
    for field, listed in zip(_FIELDS, fields, strict=True):
        if field != "link":
            lexemes.update(_lexemes(None, set(listed)), _pairs(listed))
        if field != "body":
            lexemes.update(_lexemes(field, listed))
    start = f" {item_id // SEGMENT}:"
    listing = start.join(["", *lexemes])
    if unlisted := len(listing.encode()) > MOST_LEXEME_BYTES:
        listing = start.join(["", _EVERY_WORD, _feed_lexeme(feed_id)])
    return item_id, feed_id, unlisted, listing[1:], *(f" {' '.join(each)} " for each in fields)


def _lexemes(field: str | None, words: Iterable[str]) -> list[str]:
    marker = f":{field}:" if field else ""
    return [marker + word[:LEXEME_CHARACTERS] for word in words]


def _pairs(words: Iterable[str]) -> list[str]:
    return [
        f"={a}={b}"
        if len(a) <= SHORT_WORD and len(b) <= SHORT_WORD
        else f"={crc32(f'{a} {b}'.encode()) % PAIR_HASHES:x}"
        for a, b in pairwise(words)
    ]


def _feed_lexeme(feed_id: int) -> str:
    return f":feed:{feed_id}"


def _found(
    node: Node, feed_ids: Collection[int] | None, ids: range | None
) -> tuple[FromClause, FromClause]:
    """The segments from the last, and one's items that may match, from the last."""
    if ids is None:
        ends = (func.max(items.c.id), func.min(items.c.id))
        last, first = (select(end // SEGMENT).correlate(None).scalar_subquery() for end in ends)
        series = func.generate_series(last, first, -1)
    else:
        series = func.generate_series((ids.stop - 1) // SEGMENT, ids.start // SEGMENT, -1)
    segments = series.table_valued("number").render_derived()
    query = f"{_tsquery(node)} | {_quoted(_EVERY_WORD)}"
    if feed_ids and len(feed_ids) <= _MOST_FEED_LEXEMES:
        query = f"({query}) & ({' | '.join(_quoted(_feed_lexeme(each)) for each in feed_ids)})"
    here = cast(func.replace(query, _SOME_SEGMENT, cast(segments.c.number, Text)), TSQUERY)
    # The sum keeps the planner from walking the primary key, and reading each row's lexemes.
    item_id = _words.c.item_id + 0
    found = select(_words.c.item_id, _words.c.unlisted).where(_words.c.lexemes.bool_op("@@")(here))
    if feed_ids:
        found = found.where(among(_words.c.feed_id, feed_ids))
    if ids is not None:
        found = found.where(item_id.between(ids.start, ids.stop - 1))
    return segments, found.order_by(item_id.desc()).correlate(segments).lateral()


def _confirmed(node: Node, found: FromClause) -> ColumnElement[bool]:
    has_text = _has_text(node, found.c.item_id)
    return or_(~found.c.unlisted, has_text) if _is_exact(node) else has_text


def _has_text(node: Node, item_id: ColumnElement[int]) -> ColumnElement[bool]:
    """Looked up row by row. With EXISTS, the planner might read the whole table first."""
    verdict = select(_in_text(node)).where(_words.c.item_id == item_id)
    return verdict.correlate_except(_words).scalar_subquery()


def _is_exact(node: Node) -> bool:
    """Whether an item's lexemes decide it."""
    if isinstance(node, Group):
        return all(map(_is_exact, node.parts))
    if isinstance(node, Not):
        return _is_exact(node.part)
    assert isinstance(node, Phrase)
    words = [word.decode() for word in node.words]
    if len(words) == 2 and not (node.field or node.prefix):
        return max(map(len, words)) <= SHORT_WORD
    return len(words) == 1 and len(words[0]) < LEXEME_CHARACTERS


def _tsquery(node: Node) -> str:
    """The lexemes that a match needs. Having a negated phrase's words rules nothing out."""
    if isinstance(node, Or):
        return f"({' | '.join(map(_tsquery, node.parts))})"
    if isinstance(node, And):
        wanted, unwanted = split_negated(node)
        without = (f"!({_tsquery(part)})" for part in unwanted if _is_exact(part))
        return " & ".join([*map(_tsquery, wanted), *without])
    assert isinstance(node, Phrase)
    if node.field == WHOLE_TITLE:
        return _quoted(title_word(b" ".join(node.words)).decode())
    words = [word.decode() for word in node.words]
    quoted = list(map(_quoted, _lexemes(node.field, words)))
    quoted[-1] += ":*" * node.prefix
    if node.field != "link":
        quoted += map(_quoted, _pairs(words[:-1] if node.prefix else words))
    return " & ".join(dict.fromkeys(quoted))


def _quoted(lexeme: str) -> str:
    return f"'{_SOME_SEGMENT}:{lexeme}'"  # folded words hold no quote or backslash


def _in_text(node: Node) -> ColumnElement[bool]:
    if isinstance(node, Group):
        return (and_ if isinstance(node, And) else or_)(*map(_in_text, node.parts))
    if isinstance(node, Not):
        return ~_in_text(node.part)
    assert isinstance(node, Phrase)
    needle = f" {b' '.join(node.words).decode()}{'' if node.prefix else ' '}"
    if node.field == WHOLE_TITLE:
        return _words.c.title == needle
    fields = [node.field] if node.field else TEXT_FIELDS
    return or_(*(func.strpos(_words.c[field], needle) > 0 for field in fields))
