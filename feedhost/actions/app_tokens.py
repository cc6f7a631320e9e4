"""Making, revoking and checking the tokens that apps use in place of a password."""

from itertools import chain, count

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions import accounts
from feedhost.actions.core import Core
from feedhost.actions.errors import NotFound
from feedhost.config.duration import MINUTE
from feedhost.formats.text import one_line
from feedhost.problems import FeedhostError
from feedhost.store.readers import app_tokens
from feedhost.store.readers.app_tokens import AppToken
from feedhost.store.readers.users import User

MAX_LABEL_LENGTH = 60
MAX_TOKENS = 100
USE_NOTED_EVERY = 5 * MINUTE  # so that a sync is not a write


class WrongToken(FeedhostError):
    pass


class Login(Struct, frozen=True):
    user: User
    token: AppToken


def make(conn: Connection, user: User, label: str, now: float) -> str:
    """The token, which cannot be had again. Without a label it gets a number."""
    if user.barred:
        raise FeedhostError("accounts.unbar_first", name=user.name)
    taken = {each.label for each in app_tokens.of_user(conn, user.id)}
    if len(taken) >= MAX_TOKENS:
        raise FeedhostError("apps.too_many_tokens", most=MAX_TOKENS)
    if len(label := one_line(label)) > MAX_LABEL_LENGTH:
        raise FeedhostError("apps.label_too_long", most=MAX_LABEL_LENGTH)
    if label in taken:
        raise FeedhostError("apps.label_taken", label=label)
    spare = chain(["app"], (f"app-{number}" for number in count(2)))
    return app_tokens.add(conn, user.id, label or next(s for s in spare if s not in taken), now)


def revoke(conn: Connection, user: User, label: str) -> None:
    for each in app_tokens.of_user(conn, user.id):
        if each.label == one_line(label):
            return app_tokens.revoke(conn, each.id)
    raise NotFound("apps.no_such_token", label=label[:MAX_LABEL_LENGTH])


async def log_in(core: Core, name: str | None, token: str, client: str) -> Login:
    """`name` is None where the app sends none. Raises `WrongToken` or `accounts.Throttled`.

    The throttle is only on wrong tokens, and apart from that of passwords: neither a stranger
    nor a forgotten app at the same address can lock anybody out.
    """
    now = core.now()
    found = await core.store.read(app_tokens.find, token.strip().lower())
    login = Login(*found) if found else None
    if not login or (name is not None and accounts.fold_name(name) != login.user.name):
        throttles = {f"app {client}": accounts.MOST_TRIES_FROM_AN_ADDRESS}
        await core.store.write(accounts.begin_try, throttles, now)
        raise WrongToken("apps.wrong_token")
    if abs(now - (login.token.used_at or 0)) > USE_NOTED_EVERY:
        await core.store.write(app_tokens.note_use, login.token.id, now)
    return login
