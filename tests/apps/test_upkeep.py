"""What backups, retention and the removal of a user do with the apps' tables."""

import time

import pytest
from sqlalchemy import func, select

from feedhost.store.maintenance import retention
from feedhost.store.schema.app_syncs import app_syncs
from feedhost.store.schema.apps import app_tokens, categories, item_changes
from tests.apps.client import App
from tests.apps.world import World
from tests.e2e.harness import Feedhost
from tests.servers.web import WebServer


@pytest.fixture
def own(tmp_path):
    fh = Feedhost(tmp_path / "home")
    with WebServer() as web:
        yield World(fh, web)
    fh.close()


def rows(world):
    tables = app_tokens, categories, item_changes, app_syncs
    with world.database.read() as conn:
        return [conn.scalar(select(func.count()).select_from(table)) for table in tables]


def used(world):
    app = App(world.url, world.account())
    app.create_feed(world.blog("a", "b").url, app.create_category("News")["id"])
    ids = app.ids()
    app.update_entries([ids["a"]], "read")
    app.toggle_bookmark(ids["b"])
    return app


def test_a_removed_user_leaves_no_row(world):
    before = rows(world)
    app = used(world)
    assert all(now > was for now, was in zip(rows(world), before, strict=True))
    world.fh("user", "remove", app.name)
    assert rows(world) == before


def test_an_app_goes_on_after_a_restore_and_after_items_expire(own, tmp_path):
    world, fh = own, own.fh
    app = used(world)
    app.create_category("Empty")
    before = app.get_categories(), app.get_entries(), rows(world)
    fh("backup", tmp_path / "copy")
    fh("user", "remove", app.name)
    world.site.daemon.stop()
    world.database.close()
    assert "app tokens are the backup's" in fh("restore", tmp_path / "copy")
    world.site.start()
    assert (app.get_categories(), app.get_entries(), rows(world)) == before
    with world.database.write() as conn:
        for sweep in retention.sweeps(lambda age: time.time() + 100 - age, 1):
            sweep.remove(conn, sweep.find(conn))
    assert (app.titles(changed_after=1), rows(world)[2]) == (["b"], 1)
