"""The index on SQLite: a contentless FTS5 table over words that are folded already."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, Connection, Select, column, select, table

from feedhost.query.tree import And, Node, Or, Phrase
from feedhost.store.schema.feeds import items
from feedhost.store.search.index import Indexed, split_negated

# Up to here, naming the feeds in the match is quicker than discarding other feeds' hits.
_MOST_FEEDS_IN_MATCH = 250

# Few, large segments and pages: a fifth less time to store, and searches as quick.
_TUNING = {"hashsize": 8_000_000, "automerge": 16, "crisismerge": 32, "pgsz": 16000}

_words = table("words", column("rowid"), column("words"))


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

    def has(self, node: Node) -> ColumnElement[bool]:
        found = select(_words.c.rowid).where(_words.c.words.match(match_expression(node)))
        return items.c.id.in_(found)

    def matching(self, node: Node, feed_ids: Collection[int] | None) -> Select[int, int]:
        expression = match_expression(node)
        if feed_ids and len(feed_ids) <= _MOST_FEEDS_IN_MATCH:
            expression += " AND " + _any_of(_feed_word(each).decode() for each in feed_ids)
        return (
            select(_words.c.rowid.label("id"), items.c.date)
            # The sum keeps the planner from walking `items` and asking the index row by row.
            .join_from(_words, items, items.c.id == _words.c.rowid + 0)
            .where(_words.c.words.match(expression))
            .order_by(_words.c.rowid.desc())
        )

    def _write(self, conn: Connection, command: str | None, rows: Sequence[Indexed]) -> None:
        # The words of a feed and a link are like no others, so they need no column of their own.
        if rows:
            conn.exec_driver_sql(
                "INSERT INTO words (words, rowid, body, title, author, tag) VALUES (?,?,?,?,?,?)",
                [
                    (command, item, w.body, w.title, w.author, w.tag + _feed_word(feed) + w.link)
                    for item, feed, w in rows
                ],
            )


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
        return f"({' AND '.join(map(match_expression, wanted))}{without})"
    assert isinstance(node, Phrase)
    field = f"{node.field}:" if node.field not in (None, "link") else ""
    return f'{field}"{b" ".join(node.words).decode()}"' + "*" * node.prefix


def _any(nodes: Iterable[Node]) -> str:
    return _any_of(map(match_expression, nodes))


def _any_of(choices: Iterable[str]) -> str:
    return f"({' OR '.join(choices)})"
