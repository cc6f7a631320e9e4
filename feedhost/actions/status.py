"""Answers "why has my channel gone quiet?"."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, select

from feedhost.actions import fates
from feedhost.actions.lists import Listed
from feedhost.actions.rooms import describe_digest, describe_feed_pause, describe_hold
from feedhost.config import duration
from feedhost.config.home import Home
from feedhost.delivery.timing import held_until
from feedhost.language import N_, _
from feedhost.model import shortened
from feedhost.net.urls import PLUGIN_SCHEME, is_plugin_feed
from feedhost.polling.schedule import Slowed
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import mix_subscriptions, outbox, rooms, subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import feeds, holds, hubs
from feedhost.store.content.feeds import Feed
from feedhost.store.content.holds import Cause, Hold
from feedhost.store.engine import lock_holders
from feedhost.store.schema.plugins import plugin_installs
from feedhost.wording import counted, joined

_MOST_LISTED = 10
_FILTER_LENGTH = 60
_NOT_RUNNING = "feedhost is not running, so nothing is fetched or announced: `feedhost run`."
_WHY_LATER: dict[str, str] = {
    Slowed.FAILURES: N_("backing off after failures"),
    Slowed.QUIET: N_("as the feed has been quiet"),
    Slowed.TTL: N_("as the feed's ttl or updatePeriod asks"),
    Slowed.CACHE_CONTROL: N_("as its server's Cache-Control or Expires asks"),
    Slowed.PUSHED: N_("as its hub brings its news"),
    Cause.RETRY_AFTER: N_("as its server asked (Retry-After)"),
    Cause.REFUSAL: N_("as its server refused a request (429)"),
    Cause.USED_UP: N_("as its server's rate limit is used up"),
    Cause.RUNNING_LOW: N_("as its server's rate limit is running low"),
    Cause.PACE: N_("at the pace that its server allows"),
}


class RoomStatus(Struct, frozen=True):
    """In words, as `status --json` prints it."""

    room: str
    trouble: str | None  # why we are not in it
    held: str | None  # why nothing is being said
    feeds: int
    silent: int  # feeds with `announce off`, a filter or a digest
    failing: dict[str, str]  # the error of each failing feed
    waiting: int  # lines
    waiting_since: float | None
    refused: int
    refusal: str | None
    last_sent: float | None
    pushed: int = 0  # feeds that a hub or a plugin sends
    paused: int = 0  # feeds that are paused by themselves
    digest: str | None = None  # when the room's own is due
    in_quiet_hours: bool = False  # they, and not a pause, are why it is `held`

    def summary(self, now: float) -> str:
        parts = [self.trouble, self.held, counted("{count} feed", "{count} feeds", self.feeds)]
        if self.pushed:
            # Translators: counts feeds, as do "paused" and "failing" beside it.
            parts.append(counted("{count} pushed", "{count} pushed", self.pushed))
        if self.silent:
            parts.append(
                counted(
                    "{count} filtered, digested or not announced",
                    "{count} filtered, digested or not announced",
                    self.silent,
                )
            )
        if self.paused:
            parts.append(counted("{count} paused", "{count} paused", self.paused))
        if self.digest:
            parts.append(_("digest {schedule}").format(schedule=self.digest))
        if self.failing:
            parts.append(counted("{count} failing", "{count} failing", len(self.failing)))
        if self.waiting_since:
            time = duration.shown(now - self.waiting_since)
            parts.append(
                counted(
                    "{count} line waiting for {time}",
                    "{count} lines waiting for {time}",
                    self.waiting,
                    time=time,
                )
            )
        if self.refused:
            # Translators: counts lines of chat.
            refused = counted("{count} refused", "{count} refused", self.refused)
            parts.append(f"{refused} ({self.refusal})")
        if self.last_sent:
            time = duration.shown(now - self.last_sent)
            parts.append(_("last announcement {time} ago").format(time=time))
        else:
            parts.append(_("nothing announced lately"))
        return joined(parts, "; ")


class Overview(Struct, frozen=True):
    running: bool
    rooms: list[RoomStatus]
    daemons: dict[str, list[str]] = {}  # on PostgreSQL: each, and the networks that it speaks on
    networks: dict[str, str] = {}  # the trouble of those that are down, and have no room to show it

    def lines(self, now: float) -> list[str]:
        """One screenful for the command line, with the rooms that need attention first."""
        lines = ["feedhost is running." if self.running else _NOT_RUNNING]
        speaking = {name: ", ".join(on) or "standing by" for name, on in self.daemons.items()}
        lines += _first([f"daemon {name}: {on}" for name, on in speaking.items()], "daemon")
        lines += _first([f"{name}: {why}" for name, why in self.networks.items()], "network")
        ranked = sorted(
            self.rooms, key=lambda each: not (each.trouble or each.held or each.waiting)
        )
        lines += _first([f"{each.room}: {each.summary(now)}" for each in ranked], "room")
        failing = {name: error for each in self.rooms for name, error in each.failing.items()}
        lines += _first(
            [f"failing: {name}: {error}" for name, error in failing.items()], "failing feed"
        )
        return lines if self.rooms else [*lines, "There are no feeds yet: `feedhost add URL`."]


def overview(conn: Connection, home: Home, now: float) -> Overview:
    alive = lock_holders.holders(conn, lock_holders.DAEMON)
    running = home.wake_daemon() if alive is None else bool(alive)
    speakers = lock_holders.holders(conn, lock_holders.NETWORK) or {}
    daemons = {
        daemon: sorted(network for network, holder in speakers.items() if holder == daemon)
        for daemon in sorted(alive or ())
    }
    statuses = of_rooms(conn, now)
    if not running:  # what a daemon that is gone last knew of its connections means nothing
        statuses = [replace(each, trouble=None) for each in statuses]
    shown = {Room.parse(each.room).network for each in statuses if each.trouble}
    networks = {
        name.network: state.trouble.shown()
        for name, state in rooms.connection_states(conn).items()
        if running and state.trouble and not name.name and name.network not in shown
    }
    return Overview(running, statuses, daemons, networks)


def _first(lines: list[str], noun: str) -> list[str]:
    rest = len(lines) - _MOST_LISTED
    others = [f"and {rest:,} other {noun}{'s' * (rest > 1)}"] if rest > 0 else []
    return lines[:_MOST_LISTED] + others


def of_rooms(conn: Connection, now: float, only: Room | None = None) -> list[RoomStatus]:
    followed: dict[Room, list[Subscription]] = defaultdict(list)
    for each in subscriptions.visible(conn, only):
        followed[each.room].append(each)
    states = rooms.connection_states(conn)
    backlogs, last_sent = outbox.backlogs(conn), outbox.last_sent(conn, only)
    names = [only] if only else sorted({*followed, *(name for name in states if name.name)})
    if (speakers := lock_holders.holders(conn, lock_holders.NETWORK)) is not None:
        states = {name: s for name, s in states.items() if name.network in speakers}
    installed = _installed(conn)
    plugins = installed - {name.network for name in states}
    at_hubs = hubs.active_feeds(conn, now)
    statuses = []
    for name, room in rooms.named(conn, names).items():
        mine, backlog = followed[name], backlogs.get(name)
        statuses.append(
            RoomStatus(
                room=str(name),
                trouble=None if name.network in plugins else _why_absent(room, states, now),
                held=describe_hold(room, now),
                feeds=len(mine),
                silent=sum(bool(s.filter or s.own_digest or not s.announce) for s in mine),
                failing={
                    s.name: why
                    for s in mine
                    if (why := s.error.shown() if s.error else _unfilled(s, installed))
                },
                waiting=backlog.lines if backlog else 0,
                waiting_since=backlog.oldest if backlog else None,
                refused=backlog.refused if backlog else 0,
                refusal=backlog.error.shown() if backlog and backlog.error else None,
                last_sent=last_sent.get(name),
                pushed=sum(
                    s.feed_id in at_hubs or (is_plugin_feed(s.url) and not _unfilled(s, installed))
                    for s in mine
                ),
                paused=sum(each.is_paused(now) for each in mine),
                digest=None if room.digest_minute is None else describe_digest(room),
                in_quiet_hours=held_until(room, now) not in (None, room.paused_until),
            )
        )
    return statuses


def _installed(conn: Connection) -> set[str]:
    return set(conn.scalars(select(plugin_installs.c.name)))


def _unfilled(followed: Subscription, installed: Collection[str]) -> str | None:
    """Why a plugin's feed can get no items, if that is so."""
    plugin = followed.url.removeprefix(PLUGIN_SCHEME).partition("/")[0]
    if is_plugin_feed(followed.url) and plugin not in installed:
        return _("nothing comes, as the plugin {name} is not installed").format(name=plugin)
    return None


