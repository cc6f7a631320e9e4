"""The first-party plugins that talk to rooms and services, through the installed command."""

import email
import json
import socketserver
import threading
import xmlrpc.client
from urllib.parse import parse_qs

from tests.e2e.rooms import BOT, Room
from tests.servers.irc import Ngircd
from tests.servers.process import free_port, wait_for
from tests.servers.proxy import Proxy
from tests.servers.web import WebServer
from tests.servers.xmpp import Prosody


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 localhost\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                message = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mail.append(email.message_from_bytes(message))
            self.wfile.write(b"250 ok\r\n")


def test_relay_bridges_irc_and_xmpp_and_waits_for_a_room_that_is_away(fh, certificates):
    with Ngircd() as irc, Prosody(certificates) as xmpp:
        channel, muc = irc.room("news"), xmpp.room("news")
        alice, bob = irc.user("alice"), xmpp.user("bob")
        alice.join(channel)
        bob.join(muc)
        fh.configure(
            ca_file=xmpp.ca_file,
            chat={
                "irc": irc.settings | {"rooms": [channel], "rate": 1000},
                "work": xmpp.settings | {"rooms": [muc], "rate": 1000},
            },
            plugins={"relay": {"bridges": [["irc/#News", f"work/{muc}"]]}},
        )
        fh("plugin", "install", "relay")
        daemon = fh.start()
        daemon.wait_for_log(f"irc/{channel}: joined")
        daemon.wait_for_log(f"work/{muc}: joined")

        alice.say(channel, "hello <b> é")
        alice.say(channel, "\x01ACTION waves\x01")
        bob.wait_to_hear("waves")
        bob.say(muc, "/me nods")
        bob.say(muc, "two\nlines")
        alice.wait_to_hear("lines")
        assert alice.texts(channel, BOT) == ["* bob nods", "<bob> two lines"]

        alice.moderate(channel)
        bob.say(muc, "muted")
        daemon.wait_for_log("irc/#News refused a line")
        alice.mode(channel, "-m")
        alice.kick(channel, BOT)
        daemon.wait_for_log("kicked")
        bob.say(muc, "still there?")
        daemon.wait_for_log("lines for irc/#News are waiting")
        alice.wait_to_hear("<bob> still there?")
        assert bob.texts(muc, BOT) == ["<alice> hello <b> é", "* alice waves"]


def test_notify_keeps_items_until_each_destination_is_up(fh, blog):
    hook_port, mail_port = free_port(), free_port()
    destinations = {
        "hook": f"json://127.0.0.1:{hook_port}/s3cret",
        "mail": f"mailto://127.0.0.1:{mail_port}?from=bot@town.test&to=me@town.test",
    }
    fh.configure(plugins={"notify": {"destinations": destinations}})
    fh("plugin", "install", "notify")
    assert "no destination called other" in fh.fails("add", blog.url, "--to", "notify/other")
    for name in destinations:
        fh("add", blog.url, "--to", f"notify/{name}")
    blog.publish("Fish & <chips>")
    fh("refresh", "--all")
    daemon = fh.start()
    for name in destinations:
        daemon.wait_for_log(f"{name} did not take it")

    with (
        WebServer(port=hook_port) as hook,
        socketserver.TCPServer(("127.0.0.1", mail_port), Smtp) as smtp,
    ):
        hook.serve("/s3cret")
        smtp.mail = []
        threading.Thread(target=smtp.serve_forever, args=(0.02,), daemon=True).start()
        wait_for(lambda: hook.requests and smtp.mail, "both deliveries")
        fh.wait_until_all_is_said()
        smtp.shutdown()
    line = "[Town news] Fish & <chips> https://town.example/feed.xml/2"
    assert [json.loads(request.body)["message"] for request in hook.requests] == [line]
    [mail] = smtp.mail
    assert (mail["To"], mail["Subject"]) == ("me@town.test", "Fish & <chips>")
    assert mail.get_payload(decode=True).decode().strip() == line
    assert "s3cret" not in "".join(daemon.log)


def test_notify_goes_through_the_proxy_and_trusts_ca_file(fh, blog, certificates):
    with WebServer(tls=certificates) as hook:
        hook.serve("/hook")
        site = f"127.0.0.1:{hook.port}"
        fh.configure(plugins={"notify": {"destinations": {"ops": f"jsons://{site}/hook"}}})
        fh("plugin", "install", "notify")
        fh("add", blog.url, "--to", "notify/ops")
        blog.publish("News")
        fh("refresh", "--all")
        with Proxy({site: hook.port}, login="me:secret") as proxy:
            address = proxy.url().replace("//", "//me:secret@")
            fh.configure(ca_file=str(certificates / "ca.pem"), fetch={"proxy": address})
            fh.start()
            wait_for(lambda: hook.requests, "the delivery")
            assert proxy.hits(site)


def test_in_a_channel_an_owner_blogs_and_a_stranger_gets_only_bug_numbers(fh, web, blog):
    def micropub(visit):
        if visit.command == "GET":
            return json.dumps({"properties": {"post-status": ["draft"]}})
        return "", 201, {"Location": "https://notes.example/7"}

    answer = xmlrpc.client.dumps(("42",), methodresponse=True)
    blogs = {
        "notes": {"url": web.handle("/micropub", micropub), "token": "s3cret"},
        "press": {"url": web.serve("/xmlrpc", answer), "user": "alice", "password": "s3cret"},
    }
    found = {"id": 5, "summary": "Hang", "status": "NEW", "creation_time": "2026-12-01T09:00:00Z"}
    web.serve("/rest/bug/5", json.dumps({"bugs": [found]}))
    site = web.url("")
    bugs = {"rooms": {'"net/#news"': site}, "sites": {f'"{site}"': "bugzilla"}}
    with Ngircd() as irc:
        room = Room(fh, irc)
        fh.configure(plugins={"blogpost": blogs, "bugs": bugs})
        fh("plugin", "install", "blogpost", "bugs")
        room.start().ask(f"subscribe {blog.url}")
        assert room.ask("post notes last Hm") == "Saved a draft on notes: https://notes.example/7"
        link = blog.posts[0]["link"]
        assert room.ask(f"post publish press {link} Ha") == "Published on press: post 42"
        eve = irc.user("eve")
        eve.join(room.name)
        eve.say(room.name, "!post notes last Mine")
        room.wait_to_hear("only for my owners")
        eve.say(room.name, "what about #5?")
        room.say(f"!subscribe {site}/buglist.cgi?product=App")
        room.wait_to_hear("404")
        assert not web.hits("/rest/bug")
        room.wait_to_hear(f"#5 [new] Hang {site}/show_bug.cgi?id=5")
    posted, _ = web.hits("/micropub")
    assert parse_qs(posted.body.decode())["bookmark-of"] == [link]
    assert "<p>Ha</p>" in xmlrpc.client.loads(web.hits("/xmlrpc")[0].body)[0][3]["description"]
