"""Bytes in, values out: feeds, pages, feed lists and HTML. Nothing here does any I/O."""
