"""The owners' `plugin` command."""

from feedhost.actions import plugins
from feedhost.chat.network import Rights
from feedhost.commands.table import Call, Declined, Reply, command
from feedhost.problems import FeedhostError
from feedhost.store.plugins.installs import Policy

_CHANGES = {"install": plugins.install, "rollback": plugins.rollback, "remove": plugins.remove}
_POLICIES = {"pin": Policy.PINNED, "ask": Policy.ASK, "unpin": Policy.AUTO}
_VERBS = ("list", "available", "update", *_CHANGES, *_POLICIES)


@command(f"{'|'.join(_VERBS)} [NAME]", Rights.OWNER)
async def plugin(call: Call) -> Reply:
    """Manage plugins. After `ask`, I tell you of a new version and wait; `unpin` ends that too.

    Example: plugin install minesweeper
    """
    verb, name = (word.lower() for word in call.words(0, 2))
    if verb and verb not in _VERBS:
        raise FeedhostError("commands.bad_plugin_verb", verbs=", ".join(_VERBS))
    if not name and (verb in _CHANGES or verb in _POLICIES):
        raise FeedhostError("commands.name_the_plugin")
    if verb == "install" and plugins.is_path(name):
        raise Declined("commands.install_from_path")
    try:
        return await _run(call, verb, name)
    except FeedhostError as error:
        raise Declined(error.problem) from None


async def _run(call: Call, verb: str, name: str) -> Reply:
    core = call.core
    if verb in _CHANGES:
        return await _CHANGES[verb](core, name)
    if verb in _POLICIES:
        return await core.store.write(plugins.set_policy, name, _POLICIES[verb])
    if verb == "available":
        found = [f"{each.name} {each.version}" for each in await plugins.available(core)]
        return ", ".join(found) or "Everything on offer is installed."
    if verb == "update":
        outcomes = await plugins.update(core, [name] if name else [])
        lines = [each.text for each in outcomes if name or each.state != "current"]
        return lines or "Everything is up to date."
    listed = await core.store.read(plugins.listing)
    summary = ", ".join(map(_describe, listed))
    errors = [await core.store.read(plugins.server_error), *(each.error for each in listed)]
    return [
        summary or f"No plugin is installed. See: {call.prefix}plugin available",
        *map(str, filter(None, errors)),
    ]


def _describe(listed: plugins.Listed) -> str:
    notes = [] if listed.policy == Policy.AUTO else [listed.policy]
    notes += [f"{listed.available} is available"] if listed.available else []
    return f"{listed.name} {listed.version}" + (f" ({'; '.join(notes)})" if notes else "")


COMMANDS = (plugin,)
