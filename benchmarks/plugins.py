"""What plugins cost."""

import statistics
import time

import psutil

from benchmarks.chat import channel
from benchmarks.measure import megabytes
from benchmarks.programs import Ours
from benchmarks.report import alone
from benchmarks.sweeps import after_start_up
from feedhost.plugin_host.package import bundled
from tests.servers.web import WebServer
from tests.updates.publishing import Publisher


def swapping(bench):
    ours = Ours(bench.scratch, [])
    with channel(ours) as (room, ears), WebServer() as web:
        publisher = Publisher(ours.folder, web)
        publisher.publish()
        ours.fh.configure(updates=publisher.settings)
        daemon = room.start().daemon
        ears.answer_time("!plugin install echo", "Installed")
        swaps = []
        for version in range(2, 12):
            publisher.publish()
            update = ears.answer_time("!plugin update echo", "echo")
            swaps.append(update + ears.answer_time("!echo hi", f" {version} "))
        label = "`plugin update` to the first answer, download and verification included"
        alone(label, statistics.median(swaps), most=0.3)
        own, hosted = (
            statistics.median(ears.answer_time(command) for _ in range(300))
            for command in ("!help echo", "!echo hi")
        )
        alone("A plugin adds to a call", max(hosted - own, 0), most=0.001)
        newest = max(psutil.Process(daemon.process.pid).children(), key=psutil.Process.create_time)
        alone("A simple plugin's process", megabytes(newest.pid), "MB", most=20)


def all_plugins(bench):
    bare, full = (Ours(bench.scratch, bench.farm.urls) for _ in range(2))
    for name in bundled():
        full.fh("plugin", "install", name)
    bare.cold()
    full.cold()
    ratios = []
    for _ in range(bench.repeat * 2 - 1):
        bench.farm.change(0.1)
        ratios.append(after_start_up(full) / after_start_up(bare))
    alone("All bundled plugins: the 10%-changed sweep", statistics.median(ratios), "x", most=1.25)
    memories = []
    for ours in (bare, full):
        with channel(ours) as (room, _):
            pid = room.start().daemon.process.pid
            time.sleep(3)
            memories.append(megabytes(pid))
    alone(
        "All bundled plugins add to idle memory", max(memories[1] - memories[0], 0), "MB", most=25
    )
