"""The daemon with the matrix plugin, against Synapse."""

import itertools
import random
import re
import shutil
import time

import pytest

from tests.e2e.harness import Feedhost
from tests.matrix.test_plugin import PLUGIN
from tests.servers.irc import Ngircd
from tests.servers.matrix import PASSWORD
from tests.servers.process import free_port, wait_for
from tests.servers.xmpp import Prosody


class Stage:
    """The bot in a plain room and an encrypted one. Alice made both, and owns the bot."""

    def __init__(self, fh, account, alice):
        self.fh, self.account, self.alice = fh, account, alice
        self.plain, self.secret = alice.create(), alice.create(encrypted=True)
        self.names = {self.plain: alice.alias(self.plain), self.secret: self.secret}
        (token := fh.home.parent / "token").write_text(f"{account.token}\n")
        self.chat = {
            "url": account.url,
            "server": account.server.url,
            "token_file": str(token),
            "rooms": [*self.names.values()],
            "owners": [alice.id],
            "rate": 1000,
        }
        self.configure()
        fh("plugin", "install", "matrix")

    def configure(self, **chat):
        self.chat |= chat
        self.fh.configure(
            chat={"net": self.chat},
            fetch={"allow_private": ["127.0.0.1/32"], "interval": "1s"},
            announce={"template": "$title", "burst": 0},
        )

    def start(self):
        self.daemon = self.fh.start()
        for room, name in self.names.items():
            self.daemon.wait_for_log(f"net/{name}: joined")
            self.alice.wait_to_see(room, self.account.id)
        return self

    def ask(self, room, text, answer="", person=None):
        person = person or self.alice
        start = len(person.heard)
        person.say(room, text)
        return person.wait_to_hear(answer, start)


@pytest.fixture
def stage(fh, account, alice):
    return Stage(fh, account, alice)


def test_commands_rights_announcements_and_login(stage, fh, alice, synapse, blog):
    fh.configure(web={"listen": f"127.0.0.1:{free_port()}"})
    assert fh("check", "--connect").count("joined, and may speak") == 2
    bob = synapse.person("bob")
    bob.join(stage.secret)
    stage.start()
    bob.wait_to_see(stage.secret, stage.account.id)
    stage.ask(stage.secret, f"!subscribe {blog.url}", "only for", bob)
    alice.set_level(stage.secret, bob.id, 50)
    assert stage.ask(stage.secret, f"!subscribe {blog.url}", "Town news", bob).encrypted
    stage.ask(stage.plain, f"{stage.account.id}: subscribe {blog.url}", "Town news")
    stage.ask(stage.plain, "!watch --me rain", "rain")

    blog.publish("Rain <ahead> @room")
    wait_for(lambda: sum("Rain" in text for text in alice.texts()) == 2, alice.texts)
    lines = {said.room: said for said in alice.heard if "Rain" in said.text}
    assert lines[stage.secret].encrypted
    assert lines[stage.secret].content["msgtype"] == "m.notice"
    assert lines[stage.secret].content["m.mentions"] == {}
    assert lines[stage.plain].content["m.mentions"] == {"user_ids": [alice.id]}
    assert "&lt;ahead&gt;" in lines[stage.plain].content["formatted_body"]

    alice.say(stage.plain, "!login")
    [direct] = wait_for(lambda: alice.invitations, lambda: f"an invitation: {alice.texts()}")
    alice.join(direct)
    link = alice.wait_to_hear("/login/")
    assert (link.room, link.encrypted) == (direct, True)
    bob_direct = bob.create(is_direct=True, invite=[stage.account.id])
    stage.ask(bob_direct, f"timezone {stage.secret} Lima", "Lima", bob)
    assert (
        "Lima"
        not in stage.ask(bob_direct, f"timezone {stage.names[stage.plain]} Lima", "", bob).text
    )
    assert stage.daemon.stop() == 0
    assert stage.account.token not in "\n".join(stage.daemon.log)


def test_an_invitation_and_an_upgrade(stage, fh, alice, blog):
    bot = stage.start().account.id
    old = alice.create(preset="private_chat", encrypted=True, invite=[bot])
    alice.wait_to_see(old, bot)
    stage.ask(old, f"!subscribe {blog.url}", "Town news")
    stage.ask(old, "!set town-news notice off")
    new = alice.call("POST", "rooms", old, "upgrade", new_version="12")["replacement_room"]
    blog.publish("Moved house")
    stage.daemon.wait_for_log("it was upgraded")
    alice.call("POST", "rooms", new, "invite", user_id=bot)
    said = alice.wait_to_hear("Moved house")
    assert (said.room, said.content["msgtype"]) == (new, "m.text")
    stage.ask(new, "!feeds", "town")


