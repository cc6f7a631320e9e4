"""Chooses the full-text index by the database. Migrations import it from here."""

from sqlalchemy import Connection

from feedhost.store.search.index import Index


def index_for(conn: Connection) -> Index:
    if conn.dialect.name == "postgresql":
        from feedhost.store.search.tsvector import TsVector

        return TsVector()
    from feedhost.store.search.fts5 import Fts5

    return Fts5()
