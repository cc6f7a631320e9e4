"""Which plugins are installed, with their bundles, and how their updates are going."""

import secrets
from enum import StrEnum
from itertools import starmap

from msgspec import Struct, structs
from sqlalchemy import Connection, select

from feedhost.problems import FeedhostError, Problem
from feedhost.store.engine.rows import columns, insert, upsert
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.plugins import failures, snapshots, wheels
from feedhost.store.schema.plugins import plugin_installs as installs
from feedhost.store.schema.plugins import plugin_problems as problems
from feedhost.store.schema.plugins import plugin_refusals as refusals
from feedhost.store.schema.plugins import plugin_versions as versions

# A problem's subject is a plugin's name, a trusted server's URL, or this for the [updates] server.
SERVER = ""


class Policy(StrEnum):
    AUTO = "auto"
    ASK = "ask"  # the owners hear of a new version, and update the plugin by name
    PINNED = "pinned"


class Origin(StrEnum):
    BUNDLED = "bundled"
    PACKAGE = "package"  # an entry point
    SERVER = "server"
    PATH = "path"


class Version(Struct, frozen=True):
    plugin: str
    digest: str  # the bundle's SHA-256
    version: str
    description: str
    origin: str
    manifest: str  # plugin.toml, as JSON
    declarations: str  # JSON
    bundle: bytes
    server: str | None = None  # its URL
    fingerprint: str | None = None


class Install(Struct, frozen=True):
    name: str
    digest: str
    previous: str | None
    since: float
    policy: str
    available: str | None
    served: str | None
    asks: str | None  # the further permissions that `available` waits for
    revision: str | None
    snapshot: str | None
    version: str
    description: str
    origin: str
    manifest: str
    server: str | None
    fingerprint: str | None
    previous_version: str | None
    problem: Problem | None  # why its last update failed

    @property
    def error(self) -> str | None:
        """The problem, in words."""
        return str(self.problem) if self.problem else None


def everything(conn: Connection) -> dict[str, Install]:
    earlier = versions.alias()
    described = versions.c["version", "description", "origin", "manifest", "server", "fingerprint"]
    query = (
        select(*columns(installs, Install), *described, earlier.c.version, problems.c.text)
        .join_from(installs, versions, versions.c.digest == installs.c.digest)
        .outerjoin(earlier, earlier.c.digest == installs.c.previous)
        .outerjoin(problems, problems.c.subject == installs.c.name)
    )
    found = starmap(Install, conn.execute(query.order_by(installs.c.name)))
    return {install.name: install for install in found}


def get(conn: Connection, name: str) -> Install:
    installed = everything(conn)
    if name not in installed:
        if not installed:
            raise FeedhostError("store.plugin_not_installed", name=name)
        raise FeedhostError(
            "store.plugin_not_among_installed", name=name, installed=", ".join(installed)
        )
    return installed[name]


def version(conn: Connection, digest: str) -> Version | None:
    query = select(*columns(versions, Version)).where(versions.c.digest == digest)
    row = conn.execute(query).first()
    return Version(*row) if row else None


def refused(conn: Connection, name: str) -> set[str]:
    return set(conn.scalars(select(refusals.c.version).where(refusals.c.plugin == name)))


def record(
    conn: Connection, new: Version, seen: Install | None, policy: str, snapshot: str, now: float
) -> None:
    """Make a version the current one. `seen` is the install that the decision was based on."""
    current = _unchanged(conn, new.plugin, seen, new.digest)
    previous = current and (current.previous if current.digest == new.digest else current.digest)
    kept = (current.snapshot if current.digest == new.digest else snapshot) if current else None
    if current and seen and current.policy != seen.policy:
        policy = current.policy
    upsert(
        conn,
        installs,
        name=new.plugin,
        digest=new.digest,
        previous=previous,
        since=now,
        policy=policy,
        available=None,
        asks=None,
        snapshot=kept,
    )
    snapshots.keep_only(conn, new.plugin, kept)
    upsert(conn, versions, **structs.asdict(new))
    conn.execute(refusals.delete().filter_by(plugin=new.plugin, version=new.version))
    _changed(conn, new.plugin, keeping=[new.digest, previous or new.digest])


