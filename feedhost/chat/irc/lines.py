"""IRC lines as bytes, and IRC's formatting codes."""

import re

from irctokens import line as tokens

from feedhost.chat.network import Line, Span
from feedhost.chat.text import fit

MAX_LINE = 510  # bytes before CR LF, with the prefix that the server adds when it relays
WORD = r"[^\x00-\x20,:][^\x00-\x20,]{0,199}"  # a nick, a channel or its key
BOLD, COLOR, RESET, ITALIC, UNDERLINE = "\x02", "\x03", "\x0f", "\x1d", "\x1f"

_CODES = re.compile(
    r"\x03(?:[0-9]{1,2}(?:,[0-9]{1,2})?)?|\x04(?:[0-9a-fA-F]{6}(?:,[0-9a-fA-F]{6})?)?"
    r"|[\x02\x0f\x11\x16\x1d\x1e\x1f]"
)
_ENDS_A_LINE = re.compile(r"[\0\r\n]")


def decode(raw: bytes) -> tokens.Line | None:
    try:
        return tokens.tokenise(raw)
    except (ValueError, IndexError):
        return None


def encode(command: str, *params: str, tags: dict[str, str] | None = None) -> bytes:
    """The one place where lines are made, so that none is too long and none becomes two."""
    text = _ENDS_A_LINE.sub("", tokens.build(command, list(params)).format())
    text = text.encode(errors="replace")[:MAX_LINE].decode(errors="ignore")
    if tags:  # they do not count towards the length
        text = _ENDS_A_LINE.sub("", tokens.build(text, [], tags=tags).format())
    return text.encode() + b"\r\n"


def verb(line: Line) -> str:
    return "NOTICE" if line.notice else "PRIVMSG"


def compose(line: Line, source: str, target: str, *, styled: bool) -> str:
    """The text of `line`, cut so that it reaches `target` whole when relayed from `source`."""
    room = MAX_LINE - len(f":{source} {verb(line)} {target} :".encode())
    return fit(line.spans, room, _styled if styled else _plain)


def strip_codes(text: str) -> str:
    return _CODES.sub("", text)


def _plain(spans: list[Span]) -> str:
    return "".join(span.text for span in spans)


def _styled(spans: list[Span]) -> str:
    return "".join(map(_style, spans))


def _style(span: Span) -> str:
    codes = BOLD * span.bold + ITALIC * span.italic + UNDERLINE * span.underline
    if span.color is not None:
        # Two digits, so that a digit of the text is no part of the code. A comma would bring in
        # a background colour, so an empty bold run stands before it.
        codes += f"{COLOR}{span.color:02}" + BOLD * 2 * span.text.startswith(",")
    return codes + span.text + RESET if codes else span.text
