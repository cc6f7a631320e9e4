"""The matrix plugin in a `FakeHost`, against Synapse."""

import importlib
import json
import ssl
from contextlib import contextmanager
from pathlib import Path

import pytest
import trustme
from vodozemac import Account, Ed25519PublicKey, Ed25519Signature

from feedhost.sdk import Line, Message, PluginError, Refused, Span
from feedhost.sdk.testing import FakeHost
from tests.servers.matrix import PASSWORD
from tests.servers.process import wait_for
from tests.servers.proxy import Proxy
from tests.servers.web import WebServer

PLUGIN = Path(__file__).parents[2] / "plugins" / "matrix"


class Bot:
    def __init__(self, account, owner):
        self.account, self.id, self.host = account, account.id, FakeHost(PLUGIN)
        self.settings = {"server": account.server.url, "token": account.token, "owners": (owner,)}

    @contextmanager
    def connect(self, *rooms, **settings):
        chat = self.host.connect(self.account.url, **self.settings | settings)
        chat.rooms += rooms
        with chat:
            for room in rooms:
                chat.join(room)
            yield chat

    def module(self, name):
        return importlib.import_module(f".{name}", self.host.module.__name__)

    @contextmanager
    def rolled_back(self):
        """What it stores within the block is lost, as when a backup is restored."""
        before = dict(self.host._state)
        yield
        self.host._state = before


@pytest.fixture
def bot(account, alice):
    return Bot(account, alice.id)


def test_who_said_what(bot, alice, synapse):
    room, bob = alice.create(), synapse.person("bob")
    alias = alice.alias(room)
    bob.call("PUT", "profile", bob.id, "displayname", displayname=alice.account.localpart)
    with bot.connect(nick="Herald") as chat:
        alice.say(room, "before the join")
        chat.join(alias)
        root = alice.say(room, "Herald: hello")
        name = alice.account.localpart
        user = alice.id
        assert chat.heard()._replace(operates=()) == Message(
            alias, name, "Herald: hello", user, user, user, True, id=root
        )

        bob.join(room)
        bob.say(room, "a notice", msgtype="m.notice")
        bob.say(room, "ill-formed", **{"formatted_body": 5, "m.relates_to": {"m.in_reply_to": 1}})
        chat.say(alias, "an echo")
        bob.say(room, "waves", msgtype="m.emote")
        heard = chat.heard()
        assert (heard.text, heard.action, heard.operator) == ("waves", True, False)
        assert heard.nick == f"{name} ({bob.id})"

        alice.set_level(room, bob.id, 50)
        bob.say(room, "!help", **{"m.relates_to": {"rel_type": "m.thread", "event_id": root}})
        heard = chat.heard()
        assert heard.operator
        chat.say(alias, Line("1", (Span("in the thread"),), thread=heard.thread))
        thread = alice.call("GET", "rooms", room, "event", root)["unsigned"]["m.relations"]
        assert thread["m.thread"]["latest_event"]["content"]["body"] == "in the thread"
        with pytest.raises(Refused, match=f"same room as {alias}"):
            chat.join(room)
    assert bob.client.rooms[room].user_name(bot.id) == "Herald"


def test_only_a_mention_notifies(bot, alice):
    room = alice.create(power_level_content_override={"notifications": {"room": 0}})
    with bot.connect(room) as chat:
        text = f"@room {alice.id} {alice.account.localpart}"
        chat.say(room, Line("1", (Span(text),), notice=True))
        chat.say(room, Line("2", (Span(text),), notice=False))
        chat.say(room, Line("3", (Span(alice.id, mention=True), Span(": rain")), notice=True))

    def highlights():
        return alice.call("GET", "notifications", query="only=highlight")["notifications"]

    [notification] = wait_for(highlights, "a highlight")
    assert notification["event"]["content"]["body"] == f"{alice.account.localpart}: rain"


def test_a_line_is_said_once_and_the_rate_limit_is_passed_on(bot, alice):
    room, line = alice.create(encrypted=True), Line("same", (Span("once"),))
    for _ in range(2):
        with bot.connect(room) as chat:
            chat.say(room, line)
    with bot.connect(room) as chat:
        chat.say(room, "next")
        alice.wait_to_hear("next")
        assert alice.texts() == ["once", "next"]
        with pytest.raises(PluginError, match="slow down") as caught:
            for _ in range(50):
                chat.say(room, "more")
    assert 0 < caught.value.retry_after <= 5


