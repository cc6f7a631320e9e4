from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    false,
    true,
)

metadata = MetaData(
    naming_convention={
        "ix": "%(table_name)s_by_%(column_0_N_name)s",
        "uq": "%(table_name)s_unique_%(column_0_N_name)s",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "pk": "%(table_name)s_pk",
    }
)

# SQLite makes a key the row's own id only when its type is spelled INTEGER.
Id = BigInteger().with_variant(Integer, "sqlite")


def owned_by(name: str, owner: str, **options: Any) -> Column[int]:
    """A reference to another table's id; the row goes when that one does."""
    options.setdefault("nullable", False)
    return Column(name, Id, ForeignKey(f"{owner}.id", ondelete="CASCADE"), **options)


def flag(name: str, default: bool = False) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=true() if default else false())


def postgres_index(name: str, *columns: str) -> Index:
    """One that SQLite does without. A migration must create it on PostgreSQL alone."""
    return Index(name, *columns, info={"only_postgres": True}).ddl_if(dialect="postgresql")


def tally(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")
