"""The counts that an open page asks for every few seconds.

Pages ask, and are not told, so that it works through any proxy and with any number of daemons. An
answer has a stamp, and while that holds, the next one counts nothing.
"""

from sqlalchemy import Connection

from feedhost.actions.errors import NotFound
from feedhost.actions.item_lists import chosen_feeds
from feedhost.config.duration import MINUTE
from feedhost.store.readers import count_stamps, read_state
from feedhost.web.arguments import number
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response
from feedhost.web.routing import get

RECOUNT_SECONDS = 10 * MINUTE  # a stamp knows nothing of pruned items


@get("/counts")
async def counts(context: RequestContext) -> Response:
    return context.json({"csrf": context.csrf, **await context.load(_changed, context)})


def _changed(conn: Connection, context: RequestContext) -> dict[str, object]:
    last = read_state.last_item_id(conn)
    seen, _, old = context.args.get("stamp", "").partition("_")
    since = number(seen)
    has_new, marks = count_stamps.stamp(conn, context.user, last if since is None else since)
    state = f"{marks}_{int(context.now // RECOUNT_SECONDS)}"
    is_same = state == old and not has_new
    return {"stamp": f"{last}_{state}", **({} if is_same else _counted(conn, context))}


def _counted(conn: Connection, context: RequestContext) -> dict[str, object]:
    """`new` is how many items a list has gained since it was drawn with `last` as the newest."""
    sidebar, args = context.sidebar(conn), context.args
    try:
        listed = chosen_feeds(sidebar, number(args.get("feed")), args.get("folder") or None)
    except NotFound:
        listed = []
    new = 0
    if (last := number(args.get("last"))) is not None:
        feed_ids, unread = [each.feed_id for each in listed], bool(args.get("unread"))
        new = read_state.count_new(conn, context.user.id, feed_ids, last, only_unread=unread)
    counts = {str(each.feed_id): each.unread for each in sidebar.feeds.values() if each.unread}
    counts |= {"unread": sidebar.unread, "flagged": sidebar.flagged}
    return {"counts": counts | {"view": sum(each.unread for each in listed)}, "new": new}