def test_being_muted_kicked_and_invited(bot, alice, synapse):
    room, bob = alice.create(preset="private_chat"), synapse.person("bob")
    alias = alice.alias(room)
    with bot.connect() as chat:
        with pytest.raises(PluginError, match=f"invite {bot.id}"):
            chat.join(alias)
        bob.create(invite=[bot.id])
        named = alice.create(invite=[bot.id], room_alias_name=alice.account.localpart)
        nameless = alice.create(invite=[bot.id])
        wait_for(lambda: len(chat.invitations) == 2, "the invitations")
        assert set(chat.invitations) == {f"#{alice.account.localpart}:localhost", nameless}
        assert bot.account.call("GET", "joined_rooms")["joined_rooms"] == []
        chat.join(named)
        chat.part(named)

        alice.call("POST", "rooms", room, "invite", user_id=bot.id)
        chat.join(alias)
        assert bot.account.call("GET", "joined_rooms")["joined_rooms"] == [room]
        alice.set_level(room, bot.id, -1)
        with pytest.raises(Refused, match="M_FORBIDDEN"):
            chat.say(alias, "muted")
        alice.call("POST", "rooms", room, "kick", user_id=bot.id, reason="too loud")
        with pytest.raises(PluginError) as caught:
            chat.say(alias, "kicked")
        assert not isinstance(caught.value, Refused)
        assert wait_for(lambda: chat.left, "the kick") == [
            (alias, f"removed by {alice.id}: too loud")
        ]
        assert len(chat.invitations) == 2


def test_a_room_keeps_its_name_through_upgrades(bot, alice):
    def upgrade(room):
        new = alice.call("POST", "rooms", room, "upgrade", new_version="12")["replacement_room"]
        alice.wait_to_see(new, alice.id)
        return new

    first = alice.create(room_version="10")
    with bot.connect(first) as chat:
        alice.wait_to_see(second := upgrade(first), bot.id)
        alice.say(second, "in the second")
        heard = chat.heard()
        assert (heard.room, heard.text) == (first, "in the second")
    third = upgrade(second)
    with bot.connect(first) as chat:
        chat.say(first, "in the third")
    assert alice.wait_to_hear("in the third").room == third


def test_a_direct_chat_is_private_and_reused(bot, alice, synapse):
    bob = synapse.person("bob")
    with bot.connect():
        pass
    room = bob.create(is_direct=True, invite=[bot.id], encrypted=True)
    bob.say(room, "the first message")
    with bot.connect() as chat:
        heard = chat.heard()
        assert (heard.room, heard.text, heard.operator) == (None, "the first message", False)
    with bot.connect() as chat:
        chat.say(bob.id, "for bob")
        assert bob.wait_to_hear("for bob").room == room

        bob.call("POST", "rooms", room, "invite", user_id=alice.id)
        bob.say(room, "in company")
        chat.say(bob.id, "a secret")
        [own] = wait_for(lambda: bob.invitations, "an invitation")
        bob.join(own)
        said = bob.wait_to_hear("a secret")
        assert (said.room, said.encrypted) == (own, True)
        bob.say(own, "alone again")
        assert chat.heard().text == "alone again"

        bob.call("POST", "rooms", own, "leave")
        wait_for(lambda: bot.account.call("GET", "joined_rooms")["joined_rooms"] == [room], "it")


def test_a_room_of_two_is_not_a_direct_chat(bot, alice):
    room = alice.create(preset="private_chat", invite=[bot.id])
    with bot.connect(room) as chat:
        chat.say(alice.id, "a secret")
    assert wait_for(lambda: alice.invitations, "an invitation") != [room]
    assert alice.texts() == []


def test_what_was_missed_is_heard_unless_it_is_old(bot, alice, monkeypatch):
    room, sync = alice.create(), bot.module("sync")
    monkeypatch.setitem(sync._EVENTS, "limit", 2)
    with bot.connect(room):
        pass
    for number in range(5):
        alice.say(room, str(number))
    with bot.connect(room) as chat:
        assert [chat.heard().text for _ in range(5)] == list("01234")
        wait_until_stored(chat, alice, room)
    alice.say(room, "long ago")
    with monkeypatch.context() as patch:
        patch.setattr(sync, "OLDEST_SECONDS", 0)
        with bot.connect(room) as chat:
            patch.undo()
            alice.say(room, "now")
            assert "long ago" not in texts_until(chat, "now")


def wait_until_stored(chat, person, room):
    """One batch is stored before the next is read."""
    person.say(room, "marker")
    assert chat.heard().text == "marker"


def texts_until(chat, last):
    return [text for text in iter(lambda: chat.heard().text, last) if text != "marker"]


