"""`FakeHost` finds and matches what the daemon would."""

from contextlib import closing
from types import SimpleNamespace

import pytest
from msgspec.structs import asdict
from pytest_twisted import ensureDeferred
from twisted.internet import reactor

from feedhost.config.home import Home
from feedhost.model import Entry
from feedhost.plugin_host.supervisor import _search
from feedhost.problems import FeedhostError
from feedhost.sdk import Feed, PluginError, serialization
from feedhost.sdk.testing import FakeHost
from feedhost.service.plugin_services import PluginServices
from feedhost.store.engine.database import Database
from feedhost.store.engine.threads import Store
from tests.store.sample import store, subscribe
from tests.store.test_search import SHELF, VERDICTS

ENTRIES = (
    *SHELF,
    Entry(
        title="Link", link="https://a.org/b", content="<i class='x'>&eacute;</i>e<style>p</style>"
    ),
)
QUERIES = (*VERDICTS, "link:a.org", "class", "ee", "p", "a* b* c* d* e*")


def fake_host(folder, code=""):
    (folder / "plugin.toml").write_text('name = "probe"')
    (folder / "__init__.py").write_text(
        f"from feedhost.sdk import Plugin\nplugin = Plugin()\n{code}"
    )
    return FakeHost(folder)


@ensureDeferred
async def test_searches_agree(tmp_path):
    fake = fake_host(tmp_path)
    given = [serialization.read_item(asdict(entry)) for entry in ENTRIES]
    fake.store(given, Feed("town", "https://town.example/town", "Town"))
    with closing(Store(reactor, Database(Home(tmp_path)))) as threads:
        await threads.write(lambda conn: store(conn, subscribe(conn).feed_id, ENTRIES))
        real = PluginServices(lambda: SimpleNamespace(store=threads), fires_timers=False)
        for query in QUERIES:
            for room in ("console", None):
                try:
                    expected = [item.id for item in await real.search(query, room, 3)]
                except FeedhostError as error:
                    expected = str(error)
                try:
                    found = fake.plugin.search(query, room=room, everywhere=not room, limit=3)
                    found = [item.number for item in found]
                except PluginError as error:
                    found = str(error)
                assert found == expected, query


@pytest.mark.parametrize(
    ("pattern", "heard", "unheard"),
    [(r"^\d+$", "12", "١٢"), (r"^\w+$", "cafe", "café"), (r"\p{Greek}", "λ", "l"), ("a", "a", "A")],
)
def test_patterns_agree(tmp_path, pattern, heard, unheard):
    fake = fake_host(tmp_path, f"@plugin.listener({pattern!r})\ndef echo(call): return 'yes'")
    assert (fake.hear(heard), fake.hear(unheard)) == (["yes"], [])
    assert (bool(_search(pattern, heard)), bool(_search(pattern, unheard))) == (True, False)


def test_a_pattern_that_the_daemon_refuses_fails_to_load(tmp_path):
    with pytest.raises(PluginError, match="RE2"):
        fake_host(tmp_path, "@plugin.listener('a(?=b)')\ndef echo(call): pass")
