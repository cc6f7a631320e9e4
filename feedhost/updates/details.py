"""update-details.json: the part of a site's manifest that may grow.

A daemon refuses an update-manifest.xml with anything that its own schema lacks. So that file's
format stays as it is, and this one, in which readers skip what they do not know, has the rest.
"""

from typing import Any

import msgspec
from msgspec import Struct

from feedhost.plugin_host.package import Package
from feedhost.problems import FeedhostError
from feedhost.updates.bundle import readme_in
from feedhost.updates.wheels import WheelSet

FILE = "update-details.json"


class Details(Struct, frozen=True, omit_defaults=True):
    """Of one release."""

    permissions: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    settings: dict[str, dict[str, Any]] | None = None
    readme: str = ""
    libraries: tuple[WheelSet, ...] = ()


class SiteSettings(Struct, frozen=True, omit_defaults=True):
    """What the publisher has named. The rest is the default of the day."""

    url: str = ""
    platforms: tuple[str, ...] = ()
    pythons: tuple[str, ...] = ()


class SiteDetails(Struct, frozen=True):
    site: SiteSettings = SiteSettings()
    releases: dict[str, Details] = {}  # by the path of the bundle


def of_package(package: Package) -> Details:
    settings = msgspec.to_builtins(package.settings)  # TOML has dates, and JSON has none.
    return Details(package.permissions, package.requires, settings, readme_in(package.folder))


def write(details: SiteDetails) -> bytes:
    return msgspec.json.encode(details)


def read(document: bytes) -> SiteDetails:
    try:
        return msgspec.json.decode(document, type=SiteDetails)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise FeedhostError("updates.invalid_manifest", file=FILE, reason=error) from None
