"""Wall time, CPU time and memory of a program with all its children."""

import os
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    wall: float
    cpu: float

    def __add__(self, other):
        return Usage(self.wall + other.wall, self.cpu + other.cpu)


def run(*command, env=None):
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = _spawn(command, env, errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = status
        errors.seek(0)
        assert status == 0, errors.read()[-2000:]
    return Usage(wall, usage.ru_utime + usage.ru_stime)


def peak_megabytes(*command, env=None):
    """In a run of its own, since the sampling takes CPU from what is being timed."""
    process = _spawn(command, env, subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = max(peak, megabytes(process.pid))
        time.sleep(0.02)
    return peak


def megabytes(pid):
    """Resident memory, summed, so that pages which the processes share count in each."""
    return _total(pid, lambda process: process.memory_info().rss) / 1e6


def shared_megabytes(*pids):
    """Proportional set size, in which a page that processes share counts once."""
    return sum(_total(pid, lambda process: process.memory_full_info().pss) for pid in pids) / 1e6


def cpu_seconds(pid):
    return _total(pid, lambda process: sum(process.cpu_times()[:4]))


def median(usages):
    return Usage(*map(statistics.median, zip(*usages, strict=True)))


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def _total(pid, read):
    total = 0
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.Error):
                total += read(process)
    return total


def _spawn(command, env, errors):
    return subprocess.Popen(
        [str(word) for word in command],
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=errors,
    )
