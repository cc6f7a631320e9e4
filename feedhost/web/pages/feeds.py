"""Adding, importing, sorting and looking after a user's feeds."""

from sqlalchemy import Connection
from werkzeug.exceptions import NotFound

from feedhost.actions import following, lists
from feedhost.actions.probing import SeveralFeeds, find_feed
from feedhost.actions.status import held_notice, next_fetch, plural
from feedhost.actions.subscribing import AlreadySubscribed
from feedhost.model import FeedhostError
from feedhost.store import feeds, holds, sharing, shelves, subscriptions
from feedhost.store.sharing import Asker
from feedhost.store.users import User
from feedhost.web.responses import Response
from feedhost.web.server import MAX_UPLOAD_BYTES
from feedhost.web.visit import Visit, get, post

PREVIEWED_ITEMS = 5
CHART_DAYS = 30


@get("/add")
async def add_page(visit: Visit, status: int = 200, **values: object) -> Response:
    typed = visit.field("url") or visit.args.get("url", "")
    return await visit.page("add.html", status, typed=typed, most=MAX_UPLOAD_BYTES, **values)


@post("/add")
async def preview(visit: Visit) -> Response:
    try:
        found = await find_feed(visit.core, visit.field("url"), trusted=False)
    except SeveralFeeds as several:
        return await add_page(visit, offers=several.offers)
    except FeedhostError as error:
        return await add_page(visit, 422, problem=error)
    url = found.feed.url
    document = await visit.in_thread(found.document)
    known = (await visit.store.read(sharing.find, Asker(visit.user.room, False), [url])).get(url)
    entries = sorted(document.entries, key=lambda entry: entry.date or 0, reverse=True)
    return await add_page(
        visit,
        url=url,
        document=document,
        entries=entries[:PREVIEWED_ITEMS],
        feed_id=known and known.id,
    )


@post("/subscribe")
async def subscribe(visit: Visit) -> Response:
    address, folder, read = visit.field("url"), visit.field("folder"), bool(visit.field("read"))
    try:
        made = await following.follow(visit.core, visit.user, address, folder, read)
    except AlreadySubscribed as known:
        return visit.redirect(
            f"/feed/{known.subscription.feed_id}", "You follow this feed already."
        )
    except FeedhostError as error:
        return await add_page(visit, 422, problem=error)
    return visit.redirect(f"/feed/{made.feed_id}", f"You now follow {made.title or made.name}.")


@post("/import")
async def import_(visit: Visit) -> Response:
    from feedhost.formats.feedlist import read_feed_list

    try:
        if not (upload := visit.files.get("file")):
            raise FeedhostError("choose a file first")
        found = await visit.in_thread(lambda: read_feed_list(upload.read()))
        imported = await following.import_list(visit.core, visit.user, found.feeds)
    except FeedhostError as error:
        return await add_page(visit, 422, import_problem=error)
    present = f" You had {imported.present:,} already." if imported.present else ""
    summary = f"Imported {plural(imported.added, 'feed')}.{present}"
    if skipped := found.skipped + imported.skipped:
        return await add_page(visit, summary=summary, skipped=skipped)
    return visit.redirect("/subscriptions", summary)


@get("/export.opml")
async def export(visit: Visit) -> Response:
    opml = await visit.store.read(lists.export_feeds, visit.user.room)
    download = {"Content-Disposition": 'attachment; filename="feedhost.opml"'}
    return Response(opml, "text/x-opml", headers=download)


@get("/subscriptions")
async def subscriptions_page(visit: Visit, status: int = 200, **values: object) -> Response:
    followed = await visit.store.read(subscriptions.in_room, visit.user.room)
    urls = {each.feed_id: each.url for each in followed}
    ticked = visit.numbers("feed")
    return await visit.page("subscriptions.html", status, urls=urls, ticked=ticked, **values)


@post("/subscriptions")
async def change(visit: Visit) -> Response:
    wish, folder = visit.field("do"), visit.field("folder")

    def write(conn: Connection) -> str:
        chosen = following.chosen(conn, visit.user, visit.numbers("feed"))
        what = (
            chosen[0].title or chosen[0].name if len(chosen) == 1 else plural(len(chosen), "feed")
        )
        if wish == "unsubscribe":
            lists.unsubscribe(conn, chosen, visit.now)
            still = lists.mixes_with(conn, chosen) if visit.user.admin else []
            note = f" The operator's mixes keep their feeds: see {', '.join(still)} under Mixes."
            return f"You no longer follow {what}.{note if still else ''}"
        if wish in ("private", "public"):
            following.set_private(conn, chosen, wish == "private", visit.now)
            return "Saved."
        if wish == "refresh":
            asked = following.refresh(conn, chosen, visit.now)
            if not asked:
                return "That was fetched less than a minute ago."
            return held_notice(conn, asked, visit.now) or f"Fetching {what}."
        following.move(conn, chosen, folder)
        return f"Moved {what} {f'to {folder}' if folder.strip() else 'out of any folder'}."

    try:
        notice = await visit.store.write(write)
    except FeedhostError as error:
        return await subscriptions_page(visit, 422, problem=error)
    return visit.redirect("/subscriptions", notice) if wish == "unsubscribe" else visit.back(notice)


@get("/feed/<int:feed_id>/edit")
async def feed_page(visit: Visit, feed_id: int) -> Response:
    found = await visit.store.read(_health, visit.user, visit.now, feed_id)
    if not found:
        raise NotFound("you do not follow that feed")
    return await visit.page("feed.html", health=found[0])


@get("/health")
async def health(visit: Visit) -> Response:
    return await visit.page(
        "health.html", feeds=await visit.store.read(_health, visit.user, visit.now)
    )


def _health(
    conn: Connection, user: User, now: float, only: int | None = None
) -> list[dict[str, object]]:
    """The failing feeds first."""
    followed = [s for s in subscriptions.in_room(conn, user.room) if only in (None, s.feed_id)]
    followed.sort(key=lambda each: (not each.error, (each.title or each.name).casefold()))
    states = feeds.get(conn, [each.feed_id for each in followed])
    activity = shelves.activity(conn, states.keys(), now, CHART_DAYS)
    held = holds.of_hosts(conn, {feed.host for feed in states.values()})
    return [
        {
            "title": each.title or each.name,
            "folder": each.folder,
            "other_folders": each.folders[1:],
            "private": each.private,
            "site": each.site,
            "feed": (feed := states[each.feed_id]),
            "due": (upcoming := next_fetch(feed, held.get(feed.host)))[0],
            "why_later": upcoming[1],
            "activity": activity[feed.id],
        }
        for each in followed
    ]
