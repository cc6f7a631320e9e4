"""`plugin new` and `plugin test`."""

from pathlib import Path

import click

_KINDS = (
    *("command", "listener", "before_store", "after_store", "source", "claim", "destination"),
    *("widget", "view", "timer", "web", "service", "network"),
)
_MANIFEST = """\
name = "$name"
version = "0.1.0"
api = {api}
description = "{description}"
{manifest}"""
_README = """\
# $name

{description}. This is a feedhost plugin.

{usage}

## Working on it

    feedhost plugin test .       # run its tests
    feedhost plugin dev .        # try it in a console room, reloaded on each save
    feedhost plugin install .
"""
_FOR_PYTEST = ("PYTEST_", "TERM", "COLUMNS", "NO_COLOR", "FORCE_COLOR")


@click.command()
@click.argument("folder", metavar="NAME", type=click.Path(path_type=Path))
@click.option(
    "--kind",
    type=click.Choice(_KINDS, case_sensitive=False),
    default="command",
    show_default=True,
    metavar="KIND",
    help=f"The hook that it starts with: {', '.join(_KINDS)}.",
)
def new(folder: Path, kind: str) -> None:
    """Make a working plugin, with a test, in a new folder called NAME."""
    import shlex
    import tomllib
    from string import Template

    from importlib_resources import files

    from feedhost.plugin_host.package import API, check_name
    from feedhost.problems import FeedhostError

    name = folder.resolve().name
    check_name(name)
    starters = tomllib.loads((files("feedhost.cli") / "starters.toml").read_text("utf-8"))
    starter = {"api": API, "manifest": "", **starters[kind]}
    templates = {
        "plugin.toml": _MANIFEST.format_map(starter),
        "__init__.py": starter["code"],
        "README.md": _README.format_map(starter),
        "tests/test_plugin.py": starter["test"],
    }
    if taken := [path for path in templates if (folder / path).exists()]:
        raise FeedhostError("cli.plugin_file_exists", path=folder / taken[0])
    try:
        (folder / "tests").mkdir(parents=True, exist_ok=True)
        for path, template in templates.items():
            text = Template(template).safe_substitute(name=name, scheme=name.replace("_", "-"))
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
@click.option(
    "--allow",
    multiple=True,
    metavar="PERMISSION",
    help="Allow more than plugin.toml declares, as `plugin allow` would.",
)
def test(folder: Path, allow: tuple[str, ...]) -> None:
    """Run a plugin's tests, confined: with pytest if it is installed, and else with unittest."""
    import json
    import os
    import subprocess
    import sys
    from contextlib import closing
    from importlib.util import find_spec

    from msgspec.structs import replace

    from feedhost.config.home import Home
    from feedhost.plugin_host import permissions
    from feedhost.plugin_host.launch import Launch
    from feedhost.plugin_host.package import check_runnable, read_package
    from feedhost.plugin_host.setup import Setup
    from feedhost.problems import FeedhostError
    from feedhost.updates.resolving import local_libraries

    package, home = read_package(folder), Home(click.get_current_context().obj)
    tests = [*package.folder.glob("test_*.py"), *package.folder.glob("tests/**/test_*.py")]
    if not tests:
        raise FeedhostError("cli.no_tests", folder=folder)
    allowed = frozenset([*package.permissions, *map(permissions.parse, allow)])
    for permission in allowed:
        permissions.check_grantable(permission, home.path)
    if permissions.UNCONFINED not in allowed and (obstacle := permissions.why_not_confining()):
        raise FeedhostError("permissions.cannot_confine_tests", cause=obstacle)
    if package.requires:
        home.make()
    libraries = local_libraries(package, home.path / "libraries")  # left there for the next run
    package = replace(package, libraries=libraries.folders)
    check_runnable(package)

    # With no home, the tests cannot touch the data of an installed plugin of the same name.
    setup = Setup(allowed=allowed, secrets=frozenset([str(home.path)]))
    with closing(Launch(package, setup, "feedhost.sdk.runner")) as launch:
        job = {**launch.first_call, "pytest": bool(find_spec("pytest"))}
        command = [*launch.command, json.dumps(job), *map(str, sorted(tests))]
        options = {key: value for key, value in os.environ.items() if key.startswith(_FOR_PYTEST)}
        environment = {**options, **launch.environment, "PYTHONDONTWRITEBYTECODE": "1"}
        sys.exit(subprocess.run(command, env=environment, check=False).returncode)
