import contextlib
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import trustme
from cryptography import x509
from pytest_twisted import ensureDeferred

from feedhost.net import limits
from feedhost.net.exchange import FetchError, Request, retry_after
from feedhost.net.known_hosts import check_key
from feedhost.net.urls import Origin
from tests.servers.gemini import GeminiServer
from tests.servers.proxy import Proxy
from tests.servers.web import Visit, WebServer


@pytest.fixture
def capsule(tmp_path):
    redirects = '[PermRedirects]\n"^/old.gmi$" = "/log/new.gmi"'
    with GeminiServer(tmp_path / "molly", redirects) as server:
        server.serve("/log/new.gmi", "# Log\n" * 20_000)
        yield server


@ensureDeferred
async def test_pages_redirects_and_errors(client, capsule):
    response = await client.fetch(Request(capsule.url("/old.gmi")))
    assert (response.status, response.body) == (200, b"# Log\n" * 20_000)
    assert response.url == response.moved_to == capsule.url("/log/new.gmi")
    assert response.headers["content-type"].startswith("text/gemini")
    missing = await client.fetch(Request(capsule.url("/missing")))
    assert (missing.status, str(missing.problem)) == (404, "Gemini 51 Not Found")


@ensureDeferred
async def test_the_guard_the_limit_and_the_proxy_apply(make_client, capsule, monkeypatch):
    url = capsule.url("/log/new.gmi")
    with pytest.raises(FetchError, match="private address"):
        await make_client().fetch(Request(url))
    with Proxy({f"localhost:{capsule.port}": capsule.port}) as proxy:
        response = await make_client(proxy=proxy.url()).fetch(Request(url, trusted=True))
        assert response.status == 200 and proxy.requests
    monkeypatch.setattr(limits, "MAX_BODY", 1000)
    with pytest.raises(FetchError, match="larger than"):
        await make_client().fetch(Request(url, trusted=True))


@ensureDeferred
async def test_a_new_key_is_refused_until_the_pinned_one_expires(client, capsule, tmp_path):
    request, pins = Request(capsule.url("/log/new.gmi")), tmp_path / "known_hosts"
    await client.fetch(request)
    await client.fetch(request)
    [line] = pins.read_text().splitlines()
    capsule.new_certificate()
    capsule.process.restart()
    # As an editor might save it.
    pins.write_bytes(f"\ufeff{line} \r\n# a note".encode())
    with pytest.raises(FetchError, match=r"has changed.*known_hosts"):
        await client.fetch(request)
    pins.write_text(re.sub(r" \d{4}-", " 2001-", line))
    assert (await client.fetch(request)).status == 200
    assert len(pins.read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("raw", "outcome"),
    [
        (b"44 30\r\n", (429, 30)),
        (b"52\r\n", (410, None)),
        (b"47 odd\r\n", (503, None)),
        (b"20 text/gemini\r\n# And no goodb", "cut short"),
        (b"HTTP/1.1 400 Bad Request\r\n", "not valid Gemini"),
        (b"20 " + b"x" * 2000, "not valid Gemini"),
    ],
    ids=range(6),
)
@ensureDeferred
async def test_rarer_answers(client, certificates, monkeypatch, raw, outcome):
    monkeypatch.setattr(Visit, "handle", lambda visit: visit.rfile.readline() and visit.raw(raw))
    with WebServer(tls=certificates) as server:
        fetch = client.fetch(Request(server.url().replace("https", "gemini")))
        if isinstance(outcome, str):
            with pytest.raises(FetchError, match=outcome):
                await fetch
        else:
            response = await fetch
            assert (response.status, retry_after(response, 0)) == outcome


def test_writers_that_race_agree_on_one_key_a_host(tmp_path):
    def race(pem):
        for number in range(200):
            with contextlib.suppress(FetchError):
                origin = Origin("gemini", f"host{number}", 1965)
                check_key(
                    tmp_path / "pins", origin, 0, ["fault"], x509.load_pem_x509_certificate(pem)
                )

    pems = [trustme.CA().cert_pem.bytes() for _ in range(3)]
    with ThreadPoolExecutor() as pool:  # Each opens the file itself, as a process would.
        list(pool.map(race, pems))
    assert len((tmp_path / "pins").read_text().splitlines()) == 200


@pytest.mark.parametrize("roots", ["system", "ca_file"])
@ensureDeferred
async def test_a_new_key_is_accepted_if_it_verifies(
    make_client, capsule, tmp_path, monkeypatch, roots
):
    authority, pem = trustme.CA(), tmp_path / "roots.pem"
    authority.cert_pem.write_to_path(pem)
    if roots == "system":
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    client = make_client(pem if roots == "ca_file" else None)
    request = Request(capsule.url("/log/new.gmi"), trusted=True)

    async def fetch_with(issued):
        capsule.new_certificate(issued)
        capsule.process.restart()
        return await client.fetch(request)

    await client.fetch(request)
    one, other = authority.issue_cert("localhost"), authority.issue_cert("localhost")
    for issued in (one, other, one):
        assert (await fetch_with(issued)).status == 200
    assert len((tmp_path / "known_hosts").read_text().splitlines()) == 3
    expired = authority.issue_cert("localhost", not_after=datetime(2001, 1, 1, tzinfo=UTC))
    for issued in (authority.issue_cert("other.test"), expired, None):
        with pytest.raises(FetchError, match="has changed"):
            await fetch_with(issued)
