"""Web accounts: making them, their passwords, and the ways to log in."""

import re
import unicodedata
from functools import cache
from itertools import chain, count
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from feedhost.actions.errors import Forbidden
from feedhost.config import Config
from feedhost.config.duration import DAY, MINUTE, spell
from feedhost.config.listen import TcpAddress, parse_listen
from feedhost.config.settings import Signup
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.readers import app_tokens, identities, users
from feedhost.store.readers.users import User

if TYPE_CHECKING:
    from argon2 import PasswordHasher

MAX_NAME_LENGTH = 40
MIN_PASSWORD_LENGTH = 8
MAX_PASSWORD_LENGTH = 1000
SESSION_SECONDS = 90 * DAY
WELCOME_SECONDS = 7 * DAY
CHAT_LINK_SECONDS = 10 * MINUTE
FRESH_SECONDS = 10 * MINUTE
THROTTLE_SECONDS = 15 * MINUTE
# Wrong passwords within that time. A stranger's few cannot lock a name out for its owner.
MOST_TRIES_AT_A_NAME_FROM_AN_ADDRESS = 5
MOST_TRIES_FROM_AN_ADDRESS = 30
MOST_TRIES_AT_A_NAME = 100
MOST_TRIES_WHEN_ASKED_AGAIN = 5
_OPERATORS_TOKEN = "operator-"  # how the link of someone who asked as an operator starts

Throttles = dict[str, int]  # the most tries, by what they are counted under


class Throttled(FeedhostError):
    pass


class SignupRefused(FeedhostError):
    pass


class NoAccount(SignupRefused):
    """The identity opens no account and may make none, but could be linked to one."""


def web_address(config: Config) -> str:
    """Where a browser finds the web reader, without a final slash. Empty if that is not known."""
    place = parse_listen(config.web.listen)
    if config.web.url or not isinstance(place, TcpAddress):
        return (config.web.url or "").rstrip("/")
    return http_address(place.host, place.port)


