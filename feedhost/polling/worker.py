"""A process that parses feeds and sanitises items, from standard input to standard output."""

import gc
import os
import signal
import sys
from collections.abc import Iterable
from typing import IO, Final, Literal

import msgspec

from feedhost.model import Item
from feedhost.polling.parsed_feed import ParsedFeed, Task, Unreadable, prepare
from feedhost.problems import FeedhostError

PARSE_SECONDS = 60
SANITISE: Final = "sanitise"  # the job whose body is a list of items

Job = Task | Literal["sanitise"]


def send(pipe: IO[bytes], value: object) -> None:
    data = msgspec.msgpack.encode(value)
    send_pieces(pipe, len(data), [data])


def send_pieces(pipe: IO[bytes], size: int, pieces: Iterable[bytes]) -> None:
    pipe.write(size.to_bytes(4))
    pipe.writelines(pieces)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """Empty when the other side has gone."""
    size = int.from_bytes(pipe.read(4))
    data = pipe.read(size)
    return data if len(data) == size else b""


def read(task: Task, body: bytes) -> ParsedFeed | Unreadable:
    from feedhost.formats.feed import parse_feed

    try:
        parsed = prepare(parse_feed(body, task.url, task.content_type), task.listed)
    except FeedhostError as error:
        from feedhost.formats.discovery import discover, refresh_target

        page = body, task.url, task.content_type
        offers = discover(*page, task.link_header) if task.discover else []
        return Unreadable(error.problem, offers, refresh_target(*page, task.refresh_header))
    if "hub" in task.link_header.lower():
        from feedhost.formats.discovery import hub_links

        hub, topic = hub_links(task.link_header, task.url)
        if hub:  # the header goes before the body
            return msgspec.structs.replace(parsed, hub=hub, topic=topic or parsed.topic)
    return parsed


def sanitise(body: bytes) -> list[str]:
    from feedhost.formats.item_body import bodies_html

    return bodies_html(msgspec.msgpack.decode(body, type=list[Item]))


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.nice(4)  # chat and the database's one writer go first
    gc.set_threshold(20_000)
    if SANITISE not in sys.argv:
        read(Task("http://localhost/", None, frozenset()), b"<rss/>")  # imports, ahead of need
    gc.freeze()
    decode = msgspec.msgpack.Decoder(Job).decode
    while data := receive(sys.stdin.buffer):
        signal.alarm(PARSE_SECONDS)
        job, body = decode(data), receive(sys.stdin.buffer)
        result = read(job, body) if isinstance(job, Task) else sanitise(body)
        del body
        signal.alarm(0)
        send(sys.stdout.buffer, result)


if __name__ == "__main__":
    main()
