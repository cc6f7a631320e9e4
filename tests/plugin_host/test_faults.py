import logging
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from pytest_twisted import ensureDeferred
from twisted.internet.defer import Deferred, gatherResults

from feedhost.chat.network import Rights
from feedhost.plugin_host.registry import PluginFailed
from feedhost.plugin_host.service_hooks import ServiceHooks
from feedhost.problems import FeedhostError
from feedhost.sdk import limits
from feedhost.store.engine.locks import Locks

ANYTHING = """
import ctypes, re, subprocess
kept = []

@plugin.command("do")
def do(call):
    scope = {"call": call}
    exec(call.text, globals(), scope)
    return scope.get("reply", "done")

@plugin.command("boss", rights=Rights.OWNER)
def boss(call):
    return ["a  b\\n\\nc\\x02\\rd", "\\ud800"]
"""


def ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@ensureDeferred
async def test_rights_hold_and_replies_are_clean_lines(rig):
    await rig.install(ANYTHING)
    with pytest.raises(FeedhostError, match="boss is for owners"):
        await rig.ask("boss", rights=Rights.OPERATOR)
    assert await rig.ask("boss", rights=Rights.OWNER) == ["a  b", "c", "d", "?"]
    assert (await rig.ask("do reply = ['x'] * 60"))[-1] == "(and 10 more lines)"


@ensureDeferred
async def test_prints_go_to_the_log_within_a_limit(rig, caplog):
    caplog.set_level(logging.INFO)
    await rig.install("print('{\"id\": 0}')" + ANYTHING)
    assert await rig.ask("do print('x' * 999999); os.write(1, b'\\xff\\n' * 5000)") == ["done"]
    await rig.until(lambda: "prints too much" in caplog.text)
    assert 'demo: {"id": 0}' in caplog.text
    assert len(caplog.records) < 3 * limits.LOG_LINES_A_MINUTE
    assert await rig.ask("do reply = repr(sys.stdin.read())") == ["''"]


@ensureDeferred
async def test_a_bug_is_told_to_the_owners_once_and_secrets_to_nobody(rig, caplog):
    caplog.set_level(logging.INFO)
    rig.configure("demo", api_token="hunter22", keywords=["python"])
    await rig.install(ANYTHING)
    for _ in range(2):
        with pytest.raises(PluginFailed, match=r"^the demo plugin failed"):
            await rig.ask("do raise KeyError(plugin.settings['api_token'])")
    [told] = rig.services.told
    assert "KeyError: '***' (__init__.py, line" in told
    await rig.until(lambda: "Traceback" in caplog.text)
    assert "hunter22" not in caplog.text
    with pytest.raises(PluginFailed, match=r"^No python, \*\*\*\.$") as caught:
        await rig.ask("do raise PluginError('No python, hunter22.', retry_after=7)")
    assert caught.value.retry_after == 7
    assert (rig.status.calls, rig.status.failures, rig.status.restarts) == (3, 3, 0)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("os._exit(4)", "status 4"),
        ("ctypes.string_at(0)", "signal 11"),
        ("time.sleep(999)", "took longer"),
        ("re.match('(a+)+b', 'a' * 99)", "took longer"),
        ("kept.append(bytearray(2**30))", "more than 512 MB"),
        ("os.write(4, b'nonsense\\n'); time.sleep(999)", "unreadable"),
    ],
)
@ensureDeferred
async def test_a_crash_costs_one_call_and_frees_the_state(rig, monkeypatch, code, cause):
    await rig.install(ANYTHING)
    pid = rig.status.pid
    with monkeypatch.context() as patch:
        if cause == "took longer":
            patch.setitem(limits.DEADLINES, "command", 0.3)
        with pytest.raises(PluginFailed):
            await rig.ask(f"do with plugin.state.edit('k', []) as v: v.append(1); {code}")
    assert await rig.ask("do with plugin.state.edit('k', []) as v: reply = str(v)") == ["[]"]
    [told] = rig.services.told
    assert cause in told and cause in str(rig.status.trouble)
    await rig.until(lambda: ended(pid))


@ensureDeferred
async def test_a_call_that_hangs_does_not_cut_another_short(rig, monkeypatch):
    await rig.install(ANYTHING)
    gate = rig.services.gates["gate"] = Deferred()
    patient = rig.ask("do plugin.say('gate', 'waiting')")
    monkeypatch.setitem(limits.DEADLINES, "command", 0.1)
    with pytest.raises(PluginFailed):
        await rig.ask("do time.sleep(999)")
    gate.callback(None)
    assert await patient == ["done"]


