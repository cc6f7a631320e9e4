"""`plugin new` and `plugin test`."""

from pathlib import Path

import click

_MANIFEST = """\
name = "{name}"
version = "0.1.0"
api = {api}
description = "Greets whoever asks"
"""
_CODE = '''\
from feedhost.sdk import Call, Plugin

plugin = Plugin()


@plugin.command("{name}", usage="[TEXT]")
def greet(call: Call) -> str:
    """Greet whoever asks."""
    return f"Hello, {{call.sender}}! You said: {{call.text}}"
'''
_TEST = """\
from feedhost.sdk.testing import FakeHost


def test_it_greets_the_sender():
    host = FakeHost(__file__)
    assert host.command("{name} hi", sender="alice") == ["Hello, alice! You said: hi"]
"""
_README = """\
# {name}

A feedhost plugin. `!{name} TEXT` greets whoever asks.

    feedhost plugin test .       # run its tests
    feedhost plugin dev .        # try it in a console room, reloaded on each save
    feedhost plugin install .
"""


@click.command()
@click.argument("folder", metavar="NAME", type=click.Path(path_type=Path))
def new(folder: Path) -> None:
    """Make a working plugin, with a test, in a new folder called NAME."""
    import shlex

    from feedhost.plugin_host.package import API, check_name
    from feedhost.problems import FeedhostError

    name = folder.resolve().name
    check_name(name)
    files = {
        "plugin.toml": _MANIFEST,
        "__init__.py": _CODE,
        "README.md": _README,
        "tests/test_plugin.py": _TEST,
    }
    if taken := [path for path in files if (folder / path).exists()]:
        raise FeedhostError("cli.plugin_file_exists", path=folder / taken[0])
    try:
        (folder / "tests").mkdir(parents=True, exist_ok=True)
        for path, template in files.items():
            text = template.format(name=name, api=API)
            (folder / path).write_text(text, "utf-8")
    except OSError as error:
        raise FeedhostError(
            "cli.cannot_make_folder", folder=folder, reason=error.strerror
        ) from None
    quoted = shlex.quote(str(folder))
    click.echo(f"Made {folder}. Next:")
    click.echo(f"  feedhost plugin test {quoted}\n  feedhost plugin dev {quoted}")


@click.command()
@click.argument("folder", metavar="[PATH]", default=".", type=click.Path(path_type=Path))
def test(folder: Path) -> None:
    """Run a plugin's tests: with pytest if it is installed, and otherwise with unittest."""
    import subprocess
    import sys
    from importlib.util import find_spec

    from feedhost.plugin_host.package import check_runnable, read_package
    from feedhost.problems import FeedhostError

    package = read_package(folder)
    check_runnable(package)
    tests = [*package.folder.glob("test_*.py"), *package.folder.glob("tests/**/test_*.py")]
    if not tests:
        raise FeedhostError("cli.no_tests", folder=folder)
    runner = ["feedhost.sdk.runner"]
    if find_spec("pytest"):
        runner = ["pytest", "-q", "-p", "no:cacheprovider", "--import-mode=importlib"]
    command = [sys.executable, "-B", "-P", "-m", *runner, *map(str, sorted(tests))]
    sys.exit(subprocess.run(command, check=False).returncode)
