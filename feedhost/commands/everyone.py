"""The commands that anyone may use."""

import re

from sqlalchemy import Connection

from feedhost.actions import lists, rooms, search
from feedhost.actions import status as statuses
from feedhost.actions.naming import one_named
from feedhost.actions.search import Hit
from feedhost.actions.why import why as ask_why
from feedhost.catalogue import USAGE_WORD
from feedhost.chat.network import Line, Rights, Span
from feedhost.commands.table import (
    Call,
    Command,
    Declined,
    Reply,
    command,
    for_example,
    nearest_command,
)
from feedhost.config import duration
from feedhost.delivery.redaction import RoomView
from feedhost.delivery.render import render
from feedhost.language import ENGLISH, N_, _, current, pgettext
from feedhost.problems import FeedhostError
from feedhost.store.announcing import subscriptions
from feedhost.wording import counted, joined

PAGE = 3
MOST_FOUND = 300
MOST_LATEST = 10
LINE_BYTES = 350
_GROUPS = {
    Rights.ANYONE: N_("Commands: {names}"),
    Rights.OPERATOR: N_("For room operators: {names}"),
    Rights.OWNER: N_("For owners: {names}"),
}
_ONLY_FOR = {Rights.OPERATOR: N_("For room operators."), Rights.OWNER: N_("For owners.")}


@command("[COMMAND]")
async def help_(call: Call) -> Reply:
    """List the commands, or explain one. Example: help subscribe"""
    name = call.text.removeprefix(call.prefix or "!").lower().partition(" ")[0]
    if not name:
        groups = (
            _(group).format(
                names=" ".join(c.name for c in call.commands.values() if c.rights == rights)
            )
            for rights, group in _GROUPS.items()
        )
        return joined([*groups, _("Try {prefix}help search").format(prefix=call.prefix)], ". ")
    if name not in call.commands:
        if nearest := nearest_command(name, call.commands):
            raise Declined("commands.misspelt_command", nearest=nearest)
        raise Declined("commands.no_such_command", prefix=call.prefix)
    return await _explain(call.commands[name], call.prefix)


@command()
async def feeds(call: Call) -> Reply:
    """List this room's feeds."""
    followed = await call.core.store.read(subscriptions.in_room, call.room)
    if not followed:
        return _("No feeds here yet. Add one with {prefix}subscribe URL").format(prefix=call.prefix)
    names = [_("{name} (failing)").format(name=s.name) if s.error else s.name for s in followed]
    if len(followed) > PAGE:
        return in_lines(counted("{count} feed:", "{count} feeds:", len(followed)), names)
    shown = await call.core.store.read(lambda conn: [RoomView(conn, s).source for s in followed])
    return [
        f"{name}: {each.title or _('(untitled)')} {each.shown_url}"
        for name, each in zip(names, shown, strict=True)
    ]


@command("QUERY")
async def search_(call: Call) -> Reply:
    """Search this room's feeds. A query takes words, "a phrase", prefix*, OR, -not, (groups),
    title:, author:, tag:, link:, feed:, after: and before:. Example: search "new release" after:30d
    """
    (query,) = call.words(1, 1, rest=True)
    conversation = call.conversation
    conversation.found = await call.core.store.search(
        _askers(call), search.search, call.room, query, MOST_FOUND
    )
    conversation.room = call.room
    return await _next_page(call) or _("Nothing found.")


@command("[NAME] [N]")
async def latest(call: Call) -> Reply:
    """Show the newest items of this room's feeds, or of one. Example: latest lwn 2"""
    name, count = call.words(0, 2)
    if name.isdecimal() and not await call.core.store.read(subscriptions.by_name, call.room, name):
        name, count = count, name
    if count and not (count.isdecimal() and len(count) < 9 and int(count)):
        raise FeedhostError("commands.bad_count")
    most = min(int(count or PAGE), MOST_LATEST)
    hits = await call.core.store.read(search.latest, call.room, name, most)
    return [_line(hit, call.core.now()) for hit in hits] or _("No items yet.")


