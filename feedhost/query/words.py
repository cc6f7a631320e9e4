"""Text as words, blind to case and accents. The index and the filters both read this form."""

import codecs
import unicodedata
from functools import lru_cache
from typing import Any

from msgspec import Struct

# Scripts written without spaces. Each character is a word, so a longer word is a phrase.
_UNSPACED = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x3005, 0x9FFF),  # kana, Han
    (0xAC00, 0xD7A3),  # Hangul
    (0x20000, 0x323AF),  # rare Han
)
_ACCENTS = ((0x0300, 0x036F), (0x0591, 0x05C7), (0x064B, 0x0652), (0xFE00, 0xFE0F))
# Letters that Unicode does not take apart, though readers do.
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "æ": "ae", "œ": "oe", "ı": "i", "þ": "th"}
_ASCII = bytes(
    byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)
).lower()
_NAMES_WITH_SIGNS = ((b"++", b"plusplus "), (b"C#", b"csharp "), (b"c#", b"csharp "))


class Words(Struct, frozen=True, array_like=True, gc=False):
    """An item's searchable text, each part as `fold` returns it."""

    body: bytes
    title: bytes
    author: bytes
    tag: bytes


def fold(text: str) -> bytes:
    """The text's words in UTF-8, with one or more spaces between them."""
    # The codec scans in C and calls back only for the stretches that are not ASCII.
    folded = text.encode("ascii", "feedhost.fold")
    if b"+" in folded or b"#" in folded:
        for signs, spelled in _NAMES_WITH_SIGNS:
            folded = folded.replace(signs, spelled)
    return folded.translate(_ASCII)


def _within(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(low <= ord(character) <= high for low, high in ranges)


@lru_cache(maxsize=16384)
def _fold_run(run: str) -> bytes:
    return _fold_character(run) if len(run) == 1 else b"".join(map(_fold_run, run))


def _fold_character(character: str) -> bytes:
    category = unicodedata.category(character)
    if category == "So":  # emoji
        return f" {character} ".encode()
    if category == "Cf" and character != "\N{ZERO WIDTH SPACE}":
        return b""
    if category[0] not in "LMN":
        return b" "
    parts = character if "가" <= character <= "힣" else unicodedata.normalize("NFKD", character)
    return "".join(
        f" {part} " if _within(part, _UNSPACED) else _PLAIN.get(part, part)
        for part in parts.casefold()
        if not _within(part, _ACCENTS)
    ).encode()


def _fold_stretch(error: Any) -> tuple[bytes, int]:
    end = error.end
    run = error.object[error.start : end]
    # Only what is as short as a word is worth remembering.
    return (_fold_run if len(run) < 16 else _fold_run.__wrapped__)(run), end


codecs.register_error("feedhost.fold", _fold_stretch)
