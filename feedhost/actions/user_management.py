"""What admins and the operator do to accounts. Each change returns the sentence to show."""

import re

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions import accounts, known_rooms, lists, mixing, user_feeds
from feedhost.actions.core import Core
from feedhost.chat.kinds import KINDS, fold_room, kind_of
from feedhost.config import Config
from feedhost.config.duration import DAY, shown
from feedhost.language import _
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import subscriptions
from feedhost.store.content import sharing
from feedhost.store.readers import identities, mixes, users
from feedhost.store.readers.identities import Linked
from feedhost.store.readers.users import User
from feedhost.wording import counted, joined

LINK_SECONDS = 7 * DAY


class Account(Struct, frozen=True):
    user: User
    feeds: int
    state: str | None  # what keeps it from being used
    identities: list[Linked]

    @property
    def role(self) -> str:
        role = _("admin") if self.user.admin else _("user")
        return f"{role}, {self.state}" if self.state else role

    @property
    def identity_names(self) -> list[str]:
        return [each.identity for each in self.identities]

    @property
    def chat(self) -> list[str]:
        return [each.identity for each in self.identities if each.in_chat]


class PasswordLink(Struct, frozen=True):
    name: str
    token: str

    def url(self, address: str) -> str:
        return f"{address}/password/{self.token}"

    @property
    def advice(self) -> str:
        return _(
            "Send this link to {name} in private. It works once, within {time}, "
            "and whoever opens it chooses the account's password."
        ).format(name=self.name, time=shown(LINK_SECONDS))


def listing(conn: Connection, now: float) -> list[Account]:
    counts, links = users.feed_counts(conn), users.password_link_ends(conn)
    linked = identities.by_user(conn)

    def state(user: User) -> str | None:
        if user.barred:
            return _("barred")
        if user.id in links and links[user.id] > now:
            return _("link not used yet")
        return None if user.password or linked[user.id] else _("cannot log in")

    return [
        Account(user, counts.get(user.id, 0), state(user), linked[user.id])
        for user in users.everyone(conn)
    ]


def invite(conn: Connection, name: str, now: float, *, admin: bool = False) -> PasswordLink:
    """The same invitation again, while it is unused, makes a new link in place of the first."""
    user = users.named(conn, accounts.fold_name(name))
    if not user or _has_way_in(conn, user) or user.seen_at or user.admin != admin:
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
    return _("Barred {name}, who is logged out everywhere.").format(name=user.name)


def unbar(conn: Connection, user: User) -> str:
    users.change(conn, user.id, barred=False)
    return _("{name} is not barred now.").format(name=user.name)


def promote(conn: Connection, user: User) -> str:
    users.change(conn, user.id, admin=True)
    return _("{name} is an admin now.").format(name=user.name)


def demote(conn: Connection, user: User, force: bool = False) -> str:
    spare_last_admin(conn, user, force)
    users.change(conn, user.id, admin=False, room=Room.of_user(user.name))
    if user.room != CONSOLE_ROOM:
        return _("{name} is not an admin now.").format(name=user.name)
    users.disown_mixes(conn, user.id)  # they are made of the operator's feeds
    return _(
        "{name} is not an admin now, and gives up the operator's feeds and their mixes."
    ).format(name=user.name)


def link(
    conn: Connection, user: User, config: Config, typed: str | None, force: bool = False
) -> str:
    """Have an identity open this account, in place of any from the same network or provider.

    None takes away all of its chat identities.
    """
    if typed is None:
        in_chat = [each.identity for each in identities.of_user(conn, user.id) if each.in_chat]
        said = [_("Nobody can log in as {name} from chat.").format(name=user.name)]
        if user.is_from_chat:
            users.change(conn, user.id, made_by=None)
        return joined(said + [unlink(conn, user, each, force) for each in in_chat])
    identity = checked_identity(conn, config, typed)
    said = [_("{identity} can log in as {name}.").format(identity=identity, name=user.name)]
    if (replaced := identities.from_same_source(conn, user.id, identity)) == identity:
        return said[0]
    if other := users.with_identity(conn, identity):
        _spare_last_way_in(conn, other, force or (user.admin and not user.barred))
        said.append(_("It was taken from the account {name}.").format(name=other.name))
        said += _unlink(conn, other, identity)
    if replaced:
        said.append(unlink(conn, user, replaced, force=True))
    identities.unmark_removed(conn, identity)
    identities.add(conn, user.id, identity)
    return joined(said)


def unlink(conn: Connection, user: User, identity: str, force: bool = False) -> str:
    if not ((owner := users.with_identity(conn, identity)) and owner.id == user.id):
        raise FeedhostError("sign_on.no_such_identity", name=user.name, identity=identity[:300])
    _spare_last_way_in(conn, user, force)
    said = _("{identity} no longer opens {name}.").format(identity=identity, name=user.name)
    return joined([said, *_unlink(conn, user, identity)])


def _spare_last_way_in(conn: Connection, user: User, force: bool) -> None:
    if not user.password and len(identities.of_user(conn, user.id)) == 1:
        spare_last_admin(conn, user, force)


def _unlink(conn: Connection, user: User, identity: str) -> list[str]:
    identities.remove(conn, identity)
    if user.made_by == identity:
        users.change(conn, user.id, made_by=None)
    ended = users.end_sessions_of_identity(conn, identity)
    said = counted("That ends {count} session.", "That ends {count} sessions.", ended)
    return [said] if ended else []


def checked_identity(conn: Connection, config: Config, typed: str) -> str:
    """As the network spells it."""
    if not identities.in_chat(typed.strip()):
        issuer, subject = typed.strip().partition("#")[::2]
        oidc = config.web.oidc
        if not (oidc and subject and issuer.rstrip("/") == identities.provider_source(oidc.issuer)):
            raise FeedhostError("sign_on.bad_provider_identity")
        return identities.at_provider(oidc.issuer, subject)
    identity = fold_room(config, typed.strip())
    network, person = identity.partition("/")[::2]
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
    said = [_("Removed {name}.").format(name=user.name)]
    kept_out = _("{identity} cannot log in until `feedhost user link` names it.")
    for identity in await core.store.write(delete, user, core.now()):
        said.append(kept_out.format(identity=identity))
    return joined(said)


def delete(conn: Connection, user: User, now: float) -> list[str]:
    """Returns the identities that are now kept out."""
    for mix in mixes.every(conn):
        if mix.user_id == user.id:
            mixing.remove(conn, mix, now)
    if user.room != CONSOLE_ROOM:
        lists.unsubscribe(conn, subscriptions.in_room(conn, user.room), now)
        sharing.forget_room(conn, user.room)
    theirs = [each.identity for each in identities.of_user(conn, user.id)]
    if user.made_by and not users.with_identity(conn, user.made_by):
        theirs.append(user.made_by)
    for identity in theirs:
        users.void_tickets(conn, identity)
        identities.mark_removed(conn, identity)
    users.remove(conn, user.id)
    return theirs


def can_log_in(conn: Connection, user: User) -> bool:
    return _has_way_in(conn, user) and not user.barred


def _has_way_in(conn: Connection, user: User) -> bool:
    return bool(user.password or identities.of_user(conn, user.id))


def is_last_admin(conn: Connection, user: User) -> bool:
    return [each.id for each in users.admins(conn) if can_log_in(conn, each)] == [user.id]


def spare_last_admin(conn: Connection, user: User, force: bool = False) -> None:
    if not force and is_last_admin(conn, user):
        raise FeedhostError("accounts.last_admin", name=user.name)