def http_address(host: str, port: int) -> str:
    host = "localhost" if host in ("", "0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def fold_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().lower()


def hash_password(password: str) -> str:
    """Slow on purpose."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise FeedhostError(
            "actions.password_length", least=MIN_PASSWORD_LENGTH, most=MAX_PASSWORD_LENGTH
        )
    return _hasher().hash(unicodedata.normalize("NFKC", password))


def is_password(user: User | None, password: str) -> bool:
    """As slow without a user as with one, so that its time tells nobody which names exist."""
    from argon2.exceptions import VerificationError

    password = unicodedata.normalize("NFKC", password)
    if not (user and user.password):
        _hasher().hash(password)
        return False
    try:
        return _hasher().verify(user.password, password)
    except VerificationError:
        return False


@cache
def _hasher() -> "PasswordHasher":
    from argon2 import PasswordHasher

    # One of OWASP's choices for Argon2id. Past 32 MiB, glibc gives the memory back afterwards.
    return PasswordHasher(time_cost=1, memory_cost=46 * 1024, parallelism=1)


def unused_name(conn: Connection, typed: str) -> str:
    name = fold_name(typed)
    if not re.fullmatch(rf"\w[\w.@+-]{{0,{MAX_NAME_LENGTH - 1}}}", name):
        raise FeedhostError("actions.bad_user_name", most=MAX_NAME_LENGTH)
    if users.named(conn, name):
        raise FeedhostError("actions.user_exists", name=name)
    return name


def add_user(conn: Connection, name: str, hashed: str | None, *, admin: bool = False) -> User:
    """The first admin reads the operator's own list of feeds."""
    name = unused_name(conn, name)
    room = CONSOLE_ROOM if admin and not users.of_room(conn, CONSOLE_ROOM) else Room.of_user(name)
    if admin:
        users.void_tickets(conn, None)
    return users.add(conn, name=name, room=room, password=hashed, admin=admin)


def existing(conn: Connection, name: str) -> User:
    if user := users.named(conn, fold_name(name)):
        return user
    raise FeedhostError("actions.no_such_user", name=name[:80])


def set_password(conn: Connection, user: User, hashed: str | None) -> None:
    users.change(conn, user.id, password=hashed)
    users.void_password_link(conn, user.id)
    users.end_sessions(conn, user.id)
    app_tokens.revoke_all(conn, user.id)


def open_session(conn: Connection, user: User, now: float, identity: str | None = None) -> str:
    """`identity` is the one that opened it, unless a password did."""
    present = users.get(conn, user.id)  # checking a password takes a while
    if present is None or present.barred:
        raise Forbidden("accounts.barred")
    return users.open_session(conn, user.id, now, SESSION_SECONDS, identity)


def is_fresh(conn: Connection, token: str, now: float) -> bool:
    """Whether a session began so lately that it can stand in for a password."""
    session = users.session(conn, token)
    return session is not None and now - (session.expires - SESSION_SECONDS) < FRESH_SECONDS


def welcome_token(conn: Connection, now: float) -> str | None:
    """For the link that makes the first admin, while there is none."""
    return None if users.has_admin(conn) else users.issue_ticket(conn, None, now, WELCOME_SECONDS)


def chat_token(
    conn: Connection,
    identity: str,
    operator: bool,
    signup: Signup,
    now: float,
    *,
    to_link: bool = False,
) -> str:
    """`operator` is whether they are an owner, or asked in a room where they are an operator."""
    try:
        _check_signup(conn, identity, operator, signup)
    except NoAccount as error:
        if not to_link:
            raise NoAccount("sign_on.or_link", cause=error) from None
    users.void_tickets(conn, identity)
    prefix = _OPERATORS_TOKEN if operator else ""
    return users.issue_ticket(conn, identity, now, CHAT_LINK_SECONDS, prefix)


def identity_of_token(conn: Connection, token: str, signup: Signup, now: float) -> str | None:
    """Whose link from chat this is. `web.signup` counts as it stands now."""
    ticket = users.ticket(conn, token, now)
    if not (ticket and ticket.identity):
        return None
    _check_signup(conn, ticket.identity, token.startswith(_OPERATORS_TOKEN), signup)
    return ticket.identity


def _check_signup(conn: Connection, identity: str, operator: bool, signup: Signup) -> None:
    if opened_by(conn, identity):
        return
    check_first_account(conn, identity)
    if signup == "off":
        raise NoAccount("actions.signup_off", identity=identity)
    if signup == "operators" and not operator:
        raise NoAccount("actions.signup_for_operators", identity=identity)


def opened_by(conn: Connection, identity: str) -> User | None:
    """The identity's account, if it has one. One that is barred or removed is refused."""
    user = users.with_identity(conn, identity)
    if (answerable := user or users.made_by(conn, identity)) and answerable.barred:
        raise SignupRefused("accounts.barred")
    if not user and identities.is_removed(conn, identity):
        raise SignupRefused("actions.account_removed", identity=identity)
    return user


def check_first_account(conn: Connection, identity: str) -> None:
    if users.made_by(conn, identity):
        raise NoAccount("sign_on.made_one")


def user_for_chat(conn: Connection, identity: str) -> User:
    """The identity's own account, or a new plain one."""
    users.void_tickets(conn, identity)
    person = identity.partition("/")[2].removeprefix("account:")
    return users.with_identity(conn, identity) or add_user_for(conn, identity, person)


def add_user_for(conn: Connection, identity: str, wish: str, label: str | None = None) -> User:
    """A name in common with another account counts for nothing: the new one gets a number."""
    person = re.split(r"[@:]", fold_name(wish).lstrip("@"))[0]
    wish = re.sub(r"[^\w.-]", "", person).lstrip(".-")[: MAX_NAME_LENGTH - 10]
    wish = fold_name(wish) or "reader"
    names = chain([wish], (f"{wish}-{number}" for number in count(2)))
    user = add_user(conn, next(name for name in names if not users.named(conn, name)), None)
    users.change(conn, user.id, made_by=identity)
    identities.add(conn, user.id, identity, label)
    return existing(conn, user.name)


def login_throttles(name: str, address: str) -> Throttles:
    name = fold_name(name)
    return {
        f"both {address} {name}": MOST_TRIES_AT_A_NAME_FROM_AN_ADDRESS,
        f"address {address}": MOST_TRIES_FROM_AN_ADDRESS,
        f"name {name}": MOST_TRIES_AT_A_NAME,
    }


def repeat_throttles(user: User) -> Throttles:
    """For someone who is logged in and is asked again. No stranger can use up their tries."""
    return {f"again {user.id}": MOST_TRIES_WHEN_ASKED_AGAIN}


def begin_try(conn: Connection, throttles: Throttles, now: float) -> None:
    """Count a try at a password before it is checked, so that many at once gain nothing."""
    for key, most in throttles.items():
        tries, until = users.count_try(conn, key, now, THROTTLE_SECONDS)
        if tries > most:
            raise Throttled("actions.too_many_passwords", wait=spell(until - now))


def excuse_try(conn: Connection, throttles: Throttles) -> None:
    for key in throttles:
        users.uncount_try(conn, key)
