import pytest

from tests.e2e.harness import Blog, Feedhost
from tests.servers.web import WebServer


@pytest.fixture
def fh(tmp_path):
    feedhost = Feedhost(tmp_path / "home")
    yield feedhost
    feedhost.close()


@pytest.fixture
def web():
    with WebServer() as server:
        yield server


@pytest.fixture
def blog(web):
    return Blog(web)
