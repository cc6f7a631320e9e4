"""One line an event on standard error, readable or as JSON."""

import json
import logging
import os
from datetime import UTC, datetime

from twisted.logger import (
    FilteringLogObserver,
    LogLevel,
    LogLevelFilterPredicate,
    STDLibLogObserver,
    globalLogBeginner,
)

from feedhost.chat.text import clean

_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4}  # syslog's; the rest are 3


def _is_journal() -> bool:
    """The variable alone proves nothing: every program in a desktop session inherits it."""
    stream = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


class _Readable(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        # The journal adds the time itself, and takes a priority in its place.
        priority = f"<{_PRIORITIES.get(record.levelno, 3)}>"
        start = priority if _is_journal() else f"{self.formatTime(record)[:19]} "
        return f"{start}{level}{clean(record.message)}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        event = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "source": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            event["traceback"] = self.formatException(record.exc_info)
        return json.dumps(event)  # all ASCII, so that no control reaches a terminal


def start_logging(level: int) -> None:
    logging.basicConfig(level=logging.ERROR)
    logging.getLogger("feedhost").setLevel(level)
    set_format("text")
    serious = FilteringLogObserver(STDLibLogObserver(), [LogLevelFilterPredicate(LogLevel.error)])
    globalLogBeginner.beginLoggingTo([serious], redirectStandardIO=False)


def set_format(name: str) -> None:
    logging.getLogger().handlers[0].setFormatter(_Json() if name == "json" else _Readable())
