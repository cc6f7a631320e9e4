"""Logging in through OpenID Connect, and linking an account to it."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions import linking, sign_on
from feedhost.actions.accounts import NoAccount, Throttled
from feedhost.actions.errors import Forbidden, NotFound
from feedhost.actions.sign_on import CALLBACK, Secrets
from feedhost.config.settings import OidcSettings
from feedhost.language import _
from feedhost.net.exchange import FetchError
from feedhost.problems import FeedhostError, Problem
from feedhost.store.engine.database import StoreError
from feedhost.store.readers import identities, sign_on_attempts, users
from feedhost.store.readers.sign_on_attempts import Attempt
from feedhost.threads import in_thread
from feedhost.web import logins
from feedhost.web.context import RequestContext
from feedhost.web.pages.accounts import check_owner, open_session, settings_page
from feedhost.web.responses import Response
from feedhost.web.routing import Who, get, post

if TYPE_CHECKING:
    from feedhost.net.openid import Provider

log = logging.getLogger(__name__)

MAX_RETURN_LENGTH = 8000


@get("/oidc/login", who=Who.ANYONE)
async def login(context: RequestContext) -> Response:
    """A link and no form, since `form-action` would stop a form's redirect to the provider."""
    settings, return_to = _settings(context), context.args.get("next", "/")
    if context.someone:
        return context.redirect(return_to)
    if not context.token:
        context.set_token(users.new_token())
    if len(return_to) > MAX_RETURN_LENGTH or not return_to.isprintable():
        return_to = "/"
    try:
        url = await _begin(context, settings, None, return_to)
    except FeedhostError as error:
        return await _failed(context, error, return_to)
    return Response(status=303, headers={"Location": url})


@post("/oidc/link", page="/settings")
async def link(context: RequestContext) -> Response:
    """Answers with a page that moves on by itself, which `form-action` does not govern."""
    settings = _settings(context)
    try:
        await check_owner(context)
    except StoreError:
        raise
    except FeedhostError as error:
        return await settings_page(context, 422, identity_problem=error)
    try:
        url = await _begin(context, settings, context.user.id, "/settings")
    except FeedhostError as error:
        return await _failed(context, error, "/settings")
    response = await context.render("sign_on_leaving.html", url=url, provider=settings.shown_name)
    response.headers["Refresh"] = f"0; url={url}"
    return response


@get(CALLBACK, who=Who.ANYONE)
async def callback(context: RequestContext) -> Response:
    settings = _settings(context)
    secrets = Secrets.of(context.token, settings.issuer, context.args.get("state", ""))
    attempt = await context.store.write(sign_on_attempts.take, secrets.key, context.now)
    if attempt is None:
        return await _failed(context, Forbidden("sign_on.unknown_attempt"), "/")
    attempt = replace(attempt, return_to=logins.unseal(context, attempt.return_to)[0])
    try:
        return await _finish(context, settings, secrets, attempt)
    except FeedhostError as error:
        return await _failed(context, error, attempt.return_to)


async def _begin(
    context: RequestContext, settings: OidcSettings, user_id: int | None, return_to: str
) -> str:
    """Returns where to send the browser."""
    await context.store.write(sign_on.count_attempt, context.client, context.now)
    provider, state = await _provider(context, settings), users.new_token()
    found, secrets = await provider.discover(), Secrets.of(context.token, settings.issuer, state)
    sealed = logins.seal(context, return_to, "")  # it may hold a one-time link or a feed's password
    attempt = Attempt(user_id, sealed, context.now + sign_on.ATTEMPT_SECONDS)
    await context.store.write(sign_on_attempts.add, secrets.key, attempt, context.now)
    redirect_uri = context.address + CALLBACK
    return provider.login_url(found, redirect_uri, state, secrets.nonce, secrets.verifier)


async def _finish(
    context: RequestContext, settings: OidcSettings, secrets: Secrets, attempt: Attempt
) -> Response:
    args = context.args
    if args.get("iss", settings.issuer).rstrip("/") != settings.issuer:  # RFC 9207
        raise Forbidden("sign_on.unknown_attempt")
    if not args.get("code"):
        reason = args.get("error_description") or args.get("error") or "?"
        raise Forbidden("sign_on.declined", reason=reason[:200])
    provider = await _provider(context, settings)
    found = await provider.discover()
    proof = await provider.redeem(
        found, context.address + CALLBACK, args["code"], secrets.nonce, secrets.verifier
    )
    await context.store.write(sign_on.excuse_attempt, context.client)
    identity, claims = identities.at_provider(settings.issuer, proof.subject), proof.claims
    if not await context.load(users.with_identity, identity):
        claims = await provider.all_claims(found, proof)

    def link(conn: Connection) -> None:
        user = users.of_session(conn, context.token, context.now)
        if not user or user.id != attempt.user_id:
            raise Forbidden("web.logged_out")
        linking.link(conn, user, identity, sign_on.label(claims))

    def log_in(conn: Connection) -> str:
        user = sign_on.user_for(conn, settings, identity, claims)
        return open_session(conn, context, user, identity)

    if attempt.user_id is None:
        context.set_token(await context.store.write(log_in))
        return context.redirect(attempt.return_to)
    await context.store.write(link)
    notice = _("You can now log in with {provider}.").format(provider=settings.shown_name)
    return context.redirect(attempt.return_to, notice)


def _settings(context: RequestContext) -> OidcSettings:
    if settings := context.core.config.web.oidc:
        return settings
    raise NotFound("sign_on.off")


async def _provider(context: RequestContext, settings: OidcSettings) -> "Provider":
    # The first import is slow.
    await in_thread(context.core.reactor, import_module, "feedhost.net.openid")
    from feedhost.net.openid import Provider

    return Provider(context.core.reactor, context.core.fetcher.client, settings)


async def _failed(context: RequestContext, error: FeedhostError, return_to: str) -> Response:
    if isinstance(error, StoreError):
        raise error
    problem, status = error.problem, 429 if isinstance(error, Throttled) else 403
    if isinstance(error, FetchError):  # what it says of the provider is not for strangers
        log.warning("single sign-on failed: %s", error)
        problem, status = Problem("sign_on.failed"), 502
    return await context.page_without_sidebar(
        "sign_on_failed.html",
        status,
        problem=problem,
        stranger=isinstance(error, NoAccount),
        return_to=return_to,
    )
