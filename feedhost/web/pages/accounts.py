"""Logging in and out, the one-time links, and a user's settings."""

from functools import partial

from sqlalchemy import Connection

from feedhost.actions import accounts, known_rooms
from feedhost.actions.accounts import Throttled
from feedhost.actions.errors import Forbidden, NotFound
from feedhost.language import N_, _, negotiate, speaking
from feedhost.problems import FeedhostError, Problem
from feedhost.store.engine.database import StoreError
from feedhost.store.readers import identities, users
from feedhost.store.readers.users import User
from feedhost.web import passwords
from feedhost.web.browser_language import browser_language
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response
from feedhost.web.routing import Who, get, post

TEXT_SIZES = {
    "small": N_("Small"),
    "medium": N_("Medium"),
    "large": N_("Large"),
    "larger": N_("Larger"),
}
THEMES = {"auto": N_("Auto"), "light": N_("Light"), "dark": N_("Dark")}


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
    context.set_token(await context.store.write(open_session, context, user))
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
        return open_session(conn, context, admin)

    await context.load(_check_welcome, token, context.now)
    try:
        context.set_token(await context.store.write(write, await passwords.hashed(context)))
    except StoreError:
        raise
    except FeedhostError as error:
        return await welcome_page(context, token, 422, problem=error)
    return context.redirect("/")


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
        return open_session(conn, context, user)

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
    def load(conn: Connection) -> dict[str, object]:
        oidc = context.core.config.web.oidc
        return {
            "linked": identities.of_user(conn, context.user.id),
            "has_chat": bool(known_rooms.chat_networks(conn, context.core.config)),
            "provider_source": oidc and identities.provider_source(oidc.issuer),
            "asks_password": asks_password(conn, context),
        }

    least = accounts.MIN_PASSWORD_LENGTH
    values |= await context.load(load)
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
    language = context.user.language
    if "language" in context.form:  # empty follows the browser
        language = negotiate([context.field("language")])
        await context.store.write(partial(users.change, language=language), context.user.id)
    with speaking(language or browser_language(context.request)):
        return context.back(_("Saved."))


@post("/password", page="/settings")
async def password(context: RequestContext) -> Response:
    user = context.user

    def write(conn: Connection, hashed: str) -> str:
        if not (session := users.session(conn, context.token)):
            raise Forbidden("web.logged_out")
        accounts.set_password(conn, user, hashed)
        return open_session(conn, context, user, session.identity)

    try:
        if user.password or user.admin:  # or else an admin's session could vouch for itself
            await passwords.check_again(context)
        context.set_token(await context.store.write(write, await passwords.hashed(context)))
    except StoreError:
        raise
    except FeedhostError as error:
        return await settings_page(context, 422, problem=error)
    return context.redirect(
        "/settings",
        _("Your password is changed. Other browsers are logged out, and apps need new tokens."),
    )


def asks_password(conn: Connection, context: RequestContext) -> bool:
    """Whether a form that adds a way in needs the field that `check_owner` reads."""
    return bool(context.user.password) and not accounts.is_fresh(conn, context.token, context.now)


async def check_owner(context: RequestContext) -> None:
    """Before a way in is added, which a browser that was left logged in must not allow."""
    user = context.user
    is_fresh = await context.load(accounts.is_fresh, context.token, context.now)
    if (user.password or user.admin) and not is_fresh:
        await passwords.check_again(context)


def open_session(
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
