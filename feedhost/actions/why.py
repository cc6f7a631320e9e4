"""Answers "why didn't it announce that?"."""

import re
from collections.abc import Collection, Sequence
from functools import reduce

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions import status
from feedhost.actions.fates import RANKS, History, Outcome
from feedhost.actions.search import SEARCH_SECONDS
from feedhost.config import duration
from feedhost.language import _
from feedhost.model import Entry, Item, shortened
from feedhost.problems import FeedhostError
from feedhost.query.syntax import check_search_size, parse_search
from feedhost.query.tree import Query
from feedhost.room import Room
from feedhost.store.announcing import fates
from feedhost.store.announcing.fates import Dropped, Fate
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import feeds, items, seen_entries
from feedhost.store.content.entry_hashes import address_hash
from feedhost.store.engine.time_limit import TimeLimit
from feedhost.store.search import queries, redacted
from feedhost.wording import counted, full_stop, joined, listed

MOST_MATCHES, MOST_SIMILAR_LINKS, MOST_DROPPED = 10, 50, 200
MOST_SUSPECTS = 3
TITLE_LENGTH = 80
_LINK = re.compile(r"<?((?:[a-z][a-z0-9+.-]*://|(?:[\w-]+\.)+[a-z]{2,}/)[^\s<>\"]*)>?", re.I)
_HOST = re.compile(r"(?:[^/]*://)?(?:[^/?#]*@)?(?:www\.)?([^/?#:]*)")
_SITE_AND_REST = re.compile(r"((?:[^/]*://)?[^/?]*?)(?::\d+)?([/?].*|$)")
_TRACKING = re.compile(r"(?:utm_\w+|fbclid|gclid)=")


class Answer(Struct, frozen=True):
    line: str
    outcome: Outcome | None = None  # None if the room has no such item


def why(conn: Connection, room: Room, text: str, now: float) -> Answer:
    """Of a link, or of the last item that has some words. In the daemon, use `Store.search`."""
    history = History(conn, room, now)
    if link := _LINK.fullmatch(text.strip()):
        # A link that several feeds had is told of twice: what was said, and what then was not.
        found = sorted(_by_link(conn, history, link[1], now), key=lambda each: RANKS[each.fate])
        told, rest = found[:2], ""
    else:
        found = _by_words(conn, history, text, now)
        told, rest = found[:1], f" ({_also_in(len(found) - 1)})" if found[1:] else ""
    if not told:
        return Answer(_not_found(conn, history, link[1] if link else None, now))
    if told[0].fate is Fate.WAITING and (trouble := status.of_rooms(conn, now, room)[0].trouble):
        rest = f" ({trouble}){rest}"
    return Answer(joined(map(_sentence, told), ". ") + rest, told[0])


def _also_in(others: int) -> str:
    if others + 1 >= MOST_MATCHES:
        return _("those words are in others too")
    return counted(
        "those words are in {count} earlier item too",
        "those words are in {count} earlier items too",
        others,
    )


def _sentence(outcome: Outcome) -> str:
    if outcome.title:
        item = _('"{title}"').format(title=shortened(outcome.title, TITLE_LENGTH))
    else:
        item = _("That item")
    if outcome.feed:
        # Translators: {item} is a title in quotes, or "That item"; {fate} is what became of it.
        sentence = _("{item} from {name}: {fate}")
    else:
        sentence = _("{item} from a feed that the room no longer gets: {fate}")
    return sentence.format(item=item, name=outcome.feed, fate=outcome.text)


def _by_words(conn: Connection, history: History, text: str, now: float) -> list[Outcome]:
    """The last first, of those that match in their title if any do."""
    limit, sources = TimeLimit(SEARCH_SECONDS), history.sources
    query = _parse(text)
    if not query.root:
        raise FeedhostError("digests.why_what")
    direct = {each.feed_id: each for each in sources if not each.via}
    dropped = {
        each.item_id: each
        for each in fates.dropped(conn, direct, MOST_DROPPED)
        if (view := history.view(each.feed_id))
        and view.matches(Entry(title=each.title), int(each.found), query, now)
    }
    for in_title in (True, False):
        ids = queries.last_stored(conn, query, sources, MOST_MATCHES, now, limit, in_title=in_title)
        found: dict[int, Item | Dropped] = {**{i.id: i for i in items.get(conn, ids)}, **dropped}
        outcomes = history.outcomes([found[each] for each in sorted(found, reverse=True)])
        if shown := [each for each in outcomes if not each.hidden]:
            return shown
    return []


