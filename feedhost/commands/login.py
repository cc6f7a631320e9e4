"""Logging in to the web reader from chat."""

from twisted.internet import defer

from feedhost.actions import accounts, room_access
from feedhost.chat.network import Line, Rights, Span
from feedhost.commands.table import Call, Declined, Reply, command
from feedhost.config.duration import MINUTE
from feedhost.language import _, ngettext
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE, Room
from feedhost.store.readers import users

PATIENCE_SECONDS = 3  # for the server to confirm a link, beyond one line's turn


@command("[link]")
async def login(call: Call) -> Reply:
    """Get a one-time link to the web reader, and to the rooms that you operate, in private.

    With link, it is for adding your identity here to an account that you have.
    """
    if (word := call.words(0, 1)[0].lower()) not in ("", "link"):
        raise FeedhostError("sign_on.only_link")
    core, message = call.core, call.message
    address = accounts.web_address(core.config)
    if not address and core.config.web.listen:
        raise Declined("commands.no_web_address")
    if not address:
        raise Declined("commands.web_off")
    if message.network == CONSOLE:
        return _(
            "The web reader is at {address}/, and `feedhost user` manages its accounts."
        ).format(address=address)
    if message.identity is None:
        raise Declined("commands.unidentified")
    identity = f"{message.network}/{message.identity}"
    operator, signup = message.rights >= Rights.OPERATOR, core.config.web.signup
    token = await core.store.write(
        accounts.chat_token, identity, operator, signup, core.now(), to_link=bool(word)
    )
    await room_access.note_login(core, identity, message)
    minutes = accounts.CHAT_LINK_SECONDS // MINUTE
    advice = (
        ngettext(
            "Open this where you are logged in, within {minutes} minute; do not share it:",
            "Open this where you are logged in, within {minutes} minutes; do not share it:",
            minutes,
        )
        if word
        else ngettext(
            "This logs you in once, within {minutes} minute; do not share it:",
            "This logs you in once, within {minutes} minutes; do not share it:",
            minutes,
        )
    ).format(minutes=minutes)
    line = Line((Span(f"{advice} "), Span(f"{address}/login/{token}", keep=True)))
    try:
        await _send(call, line)
    except (FeedhostError, defer.TimeoutError):
        await core.store.write(users.void_tickets, identity)
        raise Declined("commands.link_not_sent") from None
    return (
        _("{nick}: I have sent you a link in private.").format(nick=message.nick)
        if message.room
        else []
    )


async def _send(call: Call, line: Line) -> None:
    """A nick can change hands, so a link goes to the account where it can, and never waits long."""
    core, message = call.core, call.message
    assert message.identity
    address = message.address if message.identity.startswith("account:") else message.identity
    patience = PATIENCE_SECONDS + 1 / core.config.chat[message.network].rate
    saying = core.networks.say(Room.on(message.network, address), line, reply=True)
    await defer.Deferred.fromCoroutine(saying).addTimeout(patience, core.reactor)


COMMANDS = (login,)
