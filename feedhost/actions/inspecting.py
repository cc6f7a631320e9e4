"""Reads a file or a URL as a subscription to it would, storing nothing. For the operator only."""

import sys
from pathlib import Path

from feedhost.actions.core import Core
from feedhost.formats.feed import NotAFeed, parse_feed
from feedhost.model import Document
from feedhost.net.compression import gunzip
from feedhost.net.limits import MAX_BODY
from feedhost.problems import FeedhostError

_TYPES = {".gmi": "text/gemini", ".html": "text/html", ".htm": "text/html"}


def read_file(source: str) -> bytes:
    """Unpacked, if it is a gzip file. `-` is standard input."""
    try:
        with sys.stdin.buffer if source == "-" else Path(source).open("rb") as file:
            body = file.read(MAX_BODY + 1)
    except OSError as error:
        raise FeedhostError("general.quoted", text=error.strerror) from None
    if len(body) > MAX_BODY:
        raise FeedhostError("actions.file_too_large", megabytes=MAX_BODY >> 20)
    return gunzip(body)


async def inspect_source(
    core: Core, source: str, base: str | None, content_type: str | None
) -> Document | FeedhostError:
    try:
        if "://" in source:
            return await _fetch(core, source)
        body = read_file(source)
        try:
            return parse_feed(body, base, content_type)
        except NotAFeed:
            content_type = content_type or _TYPES.get(Path(source).suffix.lower())
            url = base or Path(source).absolute().as_uri()
            if document := await core.plugins.hooks.read_source(url, content_type, body):
                return document
            raise
    except FeedhostError as error:
        return error


async def _fetch(core: Core, address: str) -> Document:
    from feedhost.actions.discovery import SeveralFeeds, find_feed

    try:
        return (await find_feed(core, address, trusted=True)).document()
    except SeveralFeeds as several:
        urls = " ".join(each.url for each in several.offers)
        raise FeedhostError("actions.several_feeds_listed", several, urls=urls) from None
