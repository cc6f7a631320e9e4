import gc
import ssl
from datetime import UTC, datetime
from types import SimpleNamespace
from weakref import WeakSet

import pytest
import trustme
from pytest_twisted import ensureDeferred
from twisted.internet.endpoints import TCP4ClientEndpoint, connectProtocol, wrapClientTLS
from twisted.internet.protocol import Protocol
from twisted.web.client import Agent

from feedhost.net import limits
from feedhost.net.exchange import FetchError, Request, Unreachable
from feedhost.net.tls import Trust
from feedhost.problems import FeedhostError
from tests.servers.web import Visit, WebServer

LONG_AGO = datetime(2001, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("name", "host", "options", "cause"),
    [
        ("localhost", "localhost", {}, None),
        ("127.0.0.1", "127.0.0.1", {}, None),
        ("*.wild.test", "a.wild.test", {}, None),
        ("*.wild.test", "a_b.wild.test", {}, None),
        ("bücher.test", "xn--bcher-kva.test", {}, None),
        ("localhost", "127.0.0.1", {}, "is for another name"),
        ("other.test", "localhost", {}, "is for another name"),
        ("*.wild.test", "a.b.wild.test", {}, "is for another name"),
        ("localhost", "localhost", {"not_after": LONG_AGO}, "has expired"),
    ],
)
@ensureDeferred
async def test_certificates(make_client, tmp_path, names, name, host, options, cause):
    names[host] = ["127.0.0.1"]
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert(name, **options).configure_cert(context)
    asked_for = []
    context.sni_callback = lambda _, name, __: asked_for.append(name)
    with WebServer(tls=context) as web:
        request = Request(f"https://{host}:{web.port}/", trusted=True)
        fetch = make_client(tmp_path / "ca.pem").fetch(request)
        if cause:
            with pytest.raises(FetchError, match=f"^the certificate of {host} {cause}$"):
                await fetch
            assert not web.requests
        else:
            assert (await fetch).status == 404
    assert asked_for == [None if host == "127.0.0.1" else host]


@ensureDeferred
async def test_an_unknown_authority(make_client, certificates):
    with WebServer(tls=certificates) as web, pytest.raises(FetchError, match=r"trusted.*ca_file"):
        await make_client(None).fetch(Request(web.url(), trusted=True))


@ensureDeferred
async def test_the_systems_roots_hold_beside_ca_file(
    make_client, certificates, tmp_path, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "ca.pem"))
    trustme.CA().cert_pem.write_to_path(tmp_path / "own.pem")
    with WebServer(tls=certificates) as web:
        client = make_client(tmp_path / "own.pem")
        assert (await client.fetch(Request(web.url(), trusted=True))).status == 404


@ensureDeferred
async def test_a_port_without_tls(client, web, monkeypatch):
    monkeypatch.setattr(Visit, "handle", lambda visit: visit.raw(b"HTTP/1.1 400 No\r\n\r\n"))
    with pytest.raises(Unreachable, match="does not speak TLS"):
        await client.fetch(Request(web.url().replace("http", "https")))


def test_unusable_files_are_named(tmp_path, certificates):
    with pytest.raises(FeedhostError, match=r"ca_file .*missing\.pem"):
        Trust(str(tmp_path / "missing.pem")).for_host("example.org")
    with pytest.raises(FeedhostError, match=r"server\.crt.*and its key"):
        Trust(None).for_host("example.org", str(certificates / "server.crt"))


@ensureDeferred
async def test_a_client_certificate_is_shown_only_when_asked_for(reactor, certificates, tmp_path):
    own = tmp_path / "own.pem"
    own.write_bytes(b"".join((certificates / f"server.{x}").read_bytes() for x in ("key", "crt")))
    trust = Trust(str(certificates / "ca.pem"))
    with WebServer(tls=certificates) as web:
        web.context.load_verify_locations(certificates / "ca.pem")
        web.context.verify_mode = ssl.CERT_OPTIONAL
        web.handle("/", lambda visit: ("", 200 if visit.connection.getpeercert() else 401))
        for certificate, status in [(str(own), 200), (None, 401)]:
            tls = trust.for_host("localhost", certificate)
            endpoint = wrapClientTLS(tls, TCP4ClientEndpoint(reactor, web.host, web.port))
            agent = Agent.usingEndpointFactory(
                reactor, SimpleNamespace(endpointForURI=lambda _, to=endpoint: to)
            )
            assert (await agent.request(b"GET", web.url().encode())).code == status


@ensureDeferred
async def test_alpn_is_sent_for_https_alone(reactor, client, certificates, monkeypatch, until):
    chosen = []

    def note(visit):
        chosen.append(visit.connection.selected_alpn_protocol())

    monkeypatch.setattr(Visit, "handle", note)
    with WebServer(tls=certificates) as web:
        web.context.set_alpn_protocols(["h2", "http/1.1"])
        for scheme in ("https", "gemini"):
            with pytest.raises(FetchError, match="hung up"):
                await client.fetch(Request(web.url().replace("https", scheme)))
        tls = Trust(str(certificates / "ca.pem")).for_host(web.host)
        endpoint = wrapClientTLS(tls, TCP4ClientEndpoint(reactor, web.host, web.port))
        await connectProtocol(endpoint, Protocol())
        await until(lambda: len(chosen) == 3)
    assert chosen == ["http/1.1", None, None]


@ensureDeferred
async def test_a_closed_connection_is_freed_without_the_collector(
    client, certificates, monkeypatch, until
):
    """The collector does not see OpenSSL's buffers, and may not come for minutes."""
    handles, for_https = WeakSet(), Trust.for_https

    def noting(trust, host):
        creator = for_https(trust, host)
        make = creator.clientConnectionForTLS

        def make_and_note(protocol):
            handles.add(handle := make(protocol))
            return handle

        creator.clientConnectionForTLS = make_and_note
        return creator

    monkeypatch.setattr(Trust, "for_https", noting)
    monkeypatch.setattr(limits, "MAX_IDLE", 1)
    gc.disable()
    try:
        with WebServer(tls=certificates) as one, WebServer(tls=certificates) as other:
            for web in (one, other, one):
                await client.fetch(Request(web.url()))
            await until(lambda: len(handles) == 1)
    finally:
        gc.enable()
