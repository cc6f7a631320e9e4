"""Updating plugins, side by side, each from where it came. Failures are outcomes."""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection
from twisted.internet.defer import DeferredSemaphore

from feedhost.actions import plugin_installing, plugin_libraries, plugin_offers
from feedhost.actions.core import Core
from feedhost.actions.plugin_sync import wait_for_daemons
from feedhost.config import Config
from feedhost.plugin_host.background import together
from feedhost.problems import FeedhostError, Problem
from feedhost.store.plugins import choices, installs, wheels
from feedhost.store.plugins.installs import SERVER, Install, Origin, Policy
from feedhost.threads import in_thread
from feedhost.updates import offers, sources
from feedhost.updates.offers import Offer
from feedhost.updates.sources import Source
from feedhost.updates.versions import described

AT_ONCE = 6  # plugins of one server


class Outcome(Struct, frozen=True):
    name: str  # of a plugin, or the subject of an update server
    # "waiting" is "offered" once the owners have heard of it.
    state: Literal["updated", "current", "offered", "waiting", "held", "failed"]
    said: Problem  # unworded, since each of the owners may hear of it in another language

    @property
    def text(self) -> str:
        return self.said.shown()


class Group(Struct, frozen=True):
    """The plugins that update from one server, or from none."""

    source: Source | None
    plugins: list[Install]

    @property
    def subject(self) -> str:
        return self.source.subject if self.source else SERVER


def groups(conn: Connection, config: Config, names: Sequence[str] = ()) -> list[Group]:
    chosen = [installs.get(conn, name) for name in dict.fromkeys(names)]
    trusted = sources.trusted(conn, config)
    found: dict[Source | None, list[Install]] = {}
    for each in chosen or installs.everything(conn).values():
        found.setdefault(sources.source_of(each, trusted), []).append(each)
    return [Group(source, plugins) for source, plugins in found.items()]


def tidy(conn: Connection, config: Config, now: float) -> None:
    """Delete the problems of servers that are no longer asked, and wheels that nothing needs."""
    asked = {group.subject for group in groups(conn, config) if group.source}
    for subject in installs.server_problems(conn).keys() - asked:
        installs.note_trouble(conn, subject, None)
    wheels.delete_unneeded(conn, None, now)


