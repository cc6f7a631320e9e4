"""Room senders and the matcher, on a fake clock."""

import pytest
from twisted.internet.defer import Deferred

from feedhost.chat.network import Offline, Refused
from feedhost.delivery import matching
from feedhost.delivery.matching import Matcher
from feedhost.delivery.render import Style
from feedhost.delivery.senders import Route, Senders
from feedhost.model import Entry
from feedhost.room import Room
from feedhost.store.announcing import queueing, rooms
from feedhost.store.announcing.outbox import Kind
from tests.instant import clock, store  # noqa: F401
from tests.store import sample


class Chat:
    def __init__(self, clock, store):  # noqa: F811
        self.clock, self.store, self.in_flight, self.said = clock, store, {}, []
        store.database.on_commit = store.raise_topics
        Senders(clock, store, lambda room: Route(Style("$title", 2, "!", None), self.send))
        Matcher(clock, store, lambda room: True)

    async def send(self, announcement):
        room = str(announcement.source.room)
        assert room not in self.in_flight
        self.said.append((room, announcement.line.text))
        self.in_flight[room] = Deferred()
        await self.in_flight[room]

    def do(self, work, *arguments, **options):
        with self.store.database.write() as conn:
            result = work(conn, *arguments, **options)
        self.clock.advance(0)
        return result

    def publish(self, source, *titles):
        def write(conn):
            ids = sample.store(conn, source.feed_id, [Entry(title=title) for title in titles])
            news = queueing.News(source.feed_id, Kind.ITEM, ids)
            queueing.queue_news(conn, [news], self.clock.seconds())

        self.do(write)

    def answer(self, room, error=None):
        waiting = self.in_flight.pop(room)
        waiting.errback(error("general.quoted", text="no")) if error else waiting.callback(None)
        self.clock.advance(0)

    def hear_out(self, room):
        while room in self.in_flight:
            self.answer(room)
        return [text for where, text in self.said if where == room]


@pytest.fixture
def chat(clock, store):  # noqa: F811
    return Chat(clock, store)


def test_a_room_that_does_not_confirm_holds_up_only_itself(chat):
    source = chat.do(sample.subscribe, room=Room.parse("net/#slow"))
    chat.do(sample.subscribe, room=Room.parse("net/#quick"))
    chat.publish(source, *"abcd")
    assert chat.hear_out("net/#quick") == ["a", "b", "[Town] and 2 more (!more)"]
    assert [text for room, text in chat.said if room == "net/#slow"] == ["a"]


def test_a_line_is_said_again_after_a_lost_connection_and_after_a_refusal(chat):
    chat.publish(chat.do(sample.subscribe, room=Room.parse("net/#a")), "a", "b")
    chat.answer("net/#a", Offline)
    chat.clock.advance(1)
    chat.answer("net/#a", Refused)
    assert chat.hear_out("net/#a") == ["a", "a", "b"]
    chat.clock.advance(4)
    assert chat.hear_out("net/#a") == ["a", "a", "b", "a"]


def test_paused_rooms_cost_no_work_until_their_time(chat):
    for number in range(20):
        source = chat.do(sample.subscribe, room=Room.parse(f"net/#{number}"))
        chat.do(rooms.change, source.room, paused_until=chat.clock.seconds() + 60)
    before = chat.store.transactions
    chat.publish(source, "a")
    assert (chat.said, chat.store.transactions - before) == ([], 2)
    chat.clock.advance(60)
    assert len(chat.in_flight) == 20


@pytest.mark.parametrize("query", ["rust -nightly", "rus* -/night/", "feed:town (rust -nightly)"])
@pytest.mark.parametrize("least_for_the_index", [1, 999])
def test_a_burst_is_matched_alike_by_the_index_and_by_reading(
    chat, monkeypatch, query, least_for_the_index
):
    monkeypatch.setattr(matching, "BURST_ITEMS", least_for_the_index)
    source = chat.do(sample.subscribe, room=Room.parse("net/#a"), filter=query)
    chat.do(rooms.add_watch, source.room, "title:cve", "ann")
    chat.publish(source, *["Go", "Rust", "Rust nightly"] * 100, "CVE")
    assert chat.hear_out("net/#a") == ["Rust", "ann: CVE", "[Town] and 99 more (!more)"]
