"""Repeats what is said in a room in the rooms that are bridged with it."""

import time
from collections import defaultdict, deque
from typing import Any

from feedhost.sdk import Call, Plugin, PluginError

plugin = Plugin()

LINE_BYTES = 350  # IRC's 512, less the longest prefix and channel that are usual
MOST_LINES = 5  # for one message
NICK_LENGTH = 30
ECHO_SECONDS = 120
ECHOES_KEPT = 200

# What was lately sent to or taken from each room. Listeners run one at a time, so no lock.
_recent: dict[str, deque[tuple[float, str]]] = defaultdict(lambda: deque(maxlen=ECHOES_KEPT))


@plugin.listener(chosen="bridges")
def relay(call: Call) -> None:
    here = (call.room or "").lower()
    ignored = {nick.lower() for nick in plugin.settings["ignore"]}
    if call.sender.lower() in ignored or _is_echo(here, call.text):
        return
    nick = call.sender[:NICK_LENGTH]
    lines = _split(f"* {nick} " if call.action else f"<{nick}> ", call.text)
    others = _bridged_with(here)
    for room in (here, *others):
        _recent[room.lower()].extend((time.monotonic(), line) for line in lines)
    for room in others:
        plugin.say(room, "\n".join(lines), wait=False)


def _bridged_with(here: str) -> list[str]:
    bridges = plugin.settings["bridges"]
    if all(isinstance(room, str) for room in bridges):
        bridges = [bridges]
    rooms: dict[str, str] = {}
    for bridge in map(_listed, bridges):
        if len(bridge) < 2 or not all(isinstance(room, str) and "/" in room for room in bridge):
            raise PluginError('write bridges = [["libera/#news", "work/news@rooms.example.org"]]')
        if here in map(str.lower, bridge):
            rooms |= {room.lower(): room for room in bridge if room.lower() != here}
    return list(rooms.values())


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_echo(room: str, text: str) -> bool:
    """Whether another bridge has brought one of our lines back, behind a name of its own."""
    since = time.monotonic() - ECHO_SECONDS
    return any(when > since and text.rstrip().endswith(line) for when, line in _recent[room])


def _split(prefix: str, text: str) -> list[str]:
    """Every line begins with the name, so none can be taken for a command of the bot's."""
    room = LINE_BYTES - len(prefix.encode())
    lines: list[str] = []
    text = text.strip()
    while text and len(lines) < MOST_LINES:
        line = text[: room + 1].splitlines()[0]
        part = line.encode()[:room].decode(errors="ignore")
        if part != line:
            part = part.rpartition(" ")[0] or part
        lines.append(prefix + part.rstrip())
        text = text[len(part) :].lstrip()
    if text:
        lines[-1] += " […]"
    return lines
