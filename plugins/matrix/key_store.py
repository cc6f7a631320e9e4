"""The sessions that we hold with each person, encrypted, and spread over a few records."""

import json
import re
from zlib import crc32

from vodozemac import InboundGroupSession, Session

from .homeserver import Json
from .records import Records

RECORDS = 64
LARGEST_RECORD = 800_000  # characters; the people least lately heard from make way
SESSIONS_A_DEVICE = 8
SESSIONS_A_PERSON = 200
ROOM_KEYS_A_PERSON = 100  # we read no history, so only the keys in use matter

_ROOM_ID = re.compile(r"![!#-\[\]-~]{1,254}")  # ASCII that JSON need not escape


class KeyStore:
    """Changes last from `save` on. One person's are in one record, so they are saved together."""

    def __init__(self, records: Records, secret: bytes) -> None:
        self._records, self._secret = records, secret
        self._loaded: dict[str, Json] = {}
        self._changed: set[str] = set()

    def sessions(self, user: str, identity_key: str) -> list[Session]:
        """Olm sessions with one device, the last used first."""
        return [
            Session.from_pickle(pickle, self._secret)
            for key, _, pickle in self._of(user, "olm")
            if key == identity_key
        ]

    def keep_session(self, user: str, identity_key: str, session: Session) -> None:
        kept = [[identity_key, session.session_id, session.pickle(self._secret)]]
        kept += [each for each in self._of(user, "olm") if each[1] != session.session_id]
        for extra in [each for each in kept if each[0] == identity_key][SESSIONS_A_DEVICE:]:
            kept.remove(extra)
        self._set(user, "olm", kept[:SESSIONS_A_PERSON])

    def room_key(self, user: str, room_id: str, session_id: str) -> InboundGroupSession | None:
        """Looked up by its sender and room, so that it opens nobody else's messages."""
        for *name, pickle in self._of(user, "megolm"):
            if name == [room_id, session_id]:
                return InboundGroupSession.from_pickle(pickle, self._secret)
        return None

    def keep_room_key(self, user: str, room_id: str, key: InboundGroupSession) -> None:
        if not _ROOM_ID.fullmatch(room_id):
            raise ValueError("not a room id")
        known = self.room_key(user, room_id, key.session_id)
        if known is None or key.first_known_index < known.first_known_index:
            kept = [[room_id, key.session_id, key.pickle(self._secret)], *self._of(user, "megolm")]
            self._set(user, "megolm", kept[:ROOM_KEYS_A_PERSON])

    def save(self) -> None:
        for name in sorted(self._changed):
            people = self._loaded[name]
            while len(json.dumps(people)) > LARGEST_RECORD:
                del people[next(iter(people))]
            self._records.set(name, people)
            self._changed.remove(name)

    @staticmethod
    def record_of(user: str) -> str:
        return f"keys{crc32(user.encode()) % RECORDS}"

    def _people(self, user: str) -> tuple[str, Json]:
        name = self.record_of(user)
        if name not in self._loaded:
            self._loaded[name] = self._records.get(name)
        return name, self._loaded[name]

    def _of(self, user: str, kind: str) -> list[list[str]]:
        return list(self._people(user)[1].get(user, {}).get(kind, ()))

    def _set(self, user: str, kind: str, entries: list[list[str]]) -> None:
        name, people = self._people(user)
        people[user] = people.pop(user, {}) | {kind: entries}
        self._changed.add(name)
