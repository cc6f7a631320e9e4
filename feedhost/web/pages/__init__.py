"""The pages. Importing a module here adds its routes."""

from feedhost.web.pages import accounts, admin, feeds, mixes, public, reading

__all__ = ["accounts", "admin", "feeds", "mixes", "public", "reading"]
