import os
import tempfile
from pathlib import Path

import pytest
import trustme
from hypothesis import HealthCheck, settings
from twisted.logger import globalLogPublisher

from tests.pseudo_locale import pseudo, pseudo_folder  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


SOAK = bool(os.environ.get("FEEDHOST_SOAK"))


def pytest_collection_modifyitems(items):
    if SOAK:
        loops = [each for each in items if "soak" in each.fixturenames]
        # The longest goes first, and the others run beside it.
        items[:] = sorted(loops, key=lambda each: "churn" not in each.name)


@pytest.fixture(scope="session")
def soak():
    """Whether fault loops run at full length, as in `make soak`."""
    return SOAK


@pytest.fixture(autouse=True)
def no_reactor_errors():
    """Fail a test in which a reactor callback raised, which Twisted would only log."""
    failures = []

    def observe(event):
        if "log_failure" in event:
            failures.append(event["log_failure"].getTraceback())

    globalLogPublisher.addObserver(observe)
    yield
    globalLogPublisher.removeObserver(observe)
    assert not failures, "\n".join(failures)


@pytest.fixture(scope="session")
def certificates():
    """A folder, readable by all, with ca.pem and a server.crt and server.key for loopback."""
    authority = trustme.CA()
    server = authority.issue_cert("localhost", "rooms.localhost", "127.0.0.1")
    with tempfile.TemporaryDirectory(prefix="feedhost-tls-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        server.cert_chain_pems[0].write_to_path(folder / "server.crt")
        server.private_key_pem.write_to_path(folder / "server.key")
        yield folder


@pytest.fixture
def miniflux():
    """A new account on a real Miniflux, which the tests of this process share."""
    from tests.servers.miniflux import shared_miniflux

    return shared_miniflux().new_account()
