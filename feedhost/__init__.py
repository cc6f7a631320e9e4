"""A feed daemon for IRC channels, XMPP rooms and the web."""

__version__ = "0.1.0"