def test_older_state_obeys_nothing_twice_and_loses_no_key(bot, alice):
    room = alice.create(encrypted=True)
    with bot.connect(room) as chat:
        chat.say(room, "first")
        alice.wait_to_hear("first")
    with bot.rolled_back(), bot.connect(room) as chat:
        chat.say(room, "second")
        alice.wait_to_hear("second")
        alice.say(room, "obeyed")
        assert chat.heard().text == "obeyed"
        wait_until_stored(chat, alice, room)
    with bot.connect(room) as chat:
        alice.say(room, "with the same key")
        assert texts_until(chat, "with the same key") == []
        alice.new_room_key(room)
        alice.say(room, "with a new key")
        assert chat.heard().text == "with a new key"
        chat.say(room, "third")
    assert alice.wait_to_hear("third").encrypted
    events = alice.call("GET", "rooms", room, "messages", query="dir=b&limit=50")["chunk"]
    ours = [e["content"] for e in events if e["sender"] == bot.id and "state_key" not in e]
    assert len({content["session_id"] for content in ours}) == 3


def test_a_broken_olm_session_is_replaced(bot, alice, monkeypatch):
    monkeypatch.setattr(bot.module("records").Records, "_upload", lambda *_: None)
    room = alice.create(encrypted=True)
    with bot.connect(room):
        pass
    with bot.rolled_back(), bot.connect(room) as chat:
        chat.say(room, "on a session that is then lost")
        alice.wait_to_hear("lost")
    [device] = alice.client.device_store.active_user_devices(bot.id)
    with bot.connect(room) as chat:
        alice.say(room, "unreadable")
        sessions = alice.client.olm.session_store[device.curve25519]
        wait_for(lambda: len(sessions) == 2, "a new session")
        alice.new_room_key(room)
        alice.say(room, "readable")
        assert chat.heard().text == "readable"


def test_ill_formed_encryption_is_passed_over(bot, alice, synapse):
    room, bob = alice.create(encrypted=True), synapse.account("bob")
    bob.call("POST", "join", room)
    signer, zero = Account(), "A" * 43

    def signed(value):
        text = json.dumps(value, sort_keys=True, separators=(",", ":")).encode()
        signature = {f"ed25519:{bob.device}": signer.sign(text).to_base64()}
        return value | {"signatures": {bob.id: signature}}

    keys = {
        f"curve25519:{bob.device}": zero,
        f"ed25519:{bob.device}": signer.ed25519_key.to_base64(),
    }
    device = signed({"user_id": bob.id, "device_id": bob.device, "algorithms": [], "keys": keys})
    offers = {f"signed_curve25519:{number}": signed({"key": zero}) for number in range(2)}
    bob.call("POST", "keys", "upload", device_keys=device, one_time_keys=offers)
    with bot.connect(room) as chat:
        ours = bob.call("POST", "keys", "query", device_keys={bot.id: []})["device_keys"][bot.id]
        key = ours[bot.account.device]["keys"][f"curve25519:{bot.account.device}"]
        parts = [{"type": kind, "body": "AAAA"} for kind in (-1, 0, 1, 7, "0")] + [{}, None]
        for number, part in enumerate(parts):
            content = {"sender_key": zero, "ciphertext": {key: part}, "session_id": part}
            to_us = {bot.id: {"*": content}}
            bob.call("PUT", "sendToDevice", "m.room.encrypted", str(number), messages=to_us)
            bob.call("PUT", "rooms", room, "send", "m.room.encrypted", f"r{number}", **content)
        chat.say(room, "still speaking")
        alice.wait_to_hear("still speaking")
        bob.call("POST", "rooms", room, "leave")  # nio cannot bear his keys
        wait_for(lambda: bob.id not in alice.present(room), "bob to leave")
        alice.say(room, "still listening")
        assert chat.heard().text == "still listening"


def test_a_key_goes_to_members_only(bot, alice, synapse):
    room, bob = alice.create(encrypted=True), synapse.person("bob")

    def say(text):
        alice.say(room, "caught up?")
        assert chat.heard().text == "caught up?"
        chat.say(room, text)
        alice.wait_to_hear(text)
        [event] = alice.call("GET", "rooms", room, "messages", query="dir=b&limit=1")["chunk"]
        return event["content"]["session_id"]

    with bot.connect(room) as chat:
        alice.wait_to_see(room, bot.id)
        first = say("before bob")
        bob.join(room)
        assert say("with bob") == first
        bob.wait_to_hear("with bob")
        assert "before bob" not in bob.texts()
        bob.call("POST", "rooms", room, "leave")
        assert say("after bob") != first


