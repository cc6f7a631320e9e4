"""What users do to their own identities. An admin's changes are in user_management.py."""

from sqlalchemy import Connection

from feedhost.actions import accounts, known_rooms
from feedhost.config import Config
from feedhost.problems import FeedhostError
from feedhost.store.readers import identities, users
from feedhost.store.readers.users import User


def check_link(conn: Connection, user: User, identity: str) -> None:
    if (owner := accounts.opened_by(conn, identity)) and owner.id != user.id:
        raise FeedhostError("sign_on.linked_elsewhere", name=owner.name)
    if identities.from_same_source(conn, user.id, identity) not in (None, identity):
        raise FeedhostError("sign_on.has_another")


def link(conn: Connection, user: User, identity: str, label: str | None = None) -> None:
    """For an identity that the user has just shown to be theirs."""
    check_link(conn, user, identity)
    users.void_tickets(conn, identity)
    identities.remove(conn, identity)
    identities.add(conn, user.id, identity, label)


def unlink(conn: Connection, user_id: int, config: Config, identity: str, session: str) -> None:
    """Only if a way in that works today remains. Other sessions that it opened end."""
    user = users.get(conn, user_id)
    sources = {each.identity: each.source for each in identities.of_user(conn, user_id)}
    if not (user and sources.pop(identity, None)):
        return
    working = known_rooms.chat_networks(conn, config)
    if config.web.oidc:
        working.add(identities.provider_source(config.web.oidc.issuer))
    if not user.password and working.isdisjoint(sources.values()):
        raise FeedhostError("sign_on.only_way_in")
    identities.remove(conn, identity)
    users.end_sessions_of_identity(conn, identity, but=session)
