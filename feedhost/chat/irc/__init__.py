"""IRC: a session without I/O, under a thin Twisted protocol."""
