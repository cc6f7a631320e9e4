"""Swaps under load, and kill -9 at each step of one."""

import itertools
import threading
from collections import Counter

import psutil

from feedhost.plugin_host.launch import data_folder
from tests.e2e.rooms import BOT, Room
from tests.e2e.test_plugin_updates import Stage
from tests.servers.irc import Ngircd
from tests.servers.process import wait_for
from tests.updates.publishing import Publisher

TIMER = """
@plugin.timer(0.25)
def tick():
    with open(plugin.data_folder / "ticks", "a") as ticks:
        print(time.time(), file=ticks)
"""

# Makes the daemon kill itself on entering a function, once the file of that name exists.
TRAPS = """
import os, sys
from pkgutil import resolve_name

def trap(place):
    owner, _, name = place.rpartition(".")
    owner = resolve_name(owner)
    function = getattr(owner, name)

    def trapped(*arguments, **options):
        if os.path.exists(os.path.join(os.path.dirname(__file__), place)):
            os.kill(os.getpid(), 9)
        return function(*arguments, **options)

    setattr(owner, name, trapped)

if sys.orig_argv[-1] == "run":
    for place in PLACES:
        trap(place)
"""
# Each step, and whether the new version has been recorded by then.
STEPS = {
    "feedhost.updates.server.UpdateServer.download": False,
    "feedhost.updates.server._check_permissions": False,
    "pathlib.Path.replace": False,  # in mid-unpack
    "feedhost.plugin_host.supervisor.Supervisor.spawn": False,
    "feedhost.plugin_host.supervisor.Supervisor.try_out": False,
    "feedhost.store.plugins.installs._changed": False,  # in mid-transaction
    "feedhost.plugin_host.supervisor.Supervisor.switch": True,
    "feedhost.plugin_host.process.Process.drain": True,
    "shutil.rmtree": True,
}


def test_soak_swaps_under_a_steady_stream_of_commands(fh, web, tmp_path, soak):
    # Threads and the database's cache take a few megabytes over the first hundred swaps.
    swaps, warm_up, megabytes = (200, 100, 1.5) if soak else (6, 3, 5)
    ticks = data_folder(fh.home, "echo") / "ticks"
    with Ngircd() as irc:
        owners = ["mask:alice!*@*", "mask:asker*!*@*"]  # who are spared the flood limit
        stage = Stage(fh, irc, publisher := Publisher(tmp_path, web), owners=owners)
        room, daemon = stage.room, psutil.Process(stage.room.daemon.process.pid)
        askers = [irc.user(f"asker{number}") for number in range(3)]
        asked, enough, numbers = [], threading.Event(), itertools.count()

        def keep_asking(user, manner):
            while not enough.is_set():
                asked.append(text := f"{manner}-{next(numbers)}.")
                user.say(BOT, f"echo {text}")
                wait_for(lambda: any(text in each.text for each in user.heard[-2:]), text)

        def swap(count):
            for _ in range(count):
                publisher.publish(TIMER)
                assert stage.ask("plugin update").endswith(f"to {publisher.version}")
                assert stage.serving() == publisher.version
            wait_for(lambda: len(list((fh.home / "plugins").iterdir())) == 1, "the old to end")
            return daemon.memory_info().rss, daemon.num_fds(), len(daemon.children(recursive=True))

        threads = [
            threading.Thread(target=keep_asking, args=pair)
            for pair in zip(askers, ("slowly", "briskly", "briskly"), strict=True)
        ]
        seen_before = len(room.alice.lines)
        for thread in threads:
            thread.start()
        try:
            before, after = swap(warm_up), swap(swaps)
        finally:
            enough.set()
            for thread in threads:
                thread.join()
        print(f"{len(asked)} calls; memory, descriptors and children went {before} -> {after}")

        answers = [text.split() for user in askers for text in user.texts(sender=BOT)]
        assert Counter(answer[-1] for answer in answers) == Counter(asked)
        assert len({answer[1] for answer in answers}) > swaps / 2
        assert not {"QUIT", "JOIN"} & {line.command for line in room.alice.lines[seen_before:]}
        assert after[0] - before[0] < megabytes * 2**20
        assert after[1] <= before[1] + 4  # database connections open as they are needed
        assert after[2] <= before[2]
        wait_for(lambda: len(ticks.read_text().split()) > 3, "the timer")
        times = [float(line) for line in ticks.read_text().split()]
        assert len(times) <= (max(times) - min(times)) / 0.25 + 3
        assert stage.told() == []


def test_kill_9_at_each_step_leaves_one_version_whole(fh, web, tmp_path):
    traps = tmp_path / "traps"
    traps.mkdir()
    (traps / "sitecustomize.py").write_text(TRAPS.replace("PLACES", repr(list(STEPS))))
    fh.environment["PYTHONPATH"] = str(traps)
    publisher = Publisher(tmp_path, web)
    publisher.publish()
    fh.configure(updates=publisher.settings)
    with Ngircd() as irc:
        room = Room(fh, irc).start()
        room.ask("plugin install echo")
        room.ask("plugin ask echo")
        serving = 1
        for step, recorded in STEPS.items():
            publisher.publish()
            children = psutil.Process(room.daemon.process.pid).children(recursive=True)
            (traps / step).touch()
            room.say("!plugin update echo")
            assert room.daemon.process.wait(60) == -9, step
            (traps / step).unlink()
            wait_for(lambda: BOT not in room.alice.present(room.name), "the bot to be gone")
            wait_for(lambda: not any(map(is_alive, children)), "its children to end")  # noqa: B023
            checks = len(web.hits("/update-manifest.xml"))
            room.start()
            serving = publisher.version if recorded else serving
            assert room.ask("echo hi") == f"echo {serving} hi", step
            assert room.ask("plugin list").startswith(f"echo {serving} (ask"), step
            wait_for(lambda: len(web.hits("/update-manifest.xml")) > checks, "a check")  # noqa: B023
        publisher.publish()
        assert "Updated" in room.ask("plugin update echo")
        wait_for(lambda: len(list((fh.home / "plugins").iterdir())) == 1, "the litter to go")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
