import gzip
import tracemalloc
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.net import limits
from feedhost.net.compression import decode
from feedhost.net.exchange import FetchError

PACKERS = st.sampled_from(
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("Deflate", lambda body: zlib.compress(body, wbits=-15)),
        ("gzip, gzip", lambda body: gzip.compress(gzip.compress(body))),
    ]
)


@given(PACKERS, st.binary(), st.data())
def test_whole_is_read_and_cut_is_refused(packer, body, data):
    coding, pack = packer
    packed = pack(body)
    assert decode(packed, coding) == body
    with pytest.raises(FetchError, match="cut short"):
        decode(packed[: data.draw(st.integers(1, len(packed) - 1))], coding)


def test_members_are_joined_and_a_trailing_comment_is_dropped():
    assert decode(gzip.compress(b"a") + gzip.compress(b"b") + b"<!-- cached -->", "gzip") == b"ab"


def test_a_charset_named_as_the_coding_is_passed_over():
    assert decode(b"text", "UTF-8") == b"text"


@pytest.mark.parametrize(
    ("body", "coding", "cause"),
    [
        (gzip.compress(b"a")[:-8] + bytes(8), "gzip", "damaged"),
        (gzip.compress(b"") * 2000, "gzip", "more than 1000 parts"),
        (b"x", "br", "compressed with br"),
    ],
    ids=["checksum", "members", "brotli"],
)
def test_refusals(body, coding, cause):
    with pytest.raises(FetchError, match=cause):
        decode(body, coding)


def test_a_bomb_is_not_inflated_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY", 2**20)
    assert len(decode(gzip.compress(bytes(2**20)), "gzip")) == 2**20
    bomb = gzip.compress(bytes(2**25))
    tracemalloc.start()
    with pytest.raises(FetchError, match="larger than 1 MB"):
        decode(bomb, "gzip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22
