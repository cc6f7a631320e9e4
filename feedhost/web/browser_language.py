"""The language that a browser asks for."""

from typing import Any

from werkzeug.http import parse_accept_header

from feedhost.language import ENGLISH, negotiate

LONGEST_HEADER = 500
VARY = "Accept-Language, Cookie"  # the cookie names a user, whose setting comes first


def browser_language(request: Any) -> str:
    header = (request.getHeader(b"accept-language") or b"")[:LONGEST_HEADER].decode("latin-1")
    wanted = sorted(parse_accept_header(header), key=lambda each: -each[1])
    return negotiate(tag for tag, quality in wanted if quality) or ENGLISH
