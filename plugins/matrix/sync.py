"""Follows the homeserver's stream of events, and tells the host what is new."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from threading import Thread

from feedhost.sdk import Chat, Message, Plugin, PluginError

from . import formatting
from .homeserver import MALFORMED, Json, Rejected
from .invitations import Invitations
from .megolm import Megolm
from .records import Records
from .room_state import STATE_TYPES, RoomState
from .rooms import Rooms
from .sign_in import Login

OLDEST_SECONDS = 600  # anything said longer ago is history
POLL_SECONDS = 30
SAVE_SECONDS = 600  # how stale the stored position may get while nobody speaks
PAGE = 100
MOST_PAGES = 20
MOST_LOCKED = 50  # messages that wait for their key
LARGEST_LOCKED = 8000  # characters in one of them

_TALK = ("m.room.message", "m.room.encrypted")
_NOTHING = {"not_types": ["*"]}
_EVENTS = {"types": [*_TALK, *STATE_TYPES], "limit": PAGE}
_FILTER = {
    "presence": _NOTHING,
    "account_data": _NOTHING,
    "room": {
        "ephemeral": _NOTHING,
        "account_data": _NOTHING,
        "state": {"types": STATE_TYPES},
        "timeline": _EVENTS,
    },
}


class Sync:
    """`fetch` a batch, `read` it, and `deliver` what it held."""

    def __init__(
        self,
        plugin: Plugin,
        chat: Chat,
        login: Login,
        nick: str,
        records: Records,
        rooms: Rooms,
        invitations: Invitations,
        megolm: Megolm,
    ) -> None:
        self._plugin, self._chat, self._server, self._us = plugin, chat, login.server, login.user
        self._nick, self._records, self._rooms = nick, records, rooms
        self._invitations, self._megolm = invitations, megolm
        position = records.get("position")
        self._since: str | None = position.get("since")
        self._locked: list[Json] = position.get("locked", [])
        self._is_first = True
        self._save_by = 0.0
        self._heard: list[Message] = []
        self._upgraded: list[str] = []
        self._left: dict[str, str] = {}  # reasons, by name

    def fetch(self) -> Json:
        query = {"filter": json.dumps(_FILTER), "since": self._since, "set_presence": "online"}
        if not self._is_first:
            return self._request(query | {"timeout": POLL_SECONDS * 1000})
        # Synapse answers a repeated request from a cache for two minutes, so this one differs.
        query |= {
            "full_state": "true",
            "filter": json.dumps(_FILTER | {"run": secrets.token_hex()}),
        }
        try:
            return self._request(query)
        except Rejected as error:
            if error.status != 400 or self._since is None:
                raise
            self._since = None  # the server has forgotten that position
            return self.fetch()

    def _request(self, query: Json) -> Json:
        batch: Json = self._server.request("GET", ("sync",), None, query, 2 * POLL_SECONDS)
        return batch

    def read(self, batch: Json) -> None:
        self._megolm.read(batch)
        waiting, self._locked = self._locked, []
        rooms = batch.get("rooms", {})
        for room_id, room in rooms.get("join", {}).items():
            waiting += self._read_room(room_id, room)
        for event in waiting:
            with suppress(*MALFORMED):
                self._hear(event)
        for room_id, room in rooms.get("leave", {}).items():
            self._read_leaving(room_id, room)
        for room_id, room in rooms.get("invite", {}).items():
            with suppress(*MALFORMED):
                self._invitations.add(room_id, room["invite_state"]["events"])
        if rooms.get("invite") or rooms.get("leave") or waiting:
            self._save_by = 0
        is_new = self._since is None
        self._since, self._is_first = batch["next_batch"], False
        if is_new:  # before anyone is told that we are listening
            self._save()

    def deliver(self) -> None:
        while self._heard:
            self._chat.heard(self._heard.pop(0))
        if time.monotonic() >= self._save_by:
            self._save()
        while self._left:
            self._chat.left(*self._left.popitem())
        while self._upgraded:
            Thread(target=self._follow_upgrade, args=[self._upgraded.pop()], daemon=True).start()

    def _save(self) -> None:
        self._records.set("position", {"since": self._since, "locked": self._locked})
        self._save_by = time.monotonic() + SAVE_SECONDS

    def _follow_upgrade(self, name: str) -> None:
        try:
            self._rooms.join(name)
        except PluginError as error:
            with suppress(PluginError):  # the connection has ended
                self._chat.left(name, f"it was upgraded, and the new room says: {error}")

    def _read_room(self, room_id: str, room: Json) -> list[Json]:
        """Update its state, and return what others have newly said there."""
        timeline = room.get("timeline", {})
        events = timeline.get("events", [])
        state = self._rooms.states.get(room_id) or RoomState()
        had_company, successor = len(state.members) > 1, state.successor
        for event in (*room.get("state", {}).get("events", ()), *events):
            state.apply(event)
        self._rooms.states[room_id] = state
        name = self._rooms.name_of(room_id)
        if name and state.successor and not successor and not self._is_first:
            self._upgraded.append(name)
        if not name and had_company and state.members == {self._us}:
            with suppress(PluginError):
                self._rooms.leave(room_id)
        if self._since is None:
            return []
        # A direct chat begins with its first message, which is sent before we can have joined.
        said = []
        for event in self._backwards(room_id, timeline):
            if self._is_arrival(event, from_invitation=not name) or _age(event) > OLDEST_SECONDS:
                break
            if event["type"] in _TALK and event["sender"] != self._us and "state_key" not in event:
                said.append(event | {"room_id": room_id, "said": time.time() - _age(event)})
        return said[::-1]

    def _is_arrival(self, event: Json, from_invitation: bool) -> bool:
        """Whether this is where we came into the room."""
        if event["type"] != "m.room.member" or event.get("state_key") != self._us:
            return False
        before = event.get("unsigned", {}).get("prev_content", {}).get("membership")
        if event["content"].get("membership") == "join":
            return before != "join" and not (from_invitation and before == "invite")
        return True

    def _backwards(self, room_id: str, timeline: Json) -> Iterator[Json]:
        """The events since the last batch, newest first, with those that sync left out."""
        yield from reversed(timeline.get("events", []))
        token = timeline.get("limited") and timeline.get("prev_batch")
        for _ in range(MOST_PAGES):
            if not token:
                return
            query = {"from": token, "to": self._since, "dir": "b", "filter": json.dumps(_EVENTS)}
            try:
                page = self._server.get("rooms", room_id, "messages", limit=PAGE, **query)
            except Rejected:
                return
            yield from page["chunk"]
            token = page["chunk"] and page.get("end")

    def _read_leaving(self, room_id: str, room: Json) -> None:
        name = self._rooms.name_of(room_id)
        if self._rooms.states.pop(room_id, None) is None or not name:
            return
        self._left[name] = "removed"
        for event in room.get("timeline", {}).get("events", ()):
            if event["type"] == "m.room.member" and event.get("state_key") == self._us:
                how = "banned" if event["content"].get("membership") == "ban" else "removed"
                why = str(event["content"].get("reason") or "")[:200]
                self._left[name] = f"{how} by {event['sender']}{f': {why}' if why else ''}"

    def _hear(self, event: Json) -> None:
        room_id, sender = event["room_id"], event["sender"]
        state, name = self._rooms.states[room_id], self._rooms.name_of(room_id)
        if not name and not self._rooms.is_direct(room_id, state, sender):
            return
        if time.time() - event["said"] > OLDEST_SECONDS:
            self._plugin.log(f"the key to a message from {sender} in {name or room_id} never came")
            return
        content, message_id = event["content"], event["event_id"]
        if event["type"] == "m.room.encrypted":
            if not (opened := self._megolm.decrypt(event)):
                if len(json.dumps(event)) <= LARGEST_LOCKED:
                    self._locked = [*self._locked, event][-MOST_LOCKED:]
                return
            content, message_id = opened
        text = formatting.read(content, self._us, state.display_name(self._us), self._nick)
        if not text:
            return
        if not name:
            self._rooms.spoke_in(room_id, sender)
        self._heard.append(
            Message(
                name,
                state.nick(sender),
                text,
                identity=sender,
                address=sender,
                mention=sender,
                operator=bool(name) and state.is_operator(sender),
                action=content["msgtype"] == "m.emote",
                id=message_id,
                operates=() if name else self._rooms.operated_by(sender),
                thread=formatting.thread_of(content),
            )
        )


def _age(event: Json) -> float:
    """In seconds. The server's figure does not depend on our clock being right."""
    if isinstance(age := event.get("unsigned", {}).get("age"), int):
        return age / 1000
    return time.time() - float(event["origin_server_ts"]) / 1000
