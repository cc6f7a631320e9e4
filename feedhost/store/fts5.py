"""The index on SQLite: a contentless FTS5 table over words that are folded already."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, Connection, Select, column, select, table

from feedhost.query.syntax import Phrase
from feedhost.store.index import Indexed
from feedhost.store.schema.feeds import items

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

    def has(self, phrases: Sequence[Phrase]) -> ColumnElement[bool]:
        return items.c.id.in_(select(_words.c.rowid).where(_words.c.words.match(_any(phrases))))

    def matching(
        self,
        wanted: Sequence[Sequence[Phrase]],
        unwanted: Sequence[Phrase],
        feed_ids: Collection[int] | None,
    ) -> Select[int, int]:
        required = [_any(phrases) for phrases in wanted]
        if feed_ids and len(feed_ids) <= _MOST_FEEDS_IN_MATCH:
            required.append(_group(_feed_word(each).decode() for each in feed_ids))
        expression = f"({' AND '.join(required)})" + (f" NOT {_any(unwanted)}" if unwanted else "")
        return (
            select(_words.c.rowid.label("id"), items.c.date)
            # The sum keeps the planner from walking `items` and asking the index row by row.
            .join_from(_words, items, items.c.id == _words.c.rowid + 0)
            .where(_words.c.words.match(expression))
            .order_by(_words.c.rowid.desc())
        )

    def _write(self, conn: Connection, command: str | None, rows: Sequence[Indexed]) -> None:
        if rows:
            conn.exec_driver_sql(
                "INSERT INTO words (words, rowid, body, title, author, tag) VALUES (?,?,?,?,?,?)",
                [
                    (command, item, w.body, w.title, w.author, w.tag + _feed_word(feed))
                    for item, feed, w in rows
                ],
            )


def _feed_word(feed_id: int) -> bytes:
    # Folding turns this sign into a space, so no item or query can spell the word.
    return b" \xc2\xa7%d" % feed_id


def _any(phrases: Sequence[Phrase]) -> str:
    return _group(
        (f"{phrase.field}:" if phrase.field else "")
        + f'"{b" ".join(phrase.words).decode()}"'
        + ("*" if phrase.prefix else "")
        for phrase in phrases
    )


def _group(choices: Iterable[str]) -> str:
    return f"({' OR '.join(choices)})"
