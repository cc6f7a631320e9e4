"""Real IRC servers on loopback, and people to talk on them.

with Ngircd() as server:  # or Inspircd(certificates), Hybrid() or Znc(certificates)
    alice = server.user("alice")
    alice.join(room := server.room("news"))
    ...  # point the bot at server.url, trusting server.ca_file
    alice.wait_to_hear("a title")
"""

import itertools
import os
import shutil
import socket
import ssl
from pathlib import Path

import irctokens

from tests.servers.chat import ChatServer, ChatUser, Heard
from tests.servers.names import NoNames
from tests.servers.process import ServerProcess, free_port, require, wait_for

# Atheme refuses to run as root, and InspIRCd and ZNC pause.
AS_USER = ["setpriv", "--reuid=irc", "--regid=irc", "--clear-groups"] * (os.geteuid() == 0)


class IrcServer(ChatServer):
    password = None

    @property
    def settings(self):
        """What a `[chat.NAME]` section needs to reach this server."""
        return {"url": self.url}

    def settings_through(self, relay):
        return self.settings | {"url": f"{self.url.rpartition(':')[0]}:{relay.port}"}

    @property
    def bot_port(self):
        return int(self.url.rpartition(":")[2])

    def room(self, name):
        return f"#{name}"

    def user(self, nick, password=None):
        """A connected user. With `password`, identified to the account of that name."""
        self.users.append(user := IrcUser(nick, self.port, self.password))
        if password:
            user.identify(password)
        return user


class Ngircd(IrcServer):
    """No TLS, accounts or IRCv3. `throttle` keeps its usual penalties for fast senders."""

    def __init__(self, certificates=None, *, throttle=False, password=None):
        super().__init__(certificates)
        self.throttle = throttle
        self.password = password
        self.port = free_port()
        self.url = f"irc://127.0.0.1:{self.port}"

    def configure(self):
        config = self.write_config(
            "ngircd.conf",
            PORT=self.port,
            PASSWORD=self.password or "",
            PENALTY=-1 if self.throttle else 0,
            USER=os.geteuid() or "irc",
        )
        command = [require("ngircd"), "-n", "-f", config]
        self.processes = [ServerProcess(command, self.port, self.folder / "ngircd.out")]


class Inspircd(IrcServer):
    """With Atheme's services, unless `services` is false. A restart forgets all accounts.

    `url` has TLS and SASL, `plain_url` has neither, and `strict_url` disconnects for flooding.
    """

    def __init__(self, certificates, *, services=True):
        super().__init__(certificates)
        self.services = services
        self.ports = {
            name: free_port() for name in ("PORT", "TLS_PORT", "STRICT_PORT", "LINK_PORT")
        }
        self.port = self.ports["PORT"]
        self.url = f"ircs://localhost:{self.ports['TLS_PORT']}"
        self.plain_url = f"irc://127.0.0.1:{self.port}"
        self.strict_url = f"irc://127.0.0.1:{self.ports['STRICT_PORT']}"

    def configure(self):
        folder = self.folder
        config = self.write_config("inspircd.conf", **self.ports)
        command = [*AS_USER, require("inspircd"), "--nofork", "--config", config]
        self.processes = [ServerProcess(command, self.port, folder / "inspircd.out")]
        if self.services:
            command = [*AS_USER, require("atheme-services"), "-n", "-D", folder]
            modules = next(Path("/usr/lib").glob("*/atheme/modules"))
            command += ["-c", self.write_config("atheme.conf", MODULES=modules, **self.ports)]
            command += ["-l", folder / "atheme.log", "-p", folder / "atheme.pid"]
            (folder / "services.db").touch()
            self.processes.append(ServerProcess(command, None, folder / "atheme.out"))

    def start(self):
        super().start()
        if self.services:
            wait_for(self._offers_sasl, "Atheme to link")

    def _offers_sasl(self):
        context = ssl.create_default_context(cafile=self.ca_file)
        plain = socket.create_connection(("127.0.0.1", self.ports["TLS_PORT"]))
        with context.wrap_socket(plain, server_hostname="localhost") as probe:
            probe.sendall(b"CAP LS 302\r\n")
            return b"PLAIN" in probe.recv(4096)

    def register(self, account, password, fingerprint=None):
        """Make an account, and leave its nick free."""
        user = self.user(account)
        user.register(password)
        if fingerprint:
            user.ask_nickserv(f"CERT ADD {fingerprint}", "Added fingerprint")
        user.quit()


class Hybrid(IrcServer):
    """No TLS or accounts. `throttle` keeps its usual limits on fast senders."""

    def __init__(self, certificates=None, *, throttle=False):
        super().__init__(certificates)
        self.throttle = throttle
        self.port = free_port()
        self.url = f"irc://127.0.0.1:{self.port}"
        self.names = None

    def configure(self):
        flags = "exceed_limit" if self.throttle else "can_flood"
        config = self.write_config("hybrid.conf", PORT=self.port, FLAGS=flags)
        command = [require("ircd-hybrid"), "-foreground", "-configfile", config]
        for kind in ("kline", "dline", "xline", "resv", "log", "pid"):
            command += [f"-{kind}file", self.folder / kind]
        self.names = NoNames(self.folder)
        log = self.folder / "hybrid.out"
        self.processes = [ServerProcess(self.names.command(*command), self.port, log)]

    def __exit__(self, *_):
        super().__exit__()
        if self.names:
            self.names.close()


