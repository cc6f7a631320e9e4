"""What is read and starred: counting it, and changing it."""

from collections.abc import Collection

from sqlalchemy import Connection

from feedhost.actions import app_syncs, marking
from feedhost.actions.sidebar import Sidebar
from feedhost.problems import FeedhostError
from feedhost.store.readers.app_syncs import Sync, last_stored, save
from feedhost.store.readers.unread_counts import FollowedFeed
from feedhost.web.api.base import Call, json_response
from feedhost.web.api.google import identifiers, streams
from feedhost.web.api.google.form import Form, ok
from feedhost.web.api.google.identifiers import LABEL
from feedhost.web.responses import Response


async def unread_counts(call: Call, form: Form) -> Response:
    def read(conn: Connection) -> tuple[Sync | None, Sidebar, dict[int, int]]:
        sync = app_syncs.counted(conn, call.user, call.token.id)
        return sync, call.sidebar(conn), last_stored(conn, call.user)

    sync, sidebar, stored = await call.load(read)
    if sync:
        await call.core.store.write(save, call.token.id, app_syncs.COUNTS, sync)

    def counted(stream: str, feeds: Collection[FollowedFeed]) -> dict[str, object]:
        newest = max((stored.get(each.feed_id, 0) for each in feeds), default=0)
        count = sum(each.unread for each in feeds)
        return {"id": stream, "count": count, "newestItemTimestampUsec": str(newest * 10**6)}

    counts = [
        *(counted(f"feed/{feed_id}", [each]) for feed_id, each in sidebar.feeds.items()),
        *(counted(LABEL + name, feeds) for name, feeds in sidebar.folders.items()),
        counted(streams.READING_LIST, sidebar.feeds.values()),
    ]
    return json_response({"max": sidebar.unread, "unreadcounts": counts})


async def mark_items(call: Call, form: Form) -> Response:
    """Passes over items that are gone or not the user's, or an app would try them for ever."""
    ids, changes = identifiers.item_ids(form.some("i")), _changes(form)
    if "unread" in changes:
        await marking.mark_items(call.core, call.user, ids, unread=changes["unread"])
    if "flagged" in changes:
        await marking.flag_items(call.core, call.user, ids, flagged=changes["flagged"])
    return ok()


def _changes(form: Form) -> dict[str, bool]:
    if not form.all("r"):
        form.some("a")
    changes: dict[str, bool] = {}
    implied: dict[str, bool] = {}
    for parameter, added in ("a", True), ("r", False):
        for text in form.all(parameter):
            tag = identifiers.stream(text)
            if tag.kind == "state" and tag.name.startswith("tracking-"):  # Google's statistics
                continue
            if tag.kind != "state" or tag.name not in streams.STATES:
                raise FeedhostError("google_reader.no_such_tag", text=text[:80])
            field, value = streams.STATES[tag.name]
            # To stop keeping an item unread is to read it, unless the request says otherwise.
            into = implied if tag.name == "kept-unread" and not added else changes
            if into.setdefault(field, value == added) != (value == added):
                raise FeedhostError("google_reader.contrary_tags")
    return implied | changes


async def mark_all_read(call: Call, form: Form) -> Response:
    until = identifiers.seconds(form.number("ts"))
    selection, _ = await call.load(streams.selected, call.user, form.need("s"))
    for name in "it", "xt", "ot", "nt", "i":  # to pass one over would mark too much
        if form.all(name):
            raise FeedhostError("apps.unsupported", name=name)
    await app_syncs.mark_all_read(call.core, call.user, call.token.id, selection, until)
    return ok()
