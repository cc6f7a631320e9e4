"""App tokens in Settings."""

from urllib.parse import urlsplit

from feedhost.actions import app_tokens
from feedhost.language import _
from feedhost.problems import FeedhostError
from feedhost.store.engine.database import StoreError
from feedhost.store.readers.app_tokens import of_user
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response
from feedhost.web.routing import get, post


@get("/settings/apps")
async def apps_page(context: RequestContext, status: int = 200, **values: object) -> Response:
    tokens = await context.load(of_user, context.user.id)
    is_local = urlsplit(context.address).hostname in ("localhost", "127.0.0.1", "::1")
    values |= {"longest": app_tokens.MAX_LABEL_LENGTH, "is_local": is_local}
    return await context.page("apps.html", status, tokens=tokens, **values)


@post("/settings/apps")
async def make(context: RequestContext) -> Response:
    """The token is shown in the answer itself, so that it is in no address and no cookie."""
    label = context.field("label")
    try:
        made = await context.store.write(app_tokens.make, context.user, label, context.now)
    except StoreError:
        raise
    except FeedhostError as error:
        return await apps_page(context, 422, problem=error, typed=label)
    return await apps_page(context, made=made)


@post("/settings/apps/revoke", page="/settings/apps")
async def revoke(context: RequestContext) -> Response:
    label = context.field("label")
    await context.store.write(app_tokens.revoke, context.user, label)
    return context.redirect("/settings/apps", _("Revoked {label}.").format(label=label))
