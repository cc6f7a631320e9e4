import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.net.exchange import Request, Response, fresh_for, retry_after

NOW = 1_000_000_000
NOW_AND_A_MINUTE = "Sun, 09 Sep 2001 01:47:40 GMT"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"retry-after": "120"}, 120),
        ({"retry-after": "-5"}, None),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "9" * 5000}, 2**31),
        ({"retry-after": NOW_AND_A_MINUTE}, 60),
        ({"retry-after": "Sun Sep  9 01:47:40 2001"}, 60),
        ({"retry-after": NOW_AND_A_MINUTE, "date": "Sun, 09 Sep 2001 00:47:40 GMT"}, 3600),
        ({"retry-after": "Thu, 01 Jan 1998 00:00:00 GMT"}, 0),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(Response(429, "", headers), NOW) == seconds


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"cache-control": "public, s-maxage=9, Max-Age=600", "age": "100"}, 500),
        ({"cache-control": "max-age=600, no-cache"}, None),
        ({"cache-control": 'no-cache="set-cookie", max-age=600'}, 600),
        ({"cache-control": "max-age=5", "expires": NOW_AND_A_MINUTE}, 5),
        ({"expires": NOW_AND_A_MINUTE}, 60),
        ({"expires": "0"}, None),
    ],
)
def test_fresh_for(headers, seconds):
    assert fresh_for(Response(200, "", headers), NOW) == seconds


@given(st.from_regex(r"Sun, \d{1,12} Sep \d{1,22} \d{1,9}:\d\d [+-]\d{1,30}") | st.text())
def test_any_date_is_survived(text):
    response = Response(200, "", {"retry-after": text, "expires": text})
    assert (retry_after(response, NOW) or 0) >= 0
    assert (fresh_for(response, NOW) or 0) >= 0


def test_problem():
    assert str(Response(404, "").problem) == "HTTP 404 Not Found"
    assert str(Response(599, "").problem) == "HTTP 599"


def test_a_logged_request_shows_no_secret():
    assert "hunter2" not in repr(Request("http://a:hunter2@b/", (("X-Key", "hunter2"),)))