def test_the_device_is_cross_signed_and_stocked_with_keys(bot, alice):
    def is_signed(value, signer):
        [(name, key)] = signer["keys"].items()
        signature = Ed25519Signature.from_base64(value["signatures"][bot.id][name])
        rest = {each: value[each] for each in value if each not in ("signatures", "unsigned")}
        text = json.dumps(rest, sort_keys=True, separators=(",", ":"))
        return Ed25519PublicKey.from_base64(key).verify_signature(text.encode(), signature) is None

    def stock():
        return bot.account.call("POST", "keys", "upload")["one_time_key_counts"]

    with bot.connect():
        keys = alice.call("POST", "keys", "query", device_keys={bot.id: []})
        signer = keys["self_signing_keys"][bot.id]
        assert is_signed(signer, keys["master_keys"][bot.id])
        assert is_signed(keys["device_keys"][bot.id][bot.account.device], signer)
    wanted = {bot.id: {bot.account.device: "signed_curve25519"}}
    for _ in range(51):
        claimed = alice.call("POST", "keys", "claim", one_time_keys=wanted)["one_time_keys"]
    [last] = claimed[bot.id][bot.account.device].values()
    assert last["fallback"]
    with bot.connect():
        assert stock() == {"signed_curve25519": 50}


def test_the_owners_learn_when_another_client_must_sign_the_device(bot):
    key = Account().ed25519_key.to_base64()
    master = {"user_id": bot.id, "usage": ["master"], "keys": {f"ed25519:{key}": key}}
    bot.account.call("POST", "keys", "device_signing", "upload", master_key=master)
    with bot.connect():
        keys = bot.account.call("POST", "keys", "query", device_keys={bot.id: []})
    assert keys["master_keys"][bot.id]["keys"] == master["keys"]
    device = bot.account.device
    fingerprint = keys["device_keys"][bot.id][device]["keys"][f"ed25519:{device}"]
    assert bot.host.told[0].endswith(f"/verify {device} {fingerprint}")


def test_another_clients_token_does_not_replace_its_keys(bot, alice, synapse):
    other, room = synapse.person("bot", bot.account), alice.create(encrypted=True)
    with bot.connect(room) as chat, pytest.raises(Refused, match="no other client has used"):
        chat.say(room, "hello")
    keys = alice.call("POST", "keys", "query", device_keys={bot.id: []})["device_keys"][bot.id]
    ours = set(other.client.olm.account.identity_keys.values())
    assert set(keys[bot.account.device]["keys"].values()) == ours


def test_signing_in(bot, alice):
    """It takes three of the server's five logins."""
    room, password = alice.create(encrypted=True), {"token": None, "password": PASSWORD}
    for settings, reason in [
        ({"token": None, "password": "wrong"}, "Invalid username or password"),
        ({"token": "wrong"}, "no longer accepts the access token"),
        ({"token": alice.account.token}, f"are for {alice.id}"),
        ({"token": "two\nlines"}, "is one word"),
        ({"token": None}, "needs password"),
    ]:
        with pytest.raises(Refused, match=reason), bot.connect(**settings):
            pass
    for _ in range(3):
        with bot.connect(room, **password):
            [first] = bot.account.devices() - {bot.account.device}
    auth = {"type": "m.login.password", "user": bot.id, "password": PASSWORD}
    bot.account.call("DELETE", "devices", first, auth=auth)
    with bot.connect(room, **password) as chat:
        chat.say(room, "on a new device")
    assert alice.wait_to_hear("on a new device").encrypted
    [second] = bot.account.devices() - {bot.account.device}
    assert second != first


def test_discovery_through_the_proxy_with_the_operators_certificates(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("example.test", "matrix.example.test").configure_cert(context)
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")
    host, known = FakeHost(PLUGIN), "/.well-known/matrix/client"

    def trouble():
        connection = host.connect("matrix://bot@example.test", password="secret")
        with pytest.raises(PluginError) as caught, connection:
            pass
        assert "secret" not in str(caught.value)
        return caught.value

    with WebServer(tls=context) as site, WebServer(tls=context) as server:
        sites = {"example.test:443": site.port, "matrix.example.test:443": server.port}
        with Proxy(sites, login="me:secret") as proxy:
            host.connection_settings["proxy"] = f"http://me:secret@127.0.0.1:{proxy.port}"
            assert "CERTIFICATE_VERIFY_FAILED" in str(trouble())
            host.connection_settings["ca_file"] = str(ca_file)
            assert "is that a Matrix homeserver?" in str(trouble())
            site.redirect(known, "/moved")
            site.serve("/moved", '{"m.homeserver": {"base_url": "http://matrix.example.test"}}')
            assert "names no https:// homeserver" in str(trouble())
            site.serve("/moved", '{"m.homeserver": {"base_url": "https://matrix.example.test/"}}')
            server.serve("/_matrix/client/v3/login", "{}", 429, {"Retry-After": "300"})
            assert trouble().retry_after == 300
