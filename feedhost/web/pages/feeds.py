"""Sorting, changing and looking after a user's feeds."""

from feedhost.actions import bulk_changes, changing, feed_health, lists, user_feeds
from feedhost.language import _
from feedhost.problems import FeedhostError
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content.ended import UNDO_DAYS
from feedhost.store.engine.database import StoreError
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response
from feedhost.web.routing import get, post
from feedhost.wording import counted, joined, listed


@get("/export.opml")
async def export(context: RequestContext) -> Response:
    opml = await context.load(lists.export_feeds, context.user.room)
    download = {"Content-Disposition": 'attachment; filename="feedhost.opml"'}
    return Response(opml, "text/x-opml", headers=download)


@get("/subscriptions")
async def subscriptions_page(
    context: RequestContext, status: int = 200, **values: object
) -> Response:
    followed = await context.load(subscriptions.in_room, context.user.room)
    urls = {each.feed_id: each.url for each in followed if not each.is_mix}
    ticked = context.numbers("feed")
    return await context.page("subscriptions.html", status, urls=urls, ticked=ticked, **values)


@post("/subscriptions")
async def change(context: RequestContext) -> Response:
    try:
        return await _change(context, context.field("do"))
    except StoreError:
        raise
    except FeedhostError as error:
        return await subscriptions_page(context, 422, problem=error)


@post("/subscriptions/undo", page="/subscriptions")
async def undo(context: RequestContext) -> Response:
    await bulk_changes.undo(context.core, context.user, context.args.get("change", ""))
    return context.back(_("Undone."))


@get("/feed/<int:feed_id>/edit")
async def feed_page(
    context: RequestContext, feed_id: int, status: int = 200, **values: object
) -> Response:
    found = await context.load(feed_health.of_feed, context.user, feed_id, context.now)
    own = await context.load(user_feeds.own_settings, context.user, feed_id)
    views = context.core.plugins.hooks.views
    return await context.page("feed.html", status, health=found, own=own, views=views, **values)


@post("/feed/<int:feed_id>/edit")
async def change_feed(context: RequestContext, feed_id: int) -> Response:
    core, user = context.core, context.user
    chosen = (await context.load(user_feeds.own_settings, user, feed_id)).subscription
    is_address = context.field("do") == "address"
    try:
        if is_address:
            changed = await changing.change_address(
                core, [chosen], wish_from(context), trusted=False, by_owner=user.admin
            )
            feed_id, notice = changed.subscription.feed_id, changed.text
        else:
            title, query = context.field("title"), context.field("filter")
            notice = await user_feeds.set_own(core, user, feed_id, title, query)
    except StoreError:
        raise
    except FeedhostError as error:
        where = "address_problem" if is_address else "problem"
        return await feed_page(context, feed_id, 422, **{where: error})
    return context.redirect(f"/feed/{feed_id}/edit", notice)


@get("/health")
async def health(context: RequestContext) -> Response:
    by = context.args.get("by", "")
    found = await context.load(feed_health.of_all, context.user, context.now, by)
    return await context.page("health.html", feeds=found, by=by)


def wish_from(context: RequestContext) -> changing.Wish:
    """The fields of templates/address.html."""
    removed = [f"{name}:" for name in context.form.getlist("forget-header")]
    return changing.Wish(
        context.field("new-url").strip(),
        context.field("site-user").strip(),
        context.field("site-password"),
        (*removed, *filter(None, [context.field("site-header").strip()])),
        bool(context.field("forget-login")),
    )


async def _change(context: RequestContext, wish: str) -> Response:
    """Does what was asked to a folder, or to the ticked feeds."""
    core, user, folder = context.core, context.user, context.field("folder")
    if wish == "rename":
        old, new = context.field("old-name"), context.field("new-name")
        token = await bulk_changes.rename_folder(core, user, old, new)
        notice = _("Renamed {old} to {new}.").format(old=old, new=new.strip())
        return _undoable(context, "/subscriptions", notice, token)
    chosen = await context.load(user_feeds.chosen, user, context.numbers("feed"))
    if wish == "unsubscribe":
        token = await bulk_changes.unsubscribe(core, user, chosen)
        still = await context.load(lists.mixes_with, chosen) if user.admin else []
        said = [_("You no longer follow {feeds}.").format(feeds=_named(chosen))]
        if still:
            note = _("The operator's mixes keep their feeds: see {mixes} under Mixes.")
            said.append(note.format(mixes=listed(still)))
        said.append(
            counted(
                "Following again within {count} day undoes that.",
                "Following again within {count} days undoes that.",
                UNDO_DAYS,
            )
        )
        return _undoable(context, "/subscriptions", joined(said), token)
    if wish == "move":
        token = await bulk_changes.move(core, user, chosen, folder)
        moved = (
            _("Moved {feeds} to {folder}.")
            if folder.strip()
            else _("Moved {feeds} out of any folder.")
        )
        notice = moved.format(feeds=_named(chosen), folder=folder)
        return _undoable(context, context.field("back"), notice, token)
    if wish in ("private", "public"):
        await user_feeds.set_private(core, user, [s.feed_id for s in chosen], wish == "private")
        return context.back(_("Saved."))
    if wish == "refresh":
        return context.back(await feed_health.retry(core, chosen))
    raise FeedhostError("changing.no_such_wish")


def _named(chosen: list[Subscription]) -> str:
    if len(chosen) == 1:
        return chosen[0].title or chosen[0].name
    return counted("{count} feed", "{count} feeds", len(chosen))


def _undoable(context: RequestContext, to: str, notice: str, token: str) -> Response:
    return context.redirect(to, notice, undo=f"/subscriptions/undo?change={token}")
