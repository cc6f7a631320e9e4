from datetime import UTC, datetime
from email.utils import formatdate

import pytest
from babel.dates import format_datetime
from hypothesis import given
from hypothesis import strategies as st

from feedhost.formats.dates import Day, format_date, read_date


def parse_date(text, language=None):
    moment = read_date(text, language)
    return moment and int(moment.timestamp())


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
        "Tue Dec 1 04:00:00 EST 2026",
        "Tue Dec 01 10:00:00 +0100 2026",
        "20261201T090000Z",
        "01-Dec-2026 09:00",
        "01/Dec/2026 09:00",
        "Вт, 01 дек 2026 16:00:00 +0700",
        "1 декабря 2026 г., 12:00 МСК",
        "вт, 01 груд. 2026 09:00:00 +0000",
        "wt., 01 gru 2026 09:00:00 +0000",
        "Sal, 01 Ara 2026 12:00:00 +0300",
        "Τρι, 01 Δεκ 2026 09:00:00 GMT",
        "1 de diciembre de 2026 a las 09:00",
        "1er décembre 2026 à 9h00",
        "2026. december 1. 09:00",
        "1. 12. 2026 09:00",
        "星期二, 01 十二月 2026 09:00:00 GMT",
        "화, 01 12월 2026 09:00:00 GMT",
        "2026년 12월 1일 오후 6:00 KST",
        "Th 3, 01 Thg 12 2026 09:00:00 GMT",
    ],
)
def test_spellings(text):
    assert format_date(parse_date(text)) == "2026-12-01T09:00:00Z"


@pytest.mark.parametrize(
    "text", [None, "", "soon", "01/02/2026", "0001-01-01T00:00:00Z", "31 Feb 2026 09:00 GMT"]
)
def test_no_date_beats_a_wrong_one(text):
    assert parse_date(text) is None


LANGUAGES = "de fr es pt it nl pl cs sk hr ro hu fi sv da et lt tr ca id ru uk bg el ar he hi th"


@pytest.mark.parametrize("language", LANGUAGES.split())
@pytest.mark.parametrize("layout", ["EEE, dd MMM yyyy HH:mm:ss Z", "EEEE d MMMM yyyy HH:mm"])
def test_every_month_of_a_language(language, layout):
    for month in range(1, 13):
        moment = datetime(2026, month, 13, 9, 30, tzinfo=UTC)
        text = format_datetime(moment, layout, locale=language)
        assert read_date(text, language) == moment, text
        unsure = language in ("pl", "hr") and read_date(text) is None  # they share names
        assert unsure or read_date(text) == moment, text


def test_a_month_name_with_two_meanings_needs_the_language():
    months = [read_date("13 lis 2026", language) for language in ("pl-PL", "hr", None, "../x")]
    assert [each and each.month for each in months] == [11, 10, None, None]


@pytest.mark.parametrize(
    "text",
    [
        *("2026-09-10", "20260910", "2026-09-10Z", "2026-09-10+02:00", "2026/9/10", "10.09.2026"),
        *("Thu, 10 Sep 2026", "10 Sep 2026 -0400", "September 10, 2026", "10 сентября 2026 г."),
    ],
)
def test_a_date_with_no_time_is_a_day(text):
    assert read_date(text) == datetime(2026, 9, 10, tzinfo=UTC)
    assert isinstance(read_date(text), Day)


@pytest.mark.parametrize("text", ["2026-09-10T00:00:00Z", "Thu, 10 Sep 2026 00:00:00 GMT"])
def test_midnight_is_a_time(text):
    assert type(read_date(text)) is datetime


@given(st.integers(1, 2**33))
def test_round_trip(seconds):
    assert parse_date(format_date(seconds)) == parse_date(formatdate(seconds)) == seconds


@given(st.text("0123456789-:+ TZDec,/."))
def test_whatever_is_read_can_be_written(text):
    seconds = parse_date(text)
    assert seconds is None or format_date(seconds).endswith("Z")
