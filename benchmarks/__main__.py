import argparse
import platform
import random
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from functools import cached_property
from importlib import import_module
from pathlib import Path

import pytest

from benchmarks import namespace, report, stalls
from benchmarks.farm import Farm
from benchmarks.miniflux import MinifluxPeer
from benchmarks.programs import Ours, Reader
from tests.e2e.harness import PROGRAM

# Each suite's module, which is imported only if the suite is run.
SUITES = {
    "app_sync": "app_sync",
    **dict.fromkeys(["cold", "warm", "secure"], "sweeps"),
    **dict.fromkeys(["beside_miniflux", "corpus_disk"], "storing"),
    "ranking": "ranking",
    "keys": "browser",
    "pages": "pages",
    "commands": "commands",
    "pushes": "pushes",
    **dict.fromkeys(["beside_limnoria", "under_load", "watches"], "chat"),
    **dict.fromkeys(["swapping", "all_plugins"], "plugins"),
    "setup_file": "setup_file",
    "webhooks": "webhooks",
    "confining": "confinement",
    "large_store": "web",
    "postgres_store": "postgres",
    "write_capacity": "write_capacity",
    **dict.fromkeys(["tenfold", "many_rooms"], "scale"),
    "hundred_thousand_on_sqlite": "hundred_thousand",
    "hundred_thousand_on_postgres": "hundred_thousand",
}


class Bench:
    def __init__(self, stack, options):
        self._stack = stack
        self.seed, self.repeat, self.minutes = options.seed, options.repeat, options.minutes
        self.program, self.scale = options.program.absolute(), options.scale
        folder = tempfile.TemporaryDirectory(prefix="feedhost-bench-")
        self.scratch = Path(stack.enter_context(folder))
        self.scratch.chmod(0o755)  # for nginx's workers

    @cached_property
    def farm(self):
        return self._stack.enter_context(Farm(self.scratch / "farm", 1000, self.seed))

    @cached_property
    def miniflux(self):
        """Holding the farm. `first_import` is what that took."""
        peer = self._stack.enter_context(MinifluxPeer(self.farm.urls))
        peer.first_import = peer.cold()
        return peer

    @cached_property
    def filled(self):
        """feedhost and reader, each holding the farm."""
        pair = [kind(self.scratch, self.farm.urls) for kind in (Ours, Reader)]
        for program in pair:
            program.cold()
        return pair


def parse_options():
    known = [*SUITES, "stalls", *stalls.ROWS]
    parser = argparse.ArgumentParser(prog="make bench ARGS=...")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(known))
    parser.add_argument("--seed", type=int, default=random.randrange(1000, 10**6))
    parser.add_argument("--repeat", type=int, default=3, help="figures are medians of this many")
    parser.add_argument("--minutes", type=float, default=15, help="of a run with 100,000 feeds")
    group = parser.add_argument_group("for stalls and its rows only")
    group.add_argument("--program", type=Path, default=PROGRAM, help="the feedhost to measure")
    group.add_argument(
        "--scale", type=float, default=1, help="0.1 to 1: shrinks searches, bursts and large_feeds"
    )
    options = parser.parse_args()
    options.suites = options.suites or [*SUITES, "stalls"]
    if unknown := [name for name in options.suites if name not in known]:
        parser.error(f"there is no suite called {unknown[0]}")
    if not 0.1 <= options.scale <= 1:
        parser.error("--scale is from 0.1 to 1")
    if (options.program, options.scale) != (PROGRAM, 1) and SUITES.keys() & options.suites:
        parser.error("--program and --scale are for stalls and its rows only")
    return options


def main():
    options = parse_options()
    namespace.enter()
    suites = [name for name in options.suites if name in SUITES]
    rows = [row for row in stalls.ROWS if {row, "stalls"} & {*options.suites}]
    print(f"Seed {options.seed}, Python {platform.python_version()}, {platform.machine()}")
    with ExitStack() as stack:
        bench = Bench(stack, options)
        if suites:
            print(f"\n{report.HEADER}")
        failed = [suite for suite in suites if not _run(suite, bench)]
        if rows:
            stalls.run(bench, rows)
    if failed:
        sys.exit(f"These suites failed: {', '.join(failed)}")


def _run(suite, bench):
    """A failure does not cost an hour's run its other figures."""
    started = time.perf_counter()
    try:
        getattr(import_module(f"benchmarks.{SUITES[suite]}"), suite)(bench)
    except (Exception, pytest.fail.Exception):
        traceback.print_exc()
        return False
    print(f"`{suite}` took {time.perf_counter() - started:.0f} s", file=sys.stderr)
    return True


main()
