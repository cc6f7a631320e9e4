import pytest

from .sending import Forge


@pytest.fixture
def forge():
    return Forge()
