"""Other people's devices, and checking what they have signed."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from vodozemac import Ed25519PublicKey, Ed25519Signature

from .homeserver import MALFORMED, Homeserver, Json, canonical

ASK_AGAIN_SECONDS = 60  # about someone whose server did not answer


@dataclass(frozen=True)
class Device:
    user: str
    id: str
    identity_key: str  # Curve25519
    signing_key: str  # Ed25519

    @staticmethod
    def read(user: str, keys: Json) -> "Device":
        """Raises one of `MALFORMED` unless the keys are this user's, and sign themselves."""
        name = keys["device_id"]
        pair = keys["keys"][f"curve25519:{name}"], keys["keys"][f"ed25519:{name}"]
        device = Device(user, name, *pair)
        device.verify(keys)
        if keys["user_id"] != user or not all(isinstance(each, str) for each in (name, *pair)):
            raise ValueError("not this user's keys")
        return device

    def verify(self, signed: Json) -> None:
        signature = signed["signatures"][self.user][f"ed25519:{self.id}"]
        Ed25519PublicKey.from_base64(self.signing_key).verify_signature(
            signable(signed), Ed25519Signature.from_base64(signature)
        )


def signable(value: Json) -> bytes:
    return canonical({key: value[key] for key in value.keys() - {"signatures", "unsigned"}})


class Devices:
    def __init__(self, server: Homeserver) -> None:
        self._server = server
        self._known: dict[str, tuple[float, set[Device]]] = {}  # until when, and what

    def forget(self, users: Iterable[str]) -> None:
        for user in users:
            self._known.pop(user, None)

    def of(self, users: set[str]) -> set[Device]:
        now = time.monotonic()
        if unknown := [user for user in users if self._known.get(user, (0,))[0] <= now]:
            request: Json = {"device_keys": {user: [] for user in unknown}}
            answer = self._server.post("keys", "query", body=request)
            for user in unknown:
                devices = set()
                for name, keys in answer.get("device_keys", {}).get(user, {}).items():
                    with suppress(*MALFORMED):
                        if (device := Device.read(user, keys)).id == name:
                            devices.add(device)
                failed = user.partition(":")[2] in answer.get("failures", {})
                self._known[user] = now + ASK_AGAIN_SECONDS if failed else float("inf"), devices
        return {device for user in users for device in self._known[user][1]}
