"""Plain text: from bytes, and onto one line."""

import re

_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w.:-]+)", re.I)
# Servers stamp these on everything, whatever it holds.
_DEFAULT_CHARSETS = ("iso-8859-1", "us-ascii", "windows-1252")
_CONTROL = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)


def charset_of(content_type: str | None) -> str | None:
    """The charset that a Content-Type names, unless it is one that says nothing."""
    found = _CHARSET.search(content_type or "")
    return found[1].lower() if found and found[1].lower() not in _DEFAULT_CHARSETS else None


def decode(data: bytes, charset: str | None = None) -> str:
    """The text of a document in any encoding, less its XML declaration."""
    from feedparser.encodings import convert_to_utf8

    # Given no charset at all, feedparser would put UTF-8 ahead of a byte order mark.
    headers = {"content-type": f"application/xml; charset={charset or 'unstated'}"}
    text: str = convert_to_utf8(headers, data, {}).decode()
    return text.partition("?>")[2].removeprefix("\n")


def without_controls(text: str) -> str:
    """Drop controls and direction overrides. C1 controls are mislabelled Windows punctuation."""
    return _CONTROL.sub(_windows_character, text)


def _windows_character(found: re.Match[str]) -> str:
    code = ord(found[0])
    return bytes([code]).decode("cp1252", "ignore") if 0x80 <= code <= 0x9F else ""


def one_line(text: str) -> str:
    """The text with its white space collapsed and its controls gone."""
    if not text.isprintable():
        text = without_controls(text)
    elif "  " not in text:
        return text.strip()
    return " ".join(text.split())
