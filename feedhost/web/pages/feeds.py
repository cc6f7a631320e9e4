"""Adding, importing, sorting and looking after a user's feeds."""

from feedhost.actions import feed_health, lists, user_feeds
from feedhost.actions.discovery import SeveralFeeds, find_feed
from feedhost.actions.status import held_notice
from feedhost.actions.subscribing import AlreadySubscribed
from feedhost.problems import FeedhostError
from feedhost.store.announcing import subscriptions
from feedhost.store.content import sharing
from feedhost.store.content.sharing import Asker
from feedhost.store.engine.database import StoreError
from feedhost.web.arguments import MAX_UPLOAD_BYTES
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response
from feedhost.web.routing import get, post
from feedhost.wording import plural

PREVIEWED_ITEMS = 5


@get("/add")
async def add_page(context: RequestContext, status: int = 200, **values: object) -> Response:
    typed = context.field("url") or context.args.get("url", "")
    return await context.page("add.html", status, typed=typed, most=MAX_UPLOAD_BYTES, **values)


@post("/add")
async def preview(context: RequestContext) -> Response:
    try:
        found = await find_feed(context.core, context.field("url"), trusted=False)
    except SeveralFeeds as several:
        return await add_page(context, offers=several.offers)
    except StoreError:
        raise
    except FeedhostError as error:
        return await add_page(context, 422, problem=error)
    url = found.feed.url
    document = await context.in_turn(found.document)
    known = (await context.load(sharing.find, Asker(context.user.room, False), [url])).get(url)
    entries = sorted(document.entries, key=lambda entry: entry.date or 0, reverse=True)
    return await add_page(
        context,
        url=url,
        document=document,
        entries=entries[:PREVIEWED_ITEMS],
        feed_id=known and known.id,
    )


@post("/subscribe")
async def subscribe(context: RequestContext) -> Response:
    address, folder, read = (
        context.field("url"),
        context.field("folder"),
        bool(context.field("read")),
    )
    try:
        made, _ = await user_feeds.follow(context.core, context.user, address, folder, read)
    except AlreadySubscribed as known:
        return context.redirect(
            f"/feed/{known.subscription.feed_id}", "You follow this feed already."
        )
    except StoreError:
        raise
    except FeedhostError as error:
        return await add_page(context, 422, problem=error)
    return context.redirect(f"/feed/{made.feed_id}", f"You now follow {made.title or made.name}.")


@post("/import")
async def import_(context: RequestContext) -> Response:
    from feedhost.formats.feedlist import read_feed_list

    try:
        if not (upload := context.files.get("file")):
            raise FeedhostError("web.no_file")
        found = await context.in_turn(lambda: read_feed_list(upload.read()))
        imported = await user_feeds.import_list(context.core, context.user, found.feeds)
    except StoreError:
        raise
    except FeedhostError as error:
        return await add_page(context, 422, import_problem=error)
    present = f" You had {imported.present:,} already." if imported.present else ""
    summary = f"Imported {plural(imported.added, 'feed')}.{present}"
    if skipped := found.skipped + imported.skipped:
        return await add_page(context, summary=summary, skipped=skipped)
    return context.redirect("/subscriptions", summary)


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
    urls = {each.feed_id: each.url for each in followed}
    ticked = context.numbers("feed")
    return await context.page("subscriptions.html", status, urls=urls, ticked=ticked, **values)


@post("/subscriptions")
async def change(context: RequestContext) -> Response:
    wish = context.field("do")
    try:
        notice = await _change(context, wish)
    except StoreError:
        raise
    except FeedhostError as error:
        return await subscriptions_page(context, 422, problem=error)
    return (
        context.redirect("/subscriptions", notice)
        if wish == "unsubscribe"
        else context.back(notice)
    )


@get("/feed/<int:feed_id>/edit")
async def feed_page(context: RequestContext, feed_id: int) -> Response:
    found = await context.load(feed_health.of_feed, context.user, feed_id, context.now)
    return await context.page("feed.html", health=found)


@get("/health")
async def health(context: RequestContext) -> Response:
    return await context.page(
        "health.html", feeds=await context.load(feed_health.of_all, context.user, context.now)
    )


async def _change(context: RequestContext, wish: str) -> str:
    """Does what was asked to the ticked feeds, and returns the notice to show."""
    core, user, folder = context.core, context.user, context.field("folder")
    chosen = await context.load(user_feeds.chosen, user, context.numbers("feed"))
    ids = [each.feed_id for each in chosen]
    what = chosen[0].title or chosen[0].name if len(chosen) == 1 else plural(len(chosen), "feed")
    if wish == "unsubscribe":
        await user_feeds.unsubscribe(core, user.room, ids)
        still = await context.load(lists.mixes_with, chosen) if user.admin else []
        note = f" The operator's mixes keep their feeds: see {', '.join(still)} under Mixes."
        return f"You no longer follow {what}.{note if still else ''}"
    if wish in ("private", "public"):
        await user_feeds.set_private(core, user, ids, wish == "private")
        return "Saved."
    if wish == "refresh":
        if not (asked := await user_feeds.refresh(core, chosen)):
            return "That was fetched less than a minute ago."
        return await context.load(held_notice, asked, context.now) or f"Fetching {what}."
    await user_feeds.move(core, user, ids, folder)
    return f"Moved {what} {f'to {folder}' if folder.strip() else 'out of any folder'}."
