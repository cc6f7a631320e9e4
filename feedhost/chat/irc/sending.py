"""One line on its way: sent, perhaps sent again without style, and then confirmed or refused.

Only one line is unconfirmed at a time, and a PONG closes its errors, so that an error is never
blamed on another line.
"""

from irctokens.line import Line

from feedhost.chat.irc.lines import strip_codes
from feedhost.chat.irc.roster import Roster
from feedhost.chat.pacing import Outgoing
from feedhost.chat.text import clean
from feedhost.problems import Problem

ECHO_TIMEOUT = 2.0  # seconds, after which a PING finds out whether the echo will ever come

_ABOUT_ANY_LINE = {"263", "411", "412", "417"}
_NOT_ERRORS = {"900", "901", "903"}


class Flight:
    def __init__(self, outgoing: Outgoing) -> None:
        self.outgoing = outgoing
        self.without_style = False
        self.text: str | None = None  # None until it is sent
        self.expects_echo = False
        self.ping_at = 0.0
        self.token: str | None = None  # of the PING behind it
        self.refusal: Problem | None = None

    @property
    def had_style(self) -> bool:
        return self.text is not None and strip_codes(self.text) != self.text

    def note_error(self, line: Line, roster: Roster) -> None:
        """Remember `line` if it is the server's complaint about this flight."""
        match [line.command, *line.params]:
            case ["FAIL", "PRIVMSG" | "NOTICE", *_, reason]:
                pass
            case [numeric, _, *_, reason] if numeric in _ABOUT_ANY_LINE:
                pass
            case [numeric, _, subject, *_, reason] if _is_error(numeric):
                if not roster.same(subject, self.outgoing.target):
                    return
            case _:
                return
        self.refusal = self.refusal or Problem.quoting(clean(strip_codes(reason)) or line.command)
        self.ping_at = 0.0


def _is_error(numeric: str) -> bool:
    # 707 and 716: the target takes no messages from us. Servers put their own errors in the 900s.
    if not numeric.isdigit() or numeric in _NOT_ERRORS:
        return False
    return numeric.startswith(("4", "5", "9")) or numeric in ("707", "716")
