"""Which revision of each plugin this daemon has caught up with, and what it tells the others."""

from sqlalchemy import Connection

from feedhost.problems import Problem
from feedhost.store.engine.threads import Store
from feedhost.store.plugins import followers, installs
from feedhost.store.plugins.installs import Install


class Following:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._daemon = store.locks.holder if store.shared else followers.ONLY_DAEMON
        self._revisions: dict[str, str | None] = {}  # the last one, even if that failed
        self._troubled: set[str] = set()  # those whose recorded trouble is such a failure

    async def plugins(self) -> set[str]:
        return await self._store.read(followers.plugins_of, self._daemon)

    def is_behind(self, install: Install) -> bool:
        return (install.name, install.revision) not in self._revisions.items()

    def look_again(self, name: str) -> None:
        self._revisions.pop(name, None)

    def look_again_at_all(self) -> None:
        self._revisions.clear()

    async def note(self, install: Install, trouble: Problem | None) -> None:
        await self._store.write(self._write, install, trouble)
        self._revisions[install.name] = install.revision

    async def note_removed(self, name: str) -> None:
        await self._store.write(followers.forget, self._daemon, name)

    def _write(self, conn: Connection, install: Install, trouble: Problem | None) -> None:
        name = install.name
        followers.note(conn, self._daemon, name, install.revision, trouble)
        if trouble:
            self._troubled.add(name)
            installs.note_trouble(conn, name, trouble)
            return
        installs.note_served(conn, name, install.digest)
        problem = installs.problem_of(conn, name)
        if name in self._troubled and problem and problem.code == "updates.switch_failed":
            installs.note_trouble(conn, name, None)
        self._troubled.discard(name)
