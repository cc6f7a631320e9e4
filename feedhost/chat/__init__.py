"""Chat networks behind one interface: IRC, XMPP and the console."""
