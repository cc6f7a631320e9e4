"""Run test files without pytest: their `test_*` functions and their `unittest.TestCase`s."""

import runpy
import sys
import unittest
from collections.abc import Iterator
from inspect import isfunction, signature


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


if __name__ == "__main__":
    suite = unittest.TestSuite(test for path in sys.argv[1:] for test in _tests(path))
    result = unittest.TextTestRunner().run(suite)
    sys.exit(0 if result.wasSuccessful() and result.testsRun else 1)
