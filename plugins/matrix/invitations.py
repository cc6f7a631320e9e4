"""Answers invitations, in a thread of its own, since joining can be slow or rate-limited."""

from contextlib import suppress
from threading import Condition

from feedhost.sdk import Chat, Plugin, PluginError

from .homeserver import Json, Rejected
from .records import Records
from .rooms import Rooms

MOST_WAITING = 200
RETRY_SECONDS = 10
MOST_TRIES = 20


class Invitations:
    def __init__(self, plugin: Plugin, chat: Chat, us: str, rooms: Rooms, records: Records) -> None:
        self._plugin, self._chat, self._us = plugin, chat, us
        self._rooms, self._records = rooms, records
        self._waiting = records.get("invitations")  # stored, since sync tells of each only once
        self._changed = Condition()
        self._stopped = False

    def add(self, room_id: str, events: list[Json]) -> None:
        state = {(event.get("type"), event.get("state_key")): event for event in events}
        if not (ours := state.get(("m.room.member", self._us))):
            return
        with self._changed:
            if len(self._waiting) < MOST_WAITING or ours["sender"] in self._chat.settings.owners:
                alias = state.get(("m.room.canonical_alias", ""), {}).get("content", {})
                self._waiting[room_id] = {
                    "sender": ours["sender"],
                    "direct": ours["content"].get("is_direct") is True,
                    "alias": str(alias.get("alias"))[:255],
                    "tries": 0,
                }
                self._records.set("invitations", self._waiting)
                self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def run(self) -> None:
        with suppress(PluginError):  # the connection has ended
            while room_id := self._next():
                invitation, pause = self._waiting[room_id], 0.0
                try:
                    self._answer(room_id, invitation)
                except PluginError as error:
                    invitation["tries"] += error.retry_after is None
                    if isinstance(error, Rejected) or invitation["tries"] >= MOST_TRIES:
                        self._plugin.log(f"cannot accept an invitation to {room_id}: {error}")
                    else:
                        pause = error.retry_after or RETRY_SECONDS
                with self._changed:
                    if not pause and self._waiting[room_id] is invitation:
                        del self._waiting[room_id]
                        self._records.set("invitations", self._waiting)
                    self._changed.wait_for(lambda: self._stopped, pause)

    def _next(self) -> str | None:
        def turn(room_id: str) -> tuple[int, bool]:
            invitation = self._waiting[room_id]
            return invitation["tries"], invitation["sender"] not in self._chat.settings.owners

        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._stopped)
            return None if self._stopped else min(self._waiting, key=turn)

    def _answer(self, room_id: str, invitation: Json) -> None:
        """One that we do not take is left open, for the room may yet be put in the config."""
        sender, alias = invitation["sender"], invitation["alias"]
        servers = [sender.partition(":")[2]]
        name = self._wanted_as(room_id)
        if name is None and invitation["direct"]:
            self._rooms.enter(room_id, servers)
            return
        if name is None:
            is_usable = sender in self._chat.settings.owners and self._leads_to(alias, room_id)
            name = alias if is_usable else room_id
        if not self._chat.invited(name, sender):
            self._plugin.log(f"{sender} invited us to {name}; only owners' invitations are taken")

    def _wanted_as(self, room_id: str) -> str | None:
        wanted = self._chat.rooms()
        if (name := self._rooms.name_of(room_id)) in wanted:
            return name
        untried = [name for name in wanted if not self._rooms.is_known(name)]
        return next((name for name in untried if self._leads_to(name, room_id)), None)

    def _leads_to(self, name: str, room_id: str) -> bool:
        with suppress(PluginError):
            return name.startswith(("#", "!")) and self._rooms.resolve(name)[0] == room_id
        return False
