"""The owners' `plugin` command."""

import re
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from feedhost.actions import (
    plugin_info,
    plugin_installing,
    plugin_offers,
    plugin_permissions,
    plugin_servers,
    plugin_settings,
    plugins,
)
from feedhost.actions.plugin_updates import Update
from feedhost.chat.network import Rights
from feedhost.chat.text import cut
from feedhost.commands.table import Call, Declined, Mistyped, Reply, command
from feedhost.language import _
from feedhost.problems import FeedhostError, Problem
from feedhost.room import CONSOLE
from feedhost.store.plugins.installs import Policy

MOST_LINES = 20  # of a README or a state
LONGEST_LINE = 400  # bytes


async def _list(call: Call) -> Reply:
    def describe(listed: plugins.Listed) -> str:
        notes = [] if listed.policy == Policy.AUTO else [plugins.policy_in_words(listed.policy)]
        if listed.available:
            notes.append(_("{version} is available").format(version=listed.available))
        return f"{listed.name} {listed.version}" + (f" ({'; '.join(notes)})" if notes else "")

    listed = await call.core.store.read(plugins.listing)
    summary = ", ".join(map(describe, listed))
    return [
        summary
        or _("No plugin is installed. See: {prefix}plugin available").format(prefix=call.prefix),
        *map(Problem.shown, await call.core.store.read(plugins.server_errors)),
        *(note for each in listed for note in _for_here(call, each).notes),
    ]


def _for_here(call: Call, listed: plugins.Listed) -> plugins.Listed:
    """A hook's error can quote anything that it was handed, such as a private feed's item."""
    if _is_private(call) or not listed.failing:
        return listed
    hint = Problem("plugins.ask_why_in_private", {"name": listed.name})
    return replace(listed, failing=[hint.shown()])


async def _available(call: Call) -> Reply:
    found = await plugin_offers.available(call.core)
    names = [each.name for each in found]
    return ", ".join(
        f"{each.name} {each.version}"
        + (f" ({each.server})" if each.server and names.count(each.name) > 1 else "")
        for each in found
    ) or _("Everything on offer is installed.")


async def _info(call: Call, name: str, server: str | None = None) -> Reply:
    found = await plugin_info.info(call.core, name, server)
    for listed in await call.core.store.read(plugins.listing):
        if found.policy and listed.name == name:
            found = replace(found, notes=_for_here(call, listed).notes)
    facts = [f"{heading}: {line}" for heading, lines in found.facts()[:-1] for line in lines]
    heading, libraries = found.facts()[-1]
    readme = [line for line in found.readme.splitlines() if line.strip()]
    rest = f"feedhost plugin info {name}"
    return [*facts, f"{heading}: {', '.join(libraries)}", *_beginning(readme, rest)]


async def _state(call: Call, name: str, key: str | None = None) -> Reply:
    if not _is_private(call):
        raise FeedhostError("plugins.in_private")
    values = await call.core.store.read(plugin_info.state, call.core.config, name, key)
    return _beginning(plugin_info.state_lines(values), f"feedhost plugin state {name}")


async def _install(call: Call, name: str, server: str | None = None) -> Reply:
    if plugin_offers.is_path(name):
        raise FeedhostError("commands.install_from_path")
    return str(await plugin_installing.install(call.core, name, server))


async def _update(call: Call, *names: str) -> Reply:
    outcomes = await Update(call.core, names).run()
    lines = [each.text for each in outcomes if names or each.state != "current"]
    return lines or _("Everything is up to date.")


async def _rollback(call: Call, name: str, state: str = "") -> Reply:
    return str(await plugins.rollback(call.core, name, bool(state)))


async def _remove(call: Call, name: str) -> Reply:
    return await plugins.remove(call.core, name)


async def _set_policy(policy: Policy, call: Call, name: str) -> Reply:
    return await call.core.store.write(plugins.set_policy, name, policy)


async def _set(call: Call, name: str, key: str, value: str) -> Reply:
    if not _is_private(call) and await plugin_settings.is_secret(call.core, name, key):
        raise FeedhostError("plugins.secret_in_room")
    return str(await plugin_settings.set_(call.core, name, key, value))


