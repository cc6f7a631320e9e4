"""What admins and the operator do to accounts. Each change returns the sentence to show."""

import re

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions import accounts, known_rooms, lists, mixing, user_feeds
from feedhost.actions.core import Core
from feedhost.chat.kinds import KINDS, fold_room, kind_of
from feedhost.config import Config
from feedhost.config.duration import DAY, spell
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import subscriptions
from feedhost.store.content import sharing
from feedhost.store.readers import mixes, users
from feedhost.store.readers.users import User
from feedhost.wording import plural

LINK_SECONDS = 7 * DAY


class Account(Struct, frozen=True):
    user: User
    feeds: int
    state: str | None  # what keeps it from being used

    @property
    def chat(self) -> list[str]:
        return [self.user.identity] if self.user.identity else []

    @property
    def role(self) -> str:
        return ("admin" if self.user.admin else "user") + (f", {self.state}" if self.state else "")


class PasswordLink(Struct, frozen=True):
    name: str
    token: str

    def url(self, address: str) -> str:
        return f"{address}/password/{self.token}"

    @property
    def advice(self) -> str:
        return (
            f"Send this link to {self.name} in private. It works once, within "
            f"{spell(LINK_SECONDS)}, and whoever opens it chooses the account's password."
        )


def listing(conn: Connection, now: float) -> list[Account]:
    counts, links = users.feed_counts(conn), users.password_link_ends(conn)

    def state(user: User) -> str | None:
        if user.barred:
            return "barred"
        if user.id in links and links[user.id] > now:
            return "link not used yet"
        return None if user.can_log_in else "cannot log in"

    return [Account(user, counts.get(user.id, 0), state(user)) for user in users.everyone(conn)]


def invite(conn: Connection, name: str, now: float, *, admin: bool = False) -> PasswordLink:
    """The same invitation again, while it is unused, makes a new link in place of the first."""
    user = users.named(conn, accounts.fold_name(name))
    if not user or user.password or user.identity or user.seen_at or user.admin != admin:
        user = accounts.add_user(conn, name, None, admin=admin)  # refuses a name that is taken
    return reset(conn, user, now)


def reset(conn: Connection, user: User, now: float) -> PasswordLink:
    if user.barred:
        raise FeedhostError("accounts.unbar_first", name=user.name)
    accounts.set_password(conn, user, None)
    return PasswordLink(user.name, users.issue_password_link(conn, user.id, now, LINK_SECONDS))


def bar(conn: Connection, user: User, force: bool = False) -> str:
    spare_last_admin(conn, user, force)
    users.change(conn, user.id, barred=True)
    users.end_sessions(conn, user.id)
    users.void_password_link(conn, user.id)
    return f"Barred {user.name}, who is logged out everywhere."


def unbar(conn: Connection, user: User) -> str:
    users.change(conn, user.id, barred=False)
    return f"{user.name} is not barred now."


def promote(conn: Connection, user: User) -> str:
    users.change(conn, user.id, admin=True)
    return f"{user.name} is an admin now."


def demote(conn: Connection, user: User, force: bool = False) -> str:
    spare_last_admin(conn, user, force)
    users.change(conn, user.id, admin=False, room=Room.of_user(user.name))
    if user.room != CONSOLE_ROOM:
        return f"{user.name} is not an admin now."
    users.disown_mixes(conn, user.id)  # they are made of the operator's feeds
    return f"{user.name} is not an admin now, and gives up the operator's feeds and their mixes."


def link(
    conn: Connection, user: User, config: Config, typed: str | None, force: bool = False
) -> str:
    """Have `login` in chat open this account, or for None no longer."""
    identity = None if typed is None else checked_identity(conn, config, typed)
    said = [f"{identity or 'Nobody'} can log in as {user.name} from chat."]
    if identity == user.identity:
        return said[0]
    if identity is None and not user.password:
        spare_last_admin(conn, user, force)
    if identity and (other := users.with_identity(conn, identity)):
        if not other.password:
            spare_last_admin(conn, other, force or (user.admin and not user.barred))
        said.append(f"It was taken from the account {other.name}{_unlink(conn, other)}.")
    if user.identity:
        said.append(f"{user.identity} no longer opens it{_unlink(conn, user)}.")
    if identity:
        users.unmark_removed(conn, identity)
        users.change(conn, user.id, identity=identity)
    return " ".join(said)


def _unlink(conn: Connection, user: User) -> str:
    assert user.identity
    users.change(conn, user.id, identity=None)
    ended = users.end_sessions_from_chat(conn, user.identity)
    return f", which ends {plural(ended, 'session')}" if ended else ""


def checked_identity(conn: Connection, config: Config, typed: str) -> str:
    """As the network spells it."""
    identity = fold_room(config, typed.strip())
    network, _, person = identity.partition("/")
    if not (network and person) or person.startswith("mask:"):
        raise FeedhostError("accounts.bad_identity")
    if network not in (known := known_rooms.chat_networks(conn, config)):
        networks = ", ".join(sorted(known)) or "none"
        raise FeedhostError("accounts.unknown_network", network=network[:80], networks=networks)
    if network in config.chat:
        kind = kind_of(config.chat[network])
        if not re.fullmatch(kind.owner_pattern, person):
            example = kind.owner_example.split()[0]
            raise FeedhostError("accounts.bad_identity_there", network=network, example=example)
    elif not any(re.fullmatch(kind.owner_pattern, person) for kind in KINDS.values()):
        raise FeedhostError("accounts.bad_identity")
    return identity


async def remove(core: Core, name: str, force: bool = False) -> str:
    """With their feeds and mixes. The operator's list, which one admin reads, stays."""

    def begin(conn: Connection) -> tuple[User, set[int]]:
        user = accounts.existing(conn, name)
        bar(conn, user, force)  # so that two admins cannot remove each other meanwhile
        return user, set() if user.room == CONSOLE_ROOM else subscriptions.feed_ids(conn, user.room)

    user, feed_ids = await core.store.write(begin)
    if feed_ids:  # in batches, so that other writes get in between
        await user_feeds.unsubscribe(core, user.room, feed_ids)
    await core.store.write(delete, user, core.now())
    kept_out = f" {user.identity} cannot log in from chat until `feedhost user link` names it."
    return f"Removed {user.name}.{kept_out if user.identity else ''}"


def delete(conn: Connection, user: User, now: float) -> None:
    for mix in mixes.every(conn):
        if mix.user_id == user.id:
            mixing.remove(conn, mix, now)
    if user.room != CONSOLE_ROOM:
        lists.unsubscribe(conn, subscriptions.in_room(conn, user.room), now)
        sharing.forget_room(conn, user.room)
    if user.identity:
        users.void_tickets(conn, user.identity)
        users.mark_removed(conn, user.identity)
    users.remove(conn, user.id)


def is_last_admin(conn: Connection, user: User) -> bool:
    return [each.id for each in users.admins(conn) if each.can_log_in] == [user.id]


def spare_last_admin(conn: Connection, user: User, force: bool = False) -> None:
    if not force and is_last_admin(conn, user):
        raise FeedhostError("accounts.last_admin", name=user.name)
