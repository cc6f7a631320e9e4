"""Chooses the full-text index by the database."""

from sqlalchemy import Connection

from feedhost.store.search.index import Index


def words_table(conn: Connection) -> Index:
    """For reading. Whoever writes goes through `store.index`, which keeps secrets out."""
    if conn.dialect.name == "postgresql":
        from feedhost.store.search.tsvector import TsVector

        return TsVector()
    from feedhost.store.search.fts5 import Fts5

    return Fts5()
