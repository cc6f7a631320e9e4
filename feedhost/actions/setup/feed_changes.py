"""Makes the subscriptions of rooms and mixes match the file, without fetching anything."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from feedhost.actions import lists, mix_following
from feedhost.actions.setup import addresses, new_subscriptions, pairing, settings
from feedhost.actions.setup.addresses import is_fetched, plain_spelling
from feedhost.actions.setup.difference import Difference
from feedhost.actions.setup.dumping import marked_by_those_who_left
from feedhost.actions.setup.hiding import shown_url, url_place
from feedhost.actions.setup.pairing import Pair, subject_of
from feedhost.actions.setup.wanted import IN_MIXES, Wanted
from feedhost.config import Config
from feedhost.net.urls import is_plugin_feed, redact, same_origin
from feedhost.problems import Problem
from feedhost.room import Room
from feedhost.store.announcing import outbox, setup_rows, subscriptions
from feedhost.store.announcing.setup_rows import Columns, Followed, Source
from feedhost.store.content import addresses as feed_addresses
from feedhost.store.content import feeds, sharing
from feedhost.store.content.feeds import Feed
from feedhost.store.content.sharing import Asker

_Moves = dict[tuple[int, str, str, bool], list[Pair]]  # by feed, and new URL, headers and trust


class FeedChanges:
    def __init__(self, conn: Connection, config: Config, diff: Difference, now: float) -> None:
        self._conn, self._config, self._diff, self._now = conn, config, diff, now
        self._file = diff.file
        self.followed = setup_rows.followed(conn)
        self._inherited = marked_by_those_who_left(self.followed)
        self._references = setup_rows.references(conn)
        self._settings = settings.of_subscriptions(now)
        self._defaults = settings.defaults(self._settings)
        self._changes: dict[int, Columns] = {}
        self.touched: set[int] = set()  # feeds whose polling may have to change
        self.gaining: set[Room] = set()
        self.new_plugin_feeds: dict[str, str] = {}  # the key of each one's table

    def make_match(self, wanted: Wanted, going_mixes: set[str]) -> None:
        conn, listed_mixes = self._conn, {name.lower() for name in self._file.mixes}
        stored: dict[Room, dict[str, Followed]] = defaultdict(dict)
        for each in self.followed:
            if each.room.is_spoken_to or each.room.name in listed_mixes:
                stored[each.room][each.name] = each
        pairs: dict[Room, list[Pair]] = defaultdict(list)
        for pair in self._pairs(wanted, stored, going_mixes):
            pairs[pair.follower.room].append(pair)
        ending = set()
        for room in sorted({*pairs, *stored}):
            unlisted = pairing.match(pairs[room], stored[room])
            gone = {each.id for each in unlisted if self._removes(each)}
            self._check_names(pairs[room], {each.name for each in unlisted if each.id not in gone})
            ending |= gone
        every = [pair for room in sorted(pairs) for pair in pairs[room]]
        new = [(pair, self._columns(pair)) for pair in every if not pair.stored]
        moves: _Moves = defaultdict(list)
        for pair in every:
            if pair.stored:
                self._compare(pair, pair.stored)
                if address := self._new_address(pair, pair.stored.feed):
                    moves[pair.stored.feed.id, *address, pair.is_trusted].append(pair)
        if self._file.has_mistakes:
            return

        if ending:
            everyone = subscriptions.in_room(conn, None)
            lists.unsubscribe(conn, [each for each in everyone if each.id in ending], self._now)
        setup_rows.change_subscriptions(conn, self._changes)
        if moves:
            self._move(moves)
        new_subscriptions.add(conn, self._config, self._file, every, new)
        self.touched |= {pair.feed_id for pair, _ in new}
        for pair in {(p.feed.key, p.feed_id): p for p in every if p.feed_id}.values():
            pair.address.remember(self._diff, pair.feed_id)

    def _pairs(
        self, wanted: Wanted, stored: dict[Room, dict[str, Followed]], going_mixes: set[str]
    ) -> Iterator[Pair]:
        for feed in wanted.feeds:
            namesakes = (stored[each.room].get(each.name) for each in feed.followers)
            sources = list({each.feed for each in namesakes if each})
            if not (feed.followers and (address := addresses.read(self._file, feed, sources))):
                continue
            if address.url in going_mixes:
                self._file.note(("feeds", feed.key, "url"), Problem("setup.mix_is_going"))
            yield from (Pair(feed, follower, address) for follower in feed.followers)

    def _removes(self, each: Followed) -> bool:
        return self._diff.remove(
            subject_of(each.room), f"feed {each.name} {self._shown(each.feed)}"
        )

    def _shown(self, feed: Source, private: bool = False) -> str:
        if not is_fetched(feed.url):
            return feed.url
        return redact(feed.url, private or feed.private or url_place(feed.id) in self._references)

    def _check_names(self, pairs: Sequence[Pair], kept: set[str]) -> None:
        names, places = set(), set()
        for pair in sorted(pairs, key=lambda each: not each.stored):
            name, address, (room, *_, path) = pair.follower.name, pair.address, pair.follower
            place = plain_spelling(address.url), address.headers or ""
            is_there = pair.stored and address.has_url_of(pair.stored.feed)
            if name in names:
                self._file.note(
                    path, Problem("setup.name_twice", {"room": subject_of(room), "name": name})
                )
            elif name in kept:
                self._file.note(
                    path, Problem("setup.name_kept", {"room": subject_of(room), "name": name})
                )
            elif place in places and not is_there:
                self._file.note(path, Problem("setup.address_twice", {"room": subject_of(room)}))
            names.add(name)
            places.add(place)

    def _columns(self, pair: Pair) -> Columns:
        """Of a new subscription."""
        (room, name, given, _), address = pair.follower, pair.address
        columns, words = self._diff.new_settings(self._settings, given)
        self._check_fit(pair, columns)
        url = shown_url(address.written_url, address.is_private)
        headers = f", headers {_names(address.headers)}" if address.headers else ""
        self._diff.add(subject_of(room), f"feed {name} {url}{headers}{words}")
        self.gaining.add(room)
        if is_plugin_feed(address.url):
            self.new_plugin_feeds[address.url] = pair.feed.key
        return self._defaults | {"trusted": room.is_spoken_to} | columns | {"name": name}

    def _check_fit(self, pair: Pair, columns: Columns) -> None:
        is_mix = mix_following.is_mix_address(pair.address.url)
        for key in ("interval", "private") if is_mix else ("interval",):
            if columns.get(key) is not None and not is_fetched(pair.address.url):
                self._file.note(pair.follower.given[key].path, Problem("setup.not_fetched"))

    def _compare(self, pair: Pair, stored: Followed) -> None:
        (room, name, given, _), conn, before = pair.follower, self._conn, stored.columns
        pair.feed_id = stored.feed.id
        known = {k: s for k, s in self._settings.items() if room.is_spoken_to or k in IN_MIXES}
        if "private" not in given:
            if before["private"]:  # leaving a line out must not show an address
                del known["private"]
        elif given["private"].value is True and stored.feed.id in self._inherited:
            before = before | {"private": before["private"] is None}
        subject = subject_of(room)
        change = self._diff.changed_settings(known, given, before, subject, f"feed {name}: ")
        if name != stored.name:
            self._diff.change(subject, f"feed {name}, was called {stored.name}")
            change["name"] = name
        if not change:
            return
        self._check_fit(pair, change)
        self._changes[stored.id] = change
        self.touched.add(stored.feed.id)
        if change.get("private") is False:
            sharing.forget_private_marks(conn, stored.feed.id)
        if change.get("trusted") and is_fetched(stored.feed.url):
            sharing.ensure(conn, Asker(room, True, stored.feed.headers), [stored.feed.url])
        if change.get("paused_until", True) is None and before["digest"] is None:
            outbox.gather_anew(conn, [stored.id], self._now)

    def _new_address(self, pair: Pair, feed: Source) -> tuple[str, str] | None:
        address, subject = pair.address, subject_of(pair.follower.room)
        prefix, headers = f"feed {pair.follower.name}: ", address.headers
        has_url = address.has_url_of(feed)
        if headers is None:
            what = f"{prefix}headers {_names(feed.headers)}"
            headers = "" if feed.headers and self._diff.remove(subject, what) else feed.headers
            if headers and not (has_url or same_origin(feed.url, address.url)):
                self._file.note(("feeds", pair.feed.key, "url"), Problem("setup.headers_unsaid"))
        elif headers != feed.headers:
            if has_url and feed.key in address.keys(headers):  # they were not sent on, in a move
                return None
            other = "\n".join({*headers.splitlines()} ^ {*feed.headers.splitlines()})
            self._diff.change(subject, f"{prefix}headers {_names(other)}")
        if not has_url:
            url = shown_url(address.written_url, address.is_private)
            was = self._shown(feed, address.is_private or "${" in address.written_url)
            self._diff.change(subject, f"{prefix}url {url}, was {was}")
        return None if has_url and headers == feed.headers else (address.url, headers)

    def _move(self, moves: _Moves) -> None:
        """Exactly these: the file says for itself which mixes go along with the console."""
        stored = feeds.get(self._conn, {feed_id for feed_id, *_ in moves})
        wanted = [
            feed_addresses.Move(
                stored[feed_id],
                {pair.follower.room for pair in pairs},
                Feed(0, url, "", headers, trusted),
            )
            for (feed_id, url, headers, trusted), pairs in moves.items()
        ]
        ids = feed_addresses.change(self._conn, wanted, self._now, self._now)
        for feed_id, pairs in zip(ids, moves.values(), strict=True):
            for pair in pairs:
                pair.feed_id = feed_id


def _names(headers: str) -> str:
    return " and ".join(sorted({line.partition(":")[0] for line in headers.splitlines()}))
