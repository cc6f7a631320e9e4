import gc
from collections import Counter

import msgspec
import psutil
import pytest
from pytest_twisted import ensureDeferred
from twisted.internet.defer import Deferred, gatherResults

from feedhost.plugin_host.package import bundled
from feedhost.plugin_host.process import Process
from feedhost.plugin_host.registry import Declarations, PluginFailed, Registry
from feedhost.problems import FeedhostError
from feedhost.sdk import limits

VERSION = """
@plugin.command("version", usage="[ROOM]")
def version(call):
    '''Say which
    version this is.

    Not part of the help.'''
    if call.text:
        plugin.say(call.text, "waiting")
    return "{}"
"""


@ensureDeferred
async def test_a_running_call_finishes_on_the_old_version_while_the_new_one_answers(rig):
    await rig.install(VERSION.format("old"))
    old = rig.status.pid
    gate = rig.services.gates["gate"] = Deferred()
    slow = rig.ask("version gate")
    assert await rig.ask("version") == ["old"]
    swapping = Deferred.fromCoroutine(rig.install(VERSION.format("new")))
    await rig.until(lambda: rig.status.version == "2")
    assert await rig.ask("version") == ["new"]
    assert psutil.pid_exists(old) and not swapping.called
    gate.callback(None)
    assert await slow == ["old"]
    await swapping
    assert not psutil.pid_exists(old)
    assert not rig.services.told


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def broken(:", r"SyntaxError.*line 4"),
        ("import nothing_of_the_kind", r"No module named .*\(__init__.py, line 4\)"),
        ("while True: pass", "import took longer"),
        ("os._exit(3)", "exited with status 3"),
        ("sys.exit()", "SystemExit"),
        ("del plugin", "plugin = Plugin"),
        ("@plugin.self_check\ndef check(): raise PluginError('set a token')", "set a token"),
        ("@plugin.command('help')\ndef f(call): pass", "as feedhost itself has"),
        ("@plugin.listener('(?<!a)b')\ndef f(call): pass", "not valid RE2"),
        ("@plugin.command\ndef f(call): pass", "name the command"),
        ("@plugin.listener\ndef f(call): pass", "in brackets"),
        ("@plugin.command('a')\nasync def f(call): pass", "plain function"),
    ],
)
@ensureDeferred
async def test_a_bad_version_is_refused_and_the_old_one_serves(rig, monkeypatch, code, cause):
    await rig.install(VERSION.format("old"))
    if "while" in code:
        monkeypatch.setitem(limits.DEADLINES, "load", 0.3)
    with pytest.raises(PluginFailed, match=cause):
        await rig.install(code)
    assert await rig.ask("version") == ["old"]
    assert len(rig.registry._supervisors["demo"]._alive) == 1
    assert (rig.status.version, rig.status.restarts) == ("1", 0)


@ensureDeferred
async def test_a_version_that_cannot_be_recorded_does_not_take_over(rig):
    async def record(declarations):
        assert await rig.ask("version") == ["old"]
        raise FeedhostError("general.quoted", text="the disk is full")

    await rig.install(VERSION.format("old"))
    with pytest.raises(FeedhostError, match="disk is full"):
        await rig.registry.swap(rig.package(VERSION.format("new")), rig.setups["demo"], record)
    assert await rig.ask("version") == ["old"]


@ensureDeferred
async def test_two_plugins_cannot_share_a_command(rig):
    await rig.install(VERSION.format("one"))
    with pytest.raises(PluginFailed, match="as demo has"):
        await rig.install(VERSION.format("two"), "other")
    assert [status.name for status in rig.registry.status()] == ["demo"]


@ensureDeferred
async def test_stored_declarations_serve_without_a_process_until_one_is_needed(rig, monkeypatch):
    package = rig.package(VERSION.format("one"))
    stored = msgspec.json.encode(await rig.registry.swap(package, rig.setups["demo"]))
    await rig.registry.stop()
    monkeypatch.setattr(limits, "IDLE", 0.05)
    rig.registry = Registry(rig.reactor, rig.services, set)
    rig.registry.register(
        package, rig.setups["demo"], msgspec.json.decode(stored, type=Declarations)
    )
    command = rig.registry.hooks.commands["version"]
    assert (command.help, command.usage) == ("Say which version this is.", "[ROOM]")
    for _ in range(2):
        assert not rig.status.running
        asking = rig.ask("version")
        pid = rig.status.pid
        assert await asking == ["one"]
        await rig.until(lambda pid=pid: not psutil.pid_exists(pid))
    assert rig.status.restarts == 0


