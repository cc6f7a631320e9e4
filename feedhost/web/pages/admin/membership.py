"""What only an admin does to a room: join, leave, move, copy and remove it."""

from feedhost.actions import known_rooms, moving_rooms, rooms
from feedhost.language import N_, _
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.web.context import RequestContext
from feedhost.web.pages.admin.forms import Change, Question, ask, done
from feedhost.web.pages.admin.room_address import path_of
from feedhost.web.responses import Response

_OWN_STAY = N_("Where both have a feed, a watch or a setting, that room's own stays as it is.")


async def join(context: RequestContext, room: Room) -> Response:
    await _check_chat(context, room)
    await context.store.write(rooms.join, room, context.field("key").strip() or None)
    return done(context, path_of(room), _("Joining {room}").format(room=room))


async def _leave(context: RequestContext, room: Room) -> str:
    await _check_chat(context, room)
    details = [_("Its subscriptions stay, in case you return.")]
    await ask(context, Question(_("Leave {room}?").format(room=room), _("Leave"), details))
    await context.store.write(rooms.part, room)
    return _("Leaving {room}").format(room=room)


async def _check_chat(context: RequestContext, room: Room) -> None:
    if room.network not in await context.load(known_rooms.chat_networks, context.core.config):
        raise FeedhostError("commands.room_not_configured")


async def _move(context: RequestContext, room: Room) -> Response:
    target = await _target(context)
    details = [_("The bot leaves {room}, which keeps nothing.").format(room=room), _(_OWN_STAY)]
    title = _("Move all of {room} to {target}?").format(room=room, target=target)
    await ask(context, Question(title, _("Move"), details))
    config = context.core.config
    said = await context.store.write(moving_rooms.move, config, room, target, context.now)
    return done(context, path_of(target), said)


async def _copy(context: RequestContext, room: Room) -> Response:
    target = await _target(context)
    details = [_("It gets the private feeds too."), _(_OWN_STAY)]
    title = _("Copy all of {room} to {target}?").format(room=room, target=target)
    await ask(context, Question(title, _("Copy"), details))
    config = context.core.config
    said = await context.store.write(moving_rooms.copy, config, room, target, context.now)
    return done(context, path_of(target), said)


async def _target(context: RequestContext) -> Room:
    core = context.core
    target = rooms.checked_room(core.config, context.field("to").strip())
    if target.network in core.plugins.hooks.destinations:
        await core.plugins.hooks.check_destination(str(target))
    return target


async def _remove(context: RequestContext, room: Room) -> Response:
    details = [
        _("The bot leaves it, and its subscriptions, watches and waiting lines go for good.")
    ]
    await ask(context, Question(_("Remove {name}?").format(name=room), _("Remove"), details))
    said = await context.store.write(moving_rooms.remove, context.core.config, room, context.now)
    return done(context, "/admin", said)


CHANGES: dict[str, Change[Room]] = {
    "join": join,
    "leave": _leave,
    "move": _move,
    "copy": _copy,
    "remove": _remove,
}
