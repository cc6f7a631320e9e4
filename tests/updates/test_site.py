"""What `publish` puts on a site, and what `UpdateServer` makes of it."""

import hashlib
import shutil
import tracemalloc
from pathlib import Path

import pytest
from lxml import etree
from msgspec.structs import replace
from pytest_twisted import async_yield_fixture, ensureDeferred
from twisted.internet import reactor

from feedhost.config.home import Home
from feedhost.config.settings import FetchSettings
from feedhost.net import limits as fetch_limits
from feedhost.net.client import Client
from feedhost.net.tls import Trust
from feedhost.plugin_host.package import read_package
from feedhost.problems import FeedhostError
from feedhost.updates import details, manifest
from feedhost.updates.bundle import pack
from feedhost.updates.details import SiteSettings
from feedhost.updates.keys import ROLES
from feedhost.updates.layout import fingerprint, site_url
from feedhost.updates.manifest import release_of
from feedhost.updates.platforms import PLATFORMS, PYTHONS
from feedhost.updates.server import UpdateServer, fetch_root
from tests.servers.web import WebServer
from tests.updates.publishing import Publisher, write_plugin

INTEL, ARM = PLATFORMS


@pytest.fixture
def publisher(tmp_path):
    with WebServer() as web:
        yield Publisher(tmp_path, web)


@async_yield_fixture()
async def client(tmp_path):
    client = Client(reactor, FetchSettings(), Trust(None), tmp_path / "hosts")
    yield client
    await client.close()


def server_of(publisher, client):
    root = (publisher.folder / "root.json").read_bytes()
    return UpdateServer(reactor, client, publisher.web.url("/"), root, Home(publisher.base / "h"))


def add(publisher, folder, **named):
    site, bundle = publisher.site(), pack(folder)
    added = site.add([(release_of(read_package(folder), bundle), bundle)], SiteSettings(**named))
    return added, list(map(str, site.warnings))


def described(publisher):
    return details.read((publisher.folder / details.FILE).read_bytes()).releases


@ensureDeferred
async def test_a_release_is_described_before_its_bundle_is_fetched(publisher, client, wheelhouse):
    built = wheelhouse.add("lib", "1+local")
    toml = 'requires = ["lib"]\npermissions = ["network"]\n[settings.step]\ntype = "integer"'
    (write_plugin(publisher.base / "echo", 0) / "README.md").write_bytes(b"\xef\xbb\xbfHi\r\n")
    publisher.publish(toml=toml)
    publisher.publish(toml='requires = ["lib"]', name="other")
    assert len(list(publisher.folder.rglob("*.whl"))) == 1
    server = server_of(publisher, client)
    echo, other = await server.releases()
    assert (echo.details.permissions, echo.details.readme) == (("network",), "Hi\n")
    assert echo.details.settings["step"]["type"] == "integer"
    assert len(echo.details.libraries) == len(PLATFORMS) * len(PYTHONS)
    (wheel,) = echo.wheels_here()
    assert other.wheels_here() == (wheel,)
    assert (await server.download_wheel(wheel)).read() == built.read_bytes()

    with pytest.raises(FeedhostError, match="other permissions than the site lists"):
        await server.download(replace(echo, details=other.details))
    (publisher.folder / wheel.path).write_bytes(built.read_bytes().replace(b"TAG", b"GAT"))
    with pytest.raises(FeedhostError, match="whl does not match its signed hash"):
        await server.download_wheel(wheel)
    path = publisher.folder / details.FILE
    path.write_bytes(path.read_bytes().replace(b'"network"', b'"nothing"'))
    with pytest.raises(FeedhostError, match=f"{details.FILE} does not match its signed hash"):
        await server.releases()
    with pytest.raises(FeedhostError, match="not as it was signed"):
        publisher.publish()


@ensureDeferred
async def test_a_wheel_that_is_larger_than_any_feed_stays_on_disk(publisher, client, wheelhouse):
    built = wheelhouse.add("lib", 1, files={"lib/data": bytes(fetch_limits.MAX_BODY + 1)})
    publisher.publish(toml='requires = ["lib"]')
    server = server_of(publisher, client)
    (wheel,) = (await server.releases())[0].wheels_here()

    def send(visit):
        visit.begin(length=wheel.size)
        with built.open("rb") as file:
            shutil.copyfileobj(file, visit.wfile)

    publisher.web.handle(f"/{wheel.path}", send)
    tracemalloc.start()
    try:
        body = await server.download_wheel(wheel)
        _, most = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert most < wheel.size / 8
    assert body.size == wheel.size


