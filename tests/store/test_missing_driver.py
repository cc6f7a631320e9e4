import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from feedhost.config.home import Home
from feedhost.problems import FeedhostError
from feedhost.store.engine.database import backend_for


def test_the_refusal_names_the_driver_that_the_extra_installs(monkeypatch, tmp_path):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    [driver] = map(Requirement, project["optional-dependencies"]["postgres"])
    monkeypatch.setitem(sys.modules, "feedhost.store.engine.postgres", None)
    with pytest.raises(FeedhostError) as refusal:
        backend_for(Home(tmp_path), "postgresql:///feedhost")
    assert str(refusal.value).endswith(f"pip install '{driver.name}[{','.join(driver.extras)}]'")
