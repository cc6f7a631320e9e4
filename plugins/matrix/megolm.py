"""Encrypts and decrypts messages in rooms, and passes their keys to and from devices.

Our own keys to rooms are never stored, so no restore can make one encrypt twice at one position.
"""

import json
import time
from contextlib import suppress
from threading import Lock

from vodozemac import GroupSession, InboundGroupSession, MegolmMessage, SessionKey

from feedhost.sdk import Plugin, Refused

from .devices import Device, Devices
from .homeserver import MALFORMED, Json, Rejected, canonical
from .key_store import KeyStore
from .olm import Olm, Opened
from .own_device import MEGOLM, OwnDevice
from .records import Records
from .room_state import RoomState
from .sign_in import Login

ROTATION = {"rotation_period_msgs": 100, "rotation_period_ms": 7 * 86_400_000}  # the defaults
DEVICES_A_REQUEST = 250


class _RoomKey:
    def __init__(self) -> None:
        self.session = GroupSession()
        self.made = time.time()
        self.holders: set[Device] = set()  # all that may have it
        self.delivered: set[Device] = set()

    def is_spent(self, settings: Json, readers: set[Device]) -> bool:
        messages, milliseconds = (
            settings[key] if isinstance(settings.get(key), int) else default
            for key, default in ROTATION.items()
        )
        return (
            not self.holders <= readers
            or self.session.message_index >= messages
            or (time.time() - self.made) * 1000 >= milliseconds
        )


class Megolm:
    def __init__(self, plugin: Plugin, login: Login, records: Records) -> None:
        self._login = login
        self._own = OwnDevice(plugin, login, records)
        self._own.publish()
        self._devices = Devices(login.server)
        self._store = KeyStore(records, login.secret)
        self._olm = Olm(login, self._own, self._devices, self._store)
        self._keys: dict[str, _RoomKey] = {}  # by room id
        self._lock = Lock()

    def can_reach(self, user: str) -> bool:
        with self._lock:
            return not self._own.trouble and bool(self._devices.of({user}))

    def encrypt(self, room_id: str, state: RoomState, content: Json) -> Json:
        if self._own.trouble:
            raise Refused(self._own.trouble)
        with self._lock:
            readers = self._devices.of(state.readers)
            readers = {each for each in readers if each.identity_key != self._own.identity_key}
            key = self._keys.get(room_id)
            if key is None or key.is_spent(state.encryption or {}, readers):
                key = self._keys[room_id] = _RoomKey()
            self._share(room_id, key, readers - key.delivered)
            payload = {"type": "m.room.message", "content": content, "room_id": room_id}
            encrypted = {
                "algorithm": MEGOLM,
                "session_id": key.session.session_id,
                "ciphertext": key.session.encrypt(canonical(payload)).to_base64(),
                "sender_key": self._own.identity_key,
                "device_id": self._login.device,
            }
        # The server needs to see a relation, to gather a thread.
        return encrypted | {each: content[each] for each in content.keys() & {"m.relates_to"}}

    def _share(self, room_id: str, key: _RoomKey, devices: set[Device]) -> None:
        content = {
            "algorithm": MEGOLM,
            "room_id": room_id,
            "session_id": key.session.session_id,
            "session_key": key.session.session_key.to_base64(),
        }
        key.holders |= devices
        ordered = sorted(devices, key=lambda device: self._store.record_of(device.user))
        for start in range(0, len(ordered), DEVICES_A_REQUEST):
            some = ordered[start : start + DEVICES_A_REQUEST]
            key.delivered |= self._olm.send(some, "m.room_key", content)

    def decrypt(self, event: Json) -> tuple[Json, str] | None:
        """A message's content, and an id that a replay of it shares. None until its key comes."""
        outer, room_id = event["content"], event["room_id"]
        message = MegolmMessage.from_base64(outer["ciphertext"])
        with self._lock:
            key = self._store.room_key(event["sender"], room_id, outer["session_id"])
        if key is None or message.message_index() < key.first_known_index:
            return None
        decrypted = key.decrypt(message)
        payload = json.loads(decrypted.plaintext)
        if (payload["type"], payload["room_id"]) != ("m.room.message", room_id):
            raise ValueError("not a message for this room")
        relation = {each: outer[each] for each in outer.keys() & {"m.relates_to"}}
        return payload["content"] | relation, f"{key.session_id}/{decrypted.message_index}"

    def read(self, batch: Json) -> None:
        """Take in a sync's keys. They are stored before the next sync has the server drop them."""
        lists = batch.get("device_lists", {})
        with self._lock:
            self._devices.forget([*lists.get("changed", ()), *lists.get("left", ())])
            events = batch.get("to_device", {}).get("events", ())
            for event in events:
                with suppress(Rejected, *MALFORMED):
                    if event["type"] == "m.room.encrypted" and (opened := self._olm.open(event)):
                        self._take(opened)
            if events and not self._own.trouble:
                self._store.save()
                self._own.save()
            self._own.top_up(batch)

    def _take(self, opened: Opened) -> None:
        content = opened.content
        if opened.is_new_session:  # it may have lost what we sent on the old one
            for ours in self._keys.values():
                ours.delivered.discard(opened.sender)
        if opened.type == "m.room_key":
            key = InboundGroupSession(SessionKey(content["session_key"]))
            self._store.keep_room_key(opened.sender.user, content["room_id"], key)
