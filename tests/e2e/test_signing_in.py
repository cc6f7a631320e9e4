"""What the operator learns about getting into chat, before the daemon runs and while it does."""

from tests.e2e.rooms import BOT
from tests.servers.irc import Inspircd
from tests.servers.process import free_port, wait_for
from tests.servers.xmpp import Prosody


def test_check_connect_reports_and_says_nothing(fh, certificates):
    assert "no chat network" in fh("check", "--connect")
    with Inspircd(certificates) as irc, Prosody(certificates) as xmpp:
        irc.register(BOT, "sesame")
        alice, bob = irc.user("alice"), xmpp.user("bob")
        for channel, modes in {"#open": "+n", "#muted": "+m", "#closed": "+i"}.items():
            alice.join(channel)
            alice.mode(channel, modes)
        for room in (rooms := [xmpp.room("open"), xmpp.room("muted")]):
            bob.join(room)
        bob.moderate(rooms[1])
        good = irc.settings | {"password": "sesame", "rooms": ["#open"], "rate": 100}
        fh.configure(ca_file=irc.ca_file, chat={"irc": good})
        assert "irc/#open: joined, and may speak" in fh("check", "--connect")

        nowhere = free_port()
        fh.configure(
            chat={
                "irc": good | {"rooms": ["#open", "#muted", "#closed"]},
                "plain": good
                | {"url": irc.plain_url, "nick": "plain", "account": BOT, "rooms": []},
                "xmpp": xmpp.settings | {"rooms": rooms},
                "wrong": xmpp.settings | {"password": "wrong"},
                "down": {"url": f"irc://127.0.0.1:{nowhere}", "rooms": ["#a"]},
            }
        )
        result = fh.attempt("check", "--connect")
        by_echo = "signed in as feedhost; lines are confirmed by the server's echo"
        assert result.stdout.splitlines()[1:] == [
            f"irc: connected as feedhost, with TLS; {by_echo}",
            "irc/#open: joined, and may speak",
            "irc/#muted: joined, but the bot is muted there: give it voice",
            "irc/#closed: the channel is invite-only: invite the bot",
            f"plain: connected as plain, without TLS; {by_echo}",
            "xmpp: connected as feedhost, with TLS; signed in as bot@localhost; lines are"
            " confirmed by the room's reflection, and by its history after a crash",
            f"xmpp/{rooms[0]}: joined, and may speak",
            f"xmpp/{rooms[1]}: joined, but the bot is muted there: give it voice",
            "wrong: could not sign in as bot@localhost: check url and password",
            f"down: 127.0.0.1:{nowhere} refused the connection",
        ]
        assert result.returncode == 1 and "Traceback" not in result.stderr
        alice.sync()
        bob.sync()
        assert not alice.heard and not bob.heard


def test_a_refused_sign_in_is_told_and_waits_for_a_reload(fh, certificates):
    with Inspircd(certificates) as irc:
        alice = irc.user("alice")
        alice.join("#news")
        home = irc.settings | {"rooms": ["#news"], "owners": ["mask:alice!*@*"], "rate": 100}
        late = irc.settings | {"nick": "late", "password": "sesame"}
        fh.configure(ca_file=irc.ca_file, chat={"home": home, "late": late})
        daemon = fh.start()
        alice.wait_to_see("#news", BOT)
        daemon.wait_for_log("late: could not sign in")
        alice.say("#news", "hello")
        assert "every 75 minutes" in alice.wait_to_hear("late: could not sign in as late").text
        wait_for(lambda: "late: could not sign in" in fh("status"), "the refusal to show")
        assert "stop it first" in fh.fails("check", "--connect")
        irc.register("late", "sesame")
        daemon.reload()
        daemon.wait_for_log("late: connected")