@ensureDeferred
async def test_repeated_crashes_back_off_and_are_reported(rig):
    reports = []
    rig.registry.crashing.add(lambda package, cause: reports.append((package.version, str(cause))))
    await rig.install(ANYTHING)
    waits = []
    while not reports:
        with pytest.raises(PluginFailed) as caught:
            await rig.ask("do os._exit(1)")
        if wait := caught.value.retry_after:
            waits.append(wait)
            until = rig.reactor.seconds() + wait
            await rig.until(lambda until=until: rig.reactor.seconds() > until)
    assert reports == [("1", "its process exited with status 1")]
    assert waits and rig.status.restarts == 3 and len(rig.services.told) == 1
    with pytest.raises(PluginFailed, match="starts again in"):
        await rig.ask("do pass")
    await rig.install(ANYTHING)
    assert await rig.ask("do pass") == ["done"]


@ensureDeferred
async def test_more_calls_than_threads_all_get_their_answer(rig):
    await rig.install(ANYTHING)
    answers = await gatherResults([rig.ask(f"do reply = '{n}'") for n in range(500)])
    assert answers == [[str(n)] for n in range(500)]


@ensureDeferred
async def test_the_environment_is_clean_and_the_folder_untouched(rig, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "secret")
    package = rig.package("import json\nfrom .inner import json as ours\n" + ANYTHING, "json")
    (package.folder / "inner").mkdir()
    (package.folder / "inner" / "json.py").write_text("WORD = 'ours'")
    (package.folder / "words.txt").write_text("packaged")
    before = sorted(package.folder.rglob("*"))
    await rig.registry.swap(package, rig.setups["demo"])
    assert await rig.ask("do reply = [json.dumps(os.getenv('PGPASSWORD')), ours.WORD]") == [
        "null",
        "ours",
    ]
    assert await rig.ask("do reply = (plugin.files / 'words.txt').read_text()") == ["packaged"]
    assert sorted(package.folder.rglob("*")) == before


@ensureDeferred
async def test_stopping_ends_a_hung_plugin_and_what_it_started(rig, monkeypatch):
    monkeypatch.setattr(limits, "STOP", 0.1)
    await rig.install(ANYTHING)
    [sleeper] = await rig.ask("do reply = str(subprocess.Popen(['sleep', '999']).pid)")
    hung = rig.ask("do time.sleep(999)")
    await rig.registry.stop()
    with pytest.raises(PluginFailed):
        await hung
    await rig.until(lambda: ended(int(sleeper)))
    assert not rig.services.told


DAEMON = """
import sys
from pathlib import Path
from twisted.internet.task import react
from feedhost.plugin_host.package import read_package
from feedhost.plugin_host.setup import Setup
from feedhost.plugin_host.registry import Registry

class Services:
    async def say(self, room, text):
        print(text, flush=True)

package = read_package(Path(sys.argv[1]))
react(lambda reactor: Registry(reactor, Services(), set).swap(package, Setup()))
"""
STUCK = """
import ctypes, signal, subprocess, threading
signal.signal(signal.SIGIO, signal.SIG_IGN)
sleeper = subprocess.Popen(["sleep", "999"])
line = '{"id": 9, "request": "say", "with": {"room": "", "text": "%d %d"}}\\n'
line = (line % (os.getpid(), sleeper.pid)).encode()
libc = ctypes.PyDLL(None)  # These calls keep the interpreter's lock.
sys.setswitchinterval(999)
libc.write(4, line, len(line))
libc.sleep(999)
"""


@ensureDeferred
async def test_no_child_outlives_kill_9_even_with_its_interpreter_stuck(rig):
    command = [sys.executable, "-c", DAEMON, rig.package(STUCK).folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as daemon:
        pids = [int(pid) for pid in daemon.stdout.readline().split()]
        alive = [not ended(pid) for pid in pids]
        daemon.kill()
    assert alive == [True, True]
    await rig.until(lambda: all(map(ended, pids)))


@ensureDeferred
async def test_a_service_that_will_not_stop_is_ended_and_its_successor_started(rig, monkeypatch):
    monkeypatch.setitem(limits.DEADLINES, "stop", 0.1)
    code = """
        @plugin.service
        def deaf(stopping):
            plugin.say("room", str(os.getpid()))
            time.sleep(1000)
    """
    await rig.install(code)
    services = ServiceHooks(rig.reactor, rig.registry, Locks(rig.reactor, False, None))
    services.start()
    await rig.until(lambda: rig.services.said)
    await rig.install(code)
    await rig.until(lambda: len(rig.services.said) == 2)
    assert not psutil.pid_exists(int(rig.services.said[0][1]))
    assert "did not return within 0.1 seconds" in rig.services.told[0]
    await services.stop()
    assert not psutil.pid_exists(int(rig.services.said[1][1]))
