"""A chat connection that a plugin holds, and its passing from one version to the next."""

import secrets
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import asdict, replace
from twisted.internet.defer import Deferred

from feedhost.chat.driver import Driver
from feedhost.chat.network import Line, Listener, Offline, Refused
from feedhost.chat.pacing import Outgoing
from feedhost.chat.text import clean
from feedhost.config.settings import ChatSettings
from feedhost.plugin_host.chat.events import Connected, Event, Heard, Invited, Left, Rooms
from feedhost.plugin_host.chat.session import Join, Part, PluginSession
from feedhost.plugin_host.process import PluginFailed
from feedhost.plugin_host.runs import Run
from feedhost.plugin_host.supervisor import Supervisor
from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor
from feedhost.sdk.declarations import Hook
from feedhost.store.engine.job import Job

_HANDED = ("url", "owners", "password", "token", "account", "server")


class PluginNetwork(Driver[PluginSession]):
    def __init__(
        self,
        reactor: Reactor,
        name: str,
        settings: ChatSettings,
        listener: Listener,
        find: Callable[[], tuple[Supervisor, Hook]],
    ) -> None:
        """`find` gives the hook that serves these settings now, or raises why none does."""
        super().__init__(reactor, name, settings, listener)
        self._find = find
        self._run: Run | None = None
        self._old: Run | None = None  # which listens on until the new one is in its rooms
        self._dialling = self._encrypted = False
        self._hung_up: Problem | None = None
        self._job = Job(reactor, f"the connection to {name}", self._step)

    @property
    def encrypted(self) -> bool:
        return self._encrypted

    def plugins_changed(self) -> None:
        """That may be the cure for whatever we are waiting out."""
        if self._running and not (self._session or self._run or self._dialling):
            self._set_timer(0)

    async def say(self, target: str, line: Line, *, reply: bool = False) -> None:
        """Every line has an id, so that a plugin can safely send it again."""
        await super().say(target, replace(line, id=line.id or secrets.token_hex(12)), reply=reply)

    def _dial(self) -> None:
        self._dialling = True
        self._job.wake()

    def _hang_up(self, reason: Problem) -> None:
        self._hung_up = reason
        self._job.wake()

    async def _close(self) -> None:
        await self._job.stop()
        await self._stop_runs()

    async def _step(self) -> None:
        """Runs start and stop only here, so that two never use the plugin's keys at once."""
        run, session = self._run, self._session
        if self._dialling:
            self._dialling = False
            self._opened(PluginSession(self.name, self._settings, time.monotonic))
            await self._start()
        elif self._hung_up:
            await self._end(self._hung_up)
        elif run and run.is_outdated and session:
            session.swapping()
            self._pump()
            if run.hook.overlap and not self._old:
                self._old = run
            else:
                await run.stop()
            await self._start()
        elif run and run.is_over:
            failure = run.failure or PluginFailed("plugin_host.connection_ended")
            await self._end(_trouble(failure), failure.retry_after)
        elif self._old and session and session.has_tried_all_rooms:
            await self._old.stop()
            self._old = None

    async def _start(self) -> None:
        chat, self._run = self._settings, None
        given = {key: getattr(chat, key) for key in _HANDED} | {"name": self.name}
        given["nick"] = chat.nick if chat.nick != ChatSettings("").nick else None
        server = chat.server or f"https://{urlsplit(chat.url).netloc.rpartition('@')[2]}"
        try:
            if self._running:
                supervisor, hook = self._find()
                supervisor.secrets.update(filter(None, (chat.password, chat.token)))
                self._run = Run(
                    *(self._reactor, supervisor, hook, self._job.wake),
                    *(
                        {"settings": given, "checking": self._listener.is_checking},
                        self._reported,
                        server,
                    ),
                )
        except FeedhostError as error:
            await self._end(error.problem, getattr(error, "retry_after", None))

    async def _end(self, reason: Problem, wait: float | None = None) -> None:
        if self._session:
            self._session.swapping()  # so that nothing more is written
        await self._stop_runs()
        self._hung_up = None
        self._lost(reason, wait or 0)

    async def _stop_runs(self) -> None:
        for run in filter(None, (self._old, self._run)):
            await run.stop()
        self._old = self._run = None

    async def _reported(self, run: Run, value: object) -> object:
        event, session = msgspec.convert(value, Event), self._session
        if not (session and self._running and self._listener.is_ours(self.name)):
            raise PluginFailed("plugin_host.connection_ended")
        try:
            match event:
                case Heard() if event.room is None or event.room in session.rooms:
                    if not event.id or await self._listener.is_new(self.name, event.id):
                        self._act(event.message(self.name, self._settings))
                case Connected() if not (run.is_outdated or run.is_stopping):
                    self._encrypted = event.encrypted
                    session.connected(clean(event.nick), event.account, event.owners)
                case Left() if not run.is_outdated:
                    session.left(event.room, Problem.quoting(event.reason))
                case Rooms():
                    return list(session.rooms)
                case Invited() if room := session.rooms.get(event.room):
                    room.join_at = 0
                    return True
                case Invited() if event.identity in self._settings.owners:
                    await self._listener.invited(self.name, event.room)
                    return True
            return False
        finally:
            self._go_on()

    def _go_on(self) -> None:
        self._pump()
        if self._old:
            self._job.wake()

    def _write(self, data: Any) -> None:
        assert self._run and self._session
        Deferred.fromCoroutine(self._ask(self._run, self._session, data))

    async def _ask(self, run: Run, session: PluginSession, wish: Join | Part | Outgoing) -> None:
        failure = None
        try:
            await run.call(*_call(wish, run.hook))
        except PluginFailed as error:
            failure = error
        match wish:
            case Join(room) if failure:
                session.joined(room, failure.problem, failure.retry_after)
            case Join(room):
                session.joined(room, None)
            case Outgoing() if failure and failure.retry_after and not failure.refused:
                session.hold(wish, failure.retry_after)
            case Outgoing() if failure:
                session.said(wish, (Refused if failure.refused else Offline)(failure.problem))
            case Outgoing():
                session.said(wish, None)
        self._go_on()


def _call(wish: Join | Part | Outgoing, hook: Hook) -> tuple[str, dict[str, Any]]:
    match wish:
        case Join(room):
            return "join", {"room": room.name, "key": room.key}
        case Part(name):
            return "part", {"room": name}
        case Outgoing(dry_run=True):
            return "check_voice", {"room": wish.target}
    notice = hook.notices if wish.line.notice is None else wish.line.notice
    line = {**asdict(wish.line), "notice": notice, "reply": wish.reply}
    return "say", {"target": wish.target, "line": line}


def _trouble(failure: PluginFailed) -> Problem:
    if failure.refused:
        return Problem("chat.refused_by_plugin", cause=failure.problem)
    return failure.problem
