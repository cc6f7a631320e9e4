"""Answers that are owed to somebody who is past the flood limit, several to a line. Pure."""

from collections import Counter, deque

from feedhost.chat.network import Line, Span
from feedhost.language import _
from feedhost.wording import counted

MOST_BYTES_IN_A_LINE = 350  # with the longest prefix, an IRC server passes it on whole
_BETWEEN = Span(" | ")


class Backlog:
    def __init__(self, nick: str) -> None:
        self.answers: deque[Line] = deque()
        self.refused: Counter[str] = Counter()  # by the command's name
        self._nick = nick

    def next_line(self) -> Line | None:
        """Refusals go first, since somebody must act on them."""
        if self.refused:
            names = ", ".join(
                name
                if times == 1
                else counted("{name} ({count} time)", "{name} ({count} times)", times, name=name)
                for name, times in self.refused.items()
            )
            self.refused.clear()
            refusal = _("slow down, please; I did not obey {commands}.").format(commands=names)
            return Line.of(f"{self._nick}: {refusal}")
        if not self.answers:
            return None
        line = self.answers.popleft()
        while self.answers:
            longer = Line((*line.spans, _BETWEEN, *self.answers[0].spans))
            if len(longer.text.encode(errors="replace")) > MOST_BYTES_IN_A_LINE:
                break
            line = longer
            self.answers.popleft()
        return line
