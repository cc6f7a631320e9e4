"""The dispatcher on a fake clock, with made-up commands and no daemon."""

from types import SimpleNamespace as Bag

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock, deferLater

from feedhost.chat.network import Message, Rights
from feedhost.commands.backlog import MOST_BYTES_IN_A_LINE
from feedhost.commands.dispatch import MOST_ANSWERS_OWED, PATIENCE_SECONDS, Dispatcher
from feedhost.commands.flood import BURST, SECONDS_EACH
from feedhost.commands.table import Command
from feedhost.problems import FeedhostError, Problem


class Bot:
    def __init__(self):
        self.clock, self.date = Clock(), 1e9
        self.lag, self.language = 0, "en"
        self.lines, self.obeyed, self.feeds, self.slow = [], [], set(), {}
        hooks = Bag(commands={}, heard=lambda message: None, command=self.from_plugin)
        self.plugins = Bag(hooks=hooks)
        networks = Bag(prefix=lambda network: "!", say=self.say)
        networks.languages = Bag(of=lambda place: self.language)
        core = Bag(
            reactor=self.clock, now=lambda: self.date, plugins=self.plugins, networks=networks
        )
        commands = [
            Command("feeds", "", "", None, Rights.ANYONE, self.obey),
            Command("pause", "", "", None, Rights.OPERATOR, self.obey),
            Command("refresh", "NAME", "", None, Rights.OPERATOR, self.obey),
            Command("subscribe", "URL", "", None, Rights.OPERATOR, self.subscribe),
            Command("set", "NAME", "", None, Rights.OPERATOR, self.set),
        ]
        self.dispatcher = Dispatcher(core, commands, self.clock.seconds)

    def hear(self, *texts, rights=Rights.OPERATOR, nick="al"):
        for text in texts:
            self.dispatcher.heard(
                Message("net", "#room", nick, nick, None, nick, rights, f"!{text}", our_nick="bot")
            )

    def wait(self, seconds):
        self.clock.pump([1] * seconds)

    def install(self, name):
        self.plugins.hooks.commands[name] = Bag(name=name, usage="", help="", rights=Rights.ANYONE)

    async def say(self, place, line, reply):
        self.lines.append(line.text)
        if self.lag:
            await deferLater(self.clock, self.lag)

    async def obey(self, call):
        self.obeyed.append(call.message.text[1:])
        return f"Done: {call.message.text[1:]}."

    async def subscribe(self, call):
        if call.text in self.slow:
            await self.slow[call.text]
        self.feeds.add(call.text)
        return await self.obey(call)

    async def set(self, call):
        if call.text not in self.feeds:
            raise FeedhostError(Problem.quoting(f"there is no feed called {call.text}"))
        return await self.obey(call)

    async def from_plugin(self, name, text, message):
        return "From the plugin."


@pytest.fixture
def bot():
    return Bot()


def test_a_paste_is_obeyed_at_once_and_every_line_answered_at_a_calm_pace(bot):
    paste = [f"{verb} é{n}" for n in range(60) for verb in ("subscribe", "set")]
    bot.hear(*paste, "pause")
    assert bot.obeyed == [*paste, "pause"]
    bot.wait(3 * SECONDS_EACH)
    assert len(bot.lines) == BURST + 3
    bot.wait(60)
    assert " | ".join(bot.lines).split(" | ") == [f"Done: {each}." for each in bot.obeyed]
    assert max(len(line.encode()) for line in bot.lines) <= MOST_BYTES_IN_A_LINE
    assert not bot.clock.getDelayedCalls()


def test_an_owners_paste_does_not_overfill_the_networks_queue(bot):
    bot.lag = 2
    bot.hear(*["pause"] * 100, rights=Rights.OWNER)
    assert (len(bot.obeyed), len(bot.lines)) == (100, BURST)
    bot.wait(60)
    assert "".join(bot.lines).count("Done") == 100


def test_reading_and_setting_up_do_not_use_up_each_other(bot):
    bot.hear(*["feeds"] * 20, "pause")
    assert bot.lines[-1] == "Done: pause."
    bot.hear(*["pause"] * 20, "feeds", nick="bo")
    assert bot.lines[-1] == "Done: feeds."


def test_past_every_limit_a_change_is_refused_aloud(bot):
    bot.hear(*["pause"] * (BURST + MOST_ANSWERS_OWED + 2), "subscribe a", *["refresh a"] * 9)
    bot.wait(1)
    refusal = "al: slow down, please; I did not obey pause (2 times), subscribe, refresh."
    assert bot.lines[-1] == refusal


@pytest.mark.parametrize("rights", [Rights.ANYONE, Rights.OPERATOR])
def test_nobody_can_make_the_bot_flood(bot, rights):
    bot.install("vote")
    for _ in range(100):
        bot.hear(*["feeds", "pause", "vote", "set nothing"] * 5, rights=rights)
        bot.wait(1)
    assert len(bot.lines) <= 3 * (BURST + 100 / SECONDS_EACH)
    assert any("did not obey vote" in line for line in bot.lines)
    assert ("pause" in bot.obeyed) == (rights == Rights.OPERATOR)


def test_setting_the_date_back_locks_nobody_out(bot):
    bot.hear("feeds", rights=Rights.ANYONE)
    bot.date -= 7200
    bot.hear("feeds", rights=Rights.ANYONE)
    assert bot.obeyed == ["feeds", "feeds"]


def test_a_slow_subscribe_holds_up_only_what_needs_its_feed(bot):
    bot.slow["far"] = Deferred()
    bot.hear("subscribe far", "pause", "set far", "set typo")
    bot.hear("feeds", nick="bo")
    assert bot.obeyed == ["feeds"]
    bot.wait(PATIENCE_SECONDS)
    assert bot.obeyed == ["feeds", "pause"]
    bot.wait(20)
    bot.slow["far"].callback(None)
    assert bot.obeyed == ["feeds", "pause", "subscribe far", "set far"]
    assert bot.lines[-1] == "Sorry, there is no feed called typo."


def test_a_long_queue_behind_a_slow_command_is_all_obeyed(bot):
    bot.slow["far"] = Deferred()
    bot.hear("subscribe far", *["pause"] * 900)
    bot.slow["far"].callback(None)
    assert len(bot.obeyed) == 901


def test_a_plugin_never_shadows_a_built_in_command(bot):
    bot.install("pause"), bot.install("vote")
    bot.hear("pause", "vote", rights=Rights.ANYONE)
    bot.hear("pause")
    assert bot.lines[0].startswith("Sorry, pause is only for")
    assert bot.lines[1:] == ["From the plugin.", "Done: pause."]
