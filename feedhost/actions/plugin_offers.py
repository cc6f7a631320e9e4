"""What could be installed, and where a plugin of a given name is to come from."""

import logging
from collections.abc import Callable

from msgspec import Struct
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.interfaces import IDelayedCall

from feedhost.actions.core import Core
from feedhost.net.urls import redact
from feedhost.plugin_host.background import together
from feedhost.plugin_host.package import check_name
from feedhost.problems import FeedhostError, Problem
from feedhost.store.plugins import installs
from feedhost.store.plugins.installs import Install, Origin
from feedhost.threads import in_thread
from feedhost.updates import offers, sources
from feedhost.updates.layout import site_url
from feedhost.updates.offers import Offer, ServerOffer
from feedhost.updates.sources import Source

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 5  # for the other servers, once there is something to go on with

_FROM = {
    Origin.BUNDLED: Problem("actions.from_bundled"),
    Origin.PACKAGE: Problem("actions.from_package"),
    Origin.SERVER: Problem("actions.from_server"),
    Origin.PATH: Problem("actions.from_path"),
}


class Available(Struct, frozen=True):
    name: str
    version: str
    description: str
    origin: str
    server: str | None
    permissions: tuple[str, ...]


class NotOnOffer(FeedhostError):
    pass


def is_path(text: str) -> bool:
    return "://" not in text and ("/" in text or text.startswith((".", "~")))


def origin_in_words(origin: str, server: str | None = None) -> Problem:
    return Problem.quoting(redact(server)) if server else _FROM[Origin(origin)]


def source_in_words(offer: Offer) -> Problem:
    source = offer.source if isinstance(offer, ServerOffer) else None
    return origin_in_words(
        offer.origin, source.url if source and not source.is_configured else None
    )


async def ask(core: Core, source: Source) -> list[Offer]:
    from feedhost.updates.server import UpdateServer

    server = UpdateServer(core.reactor, core.fetcher.client, source.url, source.root, core.home)
    try:
        return await offers.on_server(source, server)
    except FeedhostError as error:
        if source.is_configured:
            raise
        raise FeedhostError("plugins.at_server", url=source.shown, cause=error) from None


async def available(core: Core) -> list[Available]:
    """What could be installed and is not. A name is there once for each place to choose from."""
    trusted = await core.store.read(sources.trusted, core.config)
    local = await in_thread(core.reactor, offers.on_this_machine)
    served, failures = await _ask_all(core, trusted, bool)
    for failure in failures:
        log.warning("not everything on offer is listed: %s", failure)
    installed = await core.store.read(installs.everything)
    ours = {offer.name for offer in local}
    groups: dict[tuple[str, str], list[Offer]] = {}
    for offer in (*local, *served):
        source = offer.source if isinstance(offer, ServerOffer) else None
        apart = source and not (source.is_configured and offer.name in ours)
        groups.setdefault((offer.name, source.url if source and apart else ""), []).append(offer)
    chosen = (offers.best(groups[key]) for key in sorted(groups) if key[0] not in installed)
    return [
        Available(
            *(each.name, each.version, each.description, each.origin.value),
            each.source.shown if isinstance(each, ServerOffer) else None,
            each.permissions,
        )
        for each in chosen
        if each
    ]


async def find(
    core: Core, name: str, seen: Install | None, server: str | None = None
) -> tuple[Offer, list[Problem]]:
    """The newest version, and why any server that should have had a say did not.

    `server` is the operator's choice. Without it, only [updates] may stand in for this machine.
    """
    if "://" in name:
        raise FeedhostError("plugins.install_from_url", url=redact(name))
    check_name(name)
    trusted = await core.store.read(sources.trusted, core.config)
    local = await in_thread(core.reactor, offers.on_this_machine)
    if server:
        local, asking = [], [trusted_at(server, trusted)]
    elif seen and seen.origin == Origin.SERVER:
        if not (source := sources.source_of(seen, trusted)):
            raise FeedhostError(no_longer_trusted(seen))
        local, asking = local if source.is_configured else [], [source]
    elif any(offer.name == name for offer in local):
        asking = [each for each in trusted if each.is_configured]
    else:
        asking = trusted
    served, failures = await _ask_all(
        core, asking, lambda found: any(offer.name == name for offer in (*local, *found))
    )
    named = [offer for offer in (*local, *served) if offer.name == name]
    places = sorted({each.source.shown for each in named if isinstance(each, ServerOffer)})
    if len(places) > 1:
        raise FeedhostError("plugins.on_several_servers", name=name, urls=" and ".join(places))
    if offer := offers.best(named):
        return offer, failures
    if failures:
        raise FeedhostError(failures[0])
    names = ", ".join(sorted({each.name for each in (*local, *served)})) or "none"
    raise NotOnOffer("actions.plugin_not_on_offer", name=name, names=names)


def trusted_at(url: str, trusted: list[Source]) -> Source:
    """`url` may be spelled as it is shown, without its password."""
    url = site_url(url)
    for source in trusted:
        if url in (source.url, source.shown):
            return source
    others = ", ".join(each.shown for each in trusted) or "none"
    raise FeedhostError("plugins.not_trusted", url=redact(url), trusted=others)


def no_longer_trusted(seen: Install) -> Problem:
    return Problem(
        "plugins.no_longer_trusted",
        {"name": seen.name, "version": seen.version},
        origin_in_words(seen.origin, seen.server),
    )


async def _ask_all(
    core: Core, asking: list[Source], is_enough: Callable[[list[Offer]], bool]
) -> tuple[list[Offer], list[Problem]]:
    found: list[Offer] = []
    failures: list[Problem] = []
    running: list[Deferred[list[Offer]]] = []
    timer: IDelayedCall | None = None
    impatient = False

    def give_up() -> None:
        nonlocal impatient
        impatient = True
        for each in running:
            each.cancel()

    def consider() -> None:
        nonlocal timer
        if not timer and is_enough(found):
            timer = core.reactor.callLater(PATIENCE_SECONDS, give_up)

    async def one(source: Source) -> None:
        running.append(asked := Deferred.fromCoroutine(ask(core, source)))
        try:
            found.extend(await asked)
        except FeedhostError as error:
            failures.append(error.problem)
        except CancelledError:
            if not impatient:
                raise
            failures.append(Problem("plugins.server_too_slow", {"url": source.shown}))
        consider()

    consider()
    try:
        await together(map(one, asking))
    finally:
        if timer and timer.active():
            timer.cancel()
    return found, failures
