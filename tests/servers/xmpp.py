"""Real XMPP servers on loopback, and people to talk on them.

with Prosody(certificates) as server:  # or Ejabberd(certificates)
    alice = server.user("alice")  # alice@localhost
    alice.join(room := server.room("news"))
    ...  # give the bot server.settings, trusting server.ca_file
    alice.wait_to_hear("a title")
"""

import itertools
import select
import socket
import ssl
import threading
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree.ElementTree import XMLPullParser
from xml.sax.saxutils import escape, quoteattr

import trustme

from tests.servers.chat import ChatServer, ChatUser, Heard
from tests.servers.process import ServerProcess, free_port, require, wait_for

PASSWORD = "open-sesame"  # of every account
MUC = "http://jabber.org/protocol/muc"
HEADER = (
    "<stream:stream to='localhost' version='1.0' xmlns='jabber:client'"
    " xmlns:stream='http://etherx.jabber.org/streams'>"
)


class XmppServer(ChatServer):
    """The account bot@localhost exists."""

    def __init__(self, certificates):
        super().__init__(certificates)
        self.port, self.tls_port = free_port(), free_port()
        self.url = "xmpp://bot@localhost"
        # What a `[chat.NAME]` section needs to reach this server.
        self.settings = {"url": self.url, "server": f"127.0.0.1:{self.port}", "password": PASSWORD}
        self.bot_port = self.port

    def settings_through(self, relay):
        return self.settings | {"server": f"127.0.0.1:{relay.port}"}

    def start(self):
        super().start()
        wait_for(self._speaks_tls, "direct TLS")
        self.register("bot")

    def _speaks_tls(self):
        """ejabberd listens before it has read its certificate."""
        context = ssl.create_default_context(cafile=self.ca_file)
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.tls_port)) as plain:
            context.wrap_socket(plain, server_hostname="localhost").close()
            return True
        assert self.processes[0].process.poll() is None, self.processes[0].log.read_text()
        return False

    def room(self, name):
        return f"{name}@rooms.localhost"

    def register(self, name):
        """Make the account, if it is new, and return its address."""
        user = XmppUser(name, self)
        user.close()
        return user.address

    def user(self, nick, account=None):
        """A signed-in user, whose account is named after the nick unless `account` is given."""
        self.users.append(user := XmppUser(nick, self, account))
        user.sign_in()
        return user


class Prosody(XmppServer):
    """Accounts, rooms and their history survive `restart`."""

    def __init__(self, certificates, *, encrypted=True):
        super().__init__(certificates)
        self.encrypted = encrypted

    def configure(self):
        (self.folder / "data").mkdir()
        config = self.write_config(
            "prosody.cfg.lua",
            PORT=self.port,
            TLS_PORT=self.tls_port,
            ENCRYPTED=str(self.encrypted).lower(),
            DISABLED="" if self.encrypted else '"tls"',
        )
        command = [require("prosody"), "-F", "--config", config]
        self.processes = [ServerProcess(command, self.port, self.folder / "prosody.out")]


class Ejabberd(XmppServer):
    """Rooms remember their last 20 lines. Twenty wrong passwords get the address banned."""

    def configure(self):
        require("ejabberdctl")  # which is not used, since it starts a name server for Erlang
        # It fails on the usual test certificate, which lasts until the year 3000.
        authority = trustme.CA()
        own = authority.issue_cert("localhost", not_after=datetime.now(UTC) + timedelta(days=30))
        own.cert_chain_pems[0].write_to_path(self.folder / "server.crt")
        own.private_key_pem.write_to_path(self.folder / "server.key")
        self.ca_file = str(self.folder / "ca.pem")
        authority.cert_pem.write_to_path(self.ca_file)
        config = self.write_config("ejabberd.yml", PORT=self.port, TLS_PORT=self.tls_port)
        libraries = next(Path("/usr/lib").glob("*/ejabberd-*")).parent
        command = ["env", f"HOME={self.folder}", f"ERL_LIBS={libraries}"]
        command += [f"EJABBERD_CONFIG_PATH={config}", f"EJABBERD_LOG_PATH={self.folder}/log"]
        # One scheduler that does not spin leaves the other tests their processors.
        command += ["erl", "+S", "1", "+sbwt", "none", "+sbwtdcpu", "none", "+sbwtdio", "none"]
        command += ["-noinput", "-mnesia", "dir", f'"{self.folder}/data"', "-s", "ejabberd"]
        self.processes = [ServerProcess(command, self.port, self.folder / "ejabberd.out")]


