import pytest

from tests.e2e.conftest import blog, fh, web  # noqa: F401
from tests.servers.matrix import Synapse


@pytest.fixture(scope="session")
def shared_synapse():
    with Synapse() as server:
        yield server


@pytest.fixture
def synapse(shared_synapse):
    """Each test makes its own accounts, and so has their rate limits to itself."""
    yield shared_synapse
    shared_synapse.dismiss()


@pytest.fixture
def alice(synapse):
    return synapse.person("alice")


@pytest.fixture
def account(synapse):
    """The bot's."""
    return synapse.account("bot")
