import gzip
import random
import tracemalloc
import zlib

import brotli
import psutil
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import Clock

from feedhost.net import limits
from feedhost.net.compression import gunzip
from feedhost.net.decompressor import Decompressor
from feedhost.net.exchange import Body, FetchError

PACK = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda body: zlib.compress(body, wbits=-15),
    "br": lambda body: brotli.compress(body, quality=3),
    "zstd": zstandard.compress,
    "gzip, gzip": lambda body: gzip.compress(gzip.compress(body)),
    "zstd,br": lambda body: brotli.compress(zstandard.compress(body), quality=3),
}


def begin(decompressor, data, coding):
    return Deferred.fromCoroutine(decompressor.unpack(Body(data), coding, gunzip=False))


def decode(data, coding):
    clock, outcome = Clock(), []
    begin(Decompressor(clock), data, coding).addBoth(outcome.append)
    clock.advance(0)
    return outcome[0].read() if isinstance(outcome[0], Body) else outcome[0].raiseException()


@given(st.sampled_from(list(PACK)), st.binary(), st.sampled_from([1, 70_000]), st.data())
def test_whole_is_read_and_cut_is_refused(coding, text, repeats, data):
    packed = PACK[coding](text * repeats)
    assert decode(packed, coding) == text * repeats
    if len(packed) > 1:
        with pytest.raises(FetchError, match="cut short"):
            decode(packed[: data.draw(st.integers(1, len(packed) - 1))], coding)


@pytest.mark.parametrize("coding", PACK)
def test_bodies_of_many_pieces(coding):
    chance = random.Random(1)
    text = b"".join(chance.randbytes(9000) + bytes(chance.randrange(99_000)) for _ in range(40))
    assert decode(PACK[coding](text), coding) == text


@pytest.mark.parametrize("coding", ["gzip", "zstd"])
def test_parts_are_joined_and_a_trailing_comment_is_dropped(coding):
    long = bytes(3 * limits.PIECE)
    assert decode(PACK[coding](long) + PACK[coding](b"b") + b"<!-- -->", coding) == long + b"b"


def test_a_charset_named_as_the_coding_is_passed_over():
    assert decode(b"text", "UTF-8") == b"text"


@pytest.mark.parametrize(
    ("body", "coding", "cause"),
    [
        (gzip.compress(b"a")[:-8] + bytes(8), "gzip", "damaged"),
        (gzip.compress(b"") * 2000, "gzip", "more than 1000 parts"),
        (b"<rss>not packed</rss>", "br", "damaged"),
        (b"<rss>not packed</rss>", "zstd", "damaged"),
        (b"x", "compress", "compressed with compress"),
    ],
    ids=["checksum", "members", "brotli", "zstd", "compress"],
)
def test_refusals(body, coding, cause):
    with pytest.raises(FetchError, match=cause):
        decode(body, coding)


@pytest.mark.parametrize("coding", PACK)
def test_a_bomb_is_not_inflated_past_the_limit(monkeypatch, coding):
    monkeypatch.setattr(limits, "MAX_BODY", 2**22)
    assert len(decode(PACK[coding](bytes(2**22)), coding)) == 2**22
    bomb = PACK[coding](bytes(2**25))
    tracemalloc.start()
    with pytest.raises(FetchError, match="larger than 4 MB"):
        decode(bomb, coding)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22


@pytest.mark.parametrize("coding", ["gzip", "br", "zstd"])
def test_a_large_body_gives_way_and_can_be_cancelled(coding):
    clock = Clock()
    decompressor = Decompressor(clock)
    large = PACK[coding](bytes(2**25))
    cancelled, other = begin(decompressor, large, coding), begin(decompressor, large, coding)
    assert begin(decompressor, gzip.compress(b"small"), "gzip").result.read() == b"small"
    assert not cancelled.called
    cancelled.addErrback(lambda failure: failure.type).cancel()
    clock.advance(0)
    assert (cancelled.result, other.result.size) == (CancelledError, 2**25)


def test_gunzip(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY", 2**20)
    assert gunzip(gzip.compress(b"<rss/>")) == gunzip(b"<rss/>") == b"<rss/>"
    with pytest.raises(FetchError, match="larger than 1 MB"):
        gunzip(gzip.compress(bytes(2**20 + 1)))


@pytest.mark.parametrize("coding", ["br", "zstd"])
def test_a_failure_does_not_hold_the_inflaters_window(coding):
    wide = zstandard.ZstdCompressor(
        compression_params=zstandard.ZstdCompressionParameters(window_log=24)
    )
    text = bytes(20 * 2**20)
    cut = (brotli.compress(text, quality=4, lgwin=24) if coding == "br" else wide.compress(text))[
        :-1
    ]
    before, failures = psutil.Process().memory_info().rss, []
    for _ in range(12):
        with pytest.raises(FetchError, match="cut short") as raised:
            decode(cut, coding)
        failures.append(raised.value)
    assert psutil.Process().memory_info().rss - before < 4 * len(text)
