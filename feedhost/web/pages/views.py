"""Choosing a plugin's view, such as the whole article, for an item or for its feed."""

from feedhost.actions import item_views, user_feeds
from feedhost.actions.item_lists import visible_item
from feedhost.actions.view_making import NotYet
from feedhost.language import _
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response
from feedhost.web.routing import post
from feedhost.web.templating import sentence


@post("/item/<int:item_id>/view")
async def choose_view(context: RequestContext, item_id: int) -> Response:
    user, back = context.user, context.field("back")
    item = (await context.load(visible_item, user, item_id, context.now)).item
    try:
        await item_views.choose(context.core, context.view_maker, user, item, context.field("do"))
    except NotYet as error:
        return context.redirect(back, sentence(error))
    return context.redirect(back)


@post("/feed/<int:feed_id>/view")
async def choose_feed_view(context: RequestContext, feed_id: int) -> Response:
    user, view = context.user, context.field("view")
    await context.load(user_feeds.own_settings, user, feed_id)  # refuses a feed that is not theirs
    await item_views.choose_for_feed(context.core, context.view_maker, user, feed_id, view)
    return context.redirect(f"/feed/{feed_id}/edit", _("Saved."))
