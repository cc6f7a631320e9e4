import gc
import gzip
import random
import tracemalloc
from pathlib import Path

import pytest
from pytest_twisted import ensureDeferred
from twisted.internet.defer import Deferred, gatherResults
from xxhash import xxh3_64_intdigest

from feedhost.net import limits
from feedhost.net.exchange import FetchError, Request
from tests.servers.gemini import GeminiServer

LARGE = random.Random(1).randbytes(10_000) * 300


@pytest.fixture(autouse=True)
def no_collector():
    """A file must not wait for the cycle collector, which the daemon seldom runs."""
    gc.disable()
    yield
    gc.enable()


def files_in(folder):
    links = Path("/proc/self/fd").iterdir()
    return sum(link.resolve().is_relative_to(folder) for link in links)


@pytest.mark.parametrize("coding", ["identity", "gzip"])
@ensureDeferred
async def test_large_answers_are_held_on_disk(client, web, tmp_path, coding):
    sent = gzip.compress(LARGE) if coding == "gzip" else LARGE
    request = Request(web.serve("/", sent, headers={"Content-Encoding": coding}))
    await client.fetch(request)
    tracemalloc.start()
    responses = await gatherResults(Deferred.fromCoroutine(client.fetch(request)) for _ in range(9))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * len(LARGE)
    assert files_in(tmp_path) == 9 and not list(tmp_path.iterdir())
    last = responses.pop()
    assert last.body == b"".join(last.content.pieces()) == LARGE
    assert (last.size, last.digest) == (len(LARGE), xxh3_64_intdigest(LARGE) - 2**63)


@ensureDeferred
async def test_a_file_goes_with_its_response_or_its_failure(client, web, tmp_path, until):
    assert (await client.fetch(Request(web.serve("/", LARGE)))).size == len(LARGE)
    await client.fetch(Request(web.raw("/", b"HTTP/1.0 200 OK\r\n\r\n" + LARGE)))
    await client.fetch(Request(web.serve("/", LARGE, headers={"Connection": "close"})))
    with pytest.raises(FetchError, match="larger than"):
        bomb = gzip.compress(bytes(limits.MAX_BODY + 1), 1)
        await client.fetch(Request(web.serve("/", bomb), gunzip=True))
    with pytest.raises(FetchError, match="cut short"):
        await client.fetch(Request(web.cut("/cut", LARGE)))
    await until(lambda: not files_in(tmp_path))
    url = web.handle("/hang", lambda v: (v.begin(), v.wfile.write(LARGE), v.stall())[0])
    hanging = Deferred.fromCoroutine(client.fetch(Request(url)))
    await until(lambda: files_in(tmp_path))
    hanging.addErrback(lambda _: None).cancel()
    await until(lambda: not files_in(tmp_path))


@ensureDeferred
async def test_hanging_downloads_hold_up_no_other(make_client, web, tmp_path, until):
    client = make_client(allow_private=("127.0.0.1",), per_host=20)
    url = web.handle("/hang", lambda v: (v.begin(), v.wfile.write(LARGE), v.stall())[0])
    hanging = [Deferred.fromCoroutine(client.fetch(Request(url))) for _ in range(12)]
    await until(lambda: files_in(tmp_path) == 12)
    assert (await client.fetch(Request(web.serve("/", LARGE)))).body == LARGE
    web.release()
    assert {response.size for response in await gatherResults(hanging)} == {len(LARGE)}


@ensureDeferred
async def test_a_body_that_cannot_be_saved_fails_alone(client, web, tmp_path):
    tmp_path.rmdir()
    with pytest.raises(FetchError, match="could not be saved to disk: No such file"):
        await client.fetch(Request(web.serve("/", LARGE)))
    assert (await client.fetch(Request(web.serve("/", "ok")))).body == b"ok"


@ensureDeferred
async def test_a_large_gemini_page(client, tmp_path, tmp_path_factory, until):
    with GeminiServer(tmp_path_factory.mktemp("molly")) as capsule:
        response = await client.fetch(Request(capsule.serve("/large.gmi", LARGE)))
    assert (response.body, files_in(tmp_path)) == (LARGE, 1)
    del response
    await until(lambda: not files_in(tmp_path))