def roll_back(conn: Connection, seen: Install) -> None:
    assert seen.previous
    _unchanged(conn, seen.name, seen, seen.previous)
    _set(conn, seen.name, digest=seen.previous, previous=None)
    if seen.version != seen.previous_version:
        refusal = insert(conn, refusals).values(plugin=seen.name, version=seen.version)
        conn.execute(refusal.on_conflict_do_nothing())
    _changed(conn, seen.name, keeping=[seen.previous])


def restore_state(conn: Connection, seen: Install) -> None:
    """Go back to the state from before the last update. Its version may then write no more."""
    current = everything(conn).get(seen.name)
    if not (current and seen.snapshot and current.snapshot == seen.snapshot):
        raise FeedhostError("store.plugin_changed_meanwhile", name=seen.name)
    snapshots.restore(conn, seen.name, seen.snapshot)
    snapshots.keep_only(conn, seen.name, None)
    failures.clear(conn, seen.name)
    _set(conn, seen.name, snapshot=None, undone=seen.digest if seen.previous else None)


def remove(conn: Connection, name: str) -> Install:
    removed = get(conn, name)
    conn.execute(installs.delete().filter_by(name=name))
    snapshots.keep_only(conn, name, None)
    _changed(conn, name, keeping=[])
    return removed


def set_policy(conn: Connection, name: str, policy: Policy) -> Install:
    _set(conn, name, policy=policy.value)
    return get(conn, name)


def revise(conn: Connection, name: str) -> None:
    """Have every daemon look at the plugin again."""
    _set(conn, name, revision=secrets.token_hex(8))
    signal(conn, Topic.PLUGINS)


def end_probation(conn: Connection, name: str) -> None:
    """Crashes no longer roll this version back."""
    _set(conn, name, since=0)


def note_served(conn: Connection, name: str, digest: str) -> None:
    _set(conn, name, served=digest)


def note_available(conn: Connection, name: str, available: str | None, asks: str | None) -> bool:
    """Whether this is news."""
    news = installs.c.available.is_distinct_from(available) | installs.c.asks.is_distinct_from(asks)
    noting = installs.update().where(installs.c.name == name, news)
    return bool(conn.execute(noting.values(available=available, asks=asks)).rowcount)


def server_problems(conn: Connection) -> dict[str, Problem]:
    subject = problems.c.subject
    query = select(subject, problems.c.text).where((subject == SERVER) | subject.contains("://"))
    return dict(conn.execute(query.order_by(subject)).all())


def problem_of(conn: Connection, subject: str) -> Problem | None:
    return conn.scalar(select(problems.c.text).filter_by(subject=subject))


def note_trouble(
    conn: Connection, subject: str, problem: Problem | None, told: bool = False
) -> None:
    """None ends the problem. One that goes on unchanged is not told again."""
    if problem is None:
        conn.execute(problems.delete().filter_by(subject=subject))
    elif problem != problem_of(conn, subject):
        upsert(conn, problems, subject=subject, text=problem, told=told)
        signal(conn, Topic.PLUGINS)


def claim_untold(conn: Connection) -> list[Problem]:
    """The problems that the caller is now to tell the owners of."""
    claim = problems.update().where(~problems.c.told).values(told=True)
    return list(conn.scalars(claim.returning(problems.c.text)))


def _unchanged(conn: Connection, name: str, seen: Install | None, goal: str) -> Install | None:
    current = everything(conn).get(name)
    if (current and current.digest) not in (seen and seen.digest, goal):
        raise FeedhostError("store.plugin_changed_meanwhile", name=name)
    return current


def _set(conn: Connection, name: str, **values: object) -> None:
    conn.execute(installs.update().filter_by(name=name).values(values))


def _changed(conn: Connection, name: str, keeping: list[str]) -> None:
    conn.execute(versions.delete().filter_by(plugin=name).where(versions.c.digest.not_in(keeping)))
    wheels.delete_unneeded(conn, name)
    failures.clear(conn, name)
    note_trouble(conn, name, None)
    revise(conn, name)