class XmppUser(ChatUser):
    """See `ChatUser`. `stanzas` holds all that came, and `history` what rooms replayed."""

    def __init__(self, nick, server, account=None):
        plain = socket.create_connection(("127.0.0.1", server.tls_port))
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        context = ssl.create_default_context(cafile=server.ca_file)
        super().__init__(nick, context.wrap_socket(plain, server_hostname="localhost"))
        self.connection.setblocking(False)
        self.account = (account or nick).lower()
        self.address = f"{self.account}@localhost"
        self.stanzas = []
        self.history = []
        self._occupants = {}  # by room and nick: the real address, if shown
        self._ids = itertools.count()
        self._lock = threading.Lock()  # one TLS connection cannot serve two threads at once
        self._open_stream()
        self.reader.start()
        fields = f"<username>{self.account}</username><password>{PASSWORD}</password>"
        self.ask("set", None, f"<query xmlns='jabber:iq:register'>{fields}</query>")

    def _open_stream(self):
        self._parser, self._depth = XMLPullParser(("start", "end")), 0
        self.send(HEADER)

    def sign_in(self):
        secret = b64encode(f"\0{self.account}\0{PASSWORD}".encode()).decode()
        self.send(
            f"<auth xmlns='urn:ietf:params:xml:ns:xmpp-sasl' mechanism='PLAIN'>{secret}</auth>"
        )
        self.expect(lambda stanza: stanza.tag.endswith("}success"), "SASL to succeed")
        self._open_stream()
        self.ask("set", None, "<bind xmlns='urn:ietf:params:xml:ns:xmpp-bind'/>")
        self.send("<presence/>")
        self.sync()

    def read(self):
        while select.select([self.connection], [], []):
            with self._lock, suppress(ssl.SSLWantReadError):
                if not (data := self.connection.recv(65536)):
                    return
                self._parser.feed(data)
                for event, stanza in self._parser.read_events():
                    self._depth += 1 if event == "start" else -1
                    if event == "end" and self._depth == 1:
                        self._follow(stanza, *stanza.get("from", "").partition("/")[::2])
                        self.stanzas.append(stanza)

    def _follow(self, stanza, bare, nick):
        kind, text = stanza.get("type"), stanza.findtext("{*}body")
        if stanza.tag.endswith("}presence") and (item := stanza.find("{*}x/{*}item")) is not None:
            self._occupants[bare, nick] = item.get("jid")
            if kind == "unavailable":
                del self._occupants[bare, nick]
        elif text and kind == "groupchat":
            if stanza.find("{*}delay") is not None:
                self.history.append(Heard(nick, bare, text))
            elif nick != self.nick:
                self.heard.append(Heard(nick, bare, text))
        elif text and kind != "error":
            sender = nick if (bare, nick) in self._occupants else bare
            self.heard.append(Heard(sender, self.address, text, kind == "headline"))

    def send(self, xml):
        with self._lock:
            self.connection.setblocking(True)
            self.connection.sendall(xml.encode())
            self.connection.setblocking(False)

    def expect(self, matches, what, since=0):
        return wait_for(lambda: list(filter(matches, self.stanzas[since:])), what)[0]

    def ask(self, kind, to, query):
        id, since = f"ask{next(self._ids)}", len(self.stanzas)
        address = f"to={quoteattr(to)}" if to else ""
        self.send(f"<iq type='{kind}' id='{id}' {address}>{query}</iq>")
        return self.expect(lambda stanza: stanza.get("id") == id, f"an answer to {query}", since)

    def sync(self):
        """Return when everything that the server has sent us so far is in."""
        self.ask("get", "localhost", "<ping xmlns='urn:xmpp:ping'/>")

    def present(self, room):
        return {nick for where, nick in list(self._occupants) if where == room}

    def _presence(self, room, rest):
        self.send(f"<presence to={quoteattr(f'{room}/{self.nick}')} {rest}</presence>")
        self.sync()

    def join(self, room, key=""):
        self._presence(room, f"><x xmlns='{MUC}'><password>{escape(key)}</password></x>")
        self.wait_to_see(room, self.nick)

    def part(self, room):
        self._presence(room, "type='unavailable'>")

    def rename(self, nick):
        rooms = [room for room, who in list(self._occupants) if who == self.nick]
        self.nick = nick
        for room in rooms:
            self._presence(room, ">")

    def say(self, target, text, notice=False, id=None):
        """`target` is a room, ROOM/NICK or a bare JID. A notice is a headline."""
        kind = "headline" if notice else "groupchat" if self.present(target) else "chat"
        attributes = f"to={quoteattr(target)} type='{kind}' id='{id or next(self._ids)}'"
        self.send(f"<message {attributes}><body>{escape(text)}</body></message>")
        self.sync()

    def _manage(self, room, role, content):
        answer = self.ask("set", room, f"<query xmlns='{MUC}#{role}'>{content}</query>")
        assert answer.get("type") == "result", [part.tag for part in answer.iter()]

    def _set_role(self, room, nick, role):
        self._manage(room, "admin", f"<item nick={quoteattr(nick)} role='{role}'/>")

    def op(self, room, nick):
        self._set_role(room, nick, "moderator")

    def deop(self, room, nick):
        self._set_role(room, nick, "participant")

    def kick(self, room, nick):
        self._set_role(room, nick, "none")

    def ban(self, room, nick):
        self.sync()  # their presence may still be on its way to us
        self._banned = self._occupants[room, nick].partition("/")[0]
        self._manage(room, "admin", f"<item jid='{self._banned}' affiliation='outcast'/>")

    def unban(self, room, nick):
        self._manage(room, "admin", f"<item jid='{self._banned}' affiliation='none'/>")

    def configure(self, room, **options):
        """Set `muc#roomconfig_` options, such as whois="anyone"."""
        values = {f"muc#roomconfig_{name}": value for name, value in options.items()}
        fields = "".join(
            f"<field var='{name}'><value>{escape(str(value))}</value></field>"
            for name, value in {"FORM_TYPE": f"{MUC}#roomconfig", **values}.items()
        )
        self._manage(room, "owner", f"<x xmlns='jabber:x:data' type='submit'>{fields}</x>")

    def set_key(self, room, key):
        self.configure(room, roomsecret=key)

    def moderate(self, room):
        self.configure(room, moderatedroom=1)
        for nick in self.present(room) - {self.nick}:
            self._set_role(room, nick, "visitor")

    def unmoderate(self, room):
        self.configure(room, moderatedroom=0)
        for nick in self.present(room) - {self.nick}:
            self._set_role(room, nick, "participant")

    def close(self):
        # The TLS socket's own shutdown would pull its state from under the reader.
        with suppress(OSError):
            socket.socket.shutdown(self.connection, socket.SHUT_RDWR)
        self.reader.join()
        self.connection.close()
