import pytest
from msgspec.structs import replace

from feedhost.actions import public, rooms, status
from feedhost.config.duration import DAY, HOUR
from feedhost.delivery import timing
from feedhost.polling import recording
from feedhost.polling.schedule import Attempt
from feedhost.problems import Problem
from feedhost.store.announcing import outbox
from feedhost.store.content import items, seen_entries
from feedhost.store.content.entry_hashes import hashes_of
from feedhost.store.content.packing import words_of


def numbers(first, last):
    return [str(number) for number in range(first, last + 1)]


def more(town):
    return town.do(rooms.open_fold, town.room, None, 0, 5, town.now) and town.hears()


def test_a_burst_folds_and_more_pages_through_it(town):
    town.follow("a")
    town.publish("a", *numbers(1, 13))
    assert town.hears() == [*numbers(1, 5), "[a] and 8 more (!more)"]
    assert more(town) == [*numbers(6, 10), "[a] and 3 more (!more)"]
    assert more(town) == numbers(11, 13)
    assert not more(town)


def test_each_feed_folds_by_itself_and_links_to_its_items(town):
    town.style = replace(town.style, burst=1, web_url="https://feeds.example/")
    for name in "ab":
        town.follow(name)
        town.publish(name, *(name + number for number in "123"))
    first, fold, second, _ = town.hears()
    assert (first, second) == ("a1", "b1")
    assert fold.startswith("[a] and 2 more (!more) https://feeds.example/more/")
    (posts,) = town.do(public.folded, fold.rpartition("/")[2], 0, 100).groups
    assert [post.item.entry.title for post in posts] == ["a2", "a3"]


def test_burst_0_folds_nothing(town):
    town.style = replace(town.style, burst=0)
    town.follow("a")
    town.publish("a", *numbers(1, 30))
    assert town.hears() == numbers(1, 30)


def test_a_pause_holds_back_and_then_folds(town):
    town.follow("a")
    town.do(rooms.pause, town.room, "2h", town.now)
    for number in numbers(1, 7):
        town.publish("a", number)
        assert town.next() == town.now + 2 * HOUR
    town.now += 2 * HOUR
    assert town.hears() == [*numbers(1, 5), "[a] and 2 more (!more)"]


def test_quiet_hours_follow_the_rooms_time_zone(town):
    town.follow("a")
    town.do(rooms.set_quiet_hours, town.room, "22:00-8 berlin", town.now)
    town.publish("a", "night")
    assert town.next() == town.now + 7 * HOUR
    town.now += 7 * HOUR
    assert town.hears() == ["night"]
    town.now += 14 * HOUR - 60
    town.publish("a", "evening")
    assert town.hears() == ["evening"]


def test_digests_come_on_the_hour_and_in_the_morning(town):
    town.follow("a", digest="hourly")
    town.follow("b", digest="daily")
    town.do(rooms.set_timezone, town.room, "Asia/Kolkata", town.now)  # it is 05:30 there
    town.publish("a", "1", "2")
    town.publish("b", "3")
    assert town.next() == town.now + HOUR / 2
    town.now += HOUR / 2
    assert town.hears() == ["[a] Hourly digest: 2 items", "1", "2"]
    town.now += 3 * HOUR
    assert town.hears() == ["[b] Daily digest: 1 item", "3"]


def test_edits_are_announced_at_most_hourly_and_the_last_is_not_lost(town):
    town.follow("a", edits="on")
    heard = []
    for state in ("Investigating", "Identified", "Monitoring", "Resolved"):
        town.publish("a", state, id="incident", link="https://a.example/incident")
        heard += town.hears()
    assert heard == ["Investigating", "(updated) Identified"]
    town.now += HOUR
    assert town.hears() == ["(updated) Resolved"]


def test_an_edit_marks_the_item_and_a_new_date_does_not(town):
    town.follow("a")
    town.publish("a", "1", summary="<p>Text</p>", published=1_700_000_000)
    town.publish("a", "1", summary="<div>Text</div>", published=1_700_000_500)
    assert town.do(items.get, [1])[0].edited is None
    town.publish("a", "1", summary="Other text")
    (item,) = town.do(items.get, [1])
    assert (item.edited, item.entry.summary) == (town.now, "Other text")
    assert town.hears() == ["1"]


def test_one_story_through_two_feeds_is_announced_once(town):
    town.follow("a")
    town.follow("b")
    town.publish("a", "Story", link="https://www.news.example/story/")
    assert town.hears() == ["Story"]
    town.publish("b", "The story", link="http://news.example/story")
    town.publish("b", "Another")
    assert town.hears() == ["Another"]


