"""The commands that need nothing but the core."""

from feedhost.commands import feeds, reading, rooms

COMMANDS = (*reading.COMMANDS, *feeds.COMMANDS, *rooms.COMMANDS)
