import pytest

from tests.instant import clock, store
from tests.updates.wheelhouse import Wheelhouse

__all__ = ["clock", "store"]


@pytest.fixture
def wheelhouse(tmp_path, monkeypatch):
    return Wheelhouse(tmp_path / "wheelhouse").use(monkeypatch)