async def _unset(call: Call, name: str, key: str) -> Reply:
    return str(await plugin_settings.unset(call.core, name, key))


async def _allow(call: Call, name: str, permission: str) -> Reply:
    return str(await plugin_permissions.allow(call.core, name, permission))


async def _deny(call: Call, name: str, permission: str) -> Reply:
    return str(await plugin_permissions.deny(call.core, name, permission))


async def _servers(call: Call) -> Reply:
    found = await call.core.store.read(plugin_servers.listing, call.core.config)
    lines = [f"{each.url} {', '.join(each.plugins)}".strip() for each in found]
    return lines or _("No update server is trusted.")


async def _distrust(call: Call, url: str) -> Reply:
    return await call.core.store.write(plugin_servers.distrust, call.core.config, url)


_NAME, _FROM = r"(?P<name>\S+)", r"(?:\s+--from[\s=]+(\S+))?"
# Each verb's function, the pattern whose groups are its arguments, and an example of those.
_VERBS: dict[str, tuple[Callable[..., Awaitable[Reply]], str, str]] = {
    "list": (_list, "", ""),
    "available": (_available, "", ""),
    "info": (_info, _NAME + _FROM, "minesweeper"),
    "install": (_install, _NAME + _FROM, "minesweeper"),
    "update": (_update, f"{_NAME}?", "minesweeper"),
    "rollback": (_rollback, rf"{_NAME}(?:\s+(--state))?", "minesweeper --state"),
    "remove": (_remove, _NAME, "minesweeper"),
    "pin": (partial(_set_policy, Policy.PINNED), _NAME, "minesweeper"),
    "ask": (partial(_set_policy, Policy.ASK), _NAME, "minesweeper"),
    "unpin": (partial(_set_policy, Policy.AUTO), _NAME, "minesweeper"),
    "set": (_set, rf"{_NAME}\s+(\S+)\s+(.+)", "relay ignore otherbot"),
    "unset": (_unset, rf"{_NAME}\s+(\S+)", "relay ignore"),
    "allow": (_allow, rf"{_NAME}\s+(.+)", "notify network"),
    "deny": (_deny, rf"{_NAME}\s+(.+)", "notify network"),
    "state": (_state, rf"{_NAME}(?:\s+(.+))?", "minesweeper"),
    "servers": (_servers, "", ""),
    "distrust": (_distrust, r"(\S+)", "https://example.org/plugins/"),
}


@command(f"{'|'.join(_VERBS)} [NAME]", Rights.OWNER)
async def plugin(call: Call) -> Reply:
    """Manage plugins. After `ask`, I tell you of a new version and wait; `unpin` ends that too.

    Example: plugin install minesweeper
    """
    verb, rest = call.words(0, 2, rest=True)
    verb = verb.lower() or "list"
    if verb == "trust":
        raise Declined("plugins.trust_in_chat")
    if verb not in _VERBS:
        raise FeedhostError("commands.bad_plugin_verb", verbs=", ".join(_VERBS))
    run, pattern, example = _VERBS[verb]
    if not (found := re.fullmatch(pattern, rest.strip(), re.DOTALL)):
        mistake = Problem("plugins.wrong_words" if rest else "commands.too_few_words")
        if not rest and _NAME in pattern:
            mistake = Problem("commands.name_the_plugin")
        raise Mistyped(mistake, f"plugin {verb} {example}".strip())
    words = [word for word in found.groups() if word is not None]
    if found.groupdict().get("name") and "://" not in words[0]:
        words[0] = words[0].lower()
    try:
        return await run(call, *words)
    except FeedhostError as error:
        raise Declined(error.problem) from None


def _is_private(call: Call) -> bool:
    return call.message.room in (None, CONSOLE)


def _beginning(lines: list[str], rest: str) -> list[str]:
    shown = [cut(line, LONGEST_LINE) for line in lines[:MOST_LINES]]
    more = _("For all of it, run: {command}").format(command=rest)
    return shown if shown == lines else [*shown, more]


COMMANDS = (plugin,)
