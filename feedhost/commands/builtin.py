"""feedhost's own commands, in the order that `help` lists them."""

from feedhost.commands import feeds, login, plugins, reading, rooms

COMMANDS = (
    *reading.COMMANDS,
    *login.COMMANDS,
    *feeds.COMMANDS,
    *rooms.COMMANDS,
    *plugins.COMMANDS,
)
