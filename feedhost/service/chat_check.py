"""`feedhost check --connect`: signs in to each network, joins its rooms, and says nothing."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct
from twisted.internet import defer

from feedhost.actions.core import Core
from feedhost.chat.network import Message, Refused, RemoteNetwork, is_lasting
from feedhost.net.tls import Trust
from feedhost.problems import FeedhostError, Problem
from feedhost.room import Room

JOIN_TIMEOUT = 30.0  # seconds


class Finding(Struct, frozen=True):
    place: Room
    text: str
    is_good: bool


async def check_chat(core: Core, rooms: Mapping[Room, str | None]) -> list[Finding]:
    """`rooms` are given with their keys."""
    trust = Trust(core.config.ca_file)
    checks = [_NetworkCheck(core, name, trust).run(rooms) for name in core.config.chat]
    running = [defer.Deferred.fromCoroutine(check) for check in checks]
    return [finding for check in running for finding in await check]


class _NetworkCheck:
    """The listener of one network, which keeps the first outcome for it and for each room."""

    is_checking = True

    def __init__(self, core: Core, name: str, trust: Trust) -> None:
        self._reactor = core.reactor
        self._settings = settings = core.config.chat[name]
        self._place = Room.whole_network(name)
        self._outcomes: dict[str | None, defer.Deferred[Problem | None]] = defaultdict(
            defer.Deferred
        )
        self._network: RemoteNetwork = core.networks.kinds.open(name, settings, self, trust)

    async def run(self, all_rooms: Mapping[Room, str | None]) -> list[Finding]:
        rooms = [room for room in all_rooms if room.network == self._network.name]
        for room in rooms:
            self._network.join(room.name, all_rooms[room])
        self._network.start()
        try:
            if trouble := await self._outcomes[None]:
                raise FeedhostError(trouble)
            checks = [defer.Deferred.fromCoroutine(self._check_room(room)) for room in rooms]
            findings = [await check for check in checks]
            return [await self._check_connection(), *findings]
        except FeedhostError as error:
            return [Finding(self._place, str(error), False)]
        finally:
            await self._network.stop()

    async def _check_connection(self) -> Finding:
        with suppress(Refused):  # like any line, this one waits until NickServ has answered
            await self._network.check_voice(self._network.nick)
        facts = self._network.facts()
        lacks_account = not facts.account and (
            self._settings.password or self._settings.token or self._settings.certificate
        )
        parts = [
            f"connected as {self._network.nick}, {'with' if facts.encrypted else 'without'} TLS",
            f"signed in as {facts.account}" if facts.account else "not signed in to an account",
            f"lines are confirmed {facts.confirmation}",
        ]
        return Finding(self._place, "; ".join(parts), not lacks_account)

    async def _check_room(self, room: Room) -> Finding:
        patience = JOIN_TIMEOUT + len(self._outcomes) / self._settings.rate
        try:
            if trouble := await self._outcomes[room.name].addTimeout(patience, self._reactor):
                raise FeedhostError(trouble)
            await self._network.check_voice(room.name)
        except defer.TimeoutError:
            return Finding(room, "the server did not answer the request to join", False)
        except Refused as refusal:
            return Finding(room, f"joined, but {refusal}", False)
        except FeedhostError as error:
            return Finding(room, str(error), False)
        return Finding(room, "joined, and may speak", True)

    def is_ours(self, network: str) -> bool:
        return True

    def heard(self, message: Message) -> None:
        """Commands are for the daemon."""

    async def is_new(self, network: str, message_id: str) -> bool:
        return False

    async def invited(self, network: str, room: str) -> None:
        raise FeedhostError("chat.stopping")  # so that the invitation is left for the daemon

    def connection_changed(self, network: str, trouble: Problem | None) -> None:
        # How long a daemon would wait after a refusal does not matter here.
        self._note(None, trouble.cause if trouble and is_lasting(trouble) else trouble)

    def room_changed(self, network: str, room: str, trouble: Problem | None) -> None:
        self._note(room, trouble)

    def _note(self, room: str | None, trouble: Problem | None) -> None:
        if not self._outcomes[room].called:
            # Later, so that the check does not go on in the middle of the network's own work.
            self._reactor.callLater(0, self._settle, self._outcomes[room], trouble)

    @staticmethod
    def _settle(outcome: defer.Deferred[Problem | None], trouble: Problem | None) -> None:
        if not outcome.called:
            outcome.callback(trouble)
