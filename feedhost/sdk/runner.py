"""The process of `plugin test`. It is confined as the plugin's own would be, and runs its tests.

Without pytest, those are the files' `test_*` functions and their `unittest.TestCase`s.
"""

import json
import os
import runpy
import sys
import unittest
from collections.abc import Iterator
from inspect import isfunction, signature
from pathlib import Path

from feedhost.sdk.child import prepare

_PYTEST_CONFIGS = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_HOW_TO_ALLOW = """\
The tests ran confined, as the plugin will. If it needs the network, put permissions = ["network"]
in plugin.toml. For the tests, `feedhost plugin test --allow PERMISSION` stands for `plugin allow`.\
"""


def _tests(path: str) -> Iterator[unittest.TestCase | unittest.TestSuite]:
    try:
        names = runpy.run_path(path)
    except ModuleNotFoundError as error:
        sys.exit(f"{path} needs {error.name}, which is not installed")
    for name, value in names.items():
        if isinstance(value, type) and issubclass(value, unittest.TestCase):
            yield unittest.defaultTestLoader.loadTestsFromTestCase(value)
        elif name.startswith("test") and isfunction(value):
            if signature(value).parameters:
                sys.exit(f"{name} takes fixtures. Run: {sys.executable} -m pip install pytest")
            yield unittest.FunctionTestCase(value)


def _with_unittest(paths: list[str]) -> int:
    result = unittest.TextTestRunner().run(unittest.TestSuite(t for p in paths for t in _tests(p)))
    return 0 if result.wasSuccessful() and result.testsRun else 1


def _with_pytest(paths: list[str]) -> int:
    import pytest

    class NoPackages:
        """pytest would import the plugin's __init__.py itself, with no host."""

        @pytest.hookimpl(tryfirst=True, optionalhook=True)  # pytest 8 brought it
        def pytest_collect_directory(self, path: Path, parent: pytest.Collector) -> "pytest.Dir":
            return pytest.Dir.from_parent(parent, path=path)

    # It would look for these above the plugin's folder, where it may not read.
    config = next((name for name in _PYTEST_CONFIGS if Path(name).is_file()), os.devnull)
    bounds = ["-c", config, "--rootdir=.", "--confcutdir=."]
    options = ["-q", "-p", "no:cacheprovider", "--import-mode=importlib", *bounds]
    return pytest.main([*options, *paths], [NoPackages()])


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    refusals = prepare(job)
    os.chdir(job["folder"])
    status = (_with_pytest if job["pytest"] else _with_unittest)(sys.argv[2:])
    if status and refusals and refusals.has_advised:
        print(_HOW_TO_ALLOW, file=sys.stderr)
    sys.exit(status)
