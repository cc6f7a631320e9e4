from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.formats.dates import format_date, parse_date


@pytest.mark.parametrize(
    "text",
    [
        "Tue, 1 Dec 2026 09:00:00 GMT",
        "Tuesday, 01 December 26 04:00 EST",
        "01 Dec 2026 14:30:00 +05:30",
        "Tue, 01 Dec 2026 10:00:00 GMT+0100 (CET)",
        "Di, 01 Dez 2026 10:00:00 MEZ",
        "mar, 01 déc. 2026 09:00:00 +0000",
        "December 1st, 2026 at 9:00 AM",
        "Tue, Dec 1, 2026 1:00 pm +0400",
        "Tue Dec  1 09:00:00 2026",
        "Tue, 12/01/2026 - 09:00",
        "2026-12-01T09:00:00.123456789Z",
        "2026-12-01 10:00:00 +0100 CET",
        "2026/12/1 9:00:00",
        "2026年12月1日 09:00",
        "01.12.2026 09:00",
        "1796115600",
    ],
)
def test_spellings(text):
    assert format_date(parse_date(text)) == "2026-12-01T09:00:00Z"


@pytest.mark.parametrize(
    "text", [None, "", "soon", "01/02/2026", "0001-01-01T00:00:00Z", "31 Feb 2026 09:00 GMT"]
)
def test_no_date_beats_a_wrong_one(text):
    assert parse_date(text) is None


@given(st.integers(1, 2**33))
def test_round_trip(seconds):
    assert parse_date(format_date(seconds)) == parse_date(formatdate(seconds)) == seconds


@given(st.text("0123456789-:+ TZDec,/."))
def test_whatever_is_read_can_be_written(text):
    seconds = parse_date(text)
    assert seconds is None or format_date(seconds).endswith("Z")
