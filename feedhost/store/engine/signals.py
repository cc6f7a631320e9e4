"""How a transaction tells every interested process that there is something to look at."""

from enum import StrEnum

from sqlalchemy import Connection


class Topic(StrEnum):
    """One letter each, so that signals need no framing on their way between processes."""

    FEEDS = "f"  # one may be due sooner than was known
    ITEMS = "i"  # some were stored, changed or removed
    OUTBOX = "o"
    ROOMS = "r"  # one was joined or parted
    PLUGINS = "p"
    RELAY = "l"  # a line was left for another daemon to say
    TOKENS = "t"  # one was made for an app


def signal(conn: Connection, topic: Topic) -> None:
    """Raise the topic when this transaction commits."""
    conn.info["topics"].add(topic)
