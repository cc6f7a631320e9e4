from contextlib import closing

import pytest

from feedhost.config.home import Home
from feedhost.store.engine.database import Database
from tests.servers.postgres import shared_postgres

KINDS = ("sqlite", "postgres")


def new_url(kind):
    return shared_postgres().new_database() if kind == "postgres" else None


@pytest.fixture
def home(tmp_path):
    made = Home(tmp_path / "home")
    made.make()
    return made


@pytest.fixture(params=KINDS)
def url(request):
    return new_url(request.param)


@pytest.fixture
def database(home, url):
    with closing(Database(home, url)) as opened:
        yield opened


@pytest.fixture
def conn(database):
    with database.write() as writing:
        yield writing
