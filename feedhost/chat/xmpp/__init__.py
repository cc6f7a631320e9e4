"""XMPP: a session without I/O, over a stream that slixmpp keeps."""

from feedhost.chat.xmpp.network import XmppNetwork

__all__ = ["XmppNetwork"]
