"""A parsing process: tasks on standard input, results on standard output, until its parent goes."""

import gc
import os
import signal
import sys
from collections.abc import Iterable
from typing import IO

import msgspec

from feedhost.polling.parsed_feed import ParsedFeed, Task, Unreadable, prepare
from feedhost.problems import FeedhostError

PARSE_SECONDS = 60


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


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.nice(4)  # chat and the database's one writer go first
    gc.set_threshold(20_000)
    read(Task("http://localhost/", None, frozenset()), b"<rss/>")  # imports, ahead of need
    gc.freeze()
    while data := receive(sys.stdin.buffer):
        signal.alarm(PARSE_SECONDS)
        result = read(msgspec.msgpack.decode(data, type=Task), receive(sys.stdin.buffer))
        signal.alarm(0)
        send(sys.stdout.buffer, result)


if __name__ == "__main__":
    main()
