"""A whole chat network from a plugin."""

import itertools
import shutil
import threading
from pathlib import Path

import pytest

from tests.e2e.harness import PROGRAM, Daemon
from tests.servers.process import wait_for
from tests.servers.toychat import ToyChat
from tests.updates.publishing import excuse_plugin_tracebacks, write_plugin

SOURCE = Path(__file__).parent / "plugins" / "toychat"


class Toy:
    def __init__(self, fh, server, folder):
        self.fh, self.server, self.folder = fh, server, folder
        self.versions = itertools.count(1)
        self.chat = {"url": server.url, "password": "opensesame", "rate": 1000}
        self.configure(rooms=["Lobby"], owners=["alice"])
        shutil.copytree(SOURCE, folder)

    def configure(self, **chat):
        self.chat |= chat
        self.fh.configure(chat={"net": self.chat}, fetch={"allow_private": ["127.0.0.1/32"]})

    def install(self, overlap=True):
        code = (SOURCE / "__init__.py").read_text().replace("overlap=True", f"overlap={overlap}")
        (self.folder / "__init__.py").write_text(f"{code}# {next(self.versions)}\n")
        self.fh("plugin", "install", self.folder)

    def start(self):
        self.daemon = self.fh.start()
        self.daemon.wait_for_log("net/Lobby: joined")
        return self

    def ask(self, text, target="Lobby", **more):
        before = len(self.server.texts(target))
        self.server.speak(text, **more)
        return wait_for(lambda: self.server.texts(target)[before:], lambda: self.daemon.log)[0]

    def wait_to_hear(self, fragment, target="Lobby"):
        def found():
            return [line for line in self.server.texts(target) if fragment in line]

        return wait_for(found, lambda: f"{fragment}: {self.daemon.log}")


@pytest.fixture
def toy(fh, tmp_path):
    with ToyChat() as server:
        yield Toy(fh, server, tmp_path / "toy")
        fh.close()


def test_the_config_is_held_to_what_the_plugin_declares(fh, toy):
    for command in ("check", "run"):
        assert "Run: feedhost plugin install toy" in fh.fails(command)
    toy.install()
    assert "net/Lobby: joined, and may speak" in fh("check", "--connect")
    assert toy.server.said == []
    toy.configure(rooms=["#lobby"])
    assert "chat.net.rooms: '#lobby' is not a room's name, such as Lobby" in fh.fails("check")
    toy.configure(rooms=["Lobby"], token="abc")
    assert "chat.net.token: it has no effect" in fh.fails("check")


def test_a_room_that_the_plugin_rules_out_is_refused_where_it_is_typed(fh, toy, blog):
    toy.install()
    assert "such as Lobby" in fh.fails("add", blog.url, "--to", "net/#lobby")
    assert "such as Lobby" in toy.start().ask("!join #lobby", nick="alice")


def test_rooms_rights_commands_and_announcements(fh, toy, blog):
    toy.install()
    server = toy.start().server
    assert "only for" in toy.ask(f"!subscribe {blog.url}", nick="bob")
    assert "Town news" in toy.ask(f"!subscribe {blog.url} town", nick="bob", operator=True)
    assert "only for my owners" in toy.ask("!join Other", nick="bob", operator=True)
    assert "First post" in toy.ask("bot: latest", nick="bob", thread="t1")
    assert server.said[-1]["thread"] == "t1"
    assert "no such command" in toy.ask("hello", "bob", room=None, nick="bob")
    assert "@carol" in toy.ask("!watch --me rain", nick="carol", mention="@carol", operator=True)
    toy.ask("!set town notice on")
    blog.publish("Rain ahead")
    fh("refresh", "--all")
    assert toy.wait_to_hear("Rain ahead")[0].startswith("@carol: [Town news]")
    assert (server.said[-1]["mentions"], server.said[-1]["notice"]) == (["@carol"], True)

    server.push(invited="Trap", by="bob")
    server.push(invited="Staff", by="alice")
    toy.daemon.wait_for_log("net/Staff: joined")
    toy.ask("!part Staff")
    wait_for(lambda: any(each.get("part") == "Staff" for each in server.requests), "the part")
    assert not any("Trap" in each.values() for each in server.requests)

    # A message that comes again after a crash is not obeyed again.
    toy.ask("!timezone Paris", id="once")
    toy.daemon.kill()
    toy.start().ask("!timezone Tokyo")
    server.speak("!timezone Paris", id="once")
    assert "Tokyo" in toy.ask("!timezone")


