"""Writing to the full-text index. Migrations import it from here."""

from sqlalchemy import Connection

from feedhost.store.search.choice import words_table
from feedhost.store.search.redacted import RedactedIndex


def index_for(conn: Connection) -> RedactedIndex:
    return RedactedIndex(words_table(conn))
