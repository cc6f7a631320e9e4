"""The identities, in chat and at OpenID providers, that open each account."""

from collections import defaultdict

from msgspec import Struct
from sqlalchemy import Connection, select

from feedhost.store.engine.rows import columns, insert
from feedhost.store.schema.readers import removed_identities
from feedhost.store.schema.sign_on import identities

_PROVIDER = "oidc:"  # no network's name has a colon


class Linked(Struct, frozen=True):
    """See store/schema/sign_on.py."""

    identity: str
    user_id: int
    source: str
    label: str | None

    @property
    def in_chat(self) -> bool:
        return in_chat(self.identity)


_LINKED = select(*columns(identities, Linked)).order_by(identities.c.identity)


def provider_source(issuer: str) -> str:
    return _PROVIDER + issuer.rstrip("/")


def at_provider(issuer: str, subject: str) -> str:
    return f"{provider_source(issuer)}#{subject}"  # an issuer has no fragment


def in_chat(identity: str) -> bool:
    return not identity.startswith(_PROVIDER)


def source_of(identity: str) -> str:
    return identity.partition("/" if in_chat(identity) else "#")[0]


def of_user(conn: Connection, user_id: int) -> list[Linked]:
    return [Linked(*row) for row in conn.execute(_LINKED.where(identities.c.user_id == user_id))]


def by_user(conn: Connection) -> defaultdict[int, list[Linked]]:
    found = defaultdict[int, list[Linked]](list)
    for row in conn.execute(_LINKED):
        found[row.user_id].append(Linked(*row))
    return found


def from_same_source(conn: Connection, user_id: int, identity: str) -> str | None:
    """The user's identity on that one's network or provider. They have one at most."""
    same = identities.c.user_id == user_id, identities.c.source == source_of(identity)
    return conn.scalar(select(identities.c.identity).where(*same))


def add(conn: Connection, user_id: int, identity: str, label: str | None = None) -> None:
    values = {"identity": identity, "source": source_of(identity), "label": label}
    conn.execute(identities.insert().values(user_id=user_id, **values))


def remove(conn: Connection, identity: str) -> None:
    conn.execute(identities.delete().where(identities.c.identity == identity))


def is_removed(conn: Connection, identity: str) -> bool:
    removed = select(removed_identities).where(removed_identities.c.identity == identity)
    return conn.scalar(removed) is not None


def mark_removed(conn: Connection, identity: str) -> None:
    insertion = insert(conn, removed_identities).values(identity=identity)
    conn.execute(insertion.on_conflict_do_nothing())


def unmark_removed(conn: Connection, identity: str) -> None:
    conn.execute(removed_identities.delete().where(removed_identities.c.identity == identity))
