"""update-manifest.xml: the plugins on offer, as update-manifest.xsd describes it."""

from collections.abc import Iterable
from pathlib import Path

from importlib_resources import files
from lxml import etree
from msgspec import Struct
from msgspec.structs import replace
from packaging.version import InvalidVersion, Version

from feedhost.plugin_host.package import MANIFEST, Package, read_package
from feedhost.problems import FeedhostError
from feedhost.updates import layout
from feedhost.updates.bundle import digest, pack
from feedhost.updates.details import Details, SiteDetails, of_package
from feedhost.updates.platforms import HERE
from feedhost.updates.wheels import Wheel, best_set

FILE = layout.MANIFEST


class Release(Struct, frozen=True):
    name: str
    version: str
    apis: range
    description: str
    changes: str | None
    path: str  # of the bundle, from the site's top
    size: int
    sha256: str
    details: Details = Details()

    def wheels_here(self) -> tuple[Wheel, ...]:
        """Its libraries for this interpreter. None if it carries none for any."""
        sets = self.details.libraries
        if chosen := best_set(sets):
            return chosen.wheels
        if not sets:
            return ()
        raise FeedhostError(
            "libraries.none_fits",
            name=self.name,
            version=self.version,
            here=HERE,
            pythons=", ".join(dict.fromkeys(each.target.python for each in sets)),
            platforms=", ".join(dict.fromkeys(each.target.platform for each in sets)),
        )


def with_details(releases: Iterable[Release], details: SiteDetails) -> list[Release]:
    return [replace(each, details=details.releases.get(each.path, Details())) for each in releases]


def release_of(package: Package, bundle: bytes) -> Release:
    return Release(
        package.name,
        package.version,
        range(package.api, package.api + 1),
        package.description,
        package.changes,
        f"bundles/{package.name}-{Version(package.version)}.zip",
        len(bundle),
        digest(bundle),
        of_package(package),
    )


def of_folder(folder: Path) -> bytes:
    """The manifest that publishing every plugin in a folder would make."""
    packages = (read_package(path.parent) for path in folder.glob(f"*/{MANIFEST}"))
    return write(release_of(package, pack(package.folder)) for package in packages)


def write(releases: Iterable[Release]) -> bytes:
    root = etree.Element("update-manifest", format="1")
    for each in sorted(releases, key=lambda release: (release.name, Version(release.version))):
        try:
            plugin = etree.SubElement(root, "plugin", name=each.name, version=each.version)
            etree.SubElement(plugin, "api", min=str(each.apis.start), max=str(each.apis.stop - 1))
            etree.SubElement(plugin, "description").text = each.description
            if each.changes:
                etree.SubElement(plugin, "changes").text = each.changes
        except ValueError:
            raise FeedhostError("updates.control_in_manifest", name=each.name) from None
        etree.SubElement(plugin, "bundle", path=each.path, size=str(each.size), sha256=each.sha256)
    document = etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)
    read(document)
    return document


def read(document: bytes) -> list[Release]:
    schema = etree.fromstring(files(__package__).joinpath("update-manifest.xsd").read_bytes())
    try:
        root = etree.fromstring(document, etree.XMLParser(resolve_entities=False))
        if root.getroottree().docinfo.internalDTD is not None:
            raise FeedhostError("updates.manifest_has_doctype", file=FILE)
        etree.XMLSchema(schema).assertValid(root)
        return [_release(plugin) for plugin in root.iterfind("plugin")]
    except (etree.LxmlError, InvalidVersion) as error:
        raise FeedhostError("updates.invalid_manifest", file=FILE, reason=error) from None


def _release(plugin: etree.Element) -> Release:
    api, bundle = (next(plugin.iterfind(tag)).attrib for tag in ("api", "bundle"))
    Version(plugin.attrib["version"])
    return Release(
        plugin.attrib["name"],
        plugin.attrib["version"],
        range(int(api["min"]), int(api["max"]) + 1),
        plugin.findtext("description", ""),
        plugin.findtext("changes"),
        bundle["path"],
        int(bundle["size"]),
        bundle["sha256"],
    )
