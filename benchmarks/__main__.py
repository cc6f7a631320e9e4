import argparse
import platform
import random
import tempfile
from functools import cached_property
from pathlib import Path

from benchmarks import chat, commands, plugins, report, scale, sweeps, web
from benchmarks.farm import Farm
from benchmarks.programs import Ours, Reader

SUITES = {
    suite.__name__: suite
    for suite in (
        *(sweeps.cold, sweeps.warm, sweeps.secure, commands.commands),
        *(chat.beside_limnoria, chat.under_load, chat.watches),
        *(plugins.swapping, plugins.all_ten, web.large_store, scale.tenfold, scale.many_rooms),
    )
}


class Bench:
    def __init__(self, scratch, farm, repeat):
        self.scratch, self.farm, self.seed, self.repeat = scratch, farm, farm.seed, repeat

    @cached_property
    def filled(self):
        """feedhost and reader, each holding the farm."""
        pair = [kind(self.scratch, self.farm.urls) for kind in (Ours, Reader)]
        for program in pair:
            program.cold()
        return pair


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=...")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--seed", type=int, default=random.randrange(1000, 10**6))
    parser.add_argument("--repeat", type=int, default=3, help="figures are medians of this many")
    options = parser.parse_args()
    print(f"Seed {options.seed}, Python {platform.python_version()}, {platform.machine()}\n")
    print(report.HEADER)
    with tempfile.TemporaryDirectory(prefix="feedhost-bench-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)  # for nginx's workers
        with Farm(scratch / "farm", 1000, options.seed) as farm:
            bench = Bench(scratch, farm, options.repeat)
            for suite in options.suites or SUITES:
                SUITES[suite](bench)


main()
