"""Adding feeds: one at a time with a preview, again after unsubscribing, or from a list."""

from feedhost.actions import changing, resuming, user_feeds
from feedhost.actions.discovery import SeveralFeeds, find_feed
from feedhost.actions.subscribing import AlreadySubscribed, header_lines
from feedhost.language import _
from feedhost.net.urls import feed_url, is_plugin_feed, locate, same_origin, without_password
from feedhost.problems import FeedhostError, Problem
from feedhost.store.content import ended, sharing
from feedhost.store.content.sharing import Asker
from feedhost.store.engine.database import StoreError
from feedhost.web import logins
from feedhost.web.arguments import MAX_UPLOAD_BYTES
from feedhost.web.context import RequestContext
from feedhost.web.pages.feeds import wish_from
from feedhost.web.responses import Response
from feedhost.web.routing import get, post
from feedhost.wording import counted

PREVIEWED_ITEMS = 5
MOST_ENDED_SHOWN = 10


@get("/add")
async def add_page(context: RequestContext, status: int = 200, **values: object) -> Response:
    typed = without_password(context.field("url") or context.args.get("url", ""))
    if "ended" not in values:
        lately = await context.load(ended.in_room, context.user.room, context.now)
        values["ended"] = lately[:MOST_ENDED_SHOWN]
    return await context.page(
        "add.html", status, typed=typed, most=MAX_UPLOAD_BYTES, days=ended.UNDO_DAYS, **values
    )


@post("/add")
async def preview(context: RequestContext) -> Response:
    user, sealed = context.user, context.field("login")
    try:
        address, headers = _address(context)
        asker = Asker(user.room, False, headers, allowed=True)
        if was := await context.load(resuming.find, asker, address, context.now, user.admin):
            return await add_page(context, ended=[was], found_ended=True)
        sealed = _sealed(context, feed_url(address), headers)
        found = await find_feed(context.core, address, trusted=False, headers=headers)
    except SeveralFeeds as several:
        return await add_page(context, offers=several.offers, login=sealed)
    except StoreError:
        raise
    except FeedhostError as error:
        return await _refused(context, error, sealed)
    url, headers = found.feed.url, found.feed.headers
    document = await context.in_turn(found.document)
    known = (await context.load(sharing.find, Asker(user.room, False, headers), [url])).get(url)
    entries = sorted(document.entries, key=lambda entry: entry.date or 0, reverse=True)
    return await add_page(
        context,
        url=without_password(url),
        login=_sealed(context, url, headers) or sealed,
        document=document,
        entries=entries[:PREVIEWED_ITEMS],
        feed_id=known and known.id,
    )


@post("/subscribe", page="/add")
async def subscribe(context: RequestContext) -> Response:
    folder, read = context.field("folder"), bool(context.field("read"))
    try:
        address, headers = await _ended_address(context) or _address(context)
        made, resumed = await user_feeds.follow(
            context.core, context.user, address, folder, read, headers
        )
    except AlreadySubscribed as known:
        return context.redirect(
            f"/feed/{known.subscription.feed_id}", _("You follow this feed already.")
        )
    except StoreError:
        raise
    except FeedhostError as error:
        return await _refused(context, error, context.field("login"))
    again = _("You follow {title} again, with its settings and what you had read.")
    notice = again if resumed else _("You now follow {title}.")
    return context.redirect(f"/feed/{made.feed_id}", notice.format(title=made.title or made.name))


@post("/import", page="/add")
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
    summary = counted("Imported {count} feed.", "Imported {count} feeds.", imported.added)
    if imported.present:
        summary += " " + counted(
            "You had {count} already.", "You had {count} already.", imported.present
        )
    if skipped := found.skipped + imported.skipped:
        return await add_page(context, summary=summary, skipped=skipped)
    return context.redirect("/subscriptions", summary)


async def _ended_address(context: RequestContext) -> tuple[str, str] | None:
    """Of the feed whose Follow again was pressed."""
    for feed_id in context.numbers("again"):
        if was := await context.load(resuming.of_feed, context.user.room, feed_id, context.now):
            return was.url, was.headers
        raise FeedhostError("changing.cannot_undo")
    return None


def _address(context: RequestContext) -> tuple[str, str]:
    """What was typed, with the password and headers of this form or of an earlier step."""
    typed, wish = context.field("url"), wish_from(context)
    earlier, headers = logins.unseal(context, context.field("login"))
    if not (earlier or wish.user or wish.password or wish.headers):
        return typed, ""
    if is_plugin_feed(url := feed_url(typed)):
        return typed, header_lines(wish.headers)
    place = locate(url)
    if not same_origin(earlier, url):
        earlier, headers = url, ""
    login = changing.login_of(place.userinfo or locate(earlier).userinfo, wish)
    return str(place._replace(userinfo=login)), header_lines(wish.headers) or headers


def _sealed(context: RequestContext, url: str, headers: str) -> str:
    return logins.seal(context, url, headers) if headers or without_password(url) != url else ""


async def _refused(context: RequestContext, error: FeedhostError, sealed: str) -> Response:
    problem: Problem | None = error.problem
    while problem and (problem.code, problem.facts.get("status")) != ("net.http_status", 401):
        problem = problem.cause
    if problem:
        problem = (
            Problem("changing.wrong_password") if sealed else Problem("changing.needs_password")
        )
    return await add_page(
        context, 422, problem=problem or error, login=sealed, needs_login=bool(problem)
    )
