from contextlib import closing

import pytest

from feedhost.config.home import Home
from feedhost.store.engine.database import Database
from feedhost.store.readers import media
from feedhost.store.readers.media import Icon
from tests.store.conftest import KINDS, new_url
from tests.store.sample import NOW, subscribe


@pytest.mark.parametrize("kind", KINDS)
def test_the_key_is_made_once_and_an_icon_is_shared_while_it_is_fresh(kind, tmp_path):
    with closing(Database(Home(tmp_path), new_url(kind))) as database, database.write() as conn:
        assert media.make_key(conn) == media.make_key(conn) == media.key(conn)
        feed_id = subscribe(conn).feed_id
        assert media.primed_among(conn, [feed_id]) == []
        icon = Icon("https://town.example/", NOW + 1, "name", "image/png", b"\0png")
        for each in (feed_id, feed_id + 1):
            media.save_icon(conn, each, icon)
        assert media.icon_names(conn) == {feed_id: ("name", NOW + 1)}
        found = [media.fresh_icon_of_site(conn, icon.site, now) for now in (NOW, NOW + 1)]
        assert found == [icon, None]
