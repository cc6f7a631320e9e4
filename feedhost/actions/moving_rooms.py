"""Moves, copies and removes rooms. Each returns what to say.

Where both rooms have a feed, a watch or a setting, the target's own stays as it is.
"""

from sqlalchemy import Connection

from feedhost.actions import known_rooms, lists
from feedhost.actions.naming import make_up_name
from feedhost.actions.rooms import describe_hold, make_reachable, part
from feedhost.config import Config
from feedhost.language import N_, _
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import mix_subscriptions, room_rows, rooms, subscriptions
from feedhost.store.announcing.retiming import retiming
from feedhost.store.announcing.rooms import RoomSettings
from feedhost.store.content import feeds, sharing
from feedhost.store.plugins import installs
from feedhost.wording import and_more, counted, full_stop, joined, listed

_SETTINGS = {
    N_("pause"): ("paused_until",),
    N_("quiet hours"): ("quiet_from", "quiet_until"),
    N_("digest"): ("digest_minute", "digest_weekday"),
    N_("time zone"): ("timezone",),
    N_("language"): ("language",),
}
_MOST_NAMED = 5


def move(conn: Connection, config: Config, source: Room, target: Room, now: float) -> str:
    with retiming(conn, now):
        carried = _carry(conn, config, source, target, now, copy=False)
    _clear(conn, config, source, now)
    return carried


def copy(conn: Connection, config: Config, source: Room, target: Room, now: float) -> str:
    with retiming(conn, now):
        return _carry(conn, config, source, target, now, copy=True)


def remove(conn: Connection, config: Config, room: Room, now: float) -> str:
    known_rooms.check_known(conn, config, room)
    had = _counted(len(subscriptions.in_room(conn, room)), len(rooms.watches_in(conn, [room])))
    _clear(conn, config, room, now)
    # Translators: {what} is such as "3 feeds and 1 watch".
    removed = _("Removed {room}, with {what}.").format(room=room, what=had)
    is_listed = str(room) in config.rooms()
    return joined([removed, _("Take it out of feedhost.toml too.") if is_listed else None])


def _carry(
    conn: Connection, config: Config, source: Room, target: Room, now: float, copy: bool
) -> str:
    known_rooms.check_known(conn, config, source)
    known_rooms.check_network(target, known_rooms.networks(conn, config))
    if source == target:
        raise FeedhostError("rooms.same")
    followed, theirs = subscriptions.in_room(conn, source), subscriptions.in_room(conn, target)
    own = {each.feed_id: each for each in theirs}
    clashing, ids, renamed = {each.name for each in theirs}, {}, []
    taken = clashing | {each.name for each in followed}
    for each in followed:
        if same := own.get(each.feed_id):
            ids[each.id] = same.id
            subscriptions.change(conn, same.id, trusted=same.trusted or each.trusted)
            continue
        taken.add(
            name := make_up_name(each.name, "", taken) if each.name in clashing else each.name
        )
        if name != each.name:
            renamed.append(_("{old} is called {new}").format(old=each.name, new=name))
        ids[each.id] = room_rows.give_subscription(conn, each.id, target, name, copy)
    shared = {each.id: own[each.feed_id].name for each in followed if each.feed_id in own}
    waiting = room_rows.give_outbox(conn, source, target, ids, shared, copy)
    room_rows.give_history(conn, source, target, own, copy)
    watches = rooms.watches_in(conn, [source])
    there = {(each.query, each.mention) for each in rooms.watches_in(conn, [target])}
    for watch in (each for each in watches if (each.query, each.mention) not in there):
        rooms.add_watch(conn, target, watch.query, watch.mention, watch.urgent)
    before = rooms.get(conn, target)
    kept = _carry_settings(conn, rooms.get(conn, source), before, now)
    kept += [_("settings for {name}").format(name=name) for name in shared.values()]
    feeds.reconsider(
        conn, mix_subscriptions.with_members(conn, subscriptions.feed_ids(conn, target)), now
    )

    is_destination = target.network in installs.everything(conn).keys() - config.chat.keys()
    warning = None if is_destination else make_reachable(conn, config, target)
    after = rooms.get(conn, target)
    hold = describe_hold(after, now)
    gained = [
        _(name)
        for name in ("quiet hours", "digest")
        if getattr(before, _SETTINGS[name][0]) != getattr(after, _SETTINGS[name][0])
    ]
    what = _counted(len(followed), len(watches))
    # Translators: {what} is such as "3 feeds and 1 watch".
    done = _("Copied {what} from {old} to {new}") if copy else _("Moved {what} from {old} to {new}")
    parts = [done.format(what=what, old=source, new=target)]
    if waiting:
        parts.append(counted("with {count} line waiting", "with {count} lines waiting", waiting))
    sentences = [full_stop(joined(parts, ", "))]
    if kept:
        # Translators: "it" is a room; {settings} is such as "pause, time zone, settings for lwn".
        sentences.append(_("It keeps its own {settings}.").format(settings=_some(kept)))
    if theirs and gained:
        now_have = _("Its own feeds now have the {settings} of {room}.")
        sentences.append(now_have.format(settings=listed(gained, "and"), room=source))
    if renamed:
        # Translators: {renamed} is such as "lwn is called lwn2".
        sentences.append(_("There, {renamed}.").format(renamed=_some(renamed)))
    if hold:
        # Translators: "it" is a room, and {state} a label such as "paused for 2h".
        sentences.append(_("It is {state}.").format(state=hold))
    if warning:
        sentences.append(_("But {problem}.").format(problem=warning))
    return joined(sentences)


def _carry_settings(
    conn: Connection, source: RoomSettings, target: RoomSettings, now: float
) -> list[str]:
    """Returns the names of those where the target's own differ, and stay."""

    def values(room: RoomSettings, columns: tuple[str, ...]) -> dict[str, object]:
        is_over = "paused_until" in columns and (room.paused_until or 0) <= now
        return {name: None if is_over else getattr(room, name) for name in columns}

    kept, unset = [], RoomSettings(target.room)
    has_times = target.quiet_from is not None or target.digest_minute is not None
    for name, columns in _SETTINGS.items():
        given, own, usual = (values(room, columns) for room in (source, target, unset))
        if given in (own, usual):
            continue
        if own != usual or (name == "time zone" and has_times):
            kept.append(_(name))
        else:
            rooms.change(conn, target.room, **given)
    return kept


def _clear(conn: Connection, config: Config, room: Room, now: float) -> None:
    # The connections know the rooms of `run --join`, which are in no config file.
    is_configured = str(room) in config.rooms() or (
        room in rooms.connection_states(conn) and rooms.get(conn, room).joined is None
    )
    lists.unsubscribe(conn, subscriptions.in_room(conn, room), now)
    sharing.forget_room(conn, room)
    room_rows.delete_rest(conn, room)
    if room != CONSOLE_ROOM:
        rooms.forget_connections(conn, room)
    if is_configured:
        part(conn, room)


def _counted(feed_count: int, watch_count: int) -> str:
    parts = [counted("{count} feed", "{count} feeds", feed_count)]
    parts += [counted("{count} watch", "{count} watches", watch_count)] if watch_count else []
    return listed(parts, "and")


def _some(phrases: list[str]) -> str:
    rest = len(phrases) - _MOST_NAMED
    return joined([*phrases[:_MOST_NAMED], and_more(rest) if rest > 0 else None], ", ")
