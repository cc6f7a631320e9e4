"""The pages. Importing a module here adds its routes."""

from feedhost.web.pages import accounts, admin, feeds, items, mixes, player, public

__all__ = ["accounts", "admin", "feeds", "items", "mixes", "player", "public"]
