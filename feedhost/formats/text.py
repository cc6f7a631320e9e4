"""Plain text: from bytes, and onto one line."""

import re

_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w.:-]+)", re.I)
# Servers stamp these on everything, whatever it holds.
_DEFAULT_CHARSETS = ("iso-8859-1", "us-ascii")
_CONTROL = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
# Windows-1252 has no character for these. They mark text that was encoded twice, which could not
# be mended without them.
_UNASSIGNED = "\x81\x8d\x8f\x90\x9d"


def charset_of(content_type: str | None) -> str | None:
    """The charset that a Content-Type names, unless it is one that says nothing."""
    found = _CHARSET.search(content_type or "")
    return found[1].lower() if found and found[1].lower() not in _DEFAULT_CHARSETS else None


def decode(data: bytes, charset: str | None = None) -> str:
    """The text of a document, as a browser reads it: a bad byte spoils only its own character."""
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(charset and f"text/plain; charset={charset}", data)[1]


def without_controls(text: str) -> str:
    """Drop controls and direction overrides. C1 controls are mislabelled Windows punctuation."""
    return _CONTROL.sub(_windows_character, text)


def _windows_character(found: re.Match[str]) -> str:
    code = ord(found[0])
    return bytes([code]).decode("cp1252", "ignore") if 0x80 <= code <= 0x9F else ""


def _keeping_unassigned(found: re.Match[str]) -> str:
    return found[0] if found[0] in _UNASSIGNED else _windows_character(found)


def one_line(text: str) -> str:
    """The text with its white space collapsed and its controls gone, but for `_UNASSIGNED`."""
    if not text.isprintable():
        text = _CONTROL.sub(_keeping_unassigned, text)
    elif "  " not in text:
        return text.strip()
    return " ".join(text.split())


def for_xml(text: str) -> str:
    """Less the characters that XML forbids."""
    return without_controls(text).translate(dict.fromkeys([0x0B, 0x0C, *range(0x1C, 0x20)], " "))
