from datetime import UTC, datetime

from feedhost.sdk.testing import FakeHost


def read(text, content_type="text/gemini"):
    return FakeHost(__file__).read("gemini://example.org/log/", text, content_type)


def test_dated_links_are_items_whatever_parts_date_and_title():
    labels = [" - Title", ": Title", " — Title", " Title", "\tTitle", " | Title"]
    page = "\ufeff## Not this\r\n# Log\r\n=> / Home\r\n# Nor this\r\n"
    document = read(page + "".join(f"=>a.gmi 2026-12-01{label}\r\n" for label in labels))
    assert document.title == "Log"
    noon = datetime(2026, 12, 1, 12, tzinfo=UTC)
    assert [(i.link, i.title, i.published) for i in document.items] == [
        ("a.gmi", "Title", noon)
    ] * 6


def test_a_title_keeps_its_own_first_sign():
    document = read("=> a 2026-12-01 -5 degrees\n=> b 2026-12-02\n")
    assert [item.title for item in document.items] == ["-5 degrees", "2026-12-02"]


def test_shannon_lines_have_a_time_an_author_and_commas_in_the_title():
    first, second = read(
        "=> https://a.test/1 2026-12-01T10:00:00+01:00, Ada L, Eggs, ham, and tea\n"
        "=> https://a.test/2 2026-12-01T09:00:00Z, , Unsigned\n",
        "application/octet-stream",
    ).items
    assert (first.author, first.title) == ("Ada L", "Eggs, ham, and tea")
    assert (second.author, second.title) == (None, "Unsigned")
    assert first.published == second.published == datetime(2026, 12, 1, 9, tzinfo=UTC)


def test_quoted_links_and_impossible_dates_make_no_feed():
    assert read("```\n=> a 2026-12-01 Quoted\n```\n=> b 2026-13-45 Part\n=> c About") is None
