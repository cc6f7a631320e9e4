"""Reads the values in a query string or a form."""

import re
from typing import Any
from urllib.parse import parse_qsl

MAX_FORM_BYTES = 256 * 2**10
MAX_UPLOAD_BYTES = 4 * 2**20
NUMBER = "[0-9]{1,18}"  # fits a database's integer


def number(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(NUMBER, text) else None


def numbers(text: str) -> list[int]:
    """From a list such as `3.14.15`, which needs no escaping in an address."""
    return [each for each in map(number, text.split(".")) if each is not None]


def arguments(request: Any) -> dict[str, str]:
    return dict(form_pairs(request.uri.partition(b"?")[2]))


def form_pairs(encoded: bytes) -> list[tuple[str, str]]:
    pairs = parse_qsl(encoded.decode(errors="replace"), keep_blank_values=True)
    return [(name, value.replace("\0", "")) for name, value in pairs]  # PostgreSQL has no NUL
