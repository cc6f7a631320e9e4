import pytest

from tests.apps.world import World
from tests.e2e.harness import Feedhost
from tests.servers.postgres import shared_postgres
from tests.servers.web import WebServer


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def world(request, tmp_path_factory):
    """One daemon for each database, on which each test makes users of its own."""
    fh = Feedhost(tmp_path_factory.mktemp("apps") / "home")
    if request.param == "postgres":
        fh.configure(database=shared_postgres().new_database())
    with WebServer() as web:
        yield World(fh, web)
    fh.close()
