"""Making and changing mixes."""

from sqlalchemy import Connection
from werkzeug.exceptions import NotFound

from feedhost.actions import mixing
from feedhost.model import FeedhostError
from feedhost.store import mixes, subscriptions
from feedhost.store.mixes import Mix
from feedhost.store.subscriptions import Subscription
from feedhost.store.users import User
from feedhost.web.responses import Response
from feedhost.web.visit import Visit, get, number, post

MAX_MIXES = 100  # for each user


def is_owner(user: User | None, mix: Mix) -> bool:
    """Those made on the command line are the admins'."""
    return user is not None and (mix.user_id == user.id or (mix.user_id is None and user.admin))


@get("/mixes")
async def mixes_page(visit: Visit) -> Response:
    def load(conn: Connection) -> list[tuple[Mix, int]]:
        mine = [mix for mix in mixes.every(conn) if is_owner(visit.user, mix)]
        return [(mix, len(subscriptions.feed_ids(conn, mix.room))) for mix in mine]

    return await visit.page("mixes.html", mixes=await visit.store.read(load))


@get("/new-mix", "/mixes/<name>")
async def mix_page(visit: Visit, name: str | None = None) -> Response:
    if name is None:
        return await _form(visit, None, Mix("", ""), set())
    mix = await visit.store.read(_owned, visit.user, name)
    return await _form(visit, mix, mix, await visit.store.read(subscriptions.feed_ids, mix.room))


@post("/new-mix", "/mixes/<name>")
async def save(visit: Visit, name: str | None = None) -> Response:
    user, ticked = visit.user, visit.numbers("feed")
    typed = Mix(
        name or visit.field("name"),
        visit.field("title"),
        visit.field("query"),
        number(visit.field("cap")) or 0,
        bool(visit.field("public")),
        user.id,
    )

    def write(conn: Connection) -> Mix:
        before = _owned(conn, user, name) if name else None
        if before and visit.field("do") == "remove":
            mixing.remove(conn, before, visit.now)
            return before
        if not before and mixes.get(conn, mixing.checked(typed).name):
            raise FeedhostError("another mix has that name; choose a different one")
        if not before and sum(mix.user_id == user.id for mix in mixes.every(conn)) >= MAX_MIXES:
            raise FeedhostError(f"you have {MAX_MIXES} mixes, which is the limit")
        names = {s.feed_id: s.name for s in _choices(conn, user, before) if s.feed_id in ticked}
        return mixing.save(conn, typed, names, visit.now)

    try:
        mix = await visit.store.write(write)
    except FeedhostError as error:
        before = await visit.store.read(_owned, user, name) if name else None
        return await _form(visit, before, typed, ticked, 422, problem=error)
    done = "Removed" if visit.field("do") == "remove" else "Saved"
    return visit.redirect("/mixes", f"{done} {mix.title}.")


async def _form(
    visit: Visit,
    before: Mix | None,
    mix: Mix,
    ticked: set[int],
    status: int = 200,
    **values: object,
) -> Response:
    choices = await visit.store.read(_choices, visit.user, before)
    return await visit.page(
        "mix.html", status, before=before, mix=mix, choices=choices, ticked=ticked, **values
    )


def _owned(conn: Connection, user: User, name: str) -> Mix:
    mix = mixes.get(conn, name)
    if not (mix and is_owner(user, mix)):
        raise NotFound("you have no mix of that name")
    return mix


def _choices(conn: Connection, user: User, mix: Mix | None) -> list[Subscription]:
    """The user's own feeds, and those that the mix has already."""
    rooms = [mix.room, user.room] if mix else [user.room]
    found = {s.feed_id: s for room in rooms for s in subscriptions.in_room(conn, room)}
    return sorted(found.values(), key=lambda each: (each.title or each.name).casefold())
