"""Which way a text runs.

Browsers go by its first letter, which is wrong for an Arabic sentence that starts with "Linux".
"""

import re

_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
RTL_LETTER = re.compile(f"[{_RIGHT_TO_LEFT}]")
_LETTER = re.compile(r"[^\W\d_]")
_NO_WORD = re.compile(r"https?://\S+|&#?\w+;|</?mark>")
# Right-to-left text borrows many Latin names, and the reverse is rare.
_RTL_SHARE = 0.4


def count_words(text: str) -> tuple[int, int]:
    """How many run left to right, and how many right to left."""
    words = [word for word in _NO_WORD.sub(" ", text).split() if _LETTER.search(word)]
    rtl = sum(1 for word in words if RTL_LETTER.search(word))
    return len(words) - rtl, rtl


def by_words(ltr: int, rtl: int) -> str:
    return "rtl" if rtl > _RTL_SHARE * (ltr + rtl) else "ltr"


def direction(text: str) -> str:
    """A value for the `dir` attribute."""
    return by_words(*count_words(text)) if RTL_LETTER.search(text) else "ltr"
