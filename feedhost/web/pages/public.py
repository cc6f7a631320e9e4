"""What needs no login: mixes, the items behind a fold, and the static files."""

from sqlalchemy import Connection
from werkzeug.exceptions import NotFound

from feedhost.actions import public
from feedhost.store import items, mixes, outbox, subscriptions
from feedhost.web.pages.mixes import is_owner
from feedhost.web.publishing import FORMS
from feedhost.web.responses import Response
from feedhost.web.templating import STATIC
from feedhost.web.visit import Visit, Who, get, number

FOLD_PAGE = 100


@get("/mix/<name>", "/mix/<name>/<any(embed):form>", who=Who.ANYONE)
async def mix(visit: Visit, name: str, form: str = "page") -> Response:
    stem, _, suffix = name.rpartition(".")
    if form == "page" and suffix in FORMS and stem:
        name, form = stem, suffix
    press = visit.application.press
    edition = press.edition
    found = await visit.store.read(mixes.get, name.lower())
    if not (found and (found.public or is_owner(visit.someone, found))):
        raise NotFound("there is no public mix of that name")
    return await press.print(visit, found, form, edition)


@get("/more/<token>", who=Who.ANYONE)
async def more(visit: Visit, token: str) -> Response:
    start = number(visit.args.get("start")) or 0

    def draw(conn: Connection) -> Response:
        if not (fold := outbox.folded_items(conn, token)):
            raise NotFound("these items are no longer kept, or the link was cut short")
        subscription, ids = fold
        feed_id = subscriptions.get(conn, subscription).feed_id
        source = public.source_of(conn, feed_id)
        posts = public.posts(conn, items.get(conn, ids[start : start + FOLD_PAGE]))
        rest = start + FOLD_PAGE if ids[start + FOLD_PAGE :] else None
        return visit.draw("more.html", source=source, posts=posts, total=len(ids), rest=rest)

    return await visit.store.read(draw)


@get("/static/<name>", who=Who.ANYONE)
async def static(visit: Visit, name: str) -> Response:
    if name not in STATIC:
        raise NotFound
    return STATIC[name]
