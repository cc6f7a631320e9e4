"""A room's queries say nothing of how near they are to a token that an item repeats."""

import random

import pytest

from feedhost.actions import previewing, search, trials
from feedhost.actions.rooms import watch
from feedhost.config import Config
from feedhost.model import Document, Entry
from feedhost.polling.recording import Poll, record
from feedhost.polling.schedule import Attempt
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.content import addresses, feeds, items
from feedhost.store.maintenance import retention
from feedhost.store.maintenance.copying import reindex
from feedhost.store.schema.feeds import items as item_table
from feedhost.store.search import redacted
from tests.delivery import test_moving_rooms
from tests.store.conftest import KINDS
from tests.store.sample import find

town = test_moving_rooms.town
on_both = pytest.mark.parametrize("town", KINDS, indirect=True)
TOKEN = "Hh7yU3nWw82MjQ1t"
GUESSES = ["link:{}*", "link:token={}", "{}*", "title:{}*", "pear -{}*", "plum OR {}*", "id{}*"]
PATTERNS = ["/{}/", "link:/{}/"]


def follow(town, url=f"https://a.example/f?token={TOKEN}"):
    town.list_feed(town.room, "a", url)
    town.publish("a")


def repeat_token(town, number=0):
    town.publish("a", f"apple {number}", link=f"https://a.example/p{number}?token={TOKEN}")
    town.publish("a", f"pear {TOKEN} {number}", link=f"https://a.example/pear{number}")
    town.publish("a", f"fig {number}", summary=f"id{TOKEN}x", link=f"https://a.example/{TOKEN}/f")


def found(town, query):
    return len(town.do(search.search, town.room, query, 50))


def catch_up(town):
    while town.do(redacted.catch_up):
        pass


@on_both
@pytest.mark.parametrize("private", ["default", "on"])
def test_a_right_guess_is_answered_as_a_wrong_one(town, private):
    follow(town)
    town.set("a", private=private)
    catch_up(town)
    repeat_token(town)

    def answers(query):
        preview = town.do(previewing.preview, town.named("a"), None, query, Config(), town.now)
        tried = town.do(trials.try_watch, town.room, query)
        return town.why(query), found(town, query), tried, preview.lines

    for form in GUESSES + PATTERNS:
        assert answers(form.format("Hh7")) == answers(form.format("Hh8")), form
    for query in ("app*", "pear*", "link:a.example/pe*", "link:a.example/f fig"):
        assert found(town, query) == 1, query
    assert town.why(f"https://a.example/{TOKEN}/f").startswith('"fig 0"')


@pytest.mark.parametrize("kind", ["filter", "watch"])
@pytest.mark.parametrize("form", GUESSES + PATTERNS)
def test_a_filter_or_a_watch_passes_as_much_for_a_right_guess_as_for_a_wrong_one(town, kind, form):
    follow(town)
    town.set("a", announce="on" if kind == "filter" else "off")
    heard = []
    for number, guess in enumerate(("Hh8", "Hh7")):
        if kind == "filter":
            town.set("a", filter=form.format(guess))
        else:
            town.do(watch, town.room, form.format(guess), None, 10, town.now)
        repeat_token(town, number)
        heard.append(len(town.hears()))
    assert heard[0] == heard[1]


def test_a_room_that_sees_the_token_may_filter_by_it(town):
    follow(town)
    town.set("a", private="off", filter="title:Hh7*")
    repeat_token(town)
    assert town.hears() == [f"pear {TOKEN} 0"]


def test_a_feeds_title_gives_no_piece_of_the_token_away(town):
    follow(town, "https://a.example/f?token=4f9c21d7-a3e8-77b0")
    entries = (Entry("1", "apple"),)
    town.poll("a", Attempt(), Document("Club 4f9c21d7-a3e8-77b0", entries=entries))
    town.do(lambda conn: subscriptions.change_many(conn, town.room, [1], title=None))
    assert (found(town, "apple feed:club"), found(town, "apple feed:a3e8")) == (1, 0)
    assert town.do(trials.try_watch, town.room, "feed:a3e8").startswith("0 of")


@on_both
def test_stored_items_follow_a_mark(town, monkeypatch):
    monkeypatch.setattr(redacted, "TURN_ITEMS", 2)
    follow(town, "https://a.example/swordfish/feed")
    town.publish("a", *(f"swordfish {number}" for number in range(5)))
    for private, count in (("on", 0), ("off", 5)):
        town.set("a", private=private)
        catch_up(town)
        assert (found(town, "sword*"), found(town, "3")) == (count, 1)


