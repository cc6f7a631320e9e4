"""One line on its way, and what the server has said about it so far."""

import re

from irctokens.line import Line

from feedhost.chat.irc.lines import strip_codes
from feedhost.chat.irc.roster import Roster
from feedhost.chat.pacing import Outgoing
from feedhost.chat.text import clean
from feedhost.problems import Problem

TOO_MANY_TARGETS, THROTTLED = "707", "NOTICE"

_ABOUT_ANY_LINE = {"263", "411", "412", "417"}
_NOT_ERRORS = {"900", "901", "903"}
# How hybrid and its descendants, such as OFTC's server and solanum, refuse a line in a flood.
_THROTTLE_NOTICE = re.compile(r"\*\*\* Message to (\S+) throttled due to flooding")


class Flight:
    def __init__(self, outgoing: Outgoing) -> None:
        self.outgoing = outgoing
        self.without_style = False
        self.text: str | None = None  # None until it is sent
        self.expects_echo = False
        self.echoed = False
        self.ping_at = 0.0
        self.token: str | None = None  # of the ping behind it, or behind our questions before it
        self.refusal: Problem | None = None
        self.refused_by: str | None = None  # the numeric or command

    @property
    def may_be_for_its_style(self) -> bool:
        styled = self.text is not None and strip_codes(self.text) != self.text
        return styled and self.refused_by not in (TOO_MANY_TARGETS, THROTTLED)

    def has_text(self, text: str) -> bool:
        """Some channels strip the style, and some servers the spaces at the end."""
        return strip_codes(text).strip() == strip_codes(self.text or "").strip()

    def note_error(self, line: Line, roster: Roster) -> None:
        """Remember `line` if it is the server's complaint about this flight."""
        subject = self.outgoing.target
        match [line.command, *line.params]:
            case ["FAIL", "PRIVMSG" | "NOTICE", *_, reason]:
                pass
            case [numeric, _, *_, reason] if numeric in _ABOUT_ANY_LINE:
                pass
            case [numeric, _, subject, *_, reason] if _is_error(numeric):
                pass
            case ["NOTICE", _, reason] if found := _THROTTLE_NOTICE.fullmatch(reason):
                if "!" in (line.source or ""):
                    return  # a person's
                subject = found[1]
            case _:
                return
        if roster.same(subject, self.outgoing.target) and not self.refusal:
            self.refusal = Problem.quoting(clean(strip_codes(reason)) or line.command)
            self.refused_by = line.command
            self.ping_at = 0.0


def _is_error(numeric: str) -> bool:
    # 716: the target takes no messages from us. Servers put their own errors in the 900s.
    if not numeric.isdigit() or numeric in _NOT_ERRORS:
        return False
    return numeric.startswith(("4", "5", "9")) or numeric in (TOO_MANY_TARGETS, "716")
