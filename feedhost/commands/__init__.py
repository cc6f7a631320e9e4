"""Chat commands, the same on IRC, XMPP and the console."""