@ensureDeferred
async def test_a_command_that_a_later_release_takes_is_off_and_the_rest_works(rig):
    package = rig.package(VERSION.format("one") + "plugin.command('other')(lambda call: 'yes')")
    declarations = await rig.registry.swap(package, rig.setups["demo"])
    await rig.registry.stop()
    rig.registry = Registry(rig.reactor, rig.services, lambda: {"version"})
    rig.registry.register(package, rig.setups["demo"], declarations)
    assert "version" not in rig.registry.hooks.commands
    with pytest.raises(FeedhostError, match="no command called version"):
        await rig.ask("version")
    assert await rig.ask("other") == ["yes"]
    rig.registry.hooks.report_hidden_commands()
    [told] = rig.services.told
    assert "its version command is off" in told


@ensureDeferred
async def test_changed_settings_restart_only_their_plugin_and_removal_ends_it(rig):
    await rig.install("plugin.command('word')(lambda call: plugin.settings.get('word', 'none'))")
    pid = rig.status.pid
    rig.configure("other", word="no")
    assert (await rig.ask("word"), rig.status.pid) == (["none"], pid)
    rig.configure("demo", word="yes")
    assert await rig.ask("word") == ["yes"]
    pid = rig.status.pid
    await rig.registry.remove("demo")
    assert not psutil.pid_exists(pid) and not rig.registry.hooks.commands


@ensureDeferred
async def test_a_minesweeper_board_survives_a_swap(rig):
    package = bundled()["minesweeper"]
    await rig.registry.swap(package, rig.setups["demo"])
    await rig.ask("mines")
    board = await rig.ask("dig c3")
    await rig.registry.swap(package, rig.setups["demo"])
    assert await rig.ask("mines") == board


COUNTER = """
@plugin.command("count")
def count(call):
    with plugin.state.edit("tally", {"n": 0}) as tally:
        tally["n"] += 1
    return str(tally["n"])

@plugin.timer(0.1)
def tick():
    plugin.say("ticks", "tick")
"""


@ensureDeferred
async def test_soak_swaps_under_a_stream_of_calls(rig, soak):
    answers, swapping, us = [], True, psutil.Process()

    async def stream():
        while swapping:
            answers.extend(await rig.ask("count"))

    def footprint():
        gc.collect()
        processes = sum(
            type(each) is Process and each._supervisor is supervisor for each in gc.get_objects()
        )
        return us.num_fds(), len(us.children()), processes

    await rig.install(COUNTER)
    supervisor = rig.registry._supervisors["demo"]
    before = footprint()
    streams = [Deferred.fromCoroutine(stream()) for _ in range(4)]
    for _ in range(200 if soak else 12):
        await rig.install(COUNTER)
    swapping = False
    await gatherResults(streams)
    assert sorted(map(int, answers)) == list(range(1, len(answers) + 1))
    assert len(answers) > 12 and rig.status.failures == 0 and not rig.services.told
    await rig.until(lambda: len(rig.services.said) == len(rig.services.claims) > 0)
    assert len(set(rig.services.claims)) == len(rig.services.claims)
    assert all(now <= then for now, then in zip(footprint(), before, strict=True))


@ensureDeferred
async def test_a_version_that_fails_its_check_leaves_the_state_as_it_found_it(rig):
    await rig.install('plugin.state.set("shape", "old")')
    with pytest.raises(PluginFailed):
        await rig.install("""
            plugin.state.set("shape", "half")
            plugin.state.set("shape", "new")
            plugin.state.set("added", 1)
            1 / 0
        """)
    assert rig.services.state == {("demo", "shape"): '"old"', ("demo", "added"): None}


@ensureDeferred
async def test_swaps_leave_no_object_behind(rig):
    async def held_after(swaps):
        for _ in range(swaps):
            await rig.install(VERSION)
        gc.collect()
        return Counter(type(x) for x in gc.get_objects() if "feedhost" in str(type(x).__module__))

    before, after = await held_after(1), await held_after(8)
    assert {kind: more for kind, more in (after - before).items() if more >= 8} == {}
