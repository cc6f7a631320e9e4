"""A slow or noisy plugin costs the others, and the daemon, little."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest_twisted import ensureDeferred
from twisted.internet.defer import CancelledError, Deferred, gatherResults
from twisted.internet.task import Clock
from twisted.internet.testing import StringTransport

from feedhost.chat.network import Offline
from feedhost.model import Entry, Item
from feedhost.plugin_host import lines, reporter, throttle
from feedhost.plugin_host.registry import PluginFailed
from feedhost.plugin_host.services import FeedInfo
from feedhost.sdk import limits

SLOW = """
def wait(*arguments):
    plugin.say("gate", "waiting")

plugin.before_store(chosen="feeds")(wait)
plugin.source(chosen="feeds")(wait)
plugin.claim(chosen="feeds")(wait)
plugin.widget("below")(wait)
plugin.command("ping")(lambda call: "pong")
"""
CHOSEN, OTHER = (FeedInfo(name, f"https://example.org/{name}") for name in ("chosen", "other"))
ENTRY = Entry("1", "Title")


def calls(registry, feed):
    return {
        "before_store": lambda: registry.hooks.transform(feed, [ENTRY]),
        "source": lambda: registry.hooks.read_source(feed.url, "text/html", b"<p>"),
        "claim": lambda: registry.hooks.read_claimed(feed.url),
        "widget": lambda: registry.hooks.widgets([Item(1, 1, 0, 0, None, ENTRY)]),
    }


async def install_slow(rig):
    rig.configure("demo", feeds=[CHOSEN.url])
    await rig.install(SLOW)
    gate = rig.services.gates["gate"] = Deferred()
    return gate


@pytest.mark.parametrize("kind", ["before_store", "source", "claim"])
@ensureDeferred
async def test_a_slow_hook_delays_neither_other_feeds_nor_its_plugins_commands(rig, kind):
    gate = await install_slow(rig)
    call = calls(rig.registry, CHOSEN)[kind]
    waiting = [Deferred.fromCoroutine(call()) for _ in range(2 * limits.CONCURRENT_CALLS)]
    await rig.until(lambda: len(rig.services.said) == limits.CONCURRENT_CALLS)
    assert await calls(rig.registry, OTHER)[kind]() in (None, [ENTRY])
    assert await rig.ask("ping") == ["pong"]
    assert not rig.status.failures and len(rig.services.said) == limits.CONCURRENT_CALLS
    gate.callback(None)
    await gatherResults(waiting)


@pytest.mark.parametrize("kind", ["before_store", "source", "claim", "widget"])
@ensureDeferred
async def test_a_cancelled_call_is_not_taken_for_a_result(rig, kind):
    gate = await install_slow(rig)
    waiting = Deferred.fromCoroutine(calls(rig.registry, CHOSEN)[kind]())
    await rig.until(lambda: rig.services.said)
    waiting.cancel()
    gate.callback(None)
    with pytest.raises(CancelledError):
        await waiting


@ensureDeferred
async def test_a_slow_swap_delays_no_other_and_keeps_its_commands(rig):
    recording, recorded = Deferred(), Deferred()

    async def record(declarations):
        recording.callback(None)
        await recorded

    ping = "plugin.command('ping')(lambda call: 'pong')"
    slow = Deferred.fromCoroutine(rig.registry.swap(rig.package(ping), rig.setups["demo"], record))
    await recording
    await rig.install("", "other")
    with pytest.raises(PluginFailed, match="as demo has"):
        await rig.install(ping, "other")
    await rig.registry.remove("other")
    recorded.callback(None)
    await slow


@given(st.lists(st.integers(0, 30), min_size=1).filter(any))
def test_a_pipe_is_read_no_faster_than_its_budget(costs):
    clock, pipe, spent = Clock(), StringTransport(), 0
    limit = throttle.Throttle(clock, pipe, (10, 20), clock.seconds)
    for cost in costs:
        assert spent <= 20 + 10 * clock.seconds()
        limit.spend(cost)
        spent += cost
        assert spent >= 19 or pipe.producerState == "producing"
        while pipe.producerState == "paused":
            clock.advance(0.01)


@pytest.mark.parametrize(
    "flood", ["os.write(1, b'x' * 9000)", "os.write(2, b'x\\n' * 4500)", "plugin.log('x')"]
)
@ensureDeferred
async def test_a_plugin_that_floods_a_pipe_is_made_to_wait(rig, monkeypatch, flood):
    pauses, spend = [], throttle.Throttle.spend

    def watch(self, cost):
        spend(self, cost)
        pauses.append(self._resuming)

    monkeypatch.setattr(throttle.Throttle, "spend", watch)
    for budget in ("OUTPUT_READS", "REQUESTS"):
        monkeypatch.setattr(throttle, budget, (200, 20))
    await rig.install(
        f"plugin.command('flood')(lambda call: str(len([{flood} for _ in 'x' * 60])))"
    )
    assert await rig.ask("flood") == ["60"]
    assert any(pauses)


@ensureDeferred
async def test_a_plugin_cannot_flood_the_owners(rig):
    await rig.install("for number in range(100): plugin.tell_owners(str(number))")
    assert reporter.NOTES_A_MINUTE <= len(rig.services.told) <= 2 * reporter.NOTES_A_MINUTE


@ensureDeferred
async def test_lines_wait_for_only_so_many_rooms(rig, monkeypatch):
    async def say(room, text):
        if room.startswith("away"):
            raise Offline("general.quoted", text="not connected")

    monkeypatch.setattr(lines, "MAX_ROOMS", 3)
    rig.services.say = say
    await rig.install("""
        @plugin.command("spread")
        def spread(call):
            for number in range(4):
                plugin.say(f"{call.text}/{number}", "hello", wait=False)
    """)
    await rig.ask("spread here")
    with pytest.raises(PluginFailed, match="waiting for 3 rooms"):
        await rig.ask("spread away")