@command("[NAME]")
async def more(call: Call) -> Reply:
    """Go on with the last search, or with what was folded into "and 45 more". Example: more lwn"""
    (name,) = call.words(0, 1)
    core, conversation = call.core, call.conversation
    searching = bool(conversation.found) and not name

    def open_fold(conn: Connection) -> bool:
        only = one_named(conn, call.room, name).id if name else None
        since = conversation.found_at if searching else 0
        count = core.config.announce.burst or MOST_LATEST
        return rooms.open_fold(conn, call.room, only, since, count, core.now())

    opened = await core.store.write(open_fold) if call.about else False
    if opened:
        return []
    return (await _next_page(call) if searching else None) or _("There is no more.")


@command("[NAME]")
async def status(call: Call) -> Reply:
    """Say how this room's announcements are doing, or one feed. Example: status lwn"""
    (name,) = call.words(0, 1)
    now = call.core.now()
    everywhere = call.about is None and call.message.rights == Rights.OWNER

    def read(conn: Connection) -> list[str]:
        if name:
            (listed,) = lists.listing(conn, [one_named(conn, call.room, name)])
            return [statuses.of_feed(conn, listed, now)]
        found = statuses.of_rooms(conn, now, None if everywhere else call.room)
        lines = [f"{each.room}: {each.summary(now)}" for each in found]
        failing = [f"{feed} ({error})" for each in found for feed, error in each.failing.items()]
        return lines + in_lines(_("Failing:"), failing[:PAGE])

    return await call.core.store.read(read) or _("There are no rooms yet.")


@command("LINK|WORDS")
async def why(call: Call) -> Reply:
    """Say what became of an item here: when it was announced, or why it was not.
    Example: why https://lwn.net/Articles/1/
    """
    (text,) = call.words(1, 1, rest=True)
    answer = await call.core.store.search(_askers(call), ask_why, call.room, text, call.core.now())
    return answer.line


def _askers(call: Call) -> tuple[str, str]:
    return f"{call.message.network} {call.message.origin}", str(call.room)


def in_lines(heading: str, entries: list[str]) -> list[str]:
    """A list, in as few lines as chat allows."""
    lines: list[str] = []
    for entry in entries:
        if lines and len(f"{lines[-1]}, {entry}".encode()) <= LINE_BYTES:
            lines[-1] += f", {entry}"
        else:
            lines.append(entry if lines else f"{heading} {entry}")
    return lines


async def _explain(known: Command, prefix: str) -> str:
    if known.translated and current() != ENGLISH:
        usage, help = await known.translated()
    else:
        usage, help = known.usage, _(known.help)
    usage = re.sub(USAGE_WORD, lambda word: pgettext("usage", word[0]), usage)
    parts = [help]
    if known.rights in _ONLY_FOR:
        parts.append(_(_ONLY_FOR[known.rights]))
    if known.example:
        parts.append(for_example(prefix + known.example))
    return f"{prefix}{known.name} {usage}".rstrip() + f": {joined(parts)}"


async def _next_page(call: Call) -> list[Line]:
    conversation, now = call.conversation, call.core.now()
    page, conversation.found, conversation.found_at = (
        conversation.found[:PAGE],
        conversation.found[PAGE:],
        now,
    )
    hits = await call.core.store.read(
        lambda conn: search.as_the_room_sees(conn, search.hits(conn, conversation.room, page))
    )
    lines = [_line(hit, now) for hit in hits]
    if lines and conversation.found:
        count = len(conversation.found)
        if count == MOST_FOUND - PAGE:
            rest = counted("at least {count} other result", "at least {count} other results", count)
        else:
            rest = counted("{count} other result", "{count} other results", count)
        hint = Span(f" ({rest}: {call.prefix}more)", keep=True)
        lines[-1] = Line((*lines[-1].spans, hint))
    return lines


def _line(hit: Hit, now: float) -> Line:
    age = duration.ago(now - hit.item.date).replace("$", "$$")
    template = f"[$feed_title] $title ({age}) $link"
    return Line(render(template, hit.item, hit.source, "UTC"))


COMMANDS = (help_, feeds, search_, latest, more, status, why)
