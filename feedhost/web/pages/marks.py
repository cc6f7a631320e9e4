"""Marking items read or flagged, undoing that, and the place in an episode."""

from feedhost.actions import marking, playing
from feedhost.actions.errors import NotFound
from feedhost.actions.item_lists import visible_item
from feedhost.language import _
from feedhost.problems import FeedhostError
from feedhost.store.readers import playback
from feedhost.web.arguments import number, numbers
from feedhost.web.context import RequestContext
from feedhost.web.listing import PAGE
from feedhost.web.responses import Response
from feedhost.web.routing import get, post
from feedhost.wording import counted

MOST_CHANGES = 100  # in one request; static/unsent.js sends more in parts


@post("/item/<int:item_id>")
async def mark(context: RequestContext, item_id: int) -> Response:
    user, wish = context.user, context.field("mark")
    if wish in ("flagged", "unflagged"):
        await marking.set_flag(context.core, user, item_id, wish == "flagged")
    else:
        found = await context.load(visible_item, user, item_id, context.now)
        if wish not in ("read", "unread"):
            raise FeedhostError("web.bad_mark")
        change = marking.mark_read if wish == "read" else marking.mark_unread
        await change(context.core, user, found.item)
    return context.back()


@post("/marks")
async def changes(context: RequestContext) -> Response:
    """What the script has kept, such as `unread.7=0`, `flagged.7=1` and `played.7.0=95`.

    They may be days old, so items that have gone since are passed over. The answer names those
    that were to be flagged, since the user counts on finding them again.
    """
    core, user = context.core, context.user
    if len(context.form) > MOST_CHANGES + 1:
        raise FeedhostError("web.bad_mark")
    to_mark: dict[bool, list[int]] = {False: [], True: []}
    lost = []
    for name, text in context.form.items():
        match name.partition(".")[0], numbers(name), number(text):
            case "unread", [item_id], int(on):
                to_mark[bool(on)].append(item_id)
            case "flagged", [item_id], int(on):
                try:
                    await marking.set_flag(core, user, item_id, bool(on))
                except NotFound:
                    if on:
                        lost.append(item_id)
            case "played", [item_id, player], int(seconds):
                await core.store.write(
                    playing.save_position, user, item_id, player, seconds, context.now
                )
    for unread, ids in to_mark.items():
        await marking.mark_items(core, user, ids, unread=unread)
    return context.json({"lost_flags": lost}) if lost else Response(status=204)


@get("/played")
async def played(context: RequestContext) -> Response:
    ids = numbers(context.args.get("items", ""))[:PAGE]
    found = await context.load(playback.get, context.user.id, ids)
    return context.json({f"played.{item}.{player}": at for (item, player), at in found.items()})


@post("/read")
async def mark_many(context: RequestContext) -> Response:
    """The items named, or else all that a feed, a folder or the user had at the time."""
    user, back = context.user, context.field("back")
    if ids := sorted(context.numbers("item"))[:PAGE]:
        await marking.mark_items(context.core, user, ids, unread=False)
        return context.redirect(back)
    upto, feed_id = number(context.field("upto")) or 0, number(context.field("feed"))
    folder = context.field("folder") or None
    marked = await marking.mark_all_read(context.core, user, upto, feed_id, folder)
    if not marked.count:
        return context.redirect(back, _("Nothing was unread."))
    notice = counted("Marked {count} item as read.", "Marked {count} items as read.", marked.count)
    return context.redirect(back, notice, undo=f"/read/undo/{marked.token}")


@post("/read/undo/<token>")
async def undo(context: RequestContext, token: str) -> Response:
    count = await marking.undo_mark_all_read(context.core, context.user, token)
    return context.redirect(
        context.field("back"),
        counted(
            "Marked {count} item as unread again.", "Marked {count} items as unread again.", count
        ),
    )