def test_a_backup_restored_into_an_empty_home(stage, fh, alice, tmp_path):
    """It takes one of the server's five logins."""
    stage.configure(token_file=None, password=PASSWORD)
    stage.start().ask(stage.secret, "!timezone Paris", "Paris")
    fh("backup", tmp_path / "backup.db")
    devices = stage.account.devices()
    alice.new_room_key(stage.secret)
    stage.ask(stage.secret, "!timezone Tokyo", "Tokyo")
    assert stage.daemon.stop() == 0

    stage.fh = restored = Feedhost(tmp_path / "new home")
    try:
        restored("restore", tmp_path / "backup.db")
        stage.configure()
        assert "Paris" in stage.start().ask(stage.secret, "!timezone").text
        assert stage.account.devices() == devices
    finally:
        restored.close()


def test_one_command_joins(fh, account, alice, blog):
    alias = alice.alias(room := alice.create())
    join = "--join", f"{account.url}/{alias}"
    fh.environment["FEEDHOST_PASSWORD"] = "not tried"
    assert "feedhost plugin install matrix" in fh.fails("run", *join)
    fh("plugin", "install", "matrix")
    chat = {"url": account.url, "server": account.server.url, "token": account.token}
    fh.configure(chat={"net": chat})
    fh.start("--join", f"matrix:r/{alias[1:]}", "--feed", blog.url)
    alice.wait_to_see(room, account.id)
    alice.say(room, "!latest")
    alice.wait_to_hear("First post")


def test_relay_bridges_it_with_irc_and_xmpp(stage, fh, alice, certificates):
    with Ngircd() as irc, Prosody(certificates) as xmpp:
        people = {"irc": (irc, irc.user("ivy")), "xmpp": (xmpp, xmpp.user("xena"))}
        bridge, chats = [f"net/{stage.secret}"], {}
        for name, (server, person) in people.items():
            person.join(room := server.room("news"))
            chats[name] = server.settings | {"rooms": [room], "rate": 1000}
            bridge.append(f"{name}/{room}")
        fh.configure(ca_file=xmpp.ca_file, chat=chats, plugins={"relay": {"bridges": [bridge]}})
        fh("plugin", "install", "relay")
        stage.start()
        for room in bridge:
            stage.daemon.wait_for_log(f"{room}: joined")
        alice.say(stage.secret, "two\nlines")
        for server, person in people.values():
            assert person.wait_to_hear("two").text == f"<{alice.account.localpart}> two lines"
            person.say(server.room("news"), "hello")
            assert alice.wait_to_hear(f"<{person.nick}> hello").encrypted
        fh.close()


def test_soak_kills_restarts_and_updates(stage, fh, alice, synapse, blog, tmp_path, soak):
    """Each fault strikes at about the time when an item is on its way to both rooms."""
    shutil.copytree(PLUGIN, copy := tmp_path / "matrix")
    for name in stage.names.values():
        fh("add", blog.url, "--to", f"net/{name}")
    stage.start()
    chance, numbers = random.Random(1), itertools.count(1)

    def kill(command):
        stage.daemon.kill()
        command()
        stage.daemon = fh.start(wait=False)

    def restart(command):
        synapse.restart()
        command()

    def update(command):
        version = f"version {next(numbers)} connects"
        code = (PLUGIN / "__init__.py").read_text()
        (copy / "__init__.py").write_text(f"{code}        plugin.log({version!r})\n")
        start = len(stage.daemon.log)
        fh("plugin", "install", copy)
        command()
        stage.daemon.wait_for_log(version, start)

    faults = [kill] * 50 + [restart] * 10 + [update] * 20 if soak else [kill, restart, update]
    chance.shuffle(faults)
    expected = {room: [] for room in stage.names}
    for number, fault in enumerate(faults):
        title, zone = f"story {number}.", ["Paris", "Tokyo", "Lima"][number % 3]
        room = [stage.secret, stage.plain][number % 2]
        start, fetches = len(alice.heard), blog.web.hits(blog.path)
        blog.publish(title)
        wait_for(lambda n=fetches: blog.web.hits(blog.path) > n, "a poll")
        time.sleep(chance.uniform(0, 0.2))
        fault(lambda room=room, zone=zone: alice.say(room, f"!timezone {zone}"))
        for each in expected:
            expected[each] += [title] + [zone] * (each == room)
        wait_for(
            lambda start=start: len(alice.heard) >= start + 3,
            lambda fault=fault: f"{fault}: {alice.texts()[-6:]} {stage.daemon.log}",
            timeout=120,
        )
    for room, lines in expected.items():
        stage.ask(room, "!timezone Oslo", "Oslo")
        said = [
            re.search(r"story \d+\.|Paris|Tokyo|Lima", text)[0] for text in alice.texts(room)[:-1]
        ]
        assert sorted(said) == sorted(lines)
    assert alice.unreadable == []
    assert stage.account.devices() == {stage.account.device}
