"""Logging in and out, the one-time links, and a user's settings."""

from functools import partial

from sqlalchemy import Connection

from feedhost.actions import accounts
from feedhost.actions.accounts import SignupRefused, Throttled
from feedhost.actions.errors import Forbidden, NotFound
from feedhost.problems import FeedhostError, Problem
from feedhost.store.announcing import subscriptions
from feedhost.store.engine.database import StoreError
from feedhost.store.readers import room_operators, users
from feedhost.store.readers.users import User
from feedhost.web import passwords
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response
from feedhost.web.routing import Who, get, post

TEXT_SIZES = ("small", "medium", "large", "larger")
THEMES = ("auto", "light", "dark")


@get("/login", who=Who.ANYONE)
async def login_page(context: RequestContext, status: int = 200, **values: object) -> Response:
    if context.someone and status == 200:
        return context.redirect(context.args.get("next", "/"))
    has_admin = await context.load(users.has_admin)
    return await context.page_without_sidebar("login.html", status, has_admin=has_admin, **values)


@post("/login", who=Who.ANYONE)
async def login(context: RequestContext) -> Response:
    try:
        user = await passwords.logging_in(context)
    except Throttled as error:
        return await login_page(context, 429, problem=error)
    if user is None:
        return await login_page(context, 403, problem=Problem("web.wrong_password"))
    context.set_token(await context.store.write(_open_session, context, user))
    return context.redirect(context.args.get("next", "/"))


@post("/logout")
async def logout(context: RequestContext) -> Response:
    await context.store.write(users.end_session, context.token)
    context.set_token(users.new_token())
    response = context.redirect("/login")
    response.headers["Clear-Site-Data"] = '"cache"'  # the pictures of their items
    return response


@get("/welcome/<token>", who=Who.ANYONE)
async def welcome_page(
    context: RequestContext, token: str, status: int = 200, **values: object
) -> Response:
    await context.load(_check_welcome, token, context.now)
    return await context.page_without_sidebar(
        "welcome.html", status, least=accounts.MIN_PASSWORD_LENGTH, **values
    )


@post("/welcome/<token>", who=Who.ANYONE)
async def welcome(context: RequestContext, token: str) -> Response:
    def write(conn: Connection, hashed: str) -> str:
        _check_welcome(conn, token, context.now)
        admin = accounts.add_user(conn, context.field("name"), hashed, admin=True)
        return _open_session(conn, context, admin)

    await context.load(_check_welcome, token, context.now)
    try:
        context.set_token(await context.store.write(write, await passwords.hashed(context)))
    except StoreError:
        raise
    except FeedhostError as error:
        return await welcome_page(context, token, 422, problem=error)
    return context.redirect("/")


@get("/login/<token>", who=Who.ANYONE)
async def chat_page(context: RequestContext, token: str) -> Response:
    """Only the button uses the link up, since chat clients fetch links to preview them."""
    identity = await context.load(_identity, context, token)
    return await context.page_without_sidebar("chat_login.html", identity=identity)


@post("/login/<token>", who=Who.ANYONE)
async def chat_login(context: RequestContext, token: str) -> Response:
    def write(conn: Connection) -> tuple[str, bool]:
        identity = _identity(conn, context, token)
        user = accounts.user_for_chat(conn, identity)
        operates = room_operators.rooms_of(conn, identity, context.now)
        only_operates = bool(operates) and not subscriptions.feed_ids(conn, user.room)
        return _open_session(conn, context, user, identity), only_operates

    session, only_operates = await context.store.write(write)
    context.set_token(session)
    return context.redirect("/admin" if only_operates else "/")


@get("/password/<token>", who=Who.ANYONE)
async def password_link_page(
    context: RequestContext, token: str, status: int = 200, **values: object
) -> Response:
    invited = await context.load(_invited, token, context.now)
    least = accounts.MIN_PASSWORD_LENGTH
    return await context.page_without_sidebar(
        "password_link.html", status, invited=invited, least=least, **values
    )


@post("/password/<token>", who=Who.ANYONE)
async def password_link(context: RequestContext, token: str) -> Response:
    def write(conn: Connection, hashed: str) -> str:
        user = _invited(conn, token, context.now)
        accounts.set_password(conn, user, hashed)
        return _open_session(conn, context, user)

    await context.load(_invited, token, context.now)
    try:
        context.set_token(await context.store.write(write, await passwords.hashed(context)))
    except StoreError:
        raise
    except FeedhostError as error:
        return await password_link_page(context, token, 422, problem=error)
    return context.redirect("/")


@get("/settings")
async def settings_page(context: RequestContext, status: int = 200, **values: object) -> Response:
    least = accounts.MIN_PASSWORD_LENGTH
    return await context.page(
        "settings.html", status, sizes=TEXT_SIZES, themes=THEMES, least=least, **values
    )


@post("/settings")
async def settings(context: RequestContext) -> Response:
    size, theme = context.field("text_size"), context.field("theme")
    if size in TEXT_SIZES and theme in THEMES:
        await context.store.write(
            partial(users.change, text_size=size, theme=theme), context.user.id
        )
    if "language" in context.form:  # empty follows the browser
        language = context.field("language")[:20] or None
        await context.store.write(partial(users.change, language=language), context.user.id)
    return context.back("Saved.")


@post("/password", page="/settings")
async def password(context: RequestContext) -> Response:
    user = context.user

    def write(conn: Connection, hashed: str) -> str:
        if not (session := users.session(conn, context.token)):
            raise Forbidden("web.logged_out")
        accounts.set_password(conn, user, hashed)
        return _open_session(conn, context, user, session.identity)

    try:
        if user.password or user.admin:  # or else an admin's session could vouch for itself
            await passwords.check_again(context)
        context.set_token(await context.store.write(write, await passwords.hashed(context)))
    except StoreError:
        raise
    except FeedhostError as error:
        return await settings_page(context, 422, problem=error)
    return context.redirect(
        "/settings", "Your password is changed, and other browsers are logged out."
    )


def _open_session(
    conn: Connection, context: RequestContext, user: User, identity: str | None = None
) -> str:
    users.end_session(conn, context.token)
    return accounts.open_session(conn, user, context.now, identity)


def _invited(conn: Connection, token: str, now: float) -> User:
    if user := users.of_password_link(conn, token, now):
        return user
    raise NotFound("accounts.password_link_expired")


def _check_welcome(conn: Connection, token: str, now: float) -> None:
    ticket = users.ticket(conn, token, now)
    if not ticket or ticket.identity or users.has_admin(conn):
        raise NotFound("web.welcome_link_expired")


def _identity(conn: Connection, context: RequestContext, token: str) -> str:
    try:
        identity = accounts.identity_of_token(
            conn, token, context.core.config.web.signup, context.now
        )
    except SignupRefused as error:
        raise Forbidden(error.problem) from None
    if identity is None:
        raise NotFound("web.login_link_expired")
    return identity
