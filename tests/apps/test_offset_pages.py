"""Paging by offset, with ids that are read ahead."""

import random
import time

import pytest

from feedhost.actions import accounts, app_tokens, marking, user_feeds
from feedhost.actions.app_pages import Listing, OffsetPages
from feedhost.model import Entry
from feedhost.store.readers import selections
from feedhost.store.readers.selections import Selection
from tests.actions.test_reader import conn, core, run  # noqa: F401
from tests.store.sample import store, subscribe

SELECTIONS = [
    *(Selection(), Selection(unread=True), Selection(unread=False)),
    *(Selection(flagged=False), Selection(changed_since=1)),
]


class Account:
    def __init__(self, conn, core, count):  # noqa: F811
        self.conn, self.core, self.pages = conn, core, OffsetPages()
        self.user = accounts.add_user(conn, "ada", None)
        app_tokens.make(conn, self.user, "", 0)
        self.feeds = [subscribe(conn, name, self.user.room).feed_id for name in "ab"]
        self.now = time.time() + 100  # subscriptions are timed by the real clock
        core.now = lambda: self.now
        self.ids = []
        for number in range(count):
            self.add(number % 2, 1000 + number * 7 % 10)
        self.now += 100

    def add(self, feed, date):
        self.ids += store(self.conn, self.feeds[feed], [Entry(published=date)], self.now)

    def page(self, listing, offset, limit):
        page = self.pages.page(self.conn, listing, offset, limit, self.now)
        return list(page.ids), page.total


def test_a_whole_sync_sorts_the_account_only_a_few_times(conn, core, monkeypatch):  # noqa: F811
    ada, sorts, sort = Account(conn, core, 62), [], selections.ids_and_feeds
    monkeypatch.setattr(
        selections, "ids_and_feeds", lambda *a, **k: sorts.append(k["offset"]) or sort(*a, **k)
    )
    listing = Listing(ada.user, Selection(unread=True), "id", False)
    pages = [ada.page(listing, offset, 2) for offset in range(0, 62, 2)]
    assert pages == [(ada.ids[at : at + 2], 62) for at in range(0, 62, 2)]
    assert sorts == [0, 2, 6, 14, 30]


@pytest.mark.parametrize("seed", range(2))
def test_a_page_is_as_the_database_has_it_whatever_is_added_or_marked(conn, core, seed):  # noqa: F811
    ada, dice = Account(conn, core, 30), random.Random(seed)
    changes = [
        lambda: ada.add(dice.randrange(2), dice.randrange(990, 1020)),
        lambda: run(marking.mark_items(core, ada.user, dice.sample(ada.ids, 4), unread=False)),
        lambda: run(marking.mark_items(core, ada.user, dice.sample(ada.ids, 4), unread=True)),
        lambda: run(marking.flag_items(core, ada.user, dice.sample(ada.ids, 1), flagged=True)),
    ]
    for selection in SELECTIONS:
        order, descending = dice.choice(["id", "date", "changed", "unread"]), dice.random() < 0.5
        listing, offset = Listing(ada.user, selection, order, descending), 0
        while offset < 40:
            ids = selections.ids(conn, ada.user, selection, order=order, descending=descending)
            limit = dice.choice([2, 3, 3, 3, None])
            assert ada.page(listing, offset, limit) == (ids[offset:][:limit], len(ids))
            offset = max(offset + dice.choice([3, 3, 3, 0, -3]), 0)
            if dice.random() < 0.3:
                dice.choice(changes)()
            ada.now += dice.randrange(3)


def test_a_page_is_full_and_has_nothing_of_a_feed_that_was_left(conn, core):  # noqa: F811
    ada = Account(conn, core, 30)
    listing = Listing(ada.user, Selection(), "id", False)
    ada.page(listing, 8, 2)
    run(user_feeds.unsubscribe(core, ada.user.room, ada.feeds[1:]))
    assert ada.page(listing, 10, 2) == (ada.ids[::2][10:12], 15)