def _by_link(conn: Connection, history: History, link: str, now: float) -> list[Outcome]:
    """The last item with that link in each feed; or in a feed that the room has had lately."""
    present = {each.feed_id for each in history.sources}
    hashes = [each for each in map(address_hash, (link, _plain(link))) if each]
    found: list[Item | Dropped] = [
        *_with_link(conn, history, present, link, now),
        *fates.dropped(conn, present, MOST_MATCHES, hashes),
    ]
    if found:
        return history.outcomes(list({each.feed_id: each for each in reversed(found)}.values()))
    former = fates.feed_ids(conn, history.room.room) - present
    outcomes = history.outcomes(_with_link(conn, history, former, link, now))
    return [each for each in outcomes if RANKS[each.fate] < RANKS[Fate.DROPPED]]


def _with_link(
    conn: Connection, history: History, feed_ids: Collection[int], link: str, now: float
) -> list[Item]:
    def links(item: Item) -> list[str]:
        """As the feed gave it, and as the room saw it."""
        view = history.view(item.feed_id)
        entries = (item.entry, view.item(item).entry) if view else (item.entry,)
        found = (e.link or (e.enclosures[0].url if e.enclosures else None) for e in entries)
        return [each for each in found if each]

    limit = TimeLimit(SEARCH_SECONDS)
    parts = [_plain(link), _plain(link).partition("?")[0]] if feed_ids else []
    tried = set()
    for part in redacted.spellings(conn, feed_ids, parts):
        if part in tried:
            continue
        tried.add(part)
        # Apart, since a host's words are common ones, and make a phrase slow to find.
        site, rest = _SITE_AND_REST.findall(part)[0]
        query = _parse(f'link:"{site}"' + f' link:"{rest}"' * bool(re.search(r"[^\W_]", rest)))
        ids = queries.last_stored(conn, query, (), MOST_SIMILAR_LINKS, now, limit, feed_ids)
        similar = [(item, links(item)) for item in items.get(conn, ids)]
        for form in (str, _plain):
            wanted = address_hash(form(link))
            if same := [i for i, its in similar if wanted in (address_hash(form(e)) for e in its)]:
                return same
    return []


def _plain(link: str) -> str:
    """Less what is added to a link as it is passed around."""
    page, __, query = link.partition("#")[0].partition("?")
    kept = "&".join(each for each in query.split("&") if not _TRACKING.match(each))
    return f"{page}?{kept}" if kept else page


def _parse(text: str) -> Query:
    check_search_size(query := parse_search(text))
    return query


def _not_found(conn: Connection, history: History, link: str | None, now: float) -> str:
    if not history.sources:
        return _("Not in any feed: this room gets none.")
    suspects = _of_site(history.sources, link) if link else []
    states = feeds.get(conn, {each.feed_id for each in suspects or history.sources})
    names = [
        view.source.name for s in suspects[:MOST_SUSPECTS] if (view := history.view(s.feed_id))
    ]
    if link and suspects and seen_entries.has_link(conn, states, address_hash(link)):
        either = reduce(lambda *two: listed(two, "or"), names) if names else ""
        return _("That link was in {names}, but its item is not kept.").format(names=either)
    parts = [_as_of(names, [now - feed.fetched_at for feed in states.values() if feed.fetched_at])]
    if failing := sum(bool(feed.error) for feed in states.values()):
        parts.append(
            counted(
                "{count} feed failing, which status explains",
                "{count} feeds failing, which status explains",
                failing,
            )
        )
    if unread := sum(not (feed.fetched_at or feed.is_emitted) for feed in states.values()):
        parts.append(
            counted("{count} feed not fetched yet", "{count} feeds not fetched yet", unread)
        )
    return full_stop(joined(parts, "; "))


def _as_of(names: list[str], ages: list[float]) -> str:
    if not ages:
        return _("Not in any of this room's feeds")
    if names:
        line = _("Not in any of this room's feeds as of the last fetch of {names}, {time} ago")
    else:
        line = _("Not in any of this room's feeds as of the last fetch, {time} ago")
    last, earliest = duration.shown(min(ages)), duration.shown(max(ages))
    line = line.format(names=joined(names, ", "), time=last)
    if earliest != last:
        line += " " + _("(the earliest {time} ago)").format(time=earliest)
    return line


def _of_site(sources: Sequence[Subscription], link: str) -> list[Subscription]:
    """The feeds that would most likely have had it."""

    def host(address: str) -> str | None:
        found = _HOST.match(address.lower())
        return found[1] if found else None

    wanted = host(link)
    return [each for each in sources if wanted in (host(each.site or ""), host(each.url))]
