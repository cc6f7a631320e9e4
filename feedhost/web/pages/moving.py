"""Moving an account in from another reader, and taking its data out again."""

from functools import partial

from feedhost.problems import FeedhostError
from feedhost.store.engine.database import StoreError
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response
from feedhost.web.routing import get, post

PAGE = "/settings/moving"


@get(PAGE)
async def moving_page(context: RequestContext, status: int = 200, **values: object) -> Response:
    from feedhost.store.moving import runs

    move = await context.load(runs.latest, context.user.id, context.now)
    return await context.page("moving.html", status, move=move, **values)


@post(PAGE, page=PAGE)
async def move_in(context: RequestContext) -> Response:
    from feedhost.actions.moving_in.remote import log_in
    from feedhost.actions.moving_in.run import start_moving_in

    address, login = context.field("url"), context.field("login").strip()
    try:
        remote = await log_in(
            context.core, address, login, context.field("password"), trusted=False
        )
    except StoreError:
        raise
    except FeedhostError as error:
        return await moving_page(context, 422, problem=error)
    await start_moving_in(remote, context.user)
    return context.redirect(PAGE)


@post(f"{PAGE}/stop", page=PAGE)
async def stop_moving(context: RequestContext) -> Response:
    from feedhost.store.moving import runs

    await context.store.write(runs.stop, context.user.id)
    return context.redirect(PAGE)


@get("/flagged.json")
async def export_flagged(context: RequestContext) -> Response:
    from feedhost.actions import flagged_export

    items: list[bytes] = []
    for ids in await context.load(flagged_export.batches, context.user):
        part = await context.load(flagged_export.load, context.user, ids, context.now)
        items += await context.in_turn(partial(flagged_export.encode, part))
    body = await context.in_turn(partial(flagged_export.document, context.user, items))
    download = {"Content-Disposition": 'attachment; filename="feedhost-flagged.json"'}
    return Response(body, "application/feed+json", headers=download)
