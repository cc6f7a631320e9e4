"""What a bouncer does differently from a server.

It answers a PING itself and may echo a line itself, before the server has seen either.
"""

from enum import Enum

from irctokens.line import Line


class Bouncer(Enum):
    ZNC = "ZNC"
    SOJU = "soju"


def recognise(line: Line, offered: dict[str, str]) -> Bouncer | None:
    """From the answer to CAP LS. Ergo offers some of the capabilities that bear their names."""
    if line.source == "irc.znc.in":
        return Bouncer.ZNC
    return Bouncer.SOJU if "soju.im/bouncer-networks" in offered else None


def is_its_own_message(line: Line) -> bool:
    """Whether it is from ZNC's `*status` or one of its modules, or from soju's BouncerServ."""
    return bool(line.source) and line.hostmask.hostname in ("znc.in", "BouncerServ")
