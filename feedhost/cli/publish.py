"""`feedhost publish ...`"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from feedhost.cli import context

if TYPE_CHECKING:
    from feedhost.updates.details import SiteSettings
    from feedhost.updates.publisher import Site

_FOLDER = click.Path(path_type=Path, file_okay=False)


@click.group()
def publish() -> None:
    """Keep a static site of signed plugins, for others to install from."""


def _on_a_site(function: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        click.option(
            "--days",
            type=click.IntRange(1, 365),
            help="How long the site stays valid without a refresh.  [default: 30]",
        ),
        click.option("--keys", required=True, type=_FOLDER, help="The private keys' folder."),
        click.argument("folder", metavar="DIR", type=_FOLDER),
    ):
        function = decorate(function)
    return function


def _naming_settings(function: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        click.option(
            "--python",
            "pythons",
            multiple=True,
            metavar="3.N",
            help="A Python to get wheels for. Repeat it for each.  [default: all supported]",
        ),
        click.option(
            "--platform",
            "platforms",
            multiple=True,
            metavar="TAG",
            help="A platform to get wheels for, such as musllinux_1_2_x86_64. Repeat it for each."
            "  [default: x86-64 and arm64 Linux]",
        ),
        click.option("--url", help="Where the site is served, for the command that trusts it."),
    ):
        function = decorate(function)
    return function


def _settings(
    url: str | None, platforms: tuple[str, ...], pythons: tuple[str, ...]
) -> "SiteSettings":
    from feedhost.updates.details import SiteSettings
    from feedhost.updates.layout import site_url
    from feedhost.updates.platforms import check_names

    check_names(platforms, pythons)
    return SiteSettings(
        site_url(url) if url else "", tuple(dict.fromkeys(platforms)), tuple(dict.fromkeys(pythons))
    )


def _site(folder: Path, keys: Path, days: int | None) -> "Site":
    from feedhost.updates import limits
    from feedhost.updates.publisher import Site

    return Site(folder, keys, days or limits.FRESH_DAYS)


def _say_expiry(folder: Path, site: "Site") -> None:
    click.echo(
        f"{folder} is valid until {site.expires:%Y-%m-%d}; `feedhost publish refresh` extends that."
    )


@publish.command()
@_on_a_site
@_naming_settings
def init(folder: Path, keys: Path, days: int | None, **named: Any) -> None:
    """Make an empty site, and the keys that sign it."""
    site, settings = _site(folder, keys, days), _settings(**named)
    command = site.init(settings)
    where = f"at {settings.url}" if settings.url else "on the web"
    how = "" if settings.url else ", with its address for URL"
    click.echo(f"Serve {folder} {where}, and give operators this command{how}:")
    click.echo(f"\n    {command}\n")
    click.echo(f"Keep {keys} private, and back it up.")
    _say_expiry(folder, site)


@publish.command()
@_on_a_site
@click.argument("plugins", metavar="PLUGIN...", nargs=-1, required=True, type=_FOLDER)
@_naming_settings
def add(
    folder: Path, keys: Path, days: int | None, plugins: tuple[Path, ...], **named: Any
) -> None:
    """Bundle, sign and list the plugins in these folders, with the wheels that they require."""
    from feedhost.plugin_host.package import read_package
    from feedhost.problems import FeedhostError
    from feedhost.updates.bundle import pack, packed_files
    from feedhost.updates.manifest import release_of

    site, bundles = _site(folder, keys, days), []
    for package in map(read_package, plugins):
        for path in packed_files(package.folder):
            for apart in (keys, folder):
                if path.resolve().is_relative_to(apart.resolve()):
                    raise FeedhostError("cli.inside_plugin", folder=apart, plugin=package.name)
        bundle = pack(package.folder)
        bundles.append((release_of(package, bundle), bundle))
    added = site.add(bundles, _settings(**named))
    for release, _ in bundles:
        label = f"{release.name} {release.version}"
        context.print_text(
            f"Published {label}" if release.path in added else f"{label} is unchanged"
        )
    for warning in site.warnings:
        click.echo(warning, err=True)
    _say_expiry(folder, site)


@publish.command()
@_on_a_site
def refresh(folder: Path, keys: Path, days: int | None) -> None:
    """Keep the site from expiring. This needs only refresh.pem, which cannot sign code."""
    site = _site(folder, keys, days)
    site.refresh()
    _say_expiry(folder, site)


@publish.command()
@_on_a_site
@click.option(
    "--only",
    multiple=True,
    type=click.Choice(["root", "code", "refresh"]),
    help="Replace just this key.",
)
def rotate(folder: Path, keys: Path, days: int | None, only: tuple[str, ...]) -> None:
    """Replace the keys. Operators follow without doing anything."""
    from feedhost.updates.keys import ROLES

    site, names = _site(folder, keys, days), [name for name in ROLES if name in (only or ROLES)]
    site.rotate(names)
    click.echo(f"Replaced {', '.join(f'{name}.pem' for name in names)} in {keys}.")
    _say_expiry(folder, site)


COMMANDS = (publish,)
