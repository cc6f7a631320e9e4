"""feedhost's own commands, in the order that `help` lists them."""

from feedhost.commands import everyone, feeds, login, membership, plugins, rooms

COMMANDS = (
    *everyone.COMMANDS,
    *login.COMMANDS,
    *feeds.COMMANDS,
    *rooms.COMMANDS,
    *membership.COMMANDS,
    *plugins.COMMANDS,
)
