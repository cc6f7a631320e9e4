import sqlite3

import pytest

from feedhost.problems import FeedhostError
from feedhost.store.engine.sqlite import SQLiteFile


def test_an_old_sqlite_is_refused_by_name(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(FeedhostError, match=r"needs SQLite 3\.35 or later.* has 3\.34\.1"):
        SQLiteFile(tmp_path / "feedhost.db")
