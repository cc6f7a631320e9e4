"""Text as words, blind to case and accents. The index and the filters both read this form."""

import codecs
import re
import unicodedata
from collections.abc import Callable
from typing import Any

from msgspec import Struct

# Scripts written without spaces. Each character is a word, so a longer word is a phrase.
UNSPACED = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Burmese
    (0x1780, 0x17FF),  # Khmer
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
_ASCII_IN_LINES = _ASCII[:10] + b"\n" + _ASCII[11:]
_PLUS, _SHARP = b"+#"

# The word that stands for a space or punctuation between two such characters, so that no phrase
# runs across it. Folding turns this sign into a space, so no text can spell it.
BREAK = "¶".encode()
_SPACED_BREAK = b" " + BREAK + b" "
# While text is being folded: around such a character, before a mark that belongs to one, and for
# a space of no width. UTF-8 has none of these bytes.
_START, _END, _MARK, _NO_WIDTH = b"\xfe", b"\xff", b"\xfc", b"\xfd"
_GAP = re.compile(rb"\xff +\xfe")
_TO_SPACES = bytes.maketrans(_START + _END + _MARK + _NO_WIDTH, b"    ")
_JAMO = re.compile("[가-힣]?[\u1100-\u11ff]+")  # Hangul that is stored letter by letter
_HANGUL = b"\xea\xeb\xec\xed"  # how its syllables begin in UTF-8
_LONGEST_CACHED_RUN = 15  # characters, as in a word
_MOST_CACHED_RUNS = 16384

TEXT_FIELDS = ("title", "author", "tag", "body")  # where a plain word is looked for, longest last


class Words(Struct, frozen=True, array_like=True, gc=False):
    """An item's searchable text, each part as `fold` or `fold_link` returns it."""

    body: bytes
    title: bytes
    author: bytes
    tag: bytes
    link: bytes


def fold(text: str, in_lines: bool = False) -> bytes:
    """The text's words in UTF-8, with one or more spaces between them.

    `in_lines` keeps its line ends, and folds each line as if it stood alone.
    """
    table = _ASCII_IN_LINES if in_lines else _ASCII
    folded = _fold_letters(text, table)
    if text.isascii():
        return folded
    # Looking for a byte as a number is ten times as quick as looking for it as bytes.
    if 0xE1 in folded:  # as every jamo begins
        composed = _JAMO.sub(lambda run: unicodedata.normalize("NFC", run[0]), text)
        folded = _fold_letters(composed, table)
    if _NO_WIDTH[0] in folded:
        folded = folded.replace(_END + _NO_WIDTH + _START, b" ").replace(_NO_WIDTH, b" ")
    if _END[0] in folded:
        if _MARK[0] in folded:
            folded = folded.replace(_END + _MARK, b"")
        folded = _GAP.sub(_SPACED_BREAK, folded.replace(_END + _START, b" ")).translate(_TO_SPACES)
    return folded


def letters(folded: bytes, text: Callable[[], str]) -> bytes:
    """The letters that were folded, with nothing between them, and Hangul as it was written.

    Hashes of this are stored, so it must never change for any text.
    """
    if not folded.isascii():
        if any(map(folded.__contains__, _HANGUL)):
            folded = _fold_letters(text()).translate(_TO_SPACES)
        if BREAK[0] in folded:
            folded = folded.replace(BREAK, b"")
    return folded.translate(None, b" ")


def is_unspaced(character: str) -> bool:
    return _within(character, UNSPACED)


def _fold_letters(text: str, table: bytes = _ASCII) -> bytes:
    # The codec scans in C and calls back only for the stretches that are not ASCII.
    folded = text.encode("ascii", "feedhost.fold")
    if _PLUS in folded:
        folded = folded.replace(b"++", b"plusplus ")
    if _SHARP in folded:
        folded = folded.replace(b"C#", b"csharp ").replace(b"c#", b"csharp ")
    return folded.translate(table)


def _within(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(low <= ord(character) <= high for low, high in ranges)


class _FoldedRuns(dict[str, bytes]):
    """Stretches that are not ASCII, folded on first use. It is quicker than `lru_cache`."""

    def __missing__(self, run: str) -> bytes:
        folded = _fold_character(run) if len(run) == 1 else b"".join(map(self.__getitem__, run))
        if len(run) <= _LONGEST_CACHED_RUN:
            if len(self) >= _MOST_CACHED_RUNS:
                self.clear()
            self[run] = folded
        return folded


_RUNS = _FoldedRuns()


def _fold_character(character: str) -> bytes:
    category = unicodedata.category(character)
    if category == "So":  # emoji
        return f" {character} ".encode()
    if category == "Cf":
        return _NO_WIDTH if character == "\N{ZERO WIDTH SPACE}" else b""
    if category[0] not in "LMN":
        return b" "
    parts = character if "가" <= character <= "힣" else unicodedata.normalize("NFKD", character)
    return b"".join(_fold_part(part) for part in parts.casefold() if not _within(part, _ACCENTS))


def _fold_part(part: str) -> bytes:
    if not is_unspaced(part):
        return _PLAIN.get(part, part).encode()
    # A voicing or tone mark makes another letter: ド is not ト.
    return (_MARK if unicodedata.category(part)[0] == "M" else _START) + part.encode() + _END


def _fold_stretch(error: Any) -> tuple[bytes, int]:
    end = error.end
    return _RUNS[error.object[error.start : end]], end


codecs.register_error("feedhost.fold", _fold_stretch)
