"""Logging in and out, the one-time links, and a user's settings."""

from functools import partial

from sqlalchemy import Connection
from twisted.internet.defer import DeferredLock
from werkzeug.exceptions import Forbidden, NotFound

from feedhost.actions import accounts
from feedhost.actions.accounts import SESSION_SECONDS, SignupRefused, Throttled
from feedhost.model import FeedhostError
from feedhost.store import users
from feedhost.store.users import User
from feedhost.web.responses import Response
from feedhost.web.visit import Visit, Who, get, post

TEXT_SIZES = ("small", "medium", "large", "larger")
THEMES = ("auto", "light", "dark")

_hashing = DeferredLock()  # one at a time, for each takes much memory


@get("/login", who=Who.ANYONE)
async def login_page(visit: Visit, status: int = 200, **values: object) -> Response:
    if visit.someone and status == 200:
        return visit.redirect(visit.args.get("next", "/"))
    has_admin = await visit.store.read(users.has_admin)
    return await visit.lone_page("login.html", status, has_admin=has_admin, **values)


@post("/login", who=Who.ANYONE)
async def login(visit: Visit) -> Response:
    try:
        user = await _verified(visit, visit.field("name"), visit.field("password"))
    except Throttled as error:
        return await login_page(visit, 429, problem=error)
    if user is None:
        return await login_page(visit, 403, problem="that name and password do not match")
    visit.set_token(await visit.store.write(_open_session, visit, user))
    return visit.redirect(visit.args.get("next", "/"))


@post("/logout")
async def logout(visit: Visit) -> Response:
    await visit.store.write(users.end_session, visit.token)
    visit.set_token(users.new_token())
    return visit.redirect("/login")


@get("/welcome/<token>", who=Who.ANYONE)
async def welcome_page(visit: Visit, token: str, status: int = 200, **values: object) -> Response:
    await visit.store.read(_check_welcome, token, visit.now)
    return await visit.lone_page(
        "welcome.html", status, least=accounts.MIN_PASSWORD_LENGTH, **values
    )


@post("/welcome/<token>", who=Who.ANYONE)
async def welcome(visit: Visit, token: str) -> Response:
    def write(conn: Connection, hashed: str) -> str:
        _check_welcome(conn, token, visit.now)
        admin = accounts.add_user(conn, visit.field("name"), hashed, admin=True)
        return _open_session(conn, visit, admin)

    await visit.store.read(_check_welcome, token, visit.now)
    try:
        visit.set_token(await visit.store.write(write, await _hashed(visit)))
    except FeedhostError as error:
        return await welcome_page(visit, token, 422, problem=error)
    return visit.redirect("/")


@get("/login/<token>", who=Who.ANYONE)
async def chat_page(visit: Visit, token: str) -> Response:
    """Only the button uses the link up, since chat clients fetch links to preview them."""
    identity = await visit.store.read(_identity, visit, token)
    return await visit.lone_page("chat_login.html", identity=identity)


@post("/login/<token>", who=Who.ANYONE)
async def chat_login(visit: Visit, token: str) -> Response:
    def write(conn: Connection) -> str:
        user = accounts.user_for_chat(conn, _identity(conn, visit, token))
        return _open_session(conn, visit, user)

    visit.set_token(await visit.store.write(write))
    return visit.redirect("/")


@get("/settings")
async def settings_page(visit: Visit, status: int = 200, **values: object) -> Response:
    least = accounts.MIN_PASSWORD_LENGTH
    return await visit.page(
        "settings.html", status, sizes=TEXT_SIZES, themes=THEMES, least=least, **values
    )


@post("/settings")
async def settings(visit: Visit) -> Response:
    size, theme = visit.field("text_size"), visit.field("theme")
    if size in TEXT_SIZES and theme in THEMES:
        await visit.store.write(partial(users.change, text_size=size, theme=theme), visit.user.id)
    return visit.back("Saved.")


@post("/password")
async def password(visit: Visit) -> Response:
    user = visit.user

    def write(conn: Connection, hashed: str) -> str:
        accounts.set_password(conn, user, hashed)
        return _open_session(conn, visit, user)

    try:
        if user.password and not await _verified(visit, user.name, visit.field("current")):
            raise FeedhostError("that is not your current password")
        visit.set_token(await visit.store.write(write, await _hashed(visit)))
    except FeedhostError as error:
        return await settings_page(visit, 422, problem=error)
    return visit.redirect(
        "/settings", "Your password is changed, and other browsers are logged out."
    )


async def _verified(visit: Visit, name: str, password: str) -> User | None:
    user = await visit.store.write(accounts.begin_try, name, visit.client, visit.now)
    async with _hashing:
        if not await visit.in_thread(accounts.is_password, user, password):
            return None
    await visit.store.write(accounts.excuse_try, name, visit.client)
    return user


async def _hashed(visit: Visit) -> str:
    async with _hashing:
        return await visit.in_thread(accounts.hash_password, visit.field("password"))


def _open_session(conn: Connection, visit: Visit, user: User) -> str:
    users.end_session(conn, visit.token)
    return users.open_session(conn, user.id, visit.now, SESSION_SECONDS)


def _check_welcome(conn: Connection, token: str, now: float) -> None:
    ticket = users.ticket(conn, token, now)
    if not ticket or ticket.identity or users.has_admin(conn):
        raise NotFound(
            "this link is used or too old; until there is an admin, each start logs a new one"
        )


def _identity(conn: Connection, visit: Visit, token: str) -> str:
    try:
        identity = accounts.identity_of_token(conn, token, visit.core.config.web.signup, visit.now)
    except SignupRefused as error:
        raise Forbidden(str(error)) from None
    if identity is None:
        raise NotFound("this link is used or too old; say login in chat for another")
    return identity
