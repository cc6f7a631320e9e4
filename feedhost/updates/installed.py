"""Opens the installed plugins at a start, where no one plugin's fault may stop the rest."""

import logging

import msgspec
from sqlalchemy import Connection

from feedhost.config.home import Home
from feedhost.plugin_host.package import API
from feedhost.plugin_host.registry import Declarations
from feedhost.problems import FeedhostError
from feedhost.store.plugins import choices, installs
from feedhost.store.plugins.choices import Choices
from feedhost.updates.stored_wheels import StoredWheels, wheels_for
from feedhost.updates.versions import OpenVersion

log = logging.getLogger(__name__)


def open_installed(
    conn: Connection, home: Home, wheels: StoredWheels
) -> list[tuple[OpenVersion, Choices, Declarations]]:
    loaded = []
    for name, install in installs.everything(conn).items():
        if not (version := installs.version(conn, install.digest)):
            continue
        try:
            opened = OpenVersion.of_stored(home, version, wheels.pieces)
        except FeedhostError as error:
            log.error("the %s plugin is not loaded: %s", name, error)
            continue
        if opened.package.api != API:
            opened.close()
            log.warning("%s is for another plugin API: run feedhost plugin update", name)
            continue
        try:
            opened.add_libraries(wheels_for(conn, name, install.digest))
        except FeedhostError as error:
            # Its commands and networks stay known, so that a daemon can start and mend this.
            opened.is_whole = False
            log.warning("%s", error)
        declarations = msgspec.json.decode(version.declarations, type=Declarations)
        loaded.append((opened, choices.of(conn, name), declarations))
    return loaded
