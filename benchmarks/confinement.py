"""What confinement adds to a plugin's start and to a call. The process is spoken to directly."""

import json
import os
import statistics
import time
from contextlib import closing, contextmanager

from benchmarks.report import alone
from feedhost.plugin_host.launch import Launch
from feedhost.plugin_host.package import bundled
from feedhost.plugin_host.setup import Setup
from feedhost.sdk import Item
from feedhost.sdk.child import FROM_HOST, LIFELINE, TO_HOST
from feedhost.sdk.serialization import write_item

STARTS, CALLS = 15, 1000
WIDGET = {"hook": "links", "items": [write_item(Item(title="A", link="https://example.org/1"))]}


@contextmanager
def started(package, setup):
    with closing(Launch(package, setup)) as launch:
        (theirs, to_child), (from_child, answers), (lifeline, held) = (os.pipe() for _ in range(3))
        ends = {FROM_HOST: theirs, TO_HOST: answers, LIFELINE: lifeline}
        # By way of high numbers, since one end may have the number that another is to get.
        moves = [(os.POSIX_SPAWN_DUP2, end, 200 + number) for number, end in ends.items()]
        moves += [(os.POSIX_SPAWN_DUP2, 200 + number, number) for number in ends]
        pid = os.posix_spawn(
            launch.command[0], launch.command, launch.environment, file_actions=moves
        )
        for end in ends.values():
            os.close(end)
        with (
            os.fdopen(to_child, "wb", buffering=0) as requests,
            os.fdopen(from_child, "rb") as replies,
        ):

            def call(kind, arguments):
                requests.write(
                    json.dumps({"id": 0, "request": kind, "with": arguments}).encode() + b"\n"
                )
                answer = json.loads(replies.readline())
                assert "error" not in answer, answer

            call("load", launch.first_call)
            yield call
        os.close(held)
        os.waitpid(pid, 0)


def confining(bench):
    package, home = bundled()["share"], bench.scratch / "confining"
    settings = {key: each["default"] for key, each in package.settings.items()}
    setups = [Setup(settings, frozenset(allowed), home) for allowed in ([], ["unconfined"])]
    starts, calls = ([], []), ([], [])
    for _ in range(STARTS * bench.repeat):
        for side, setup in enumerate(setups):
            began = time.perf_counter()
            with started(package, setup) as call:
                starts[side].append(time.perf_counter() - began)
                for _ in range(CALLS):
                    began = time.perf_counter()
                    call("widget", WIDGET)
                    calls[side].append(time.perf_counter() - began)
    for work, times, most in (("start", starts, 0.03), ("call", calls, 0.00001)):
        confined, bare = map(statistics.median, times)
        alone(f"A plugin's {work}, unconfined", bare)
        alone(f"Confinement adds to a {work}", max(confined - bare, 0), most=most)
