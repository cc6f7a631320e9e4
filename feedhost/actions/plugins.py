"""Listing the installed plugins, setting their policies, rolling them back and removing them."""

from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.chat.kinds import scheme_of
from feedhost.language import N_, _, pgettext
from feedhost.net.urls import redact
from feedhost.problems import FeedhostError, Problem
from feedhost.store.plugins import failures, installs, snapshots
from feedhost.store.plugins.installs import Policy
from feedhost.wording import joined

_POLICY_MEANS = {
    Policy.AUTO: N_("{name} is updated automatically"),
    Policy.ASK: N_("{name} waits for `plugin update {name}`; the owners hear of each new version"),
    Policy.PINNED: N_("{name} is pinned at {version}"),
}
_STATE_IS = {
    "restored": N_("Its state is back as it was before the update"),
    "unchanged": N_("Its state has not changed since the update"),
    "kept": N_(
        "Its state was kept as the newer version left it. If {to} cannot read that, "
        "`plugin rollback {name} --state` restores the state from before the update"
    ),
    "no snapshot": N_("Its state was kept as the newer version left it; there is no earlier copy"),
}


class Listed(Struct, frozen=True):
    name: str
    version: str
    description: str
    origin: str
    server: str | None  # the one that it came from
    policy: str
    available: str | None  # a newer version, as of the last check
    asks: list[str]  # further permissions, for which that version waits
    previous: str | None  # the version that a rollback returns to
    error: str | None  # why the last update failed
    failing: list[str]  # the hooks that keep failing, and why

    @property
    def notes(self) -> list[str]:
        """All that needs an operator."""
        asks = Problem(
            "plugins.asks_for_more",
            {"name": self.name, "version": self.available, "more": ", ".join(self.asks)},
        )
        return list(filter(None, (self.error, asks.shown() if self.asks else None, *self.failing)))


class RolledBack(Struct, frozen=True):
    name: str
    left: str | None  # the version, or None if only the state went back
    to: str
    state: Literal["restored", "unchanged", "kept", "no snapshot"]

    def __str__(self) -> str:
        if self.left is None:
            done = _("{name} stays at {to}")
        elif self.left == self.to:
            done = _("Rolled {name} back to the earlier copy of {to}")
        else:
            done = _("Rolled {name} back to {to}; updates will skip {left}")
        said = joined([done, _(_STATE_IS[self.state])], ". ")
        return said.format(name=self.name, to=self.to, left=self.left)


def policy_in_words(policy: str) -> str:
    return {
        "auto": pgettext("how a plugin is updated", "auto"),
        "ask": pgettext("how a plugin is updated", "ask"),
        "pinned": pgettext("how a plugin is updated", "pinned"),
    }[policy]


def listing(conn: Connection) -> list[Listed]:
    failing = failures.everything(conn)
    return [
        Listed(
            *(each.name, each.version, each.description, each.origin),
            *(each.server and redact(each.server), each.policy, each.available),
            *((each.asks or "").split(), each.previous_version),
            each.problem.shown() if each.problem else None,
            [
                Problem("plugin_host.note", {"name": each.name}, failure.summary).shown()
                for failure in failing
                if failure.plugin == each.name
            ],
        )
        for each in installs.everything(conn).values()
    ]


def server_errors(conn: Connection) -> list[Problem]:
    """Why the last check of each update server failed, for those where it did."""
    return list(installs.server_problems(conn).values())


def set_policy(conn: Connection, name: str, policy: Policy) -> str:
    changed = installs.set_policy(conn, name, policy)
    return _(_POLICY_MEANS[policy]).format(name=name, version=changed.version)


async def rollback(core: Core, name: str, with_state: bool = False) -> RolledBack:
    """After a rollback that kept the state, `with_state` restores just that."""
    from feedhost.actions.plugin_sync import wait_for_daemons

    seen = await core.store.read(installs.get, name)
    if with_state and not seen.snapshot:
        raise FeedhostError("plugins.no_snapshot", name=name)
    if with_state and not seen.previous:
        await core.store.write(installs.restore_state, seen)
        return RolledBack(name, None, seen.version, "restored")
    await core.installer.roll_back(seen, with_state)
    await wait_for_daemons(core, name)
    done = (name, seen.version, str(seen.previous_version))
    if with_state or not seen.snapshot:
        return RolledBack(*done, "restored" if with_state else "no snapshot")
    unchanged = await core.store.read(snapshots.is_current, name, seen.snapshot)
    return RolledBack(*done, "unchanged" if unchanged else "kept")


async def remove(core: Core, name: str) -> str:
    from feedhost.actions.plugin_sync import wait_for_daemons

    schemes = {hook.name for __, hook in core.plugins.hooks.of_kind("network", name)}
    removed = await core.installer.remove(name)
    await wait_for_daemons(core, name)
    done = _(
        "Removed {name} {version}; its state and settings are kept in case it is installed again"
    ).format(name=name, version=removed.version)
    left = (
        Problem("plugins.network_left_behind", {"network": network}).shown()
        for network, chat in core.config.chat.items()
        if scheme_of(chat) in schemes
    )
    return joined([done, *left], ". ")