def test_each_platform_needs_wheels_and_each_python_that_is_named(publisher, wheelhouse):
    folder = write_plugin(publisher.base / "echo", 1, toml='requires = ["lib"]')
    wheelhouse.add("lib", 1, tag="cp312-abi3-manylinux2014_x86_64")
    with pytest.raises(FeedhostError, match=f"echo: .* of lib for Python 3.11 on {ARM}.*--platf"):
        add(publisher, folder)
    with pytest.raises(FeedhostError, match=f"of lib for Python 3.11 on {INTEL}"):
        add(publisher, folder, platforms=(INTEL,), pythons=("3.11", "3.12"))
    assert not described(publisher)

    added, (warning,) = add(publisher, folder, platforms=(INTEL,))
    assert added and f"no wheel of lib for Python 3.11 on {INTEL}" in warning
    before = described(publisher)[added[0]].libraries
    wheelhouse.add("lib", 2)
    assert add(publisher, folder) == (added, [])
    *kept, new = described(publisher)[added[0]].libraries
    assert (tuple(kept), new.target.python, new.wheels[0].version) == (before, "3.11", "2")
    assert add(publisher, folder) == ([], [])


def test_the_manifest_keeps_to_the_schema_that_the_first_daemons_have(publisher):
    publisher.publish(toml='permissions = ["network"]\n[settings]')
    schema = etree.XMLSchema(file=Path(__file__).with_name("first-manifest.xsd"))
    schema.assertValid(etree.parse(publisher.folder / manifest.FILE))


@ensureDeferred
async def test_a_site_without_details_is_served_renewed_and_extended(publisher, client):
    (write_plugin(publisher.base / "echo", 0) / "README.md").write_text("From before")
    publisher.publish()
    site = publisher.site()
    site._stage_listing = lambda targets, *_: targets.targets.pop(details.FILE)
    site.add([])
    for name in (details.FILE, "index.html"):
        (publisher.folder / name).unlink()
    publisher.site().refresh()
    server = server_of(publisher, client)
    (echo,) = await server.releases()
    assert (echo.wheels_here(), echo.details.readme) == ((), "")
    assert await server.download(echo) == pack(publisher.base / "echo")
    publisher.publish(name="other")
    assert [each.details.readme for each in await server.releases()] == ["From before", ""]
    assert "From before" in (publisher.folder / "index.html").read_text()


@ensureDeferred
async def test_the_fingerprint_outlasts_a_rotation(publisher, client):
    before = hashlib.sha256((publisher.folder / "root.json").read_bytes()).hexdigest()
    publisher.site().rotate(ROLES)
    publisher.publish()
    root = await fetch_root(client, publisher.web.url("/index.html"))
    assert fingerprint(root) == f"sha256:{before}"
    assert fingerprint(root) in (publisher.folder / "index.html").read_text()
    assert [each.name for each in await server_of(publisher, client).releases()] == ["echo"]

    with pytest.raises(FeedhostError, match=r"no plugin site: HTTP 404 Not Found for root\.json"):
        await fetch_root(client, publisher.web.url("/elsewhere"))
    for wrong in (b"<html>", b"[]", root.replace(b'"expires":"2', b'"expires":"3')):
        publisher.web.serve("/root.json", wrong)
        with pytest.raises(FeedhostError, match="not a signed TUF root"):
            await fetch_root(client, publisher.web.url("/"))


@pytest.mark.parametrize("end", ["", "/", "//", "/index.html#echo-1", "/update-manifest.xml"])
def test_a_site_has_one_address(end):
    assert site_url(f" HTTPS://Example.org/Plugins{end}") == "https://example.org/Plugins/"


def test_a_publisher_s_own_page_is_left_alone(publisher):
    (page := publisher.folder / "index.html").write_text("Mine")
    publisher.publish()
    assert page.read_text() == "Mine"
