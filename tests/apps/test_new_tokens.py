"""Which tokens' first syncs are prepared, and for how long they are kept."""

from types import SimpleNamespace as Bag
from unittest.mock import AsyncMock

import pytest

from feedhost.actions import accounts, app_tokens
from feedhost.config import Config
from feedhost.store.engine.signals import Topic
from feedhost.store.readers.app_tokens import note_use
from feedhost.web.new_tokens import IN_USE_SECONDS, KEPT_SECONDS, NewTokens
from tests.instant import clock, store  # noqa: F401


def links(token_id):
    return Bag(app=token_id, root="", signer=None)


class Daemon:
    def __init__(self, clock, store):  # noqa: F811
        self.clock, self.store = clock, store
        core = Bag(reactor=clock, store=store, now=clock.seconds, config=Config())
        media = Bag(load=AsyncMock(), app_links=lambda token, address: links(token.id))
        self._tokens = NewTokens(core, media, None)
        with store.database.write() as conn:
            self._user = accounts.add_user(conn, "ada", None)
        clock.advance(0)

    def make_token(self):
        with self.store.database.write() as conn:
            app_tokens.make(conn, self._user, "", self.clock.seconds())
        self.signal()

    def signal(self):
        self.store.raise_topics([Topic.TOKENS])
        self.clock.advance(0)

    def ask(self, token_id):
        with self.store.database.write() as conn:
            note_use(conn, token_id, self.clock.seconds())
        return self._tokens.first_sync_for(links(token_id))


@pytest.fixture
def daemon(clock, store):  # noqa: F811
    return Daemon(clock, store)


def test_a_start_costs_no_query(daemon):
    assert daemon.store.transactions == 0


def test_a_sync_that_is_in_use_outlasts_newer_tokens_but_not_its_time(daemon):
    daemon.make_token()
    first = daemon.ask(1)
    daemon.make_token()
    daemon.make_token()
    assert first and daemon.ask(1) is first
    assert daemon.ask(3) and not daemon.ask(2)
    daemon.clock.advance(KEPT_SECONDS + 1)
    assert not (daemon.ask(1) or daemon.ask(3) or daemon.clock.getDelayedCalls())


def test_a_sync_that_has_ended_gives_way(daemon):
    daemon.make_token()
    assert daemon.ask(1)
    daemon.clock.advance(IN_USE_SECONDS)
    daemon.make_token()
    assert daemon.ask(2) and not daemon.ask(1)


def test_a_signal_without_a_new_token_changes_nothing(daemon):
    daemon.make_token()
    daemon.make_token()
    second = daemon.ask(2)
    daemon.signal()
    assert second and daemon.ask(2) is second and not daemon.ask(1)
