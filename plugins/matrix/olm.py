"""Encrypted messages between our device and another, which carry the keys to rooms.

Stored state may be older than what was last sent, so a stored session only ever decrypts. Sending
uses a session that began during this connection, and so never repeats a ratchet position.
"""

import json
import secrets
import time
from base64 import b64decode, b64encode
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from vodozemac import AnyOlmMessage, Session

from .devices import Device, Devices
from .homeserver import MALFORMED, Json, canonical
from .key_store import KeyStore
from .own_device import OLM, ONE_TIME_KEY, OwnDevice
from .sign_in import Login

MEND_SECONDS = 3600  # between new sessions with a device whose messages we cannot read
CLAIM_AGAIN_SECONDS = 60  # from a device that had no one-time key to give


class Opened(NamedTuple):
    sender: Device
    type: str
    content: Json
    is_new_session: bool


class Olm:
    def __init__(self, login: Login, own: OwnDevice, devices: Devices, store: KeyStore) -> None:
        self._server, self._us = login.server, login.user
        self._own, self._devices, self._store = own, devices, store
        self._sending: dict[Device, str] = {}  # session ids
        self._claim_after: dict[Device, float] = {}
        self._mend_after: dict[Device, float] = {}

    def send(self, devices: Iterable[Device], kind: str, content: Json) -> set[Device]:
        """Returns those that could be reached."""
        sessions = {device: self._session_for_sending(device) for device in devices}
        sessions |= self._start([device for device in sessions if sessions[device] is None])
        messages: Json = {}
        for device, session in sessions.items():
            if session:
                encrypted = self._encrypt(device, session, kind, content)
                messages.setdefault(device.user, {})[device.id] = encrypted
        self._store.save()
        if messages:
            path = "sendToDevice", "m.room.encrypted", secrets.token_hex()
            self._server.put(*path, body={"messages": messages})
        return {device for device, session in sessions.items() if session}

    def open(self, event: Json) -> Opened | None:
        """None if no session of ours reads it. Raises one of `MALFORMED` if it is not valid."""
        user, key = event["sender"], event["content"]["sender_key"]
        ours = event["content"]["ciphertext"][self._own.identity_key]
        message = AnyOlmMessage.from_parts(ours["type"], b64decode(ours["body"] + "=="))
        if not (decrypted := self._decrypt(user, key, message)):
            self._mend(user, key)
            return None
        session, plaintext, is_new = decrypted
        payload = json.loads(plaintext)
        if "sender_device_keys" in payload:
            sender: Device | None = Device.read(user, payload["sender_device_keys"])
        else:
            sender = self._device(user, key)
        if (
            sender is None
            or (sender.identity_key, sender.signing_key) != (key, payload["keys"]["ed25519"])
            or (payload["sender"], payload["recipient"]) != (user, self._us)
            or payload["recipient_keys"]["ed25519"] != self._own.signing_key
        ):
            raise ValueError("not from that device to ours")
        self._store.keep_session(user, key, session)
        if is_new:
            self._sending[sender] = session.session_id
        return Opened(sender, payload["type"], payload["content"], is_new)

    def _decrypt(
        self, user: str, key: str, message: AnyOlmMessage
    ) -> tuple[Session, bytes, bool] | None:
        for session in self._store.sessions(user, key):
            with suppress(ValueError):
                return session, session.decrypt(message), False
        if first := message.to_pre_key():
            with suppress(ValueError):
                return *self._own.accept_session(key, first), True
        return None

    def _mend(self, user: str, key: str) -> None:
        """The other device answers on its newest session, so give it one that works."""
        device, now = self._device(user, key), time.monotonic()
        if device and self._mend_after.get(device, 0) <= now:
            self._sending.pop(device, None)
            self.send([device], "m.dummy", {})
            self._mend_after[device] = now + MEND_SECONDS

    def _device(self, user: str, key: str) -> Device | None:
        for _ in range(2):  # the device may be newer than our list
            for device in self._devices.of({user}):
                if device.identity_key == key:
                    return device
            self._devices.forget([user])
        return None

    def _session_for_sending(self, device: Device) -> Session | None:
        if session_id := self._sending.get(device):
            sessions = self._store.sessions(device.user, device.identity_key)
            return next((each for each in sessions if each.session_id == session_id), None)
        return None

    def _start(self, devices: list[Device]) -> dict[Device, Session]:
        now = time.monotonic()
        if not (devices := [each for each in devices if self._claim_after.get(each, 0) <= now]):
            return {}
        wanted: Json = {}
        for device in devices:
            wanted.setdefault(device.user, {})[device.id] = ONE_TIME_KEY
        claimed = self._server.post("keys", "claim", body={"one_time_keys": wanted})
        started = {}
        for device in devices:
            try:
                [offer] = claimed["one_time_keys"][device.user][device.id].values()
                device.verify(offer)
                started[device] = self._own.start_session(device.identity_key, offer["key"])
                self._sending[device] = started[device].session_id
            except MALFORMED:
                self._claim_after[device] = now + CLAIM_AGAIN_SECONDS
        return started

    def _encrypt(self, device: Device, session: Session, kind: str, content: Json) -> Json:
        payload = {
            "type": kind,
            "content": content,
            "sender": self._us,
            "sender_device": self._own.keys["device_id"],
            "sender_device_keys": self._own.keys,
            "keys": {"ed25519": self._own.signing_key},
            "recipient": device.user,
            "recipient_keys": {"ed25519": device.signing_key},
        }
        form, ciphertext = session.encrypt(canonical(payload)).to_parts()
        self._store.keep_session(device.user, device.identity_key, session)
        body = b64encode(ciphertext).decode().rstrip("=")
        return {
            "algorithm": OLM,
            "sender_key": self._own.identity_key,
            "ciphertext": {device.identity_key: {"type": form, "body": body}},
        }
