"""One connection to a homeserver, as the host's `network` hook drives it."""

from contextlib import ExitStack, closing, suppress
from itertools import count
from queue import SimpleQueue
from threading import Thread

from feedhost.sdk import Chat, Line, Network, Plugin, PluginError, Refused

from . import formatting
from .homeserver import Http, Rejected
from .invitations import Invitations
from .megolm import Megolm
from .records import Records
from .room_state import RoomState
from .rooms import Rooms
from .sign_in import Login, sign_in, user_id
from .sync import Sync

_chats: dict[str, str] = {}  # the name of the [chat] table that each account is connected for


class Connection(Network):
    def __init__(self, chat: Chat, plugin: Plugin) -> None:
        super().__init__(chat)
        self._plugin = plugin
        self._outcome: SimpleQueue[BaseException | None] = SimpleQueue()
        self._cleanup = ExitStack()

    def run(self) -> None:
        """The work has a thread of its own, so that a stop need not wait for the server."""
        account, name = user_id(self.chat.settings.url), self.chat.settings.name
        if (other := _chats.setdefault(account, name)) != name:
            raise Refused(f"[chat.{other}] uses {account} already: list all its rooms there")
        with self._cleanup:
            self._cleanup.callback(_chats.pop, account, None)
            Thread(target=self._work, daemon=True).start()
            if error := self._outcome.get():
                raise error

    def interrupt(self) -> None:
        self._outcome.put(None)

    def _work(self) -> None:
        try:
            with closing(Http(**self._plugin.connection_settings())) as http:
                self._listen(sign_in(self._plugin, http, self.chat.settings))
        except BaseException as error:  # a panic in vodozemac is no `Exception`
            self._outcome.put(error)

    def _listen(self, login: Login) -> None:
        plugin, chat, self._login = self._plugin, self.chat, login
        records = self._cleanup.enter_context(closing(Records(plugin, login)))
        if chat.stopping.is_set():
            return
        rooms = self._rooms = Rooms(chat, login, records)
        nick = self._nick(login)
        if chat.checking:  # a sync would take messages that are the daemon's
            self._connected(nick)
            chat.stopping.wait()
            return
        self._megolm = Megolm(plugin, login, records)
        invitations = Invitations(plugin, chat, login.user, rooms, records)
        self._cleanup.callback(invitations.stop)
        sync = Sync(plugin, chat, login, nick, records, rooms, invitations, self._megolm)
        for number in count():
            batch = sync.fetch()
            if chat.stopping.is_set():
                return
            sync.read(batch)
            if number == 0:
                self._connected(nick)
                Thread(target=invitations.run, daemon=True).start()
            sync.deliver()
            if chat.stopping.is_set():  # another sync would have the server drop unstored keys
                return

    def _connected(self, nick: str) -> None:
        self.chat.connected(
            nick,
            account=self._login.user,
            encrypted=self._login.server.url.startswith("https:"),
            owners=self.chat.settings.owners,
        )

    def _nick(self, login: Login) -> str:
        """The display name, which the `nick` setting changes."""
        wanted, path = self.chat.settings.nick, ("profile", login.user, "displayname")
        current = None
        with suppress(Rejected):
            current = login.server.get(*path).get("displayname")
        if wanted and wanted != current and not self.chat.checking:
            try:
                login.server.put(*path, body={"displayname": wanted})
            except Rejected as error:
                self._plugin.log(f"the display name cannot be changed: {error}")
        return wanted or current or login.user[1:].partition(":")[0]

    def join(self, room: str, key: str | None) -> None:
        if key:
            raise Refused(f"Matrix rooms have no keys: remove it, and invite {self._login.user}")
        self._rooms.join(room)

    def part(self, room: str) -> None:
        self._rooms.part(room)

    def check_voice(self, room: str) -> None:
        if room not in self.chat.rooms():  # a person, to whom anyone may write
            return
        _, state = self._rooms.named(room)
        if state.level(self._login.user) < state.level_to_speak:
            raise Refused(f"speaking there takes power level {state.level_to_speak}")

    def say(self, target: str, line: Line) -> None:
        if target.startswith("@"):
            try:
                self._send(*self._rooms.direct(target, self._megolm.can_reach), line)
            except Rejected as error:
                raise Refused(str(error)) from None
            return
        room_id, state = self._rooms.named(target)
        try:
            self._send(room_id, state, line)
        except Rejected as error:
            # A kick or an upgrade that sync has yet to tell of is no reason to give up the line.
            with suppress(Rejected):
                state = self._rooms.fetch_state(room_id)
                if state.has_joined(self._login.user) and not state.successor:
                    raise Refused(str(error)) from None
            raise PluginError(str(error)) from None

    def _send(self, room_id: str, state: RoomState, line: Line) -> None:
        kind, content = "m.room.message", formatting.write(line, state.nick)
        if state.encryption is not None:
            kind, content = "m.room.encrypted", self._megolm.encrypt(room_id, state, content)
        self._login.server.put("rooms", room_id, "send", kind, line.id, body=content)
