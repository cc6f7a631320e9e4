"""Logging in through the OpenID provider: who gets an account, and what ties a visit together."""

import hmac
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions import accounts
from feedhost.actions.accounts import NoAccount, Throttled
from feedhost.config.duration import MINUTE, spell
from feedhost.config.settings import OidcSettings
from feedhost.store.readers import users
from feedhost.store.readers.users import User

CALLBACK = "/oidc/callback"
ATTEMPT_SECONDS = 30 * MINUTE
MOST_ATTEMPTS_FROM_AN_ADDRESS = 100  # unfinished, within accounts.THROTTLE_SECONDS
MAX_LABEL_LENGTH = 100

Claims = Mapping[str, Any]


class Secrets(Struct, frozen=True):
    """Of one visit to the provider. They follow from the browser's cookie, so none is stored."""

    key: str  # of its row
    nonce: str
    verifier: str  # PKCE

    @classmethod
    def of(cls, cookie: str, issuer: str, state: str) -> "Secrets":
        uses = (f"{use} {issuer} {state}".encode() for use in cls.__struct_fields__)
        return cls(*(hmac.digest(cookie.encode(), use, "sha256").hex() for use in uses))


def count_attempt(conn: Connection, address: str, now: float) -> None:
    """Anyone can begin one, and each costs a row and a request to the provider."""
    tries, until = users.count_try(conn, f"sign-on {address}", now, accounts.THROTTLE_SECONDS)
    if tries > MOST_ATTEMPTS_FROM_AN_ADDRESS:
        raise Throttled("sign_on.too_many_attempts", wait=spell(until - now))


def excuse_attempt(conn: Connection, address: str) -> None:
    users.uncount_try(conn, f"sign-on {address}")


def user_for(conn: Connection, settings: OidcSettings, identity: str, claims: Claims) -> User:
    """The identity's own account, or a new plain one if it may have one."""
    if user := accounts.opened_by(conn, identity):
        return user
    if not may_sign_up(settings, claims):
        raise NoAccount("sign_on.stranger", identity=identity)
    accounts.check_first_account(conn, identity)
    name = label(claims)
    return accounts.add_user_for(conn, identity, name or "", name)


def may_sign_up(settings: OidcSettings, claims: Claims) -> bool:
    if not settings.reads_groups:
        return settings.signup_group is not None
    value: Any = claims.get(settings.signup_claim)  # a name that is a URL has dots of its own
    if value is None:
        value = claims
        for name in settings.signup_claim.split("."):
            value = value.get(name) if isinstance(value, Mapping) else None
    wanted = (settings.signup_group, f"/{settings.signup_group}")  # Keycloak gives a group's path
    values = value if isinstance(value, list | dict) else [value]
    return any(("true" if each is True else each) in wanted for each in values)


def label(claims: Claims) -> str | None:
    """What the provider calls them. It proves nothing, since users can often choose it."""
    names = (claims.get(key) for key in ("preferred_username", "nickname", "email", "name"))
    name = next((each for each in names if each and isinstance(each, str)), "")
    return "".join(filter(str.isprintable, name[:MAX_LABEL_LENGTH])) or None
