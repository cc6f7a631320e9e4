"""Importing and refreshing from the command line."""

from benchmarks.measure import median, peak_megabytes
from benchmarks.programs import Newsboat, Ours, Reader, Sfeed
from benchmarks.report import alone, versus


def cold(bench):
    for label, urls in (("1,000 feeds", bench.farm.urls), ("20 feeds", bench.farm.urls[:20])):
        large = len(urls) > 20
        usages, programs = {}, {}
        for turn in range(bench.repeat):
            for kind in (Ours, Sfeed, Newsboat, Reader):
                if kind is not Reader or not (turn and large):  # which takes it minutes
                    programs[kind] = kind(bench.scratch, urls)
                    usages.setdefault(kind, []).append(programs[kind].cold())
        counts = {kind: program.count() for kind, program in programs.items()}
        assert min(counts.values()) > 0.7 * counts[Ours], counts
        assert not large or counts[Ours] == counts[Reader], counts
        took = {kind: median(each) for kind, each in usages.items()}
        ours = took.pop(Ours)
        fastest = min(took, key=lambda kind: took[kind].wall)
        versus(f"Cold import of {label}, wall", ours.wall, fastest.name, took[fastest].wall)
        if large:
            for kind, times in ((Sfeed, 2), (Newsboat, 2), (Reader, 10)):
                versus("The same, CPU", ours.cpu, kind.name, took[kind].cpu, times=times)
            sizes = programs[Ours].megabytes(), "reader", programs[Reader].megabytes()
            versus("Disk, with phrase search", *sizes, unit="MB", times=2.4)
            bench.filled = programs[Ours], programs[Reader]
    fresh = Ours(bench.scratch, bench.farm.urls)
    fresh.command("import", fresh.list)
    peak = peak_megabytes(*fresh.sweeping, env=fresh.env)
    alone("Peak memory of the import, all processes", peak, "MB", most=180)


def warm(bench):
    farm, pair = bench.farm, bench.filled
    for program in pair:
        program.sweep()  # another suite may have changed the farm
    _compare("All unchanged", pair, bench.repeat, times=2)
    _compare("10% changed", pair, bench.repeat, times=5, before=lambda: farm.change(0.1))
    assert pair[0].count() == pair[1].count() == farm.items


def secure(bench):
    farm = bench.farm
    urls = farm.secure_urls[:300]  # all would take reader four minutes
    pair = [kind(bench.scratch, urls, farm.ca_file) for kind in (Ours, Reader)]
    for program in pair:
        program.cold()
    assert pair[0].count() == pair[1].count() > 0
    _compare(f"{len(urls)} unchanged over HTTPS", pair, bench.repeat, times=10)


def after_start_up(program):
    return program.sweep().cpu - median(program.start_up() for _ in range(3)).cpu


def _compare(work, pair, repeat, times, before=lambda: None):
    turns = []
    for _ in range(repeat):
        before()
        turns.append([after_start_up(program) for program in pair])
    ours, theirs = median(turns)
    versus(f"{work}, CPU after start-up", ours, "reader", theirs, times=times)
