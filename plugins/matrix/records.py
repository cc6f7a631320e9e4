"""What the plugin remembers, kept so that a restore or a rollback does not take it back in time.

Each record is numbered, and written to the plugin's state and then to the account's data on the
homeserver. The higher number wins. The server's copy is authenticated, and the keys in it are
encrypted, with a secret that only the state holds.
"""

import hmac
import json
from threading import Lock, RLock

from feedhost.sdk import Plugin, PluginError

from .homeserver import MALFORMED, Json, Rejected
from .sign_in import Login


class Records:
    def __init__(self, plugin: Plugin, login: Login) -> None:
        self._plugin, self._login = plugin, login
        self._prefix = f"org.feedhost.{self._signature('prefix', '')[:12]}"
        self._known: dict[str, tuple[int, str]] = {}
        self._lock = RLock()
        self._storing = Lock()
        self._closed = False

    def get(self, name: str) -> Json:
        """A copy, which is the caller's to change."""
        with self._lock:
            if name not in self._known:
                ours = tuple(self._plugin.state.get(self._key(name), (0, "{}")))
                self._known[name] = max(ours, self._download(name))
            record: Json = json.loads(self._known[name][1])
            return record

    def set(self, name: str, record: Json) -> None:
        with self._lock:
            if record == self.get(name):
                return
            numbered = self._known[name][0] + 1, json.dumps(record, separators=(",", ":"))
            with self._storing:
                if self._closed:
                    raise PluginError("the connection has ended")
                self._plugin.state.set(self._key(name), numbered)
            self._known[name] = numbered
            self._upload(name, json.dumps(numbered))

    def close(self) -> None:
        """A thread that outlives its connection must not write over the next one's records."""
        with self._storing:
            self._closed = True

    def _download(self, name: str) -> tuple[int, str]:
        try:
            copy = self._login.server.get(*self._path(name))
            if hmac.compare_digest(copy["signature"], self._signature(name, copy["record"])):
                number, text = json.loads(copy["record"])
                return number, text
        except (Rejected, *MALFORMED):
            pass
        return 0, "{}"

    def _upload(self, name: str, text: str) -> None:
        copy = {"record": text, "signature": self._signature(name, text)}
        try:
            self._login.server.put(*self._path(name), body=copy)
        except PluginError as error:  # the state has it, and the next change is copied whole
            self._plugin.log(f"the homeserver did not take its copy of {name}: {error}")

    def _key(self, name: str) -> str:
        return f"{self._login.user}/{name}"

    def _path(self, name: str) -> tuple[str, ...]:
        return "user", self._login.user, "account_data", f"{self._prefix}.{name}"

    def _signature(self, name: str, text: str) -> str:
        return hmac.new(self._login.secret, f"{name}\n{text}".encode(), "sha256").hexdigest()
