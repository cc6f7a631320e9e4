"""Admin's pages. Importing a module here adds its routes."""

from feedhost.web.pages.admin import accounts, feed, plugins, room, rooms

__all__ = ["accounts", "feed", "plugins", "room", "rooms"]