def test_a_line_is_sent_until_it_is_confirmed(fh, toy, blog):
    toy.install()
    fh("add", blog.url, "--to", "net/Lobby")
    server = toy.start().server
    troubles = [server.drop, lambda: {"wait": 0.05}, lambda: server.push(kicked="Lobby")]

    def answer(request):
        return (troubles.pop()() or {"lost": True}) if "say" in request and troubles else {}

    server.answer = answer
    blog.publish("One", "Two")
    fh("refresh", "--all")
    toy.wait_to_hear("Two")
    assert [text.split()[2] for text in server.texts()] == ["One", "Two"]
    tries = [each["id"] for each in server.requests if "One" in each.get("text", "")]
    assert (len(tries), len(set(tries)), len(server.logins)) == (4, 1, 2)

    server.answer = lambda request: {"refused": "you are muted"} if "say" in request else {}
    blog.publish("Three")
    fh("refresh", "--all")
    toy.daemon.wait_for_log("you are muted")


def test_a_wrong_password_is_not_tried_again_and_never_shown(fh, toy):
    toy.install()
    toy.server.answer = lambda request: {"refused": f"{request['login']} is wrong"}
    told = fh.start().wait_for_log("is wrong")
    assert "75 minutes" in told
    assert "opensesame" not in told + fh("status")


def test_dev_connects_only_to_the_networks_that_are_named(fh, toy):
    command = [PROGRAM, "plugin", "dev", toy.folder]
    assert "has no [chat.nett]" in fh.fails(*command[1:], "--chat", "nett")
    fh.daemons.append(alone := Daemon(command, fh.environment))
    alone.wait_for_line("run this with --chat NAME")
    assert alone.stop() == 0 and "net: connected" not in str(alone.log)
    fh.daemons.append(dev := Daemon([*command, "--chat", "net"], fh.environment))
    toy.daemon = dev
    dev.wait_for_log("net/Lobby: joined")
    assert "UTC" in toy.ask("!timezone")
    dev.type("timezone")
    dev.wait_for_line("UTC")


def test_why_a_hook_fails_is_not_shown_in_a_room(fh, toy, tmp_path):
    toy.install()
    fails = "plugin.command('fail')(lambda call: str(int('private matter')))"
    fh("plugin", "install", write_plugin(tmp_path / "echo", 1, fails))
    toy.start()
    for _ in range(3):
        toy.ask("!fail", nick="alice")
    toy.daemon.wait_for_log("keeps failing")
    toy.ask("!plugin list", nick="alice")
    toy.wait_to_hear("echo keeps failing: say `plugin list` to me in private")
    assert "private matter" not in str(toy.server.texts("Lobby"))
    assert "private matter" in fh("plugin", "list")
    excuse_plugin_tracebacks(fh)


def test_a_removed_plugin_takes_its_network_down_until_it_returns(fh, toy):
    toy.install()
    toy.start()
    assert "[chat.net] is down without it" in fh("plugin", "remove", "toy")
    toy.daemon.wait_for_log("Run: feedhost plugin install toy")
    seen = len(toy.daemon.log)
    toy.install()
    toy.daemon.wait_for_log("net/Lobby: joined", seen)
    assert "UTC" in toy.ask("!timezone")
    assert toy.daemon.stop() == 0


@pytest.mark.parametrize("overlap", [True, False])
def test_soak_a_swap_loses_no_line_and_no_command(fh, toy, blog, overlap, soak):
    """Without `overlap`, what is said between two connections is for the plugin to catch up on."""
    toy.install(overlap)
    fh.configure(announce={"burst": 0})
    fh("add", blog.url, "--to", "net/Lobby")
    server, enough, asked = toy.start().server, threading.Event(), []
    posts = [f"Post{number}" for number in range(2000 if soak else 150)]

    def slowly(request):
        enough.wait(0.02)  # so that the lines last through the swaps
        return {}

    server.answer = slowly

    def keep_asking():
        while overlap and not enough.is_set():
            asked.append(toy.ask("timezone", "alice", room=None))

    (asking := threading.Thread(target=keep_asking)).start()
    blog.publish(*posts)
    fh("refresh", "--all")
    for swaps in range(2, 52 if soak else 5):
        toy.install(overlap)
        wait_for(lambda n=swaps: (len(server.logins), len(server.clients)) == (n, 1), "the swap")
    enough.set()
    asking.join()
    toy.wait_to_hear(posts[-1])
    assert [text.split()[2] for text in server.texts()] == posts
    assert server.texts("alice") == asked
    assert bool(asked) == overlap
    assert len([line for line in toy.daemon.log if "net" in line]) == 2  # connected, and joined
