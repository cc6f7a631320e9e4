"""XMPP: a session without I/O, over a stream that slixmpp keeps."""
