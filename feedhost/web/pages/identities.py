"""The link that `login` gives in chat, which logs in or links, and unlinking any identity."""

import re

from sqlalchemy import Connection

from feedhost.actions import accounts, linking
from feedhost.actions.accounts import NoAccount, SignupRefused
from feedhost.actions.errors import Forbidden, NotFound
from feedhost.language import _
from feedhost.problems import FeedhostError, Problem
from feedhost.store.announcing import subscriptions
from feedhost.store.engine.database import StoreError
from feedhost.store.readers import room_operators, users
from feedhost.web.context import RequestContext
from feedhost.web.pages.accounts import asks_password, check_owner, open_session, settings_page
from feedhost.web.responses import Response
from feedhost.web.routing import Who, get, post


@get("/login/<token>", who=Who.ANYONE)
async def chat_page(
    context: RequestContext, token: str, status: int = 200, **values: object
) -> Response:
    """Only a button uses the link up, since chat clients fetch links to preview them."""
    choices = await context.load(_choices, context, token)
    if not (choices["may_log_in"] or choices["may_link"]):
        status = 403
    return await context.page_without_sidebar(
        "chat_login.html", status, token=token, **choices | values
    )


@post("/login/<token>", who=Who.ANYONE)
async def chat_login(context: RequestContext, token: str) -> Response:
    def write(conn: Connection) -> tuple[str, bool]:
        identity = _identity(conn, context, token)
        _check_login(conn, context, token)
        user = accounts.user_for_chat(conn, identity)
        operates = room_operators.rooms_of_user(conn, user.id, context.now)
        only_operates = bool(operates) and not subscriptions.feed_ids(conn, user.room)
        return open_session(conn, context, user, identity), only_operates

    try:
        session, only_operates = await context.store.write(write)
    except SignupRefused as error:
        raise Forbidden(error.problem) from None
    context.set_token(session)
    return context.redirect("/admin" if only_operates else "/")


@post("/identities/chat", page="/settings")
async def paste_link(context: RequestContext) -> Response:
    if pasted := re.search(r"/login/([\w-]+)", context.field("link"), re.ASCII):
        return context.redirect(pasted[0])
    return await settings_page(context, 422, identity_problem=Problem("sign_on.not_a_login_link"))


@post("/identities/chat/<token>", page="/settings")
async def link(context: RequestContext, token: str) -> Response:
    def write(conn: Connection) -> str:
        identity = _identity(conn, context, token)
        linking.link(conn, context.user, identity)
        return identity

    try:
        await check_owner(context)
        identity = await context.store.write(write)
    except StoreError:
        raise
    except FeedhostError as error:
        return await chat_page(context, token, 422, problem=error)
    notice = _("{identity} can now log in to this account.").format(identity=identity)
    return context.redirect("/settings", notice)


@post("/identities/unlink", page="/settings")
async def unlink(context: RequestContext) -> Response:
    identity, config = context.field("identity"), context.core.config
    try:
        await context.store.write(linking.unlink, context.user.id, config, identity, context.token)
    except StoreError:
        raise
    except FeedhostError as error:
        return await settings_page(context, 422, identity_problem=error)
    return context.redirect("/settings", _("Unlinked."))


def _choices(conn: Connection, context: RequestContext, token: str) -> dict[str, object]:
    identity, user = _identity(conn, context, token), context.someone
    try:
        owner = accounts.opened_by(conn, identity)
    except SignupRefused as error:
        raise Forbidden(error.problem) from None
    may_log_in, may_link = True, bool(user and not owner)
    problem: FeedhostError | None = None
    try:
        _check_login(conn, context, token)
    except NoAccount as error:
        may_log_in, problem = False, None if may_link else error
    if user and may_link:
        try:
            linking.check_link(conn, user, identity)
        except FeedhostError as error:
            may_link, problem = False, error
    return {
        "identity": identity,
        "owner": owner,
        "may_log_in": may_log_in,
        "may_link": may_link,
        "asks_password": may_link and asks_password(conn, context),
        "problem": problem,
    }


def _identity(conn: Connection, context: RequestContext, token: str) -> str:
    ticket = users.ticket(conn, token, context.now)
    if not (ticket and ticket.identity):
        raise NotFound("web.login_link_expired")
    return ticket.identity


def _check_login(conn: Connection, context: RequestContext, token: str) -> None:
    accounts.identity_of_token(conn, token, context.core.config.web.signup, context.now)