@on_both
@pytest.mark.parametrize("change", ["mark", "move"])
def test_a_new_secret_is_not_found_while_the_index_catches_up(town, change, monkeypatch):
    monkeypatch.setattr(redacted, "TURN_ITEMS", 2)
    follow(town, f"https://a.example/{TOKEN[:7] if change == 'mark' else 'all'}/feed")
    town.publish("a", *(f"{TOKEN} {number}" for number in range(5)))
    town.list_feed(town.room, "b", "https://b.example/feed")
    town.publish("b", "plum")
    assert found(town, "Hh7*") == 5
    if change == "mark":
        town.set("a", private="on")
    else:
        [feed] = town.do(feeds.get, [town.feed_ids["a"]]).values()
        moved = Attempt(moved_to=f"{feed.url}?token={TOKEN}", discovered=True)
        town.do(record, [Poll(feed, moved)], 1e9, 900)
    while town.do(redacted.is_behind):
        for form in ("{}*", "-{}*", "plum OR {}*"):
            right, wrong = form.format("Hh7"), form.format("Hh8")
            assert (found(town, right), town.why(right)) == (found(town, wrong), town.why(wrong))
        assert found(town, "plum") == 1
        town.do(redacted.catch_up)
    assert (found(town, "Hh7*"), found(town, "3")) == (0, 1)


@on_both
def test_a_mix_gives_nothing_away_to_a_room_that_follows_it(town):
    town.list_feed(Room.parse("net/#other"), "a", f"https://a.example/f?token={TOKEN}")
    town.publish("a")
    town.mix("m", ["a"])
    town.follow_mix("m")
    town.set("m", filter="Hh7* OR apple")
    repeat_token(town)
    assert town.hears() == ["apple 0"]
    assert (found(town, "Hh7*"), found(town, "pear")) == (0, 1)


@on_both
@pytest.mark.parametrize("seed", range(3))
def test_the_index_stays_as_a_new_one_would_be_whatever_changes(town, seed, monkeypatch):
    monkeypatch.setattr(redacted, "TURN_ITEMS", 2)
    dice, words = random.Random(seed), ["swordfish", TOKEN, TOKEN[::-1], "plain"]
    follow(town, "https://a.example/swordfish/feed")

    def text():
        return " ".join(dice.sample(words, 2))

    def some_item(conn):
        return dice.choice(items.latest(conn, town.feed_ids.values(), 99)).id

    def move(conn):
        [feed] = feeds.get(conn, town.feed_ids.values()).values()
        to = feeds.Feed(0, f"https://a.example/f?key={dice.choice(words[1:3])}", "")
        addresses.change(conn, [addresses.Move(feed, [town.room], to)], town.now, town.now)

    def edit(conn):
        items.rewrite(conn, {some_item(conn): Entry(title=text(), summary=text())}, revised=False)

    def prune(conn):
        retention._delete_items(conn, item_table, item_table.c.id == some_item(conn))

    def mark(conn):
        subscriptions.change(conn, 1, private=dice.random() < 0.5)
        feeds.reconsider(conn, town.feed_ids.values(), town.now)

    def state(conn):
        return [find(conn, f"{field}{word[:5]}*") for word in words for field in ("", "title:")]

    for number in range(25):
        town.publish("a", f"{text()} {number}", f"{number} again", summary=text())
        town.do(dice.choice([move, edit, edit, prune, mark, mark, redacted.catch_up]))
    catch_up(town)
    before = town.do(state)
    town.do(reindex)
    assert before == town.do(state) and all(before[-2:])


@on_both
def test_a_move_between_addresses_without_secrets_reads_no_item_again(town, monkeypatch):
    follow(town, "https://a.example/feed")
    town.publish("a", "apple", "pear")
    town.do(feeds.remember_address, town.feed_ids["a"], ("http://a.example/feed", ""))
    assert town.do(redacted.is_behind) and found(town, "apple") == 1
    read = []
    monkeypatch.setattr(redacted, "words_of", read.append)
    catch_up(town)
    assert not read


def test_a_move_from_an_address_that_the_feed_has_left_before_hides_the_new_secret(town):
    home, token = "https://a.example/feed", "q7w8e9r0t1y2u3i4o5p6"
    follow(town, home)
    town.publish("a", f"see {token}")
    for url in ("https://a.example/other", home, f"{home}?token={token}"):
        assert found(town, "q7w*") == 1
        (feed,) = town.do(feeds.get, [town.feed_ids["a"]]).values()
        town.do(record, [Poll(feed, Attempt(moved_to=url, discovered=True))], 1e9, 900)
        catch_up(town)
    assert found(town, "q7w*") == 0


@pytest.mark.parametrize("end", ["/one", "", "?page=2"])
def test_each_of_two_short_parts_of_a_path_is_hidden_and_the_site_is_still_found(town, end):
    follow(town, "https://a.example/club/k7q2/feed")
    town.set("a", private="on")
    catch_up(town)
    link = f"https://a.example/club/k7q2{end}"
    town.publish("a", f"see {link}", link=link)
    assert [found(town, each) for each in ("link:k7*", "k7*", "link:a.example")] == [0, 0, 1]
    assert town.hears() == [f"see https://a.example/***/***{end}"]
