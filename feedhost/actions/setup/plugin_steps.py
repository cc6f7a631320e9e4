"""Changes plugins, and takes the changes back if the rest of the file cannot be applied.

Only running a plugin shows whether it works, and that cannot be done inside a transaction.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from sqlalchemy import Connection

from feedhost.actions import plugin_installing
from feedhost.actions.core import Core
from feedhost.actions.setup.plugin_changes import Step
from feedhost.actions.setup.reading import SetupFile
from feedhost.store.plugins import choices, installs
from feedhost.store.plugins.choices import Choices


def runs_code(step: Step) -> bool:
    is_staying = step.before.install and not step.removing
    return bool(step.installing or (is_staying and step.chosen.typed != step.before.chosen.typed))


@asynccontextmanager
async def tried(core: Core, file: SetupFile, steps: Sequence[Step]) -> AsyncIterator[None]:
    """Take the steps that need a plugin's self-check. An exception undoes them all."""
    begun = []
    try:
        for step in filter(runs_code, steps):
            begun.append(step)
            with file.at("plugins", step.name):
                await _take(core, step)
            file.refuse_mistakes()
        yield
    except BaseException:
        for step in reversed(begun):
            await core.store.write(_undo, step)
        raise


def record(conn: Connection, step: Step) -> None:
    """The rest of a step, in the file's own transaction."""
    if step.removing:
        installs.remove(conn, step.name)
    elif step.before.install:
        installs.set_policy(conn, step.name, step.policy)
    if step.chosen.denied - step.before.chosen.denied:
        installs.end_probation(conn, step.name)
    if not runs_code(step) and step.chosen != step.before.chosen:
        _choose(conn, step.name, step.chosen)


async def _take(core: Core, step: Step) -> None:
    name, before = step.name, step.before.chosen
    if step.installing:
        offer, incoming = step.installing
        await core.store.write(_choose, name, step.chosen)
        await plugin_installing.take(
            core, offer, incoming, None, step.policy, offer.permissions, use_pip=True
        )
    else:
        await core.store.write(_permit, name, step.chosen)
        await core.installer.change_settings(name, dict.fromkeys(before.typed) | step.chosen.typed)


def _undo(conn: Connection, step: Step) -> None:
    if step.installing and step.name in installs.everything(conn):
        installs.remove(conn, step.name)
    _choose(conn, step.name, step.before.chosen)


def _choose(conn: Connection, name: str, chosen: Choices) -> None:
    _permit(conn, name, chosen)
    choices.change_settings(conn, name, dict.fromkeys(choices.of(conn, name).typed) | chosen.typed)


def _permit(conn: Connection, name: str, chosen: Choices) -> None:
    choices.forget_permissions(conn, name)
    for permission in chosen.allowed | chosen.denied:
        choices.decide(conn, name, permission, permission in chosen.allowed)
