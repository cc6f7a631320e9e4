"""The index on SQLite: a contentless FTS5 table over words that are folded already."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, Connection, Select, case, column, func, select, table

from feedhost.query.tree import And, Node, Or, Phrase, parts_of
from feedhost.query.words import Words
from feedhost.store.schema.feeds import items
from feedhost.store.search.index import (
    MOST_HINTED_FEEDS,
    WHOLE_TITLE,
    Conditions,
    Indexed,
    split_negated,
    title_word,
)

# Few, large segments and pages: a fifth less time to store, and searches as quick.
_TUNING = {"hashsize": 8_000_000, "automerge": 16, "crisismerge": 32, "pgsz": 16000}
RECENT_ITEMS = 100_000  # the last stored, among which a negation mostly finds enough

_words = table("words", column("rowid"), column("words"))
_MATCHING = (
    select(_words.c.rowid.label("id"), items.c.date)
    # The sum keeps the planner from walking `items` and asking the index row by row.
    .join_from(_words, items, items.c.id == _words.c.rowid + 0)
    .order_by(_words.c.rowid.desc())
)
_LAST_FIRST = select(items.c.id, items.c.date).order_by(items.c.id.desc())
_LAST_ID = select(func.max(items.c.id)).correlate(None).scalar_subquery()


class Fts5:
    def create(self, conn: Connection) -> None:
        conn.exec_driver_sql(
            "CREATE VIRTUAL TABLE words USING fts5"
            "(body, title, author, tag, content='', columnsize=0, tokenize='ascii')"
        )
        for setting in _TUNING.items():
            conn.exec_driver_sql("INSERT INTO words (words, rank) VALUES (?, ?)", setting)

    def add(self, conn: Connection, rows: Sequence[Indexed]) -> None:
        self._write(conn, None, rows)

    def remove(self, conn: Connection, rows: Sequence[Indexed]) -> None:
        self._write(conn, "delete", rows)

    def has(self, node: Node, feed_ids: Collection[int] | None) -> ColumnElement[bool]:
        return items.c.id.in_(_found(node, feed_ids))

    def lacks(self, node: Node, feed_ids: Collection[int] | None) -> ColumnElement[bool]:
        # SQLite lists a subquery's rows when it first needs one, so mostly just the recent ones.
        found, edge = _found(node, feed_ids), _LAST_ID - RECENT_ITEMS
        recent, older = found.where(_words.c.rowid > edge), found.where(_words.c.rowid <= edge)
        return ~case((items.c.id > edge, items.c.id.in_(recent)), else_=items.c.id.in_(older))

    def matching(
        self, node: Node, feed_ids: Collection[int] | None, where: Conditions, ids: range | None
    ) -> Select[int, int]:
        within = [] if ids is None else [_words.c.rowid.between(ids.start, ids.stop - 1)]
        needed = [w for part in parts_of(And, node) if isinstance(part, Phrase) for w in part.words]
        if within and len(needed) > 1:
            # FTS5 notices a range's end only at its next match, and several words may have none.
            # Read upwards, as a subquery is, that end is the last item and not the first.
            return _LAST_FIRST.where(items.c.id.in_(_found(node, feed_ids).where(*within)), *where)
        return _MATCHING.where(_words.c.words.match(_in_feeds(node, feed_ids)), *within, *where)

    def which(
        self, conn: Connection, ids: Collection[int], found_by: Node | None, nodes: Sequence[Node]
    ) -> list[set[int]]:
        wanted = (And((found_by, node)) if found_by else node for node in nodes)
        expressions = tuple(map(match_expression, wanted))
        each = (
            "(SELECT group_concat(rowid) FROM words WHERE words MATCH ?"
            f" AND rowid BETWEEN {min(ids)} AND {max(ids)}"
            f" AND rowid + 0 IN ({','.join(map(str, ids))}))"
        )
        lists = conn.exec_driver_sql(f"SELECT {', '.join([each] * len(nodes))}", expressions).one()
        return [set(map(int, found.split(","))) if found else set() for found in lists]

    def _write(self, conn: Connection, command: str | None, rows: Sequence[Indexed]) -> None:
        if rows:
            conn.exec_driver_sql(
                "INSERT INTO words (words, rowid, body, title, author, tag) VALUES (?,?,?,?,?,?)",
                [
                    (command, item, w.body, w.title, w.author, w.tag + _others(feed, w))
                    for item, feed, w in rows
                ],
            )


def _found(node: Node, feed_ids: Collection[int] | None) -> Select[int]:
    return select(_words.c.rowid).where(_words.c.words.match(_in_feeds(node, feed_ids)))


def _in_feeds(node: Node, feed_ids: Collection[int] | None) -> str:
    # Few items have the same whole title, so looking up each feed would cost more than it saves.
    is_rare = any(isinstance(p, Phrase) and p.field == WHOLE_TITLE for p in parts_of(And, node))
    if is_rare or not feed_ids or len(feed_ids) > MOST_HINTED_FEEDS:
        return match_expression(node)
    return f"{match_expression(node)} AND {_any_of(_feed_word(id_).decode() for id_ in feed_ids)}"


def _others(feed_id: int, words: Words) -> bytes:
    """Words that are like no others, so that they need no column of their own."""
    return b"%b%b %b" % (_feed_word(feed_id), title_word(words.title), words.link)


def _feed_word(feed_id: int) -> bytes:
    # Folding turns this sign into a space, so no item or query can spell the word.
    return b" \xc2\xa7%d " % feed_id


def match_expression(node: Node) -> str:
    if isinstance(node, Or):
        return _any(node.parts)
    if isinstance(node, And):
        wanted, unwanted = split_negated(node)
        # NOT binds more tightly than AND, which comes to the same.
        without = f" NOT {_any(unwanted)}" if unwanted else ""
        return f"({' AND '.join(map(match_expression, _less_implied(wanted)))}{without})"
    assert isinstance(node, Phrase)
    if node.field == WHOLE_TITLE:
        return title_word(b" ".join(node.words)).decode()
    field = f"{node.field}:" if node.field not in (None, "link") else ""
    return f'{field}"{b" ".join(node.words).decode()}"' + "*" * node.prefix


def _less_implied(wanted: Sequence[Node]) -> list[Node]:
    """Without the words that a phrase or a title among them has, which FTS5 would read twice."""
    implied = {
        alone
        for each in wanted
        if isinstance(each, Phrase) and each.field in (None, "title")
        for word in (each.words[:-1] if each.prefix else each.words)
        for alone in (Phrase(None, (word,)), Phrase(each.field, (word,)))
        if alone != each
    }
    return [each for each in wanted if each not in implied]


def _any(nodes: Iterable[Node]) -> str:
    return _any_of(map(match_expression, nodes))


def _any_of(choices: Iterable[str]) -> str:
    return f"({' OR '.join(choices)})"
