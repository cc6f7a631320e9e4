"""Fetching and disk, beside Miniflux."""

from contextlib import ExitStack

from benchmarks.corpus import serve_corpus
from benchmarks.measure import median
from benchmarks.miniflux import MinifluxPeer
from benchmarks.programs import Ours
from benchmarks.report import versus


def beside_miniflux(bench):
    farm, theirs = bench.farm, bench.miniflux
    ours = Ours(bench.scratch, farm.urls)
    versus("Cold import, wall", ours.cold().wall, theirs.name, theirs.first_import.wall, times=15)
    theirs.settle()
    versus("Disk", ours.megabytes(), theirs.name, theirs.megabytes(), "MB", times=3)
    for work, share, times in (("All unchanged", 0, 7), ("10% changed", 0.1, 13)):
        turns = []
        for _ in range(bench.repeat):
            if share:
                farm.change(share)
            turns.append([program.sweep().cpu for program in (ours, theirs)])
        took, peer_took = median(turns)
        versus(f"{work}, CPU with start-up", took, theirs.name, peer_took, times=times)
    assert ours.count() >= theirs.count() > 0.95 * ours.count()


def corpus_disk(bench):
    """Less what each takes with no feeds, which in so small a store would be most of it."""
    with ExitStack() as stack:
        if not (urls := serve_corpus(stack)):
            return
        ours, theirs = Ours(bench.scratch, urls), stack.enter_context(MinifluxPeer(urls))
        ours.command("feeds")
        sizes = []
        for program in (ours, theirs):
            empty = program.megabytes()
            program.cold()
            sizes.append((program.megabytes() - empty) * 1000 / program.count())
        assert theirs.count() > 0.8 * ours.count()
    versus("Disk for an item of the real corpus", sizes[0], theirs.name, sizes[1], "kB", times=4)
