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


class _Readable(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        # The journal adds the time itself.
        time = "" if "JOURNAL_STREAM" in os.environ else f"{self.formatTime(record)[:19]} "
        return f"{time}{level}{clean(record.message)}"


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
        return json.dumps(event, ensure_ascii=False)


def start_logging(level: int) -> None:
    logging.basicConfig(level=logging.ERROR)
    logging.getLogger("feedhost").setLevel(level)
    set_format("text")
    serious = FilteringLogObserver(STDLibLogObserver(), [LogLevelFilterPredicate(LogLevel.error)])
    globalLogBeginner.beginLoggingTo([serious], redirectStandardIO=False)


def set_format(name: str) -> None:
    logging.getLogger().handlers[0].setFormatter(_Json() if name == "json" else _Readable())
