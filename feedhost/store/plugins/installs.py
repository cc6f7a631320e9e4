"""Which plugins are installed, with their bundles, and how their updates are going."""

from enum import StrEnum
from itertools import starmap

from msgspec import Struct, structs
from sqlalchemy import Connection, select

from feedhost.problems import FeedhostError, Problem
from feedhost.store.engine.rows import columns, insert, upsert
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.plugins import plugin_installs as installs
from feedhost.store.schema.plugins import plugin_problems as problems
from feedhost.store.schema.plugins import plugin_refusals as refusals
from feedhost.store.schema.plugins import plugin_versions as versions

SERVER = ""  # the subject of a problem that is no one plugin's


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


class Install(Struct, frozen=True):
    name: str
    digest: str
    previous: str | None
    since: float
    policy: str
    available: str | None
    served: str | None
    version: str
    description: str
    origin: str
    previous_version: str | None
    problem: Problem | None  # why its last update failed

    @property
    def error(self) -> str | None:
        """The problem, in words."""
        return str(self.problem) if self.problem else None


def everything(conn: Connection) -> dict[str, Install]:
    earlier = versions.alias()
    described = (versions.c.version, versions.c.description, versions.c.origin)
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


def record(conn: Connection, new: Version, seen: Install | None, policy: str, now: float) -> None:
    """Make a version the current one. `seen` is the install that the decision was based on."""
    current = _unchanged(conn, new.plugin, seen, new.digest)
    previous = current and (current.previous if current.digest == new.digest else current.digest)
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
    )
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


def remove(conn: Connection, name: str) -> Install:
    removed = get(conn, name)
    conn.execute(installs.delete().filter_by(name=name))
    _changed(conn, name, keeping=[])
    return removed


def set_policy(conn: Connection, name: str, policy: Policy) -> Install:
    _set(conn, name, policy=policy.value)
    return get(conn, name)


def note_served(conn: Connection, name: str, digest: str) -> None:
    _set(conn, name, served=digest)


def note_available(conn: Connection, name: str, available: str | None) -> bool:
    """Whether this is news."""
    news = installs.c.available.is_distinct_from(available)
    return bool(
        conn.execute(
            installs.update().where(installs.c.name == name, news).values(available=available)
        ).rowcount
    )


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
    note_trouble(conn, name, None)
    signal(conn, Topic.PLUGINS)