class Update(Struct, frozen=True):
    """One round of updates. Without names, it is of all whose policy is automatic."""

    core: Core
    names: Sequence[str] = ()
    use_pip: bool = False
    unattended: bool = False
    tell_owners: bool = False  # A daemon passes each new failure on to them.
    second_look: bool = False  # The caller will soon check again, so a server is not yet blamed.
    report: Callable[[Outcome], object] = lambda _: None  # told of each as soon as it is known

    async def run(self) -> list[Outcome]:
        await self.core.store.write(tidy, self.core.config, self.core.now())
        found = await self.core.store.read(groups, self.core.config, self.names)
        return [each for some in await together(map(self.of_group, found)) for each in some]

    async def of_group(self, group: Group) -> list[Outcome]:
        core, source, outcomes, failure = self.core, group.source, [], None
        found = await in_thread(
            core.reactor, offers.on_this_machine, {each.origin for each in group.plugins}
        )
        try:
            found += await plugin_offers.ask(core, source) if source else []
        except FeedhostError as error:
            failure = error.problem
            outcomes.append(Outcome(group.subject, "failed", failure))
            self.report(outcomes[0])
        if source and not (failure and self.second_look):
            await self._note_trouble(group.subject, failure)
        turns = DeferredSemaphore(AT_ONCE)

        async def one(seen: Install) -> Outcome | None:
            name = seen.name
            theirs = [o for o in found if o.name == name and o.origin in (seen.origin, "server")]
            if failure and not any(offers.is_newer(o.version, seen.version) for o in theirs):
                return None
            try:
                async with turns:
                    outcome = await self._of_plugin(seen, source, theirs)
            except FeedhostError as error:
                problem = Problem(
                    "actions.plugin_not_updated",
                    {"name": name, "version": seen.version},
                    error.problem,
                )
                await self._note_trouble(name, problem)
                outcome = Outcome(name, "failed", problem)
            if outcome.state == "updated" and not self.unattended:
                try:
                    await wait_for_daemons(core, name)
                except FeedhostError as error:
                    but = Problem("plugin_news.but", {"first": outcome.said}, error.problem)
                    outcome = Outcome(name, "failed", but)
            self.report(outcome)
            return outcome

        return [*outcomes, *filter(None, await together(map(one, group.plugins)))]

    async def _of_plugin(self, seen: Install, source: Source | None, found: list[Offer]) -> Outcome:
        core, name = self.core, seen.name
        refused = await core.store.read(installs.refused, name)
        newer = [offer for offer in found if offers.is_newer(offer.version, seen.version)]
        offer = offers.best(each for each in newer if each.version not in refused)
        held = {*described(seen).permissions, *(await core.store.read(choices.of, name)).allowed}
        more = sorted(set(offer.permissions) - held) if offer else []
        noted = (offer.version if offer else None, " ".join(more) or None)
        news = noted != (seen.available, seen.asks) and await core.store.write(
            installs.note_available, name, *noted
        )
        # Naming a plugin agrees to more permissions only once they have been shown.
        agrees = self.names and set(more) <= set((seen.asks or "").split())
        waits = (more or seen.policy == Policy.ASK) and not agrees
        has_failed = offer and self.unattended and offer.digest in core.installer.failed
        if offer and seen.policy != Policy.PINNED and not (waits or (has_failed and seen.problem)):
            return await self._take(seen, offer, held, more)
        if await plugin_libraries.refit(core, seen, found, self.use_pip and bool(self.names)):
            await self._note_trouble(name, None)
            refitted = Problem("plugin_news.refitted", {"name": name, "version": seen.version})
            return Outcome(name, "updated", refitted)
        if not offer:
            return await self._without_offer(seen, source, found, offers.best(newer))
        if seen.policy == Policy.PINNED:
            return Outcome(name, "held", plugin_installing.pinned(seen, offer))
        if seen.problem and not waits:
            return Outcome(name, "failed", seen.problem)
        said = Problem(
            "plugin_news.available", {"name": name, "version": offer.version, "note": _note(offer)}
        )
        if more:
            said = Problem(
                "plugins.asks_for_more",
                {"name": name, "version": offer.version, "more": ", ".join(more)},
            )
        return Outcome(name, "offered" if news else "waiting", said)

    async def _take(self, seen: Install, offer: Offer, held: set[str], more: list[str]) -> Outcome:
        incoming, agreed = await offer.get(self.core.reactor), {*held, *more}
        taken = await plugin_installing.take(
            self.core, offer, incoming, seen, seen.policy, agreed, self.use_pip
        )
        granted, denied = (
            [each for each in some if each in more] for some in (taken.granted, taken.denied)
        )
        said = plugin_installing.Taken(granted, denied, taken.unused).notes()
        done = Problem(
            "plugin_news.updated",
            {
                "name": seen.name,
                "old": seen.version,
                "version": offer.version,
                "note": _note(offer),
            },
        )
        return Outcome(seen.name, "updated", Problem.chain("general.then", [done, *said]))

    async def _without_offer(
        self, seen: Install, source: Source | None, found: list[Offer], skipped: Offer | None
    ) -> Outcome:
        name, is_served = seen.name, seen.origin == Origin.SERVER
        if skipped:
            return Outcome(
                name,
                "held",
                Problem(
                    "plugin_news.skipped",
                    {"name": name, "version": seen.version, "skipped": skipped.version},
                ),
            )
        older = offers.best(found)
        if is_served and older and offers.is_newer(seen.version, older.version):
            raise FeedhostError(plugin_installing.downgrade(seen, older))
        if seen.problem and seen.served in (None, seen.digest):
            await self._note_trouble(name, None)
        if is_served and not source:
            return Outcome(name, "held", plugin_offers.no_longer_trusted(seen))
        return Outcome(
            name, "current", Problem("plugin_news.current", {"name": name, "version": seen.version})
        )

    async def _note_trouble(self, subject: str, problem: Problem | None) -> None:
        await self.core.store.write(installs.note_trouble, subject, problem, not self.tell_owners)


def _note(offer: Offer) -> str:
    return f": {' '.join(offer.changes.split()).rstrip('.')}" if offer.changes else ""