def of_feed(conn: Connection, listed: Listed, now: float) -> str:
    feed, followed = listed.feed, listed.subscription
    parts = [followed.shown_url]
    parts.append(
        _of_mix(conn, followed)
        if followed.is_mix
        else counted("{count} item", "{count} items", listed.items)
    )
    if feed.error:
        time = duration.shown(now - (feed.failing_since or now))
        parts.append(
            _("failing for {time}: {problem}").format(time=time, problem=feed.error.shown())
        )
    if unfilled := _unfilled(followed, _installed(conn)):
        parts.append(unfilled)
    elif feed.is_emitted and feed.news_at:
        time = duration.shown(now - feed.news_at)
        parts.append(_("pushed by its plugin, last {time} ago; never fetched").format(time=time))
    elif feed.is_emitted:
        parts.append(_("pushed by its plugin; never fetched"))
    elif not followed.is_mix:
        parts += _polling(conn, feed, now)
    if followed.room.is_spoken_to:
        parts += _announcing(conn, followed, now)
    return f"{followed.name}: {joined(parts, '; ')}"


def _of_mix(conn: Connection, followed: Subscription) -> str:
    if not mix_subscriptions.mix_of(conn, followed):
        return _("the mix has been made private, so nothing comes from it")
    members = feeds.get(conn, [s.feed_id for s in mix_subscriptions.sources(conn, [followed])])
    failing = sum(bool(each.error) for each in members.values())
    parts = [counted("{count} feed", "{count} feeds", len(members))]
    parts += [counted("{count} failing", "{count} failing", failing)] if failing else []
    return joined(parts, ", ")


