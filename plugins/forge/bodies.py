"""A request's body as JSON."""

import json
import re
from typing import Any
from urllib.parse import unquote_to_bytes

Json = dict[str, Any]


class Refusal(Exception):
    """Nothing is stored, and the sender is told why."""

    def __init__(self, why: str, status: int = 400) -> None:
        super().__init__(why)
        self.status = status


def unwrapped(body: bytes) -> bytes:
    """A forge that is set to send forms puts the JSON in one field, `payload`."""
    if not body.startswith(b"payload="):
        return body
    # In pieces that cut no escape, since decoding takes 80 times their size in memory.
    pieces = re.findall(rb"(?s).{1,65536}[^%]*", body.removeprefix(b"payload="))
    return b"".join(unquote_to_bytes(piece.replace(b"+", b" ")) for piece in pieces)


def json_object(body: bytes) -> Json:
    try:
        value = json.loads(body, strict=False)  # a shell variable may bring a raw line break
    except (ValueError, RecursionError) as error:
        raise Refusal(f"the body is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise Refusal("the body must be a JSON object")
    return value
