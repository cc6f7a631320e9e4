"""Making and changing mixes."""

from feedhost.actions import user_mixes
from feedhost.language import _
from feedhost.problems import FeedhostError
from feedhost.store.announcing import subscriptions
from feedhost.store.engine.database import StoreError
from feedhost.store.readers.mixes import Mix
from feedhost.web.arguments import number
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response
from feedhost.web.routing import get, post


@get("/mixes")
async def mixes_page(context: RequestContext) -> Response:
    mine = await context.load(user_mixes.with_feed_counts, context.user)
    return await context.page("mixes.html", mixes=mine)


@get("/new-mix", "/mixes/<name>")
async def mix_page(context: RequestContext, name: str | None = None) -> Response:
    if name is None:
        return await _form(context, None, Mix("", ""), set())
    mix = await context.load(user_mixes.owned, context.user, name)
    return await _form(context, mix, mix, await context.load(subscriptions.feed_ids, mix.room))


@post("/new-mix", "/mixes/<name>")
async def save(context: RequestContext, name: str | None = None) -> Response:
    user, ticked = context.user, context.numbers("feed")
    typed = Mix(
        name or context.field("name"),
        context.field("title"),
        context.field("query"),
        number(context.field("cap")) or 0,
        bool(context.field("public")),
    )
    if name and context.field("do") == "remove":
        removed = await user_mixes.remove(context.core, user, name)
        return context.redirect("/mixes", _("Removed {title}.").format(title=removed.title))
    try:
        mix = await user_mixes.save(context.core, user, typed, ticked, new=not name)
    except StoreError:
        raise
    except FeedhostError as error:
        before = await context.load(user_mixes.owned, user, name) if name else None
        return await _form(context, before, typed, ticked, 422, problem=error)
    return context.redirect("/mixes", _("Saved {title}.").format(title=mix.title))


async def _form(
    context: RequestContext,
    before: Mix | None,
    mix: Mix,
    ticked: set[int],
    status: int = 200,
    **values: object,
) -> Response:
    choices = await context.load(user_mixes.choices, context.user, before)
    return await context.page(
        "mix.html", status, before=before, mix=mix, choices=choices, ticked=ticked, **values
    )
