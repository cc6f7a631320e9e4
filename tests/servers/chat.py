"""What the IRC and XMPP test servers share, and the one shape of their test users."""

import os
import shutil
import socket
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tests.servers.process import wait_for

CONFIGS = Path(__file__).parent / "configs"


class Heard(NamedTuple):
    sender: str  # a nick; in a direct XMPP chat, a bare JID
    target: str  # the room, or else the hearer's own address
    text: str
    notice: bool = False


class ChatServer:
    """Use as a context manager. Subclasses fill `processes` in `configure`."""

    def __init__(self, certificates=None):
        self.certificates = certificates
        self.ca_file = certificates and str(certificates / "ca.pem")
        self.processes = []
        self.users = []

    def __enter__(self):
        # Not under pytest's folder, which servers that give up root cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="feedhost-chat-"))
        try:
            self.folder.chmod(0o777 if os.geteuid() == 0 else 0o700)
            for name in ("server.crt", "server.key") if self.certificates else ():
                shutil.copy(self.certificates / name, self.folder)
            self.configure()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def write_config(self, name, **values):
        text = (CONFIGS / name).read_text()
        for key, value in {"DIR": self.folder, **values}.items():
            text = text.replace(f"@{key}@", str(value))
        (self.folder / name).write_text(text)
        return self.folder / name

    def start(self):
        for process in self.processes:
            process.start()

    def stop(self):
        """Kill the server. Its test users are gone with it: make new ones afterwards."""
        for process in self.processes:
            if process.process:
                process.stop()
        while self.users:
            self.users.pop().close()

    def restart(self):
        self.stop()
        self.start()


class ChatUser:
    """A person on a blocking socket, who listens in a thread.

    Both kinds have `nick`, `address`, `heard` (others' lines, never history), `join(room, key)`,
    `part(room)`, `say(target, text)`, `present(room)`, `op(room, nick)`, `deop(room, nick)`,
    `kick(room, nick)`, `ban(room, nick)`, `unban(room, nick)`, `set_key(room, key)`,
    `moderate(room)`, `unmoderate(room)` and `sync()`. Each returns once the server has acted.
    The first to join a room is its operator.
    """

    def __init__(self, nick, connection):
        self.nick = nick
        self.heard = []
        self.connection = connection
        self.reader = threading.Thread(target=self._listen, daemon=True)

    def _listen(self):
        with suppress(OSError, ValueError):
            self.read()

    def texts(self, target=None, sender=None):
        return [
            heard.text
            for heard in list(self.heard)
            if target in (None, heard.target) and sender in (None, heard.sender)
        ]

    def wait_to_hear(self, fragment, timeout=60):
        """The first `Heard` whose text contains `fragment`."""
        return wait_for(
            lambda: next((heard for heard in list(self.heard) if fragment in heard.text), None),
            lambda: f"{fragment!r} among {self.texts()}",
            timeout,
        )

    def wait_to_see(self, room, nick, timeout=60):
        wait_for(lambda: nick in self.present(room), f"{nick} in {room}", timeout)

    def close(self):
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)
        self.reader.join()
        self.connection.close()
