"""Makes the database match a setup file: all of it, or nothing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from feedhost.actions import known_rooms, mixing, plugin_feeds
from feedhost.actions.core import Core
from feedhost.actions.plugin_sync import wait_for_daemons
from feedhost.actions.setup import mix_changes, plugin_changes, plugin_steps, room_changes, wanted
from feedhost.actions.setup.difference import Difference
from feedhost.actions.setup.feed_changes import FeedChanges
from feedhost.actions.setup.plugin_changes import Step
from feedhost.actions.setup.reading import SetupFile
from feedhost.formats.toml_text import KeyPath
from feedhost.net.urls import PLUGIN_SCHEME
from feedhost.polling.recording import reschedule
from feedhost.problems import FeedhostError, Problem
from feedhost.room import CONSOLE_ROOM, MIX_SCHEME, Room
from feedhost.store.announcing import room_rows, setup_rows
from feedhost.store.announcing.retiming import retiming
from feedhost.store.content import feeds, history
from feedhost.store.plugins import installs


class Report(NamedTuple):
    changes: list[str]
    kept: list[str]  # what a prune would remove
    warnings: list[Problem]


class _Outcome(NamedTuple):
    report: Report
    plugin_feeds: dict[str, KeyPath]  # new ones, which only their plugins can vouch for
    destinations: dict[Room, KeyPath]


class _Undone(Exception):
    def __init__(self, outcome: _Outcome) -> None:
        self.outcome = outcome


async def apply(
    core: Core, file: SetupFile, show: Callable[[Report], None], *, prune: bool, dry_run: bool
) -> Report:
    """`show` is called once, and before any plugin is installed or granted anything."""
    if prune and file.is_blank:  # as a failed `dump > FILE` leaves it
        raise FeedhostError("setup.empty", path=file.name)
    of_plugins = Difference(file, prune)
    steps = await plugin_changes.plan(core, of_plugins)
    running = {step.name for step in steps if plugin_steps.runs_code(step)}
    try:
        outcome = await core.store.write(_write, core, of_plugins, steps, not (dry_run or steps))
    except _Undone as rehearsal:
        outcome = rehearsal.outcome
        await _ask_plugins(core, file, outcome, lambda plugin: plugin not in running)
        show(outcome.report)
        if dry_run:
            return outcome.report
        async with plugin_steps.tried(core, file, steps):
            await _ask_plugins(core, file, outcome, lambda plugin: plugin in running)
            await core.store.write(_write, core, of_plugins, steps, True, outcome.report)
    else:
        show(outcome.report)
    while await core.store.write(history.copy_some):
        pass
    for step in steps:
        try:
            await wait_for_daemons(core, step.name)
        except FeedhostError as error:
            raise FeedhostError("setup.applied_but", error) from None
    return outcome.report


async def _ask_plugins(
    core: Core, file: SetupFile, outcome: _Outcome, is_asked: Callable[[str], bool]
) -> None:
    for url, path in outcome.plugin_feeds.items():
        if is_asked(_plugin_of(url)):
            with file.at(*path):
                await plugin_feeds.check(core, url, True)
    for room, path in outcome.destinations.items():
        if is_asked(room.network) and room.network in core.plugins.hooks.destinations:
            with file.at(*path):
                await core.plugins.hooks.check_destination(str(room))
    file.refuse_mistakes()


def _write(
    conn: Connection,
    core: Core,
    of_plugins: Difference,
    steps: Sequence[Step],
    keep: bool,
    shown: Report | None = None,
) -> _Outcome:
    """Raises `_Undone`, which rolls it back, unless it is to be kept and no plugin must be asked.

    `shown` is the report of such a rehearsal.
    """
    file, config, now = of_plugins.file, core.config, core.now()
    diff = Difference(file, of_plugins.prune)
    networks = known_rooms.networks(conn, config) | file.plugins.keys()
    rooms = room_rows.rooms_with_rows(conn)
    listed = wanted.read(file, config, networks, rooms)
    going = mix_changes.make_match(conn, diff, now)
    changes = FeedChanges(conn, config, diff, now)
    with retiming(conn, now):
        changes.make_match(listed, {MIX_SCHEME + mix.name for mix in going})
        touched = changes.touched | room_changes.make_match(
            conn, config, diff, listed, changes.followed, changes.gaining, now
        )
    new_rooms = {room: listed.first_named[room] for room in listed.rooms.keys() - rooms}
    for room, path in new_rooms.items():
        with file.at(*path):
            core.networks.kinds.check_room(config, room)
    file.refuse_mistakes()
    if touched:
        feeds.reconsider(conn, touched, now)
        reschedule(conn, feeds.get(conn, touched).values(), now, config.fetch.interval)
    for mix in going:
        mixing.remove(conn, mix, now)
    for step in steps:
        plugin_steps.record(conn, step)
    before = setup_rows.references(conn)
    given = of_plugins.references | diff.references
    other = {place: each for place, each in given.items() if each != before.get(place)}
    setup_rows.replace_references(conn, other, list(filter(None, other.values())))

    plugins = {*installs.everything(conn), *(step.name for step in steps if step.installing)}
    absent = {room.network for room in new_rooms if room != CONSOLE_ROOM} - plugins
    absent -= known_rooms.chat_networks(conn, config)
    unfilled = {_plugin_of(url) for url in changes.new_plugin_feeds} - plugins
    warnings = [
        *of_plugins.warnings,
        *(Problem("setup.no_network", {"network": each}) for each in sorted(absent)),
        *(Problem("setup.no_plugin", {"name": each}) for each in sorted(unfilled)),
    ]
    outcome = _Outcome(
        Report(
            _in_order(of_plugins.lines, diff.lines), _in_order(of_plugins.kept, diff.kept), warnings
        ),
        {
            url: ("feeds", key, "url")
            for url, key in changes.new_plugin_feeds.items()
            if _plugin_of(url) in plugins
        },
        {
            room: path
            for room, path in new_rooms.items()
            if room.network in plugins - config.chat.keys()
        },
    )
    if shown and shown.changes != outcome.report.changes:
        raise FeedhostError("setup.changed_meanwhile")
    if not keep or ((outcome.plugin_feeds or outcome.destinations) and not shown):
        raise _Undone(outcome)
    return outcome


def _plugin_of(url: str) -> str:
    return url.removeprefix(PLUGIN_SCHEME).partition("/")[0]


def _in_order(first: list[tuple[str, str]], others: list[tuple[str, str]]) -> list[str]:
    return [line for _, line in (*first, *sorted(others, key=lambda each: each[0]))]
