"""Logging in to the web reader from chat."""

from feedhost.actions import accounts
from feedhost.chat.network import Line, Span
from feedhost.commands.table import Call, Declined, Reply, command
from feedhost.config.duration import MINUTE
from feedhost.store.rooms import CONSOLE


@command()
async def login(call: Call) -> Reply:
    """Get a one-time link to the web reader, in private."""
    core, message = call.core, call.message
    address = accounts.web_address(core.config)
    if not address:
        raise Declined("the web reader is turned off")
    if message.network == CONSOLE:
        return f"The web reader is at {address}/, and `feedhost user` manages its accounts."
    if message.identity is None:
        raise Declined("I cannot tell who you are; identify to services, or ask me directly")
    identity = f"{message.network}/{message.identity}"
    token = await core.store.write(accounts.chat_token, identity, core.now())
    minutes = accounts.CHAT_LINK_SECONDS // MINUTE
    line = Line(
        (
            Span(f"This logs you in once, within {minutes} minutes; do not share it: "),
            Span(f"{address}/login/{token}", keep=True),
        )
    )
    if message.room is None:
        return line
    await core.networks.say(f"{message.network}/{message.address}", line, reply=True)
    return f"{message.nick}: I have sent you a link in private."


COMMANDS = (login,)