class Znc(Inspircd):
    """The bot, whose nick is feedhost, goes through ZNC. People are on the InspIRCd behind it."""

    def __init__(self, certificates, *, throttle=False):
        super().__init__(certificates, services=False)
        self.throttle = throttle
        self.url = f"irc://127.0.0.1:{free_port()}"

    @property
    def settings(self):
        return {"url": self.url, "server_password": "bot/test:sesame"}

    def configure(self):
        super().configure()
        flood = "" if self.throttle else "FloodRate = -1"
        config = self.write_config(
            "znc.conf", PORT=self.bot_port, PASSWORD="sesame", UPSTREAM=self.port, FLOOD=flood
        )
        home = self.folder / "znc"
        (home / "configs").mkdir(parents=True)
        config = config.rename(home / "configs" / config.name)
        for path in (home, config.parent, config) if AS_USER else ():
            shutil.chown(path, "irc")
        command = [*AS_USER, require("znc"), "--foreground", "--datadir", home]
        self.processes.append(ServerProcess(command, self.bot_port, self.folder / "znc.out"))


class IrcUser(ChatUser):
    """See `ChatUser`. `lines` holds every line from the server, and `raw` the same as bytes."""

    def __init__(self, nick, port, server_password=None):
        super().__init__(nick, socket.create_connection(("127.0.0.1", port)))
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lines = []
        self.raw = []
        self._members = {}
        self._tokens = itertools.count()
        self.reader.start()
        if server_password:
            self.send(f"PASS {server_password}")
        self.send(f"NICK {nick}\r\nUSER {nick} 0 * :{nick}")
        self.expect(lambda line: line.command == "001", f"{nick} to be welcomed")

    @property
    def address(self):
        return self.nick

    def read(self):
        with self.connection.makefile("rb") as stream:
            for raw in stream:
                line = irctokens.tokenise(raw)
                self._follow(line, line.source and line.hostmask.nickname)
                self.raw.append(raw)
                self.lines.append(line)

    def _follow(self, line, sender):
        match [line.command, *line.params]:
            case ["PING", token]:
                self.send(f"PONG :{token}")
            case ["PRIVMSG" | "NOTICE" as verb, target, text] if line.hostmask.username:
                self.heard.append(Heard(sender, target, text, verb == "NOTICE"))
            case ["353", *_, room, names]:
                self._in(room).update(name.lstrip("~&@%+") for name in names.split())
            case ["JOIN", room]:
                self._in(room).add(sender)
            case ["PART", room, *_]:
                self._in(room).discard(sender)
            case ["KICK", room, victim, *_]:
                self._in(room).discard(victim)
            case ["QUIT" | "NICK" as verb, *new]:
                for members in list(self._members.values()):
                    if sender in members:
                        members.remove(sender)
                        members.update(new if verb == "NICK" else ())

    def _in(self, room):
        return self._members.setdefault(room.lower(), set())

    def send(self, text):
        self.connection.sendall((text if isinstance(text, bytes) else text.encode()) + b"\r\n")

    def expect(self, matches, what, since=0):
        return wait_for(
            lambda: next(filter(matches, self.lines[since:]), None),
            lambda: f"{what}; last came {self.raw[-5:]}",
        )

    def sync(self):
        """Return when everything that the server has sent us so far is in."""
        token, since = f"sync{next(self._tokens)}", len(self.lines)
        self.send(f"PING {token}")
        self.expect(lambda line: line.params[-1:] == [token], "a PONG", since)

    def do(self, command):
        self.send(command)
        self.sync()

    def present(self, room):
        return set(self._in(room))

    def join(self, room, key=""):
        self.do(f"JOIN {room} {key}".strip())
        assert self.nick in self.present(room), self.raw[-3:]

    def part(self, room):
        self.do(f"PART {room}")

    def say(self, target, text, notice=False):
        self.do(f"{'NOTICE' if notice else 'PRIVMSG'} {target} :{text}")

    def mode(self, room, change):
        self.do(f"MODE {room} {change}")

    def op(self, room, nick):
        self.mode(room, f"+o {nick}")

    def deop(self, room, nick):
        self.mode(room, f"-o {nick}")

    def kick(self, room, nick):
        self.do(f"KICK {room} {nick} :out")

    def ban(self, room, nick):
        self.mode(room, f"+b {nick}!*@*")
        self.kick(room, nick)

    def unban(self, room, nick):
        self.mode(room, f"-b {nick}!*@*")

    def set_key(self, room, key):
        self.mode(room, f"+k {key}")

    def moderate(self, room):
        self.mode(room, "+m")

    def unmoderate(self, room):
        self.mode(room, "-m")

    def rename(self, nick):
        self.do(f"NICK {nick}")
        self.nick = nick

    def quit(self):
        self.send("QUIT")
        self.reader.join()

    def ask_nickserv(self, command, answer):
        since = len(self.lines)
        self.say("NickServ", command)
        self.expect(lambda line: answer in line.params[-1], f"NickServ to say {answer!r}", since)
        self.heard[:] = [heard for heard in self.heard if heard.sender != "NickServ"]

    def register(self, password):
        """Make an account named after this nick, and be identified to it."""
        self.ask_nickserv(f"REGISTER {password} {self.nick}@irc.test", "is now registered")

    def identify(self, password, account=None):
        self.ask_nickserv(f"IDENTIFY {account or self.nick} {password}", "You are now identified")