def test_a_story_that_one_feed_filters_out_comes_through_the_other(town):
    town.follow("a", filter="-story")
    town.follow("b")
    for name in "ab":
        town.publish(name, "Story", link="https://news.example/story")
    assert town.hears() == ["Story"]


def test_a_watch_sees_past_announce_off_and_filters_and_speaks_once(town):
    town.follow("a", announce="off")
    town.follow("b", filter="other")
    for query, nick in (("flood", "ann"), ("/fl.od/", "bob"), ("flood*", None)):
        town.do(rooms.watch, town.room, query, nick, 10, town.now)
    town.publish("a", "Flood", "Fair")
    town.publish("b", "Flooding", "Fete")
    assert town.hears() == ["ann, bob: Flood", "bob: Flooding"]


def test_a_refused_line_blocks_nothing_shows_in_status_and_is_tried_again(town):
    town.follow("a")
    town.publish("a", "rude", "polite")
    row = town.next().row
    town.do(outbox.mark_refused, row, Problem.quoting("bad word"), timing.retry_at(20, town.now))
    assert town.hears() == ["polite"]
    (state,) = town.do(status.of_rooms, town.now, town.room)
    assert "1 refused (bad word)" in state.summary(town.now)
    town.now += 520
    assert town.hears() == ["rude"]


def test_a_day_of_failure_is_reported_once(town):
    town.follow("a")
    heard = []
    for _ in range(9):
        town.poll("a", Attempt(Problem.quoting("HTTP 500 Internal Server Error")))
        heard.append(town.hears())
        town.now += DAY / 4
    report = "[a] This feed has been failing for 1d: HTTP 500 Internal Server Error"
    assert heard == [[]] * 4 + [[report]] + [[]] * 4


def test_templates_style_their_own_text_only(town):
    town.follow("a", template="$bold$feed_name$bold: \x0304$title\x0f <${link}> $$5 $author")
    town.publish("a", "$link", link="https://a.example/1")
    spans = town.next().line.spans
    assert [(span.text, span.bold, span.color, span.keep) for span in spans[:5]] == [
        ("a", True, None, False),
        (": ", False, None, False),
        ("$link", False, 4, False),
        (" <", False, None, False),
        ("https://a.example/1", False, None, True),
    ]
    assert "".join(span.text for span in spans[5:]) == "> $5 "


@pytest.mark.parametrize("links", [("/a", "/a#comments"), ("/a#comments", "/a")])
def test_a_link_with_a_fragment_added_is_the_same_story(town, links):
    for name, link in zip(("one", "two"), links, strict=True):
        town.follow(name)
        town.publish(name, name, link=f"https://news.example{link}")
    assert town.hears() == ["one"]


def test_a_changelogs_entries_are_each_announced(town):
    for name in ("planet", "changes"):
        town.follow(name)
    town.publish("changes", "1.0", link="https://a.example/changes#1.0")
    town.publish("planet", "See the page", link="https://a.example/changes")
    town.publish("planet", "About 0.9", link="https://a.example/changes#0.9")
    for version in ("1.1", "1.2"):
        town.publish("changes", version, link=f"https://a.example/changes#{version}")
    assert town.hears() == ["1.0", "About 0.9", "1.1", "1.2"]


@pytest.mark.parametrize("settings", [{}, {"filter": "-nothing"}])
def test_a_burst_takes_a_row_for_each_line_and_outlasts_a_crash(town, monkeypatch, settings):
    monkeypatch.setattr(recording, "PART_WEIGHT", 50)
    town.follow("flood", **settings)
    town.parts_stored = 2
    town.publish("flood", *map(str, range(300)))
    assert town.hears() == []
    town.parts_stored = None
    town.publish("flood")
    assert town.hears() == ["0", "1", "2", "3", "4", "[flood] and 295 more (!more)"]
    assert len(town.do(outbox.rows)) == 7


def test_a_text_that_all_items_have_does_not_bring_up_the_history(town):
    town.follow("links")
    for batch in range(8):
        town.entries["links"].clear()
        town.publish("links", *(f"{batch}-{n}" for n in range(100)), summary="Comments")
    (old,) = town.do(lambda conn: items.latest(conn, [1], 800)[-1:])
    hashes = hashes_of(old.entry, words_of(old.entry), None)
    related = town.do(seen_entries.related, 1, [hashes])
    assert old.id in {each.item_id for each in related}
    assert len(related) < 210