def _announcing(conn: Connection, followed: Subscription, now: float) -> Iterator[str]:
    room = rooms.get(conn, followed.room)
    if pause := describe_feed_pause(followed, now):
        yield pause
    if hold := describe_hold(room, now):
        # Translators: {state} is a label such as "paused for 2h" or "quiet until 08:00".
        yield _("the room is {state}").format(state=hold)
    if not followed.announce:
        yield _("announce off")
    elif followed.own_digest:
        yield _("hourly digest") if followed.own_digest == "hourly" else _("daily digest")
    elif followed.in_room_digest:
        yield _("in the room's digest, {schedule}").format(schedule=describe_digest(room))
    if followed.filter:
        yield _("filter: {query}").format(query=shortened(followed.filter, _FILTER_LENGTH))
    if counts := fates.counts(conn, followed, now):
        fated = joined((fates.counted_label(*each) for each in counts.items()), ", ")
        # Translators: counts items; {fates} is such as "3 announced, 2 filtered out".
        yield counted(
            "of the last {count}, {fates}",
            "of the last {count}, {fates}",
            sum(counts.values()),
            fates=fated,
        )


def _polling(conn: Connection, feed: Feed, now: float) -> Iterator[str]:
    if at_hub := of_hub(conn, feed, now):
        yield at_hub
    if feed.fetched_at:
        yield _("fetched {time} ago").format(time=duration.shown(now - feed.fetched_at))
    else:
        yield _("not fetched yet")
    due, why = next_fetch(feed, holds.current(conn, feed.host, now))
    if due is None:
        yield _("no longer polled")
    else:
        yield joined([_("next in {time}").format(time=duration.shown(due - now)), why], ", ")


def of_hub(conn: Connection, feed: Feed, now: float) -> str | None:
    """How the feed's WebSub subscription is doing, if it has one."""
    if not (found := feed.hub and hubs.of_feed(conn, feed.id)):
        return None
    host = found.host
    if found.is_active(now) and found.pushed_at:
        time = duration.shown(now - found.pushed_at)
        return _("pushed by {host}, last {time} ago").format(host=host, time=time)
    if found.is_active(now):
        return _("pushed by {host}").format(host=host)
    if found.error or found.expires_at:
        why = found.error.shown() if found.error else _("the lease has ended")
        return _("not subscribed at its hub, {host}: {problem}").format(host=host, problem=why)
    return _("waiting for its hub, {host}").format(host=host)


def next_fetch(feed: Feed, hold: Hold | None) -> tuple[float | None, str | None]:
    """When, and why that is later than the feed's interval, if it is."""
    if feed.due_at is None:
        return None, None
    if hold and hold.until > feed.due_at:
        return hold.until, _(_WHY_LATER[hold.cause])
    asked = feed.due_at <= feeds.ASKED_AND_TAKEN
    return feed.due_at, _(_WHY_LATER[feed.slowed_by]) if feed.slowed_by and not asked else None


def held_notice(conn: Connection, asked: Collection[Feed], now: float) -> str | None:
    """What to say if some of the feeds that were asked for cannot be fetched just now."""
    held = [h for h in holds.of_hosts(conn, {f.host for f in asked}).values() if h.until > now]
    if not held:
        return None
    hold = max(held, key=lambda each: each.until)
    wait, why = duration.shown(max(hold.until - now, 1)), _(_WHY_LATER[hold.cause])
    # Translators: {why} is such as "as its server asked (Retry-After)".
    notice = _("Not fetched yet: {host} is left alone for {time}, {why}.")
    return notice.format(host=hold.host, time=wait, why=why)


def _why_absent(
    room: rooms.RoomSettings, states: dict[Room, rooms.ConnectionState], now: float
) -> str | None:
    if room.room == CONSOLE_ROOM:
        return None
    if room.joined is False:
        return _("parted by an owner")
    network = Room.whole_network(room.room.network)
    if network not in states:
        return _("not connected to {network}").format(network=network)
    if room.room not in states:
        return _("not among the rooms of chat.{network}").format(network=network)
    for state in (states[network], states[room.room]):
        if state.trouble:
            time = duration.shown(now - state.since)
            return _("{problem} (for {time})").format(problem=state.trouble.shown(), time=time)
    return None
