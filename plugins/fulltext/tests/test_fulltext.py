import pytest

from feedhost.sdk import Enclosure, Item, PluginError, Rights
from feedhost.sdk.testing import FakeHost

LINK = "https://example.org/1"
STORY = "".join(
    f"<p>On day {day} the council met in the café, and talked at length about the old bridge.</p>"
    for day in range(8)
)
PAGE = f"""<html><body><nav><a href="/">Menu</a></nav><article><h1>Bridge</h1>{STORY}
<p>See <a href="/plan">the plan</a>, which has 1 &lt;b&gt; in it.</p><img src="/bridge.jpg">
<ul><li>Steel beams</li><li>Stone piers</li></ul></article><footer>Imprint</footer></body></html>"""


@pytest.fixture
def host():
    return FakeHost(__file__, {"feeds": ["example"]})


def test_the_article_is_added_and_the_teaser_stays(host):
    headers = {"Content-Type": "text/html; charset=latin-1"}
    host.serve(LINK, PAGE.encode("latin-1"), headers=headers)
    [item] = host.store([Item(link=LINK, content="A teaser")])
    assert (item.summary, item.base) == ("A teaser", LINK)
    for kept in ("day 7", "café", '/plan">the plan</a>', "&lt;b&gt;", "<img ", "<li>Steel"):
        assert kept in item.content
    assert not any(left in item.content for left in ("Menu", "Imprint", "<body"))


@pytest.mark.parametrize(
    "answer",
    [
        {"body": PAGE, "status": 404},
        {"body": PAGE, "headers": {"Content-Type": "application/pdf"}},
        {"body": "<html><body><p>Please log in.</p></body></html>"},
        {"body": b""},
    ],
)
def test_a_page_with_nothing_better_changes_nothing(host, answer):
    host.serve(LINK, **answer)
    [item] = host.store([Item(link=LINK, summary="A teaser of a few words")])
    assert (item.summary, item.content) == ("A teaser of a few words", None)


def test_a_busy_site_is_tried_again_when_it_says(host):
    host.serve(LINK, status=429, headers={"Retry-After": "90"})
    with pytest.raises(PluginError, match=r"example\.org answered HTTP 429") as raised:
        host.store([Item(link=LINK)])
    assert raised.value.retry_after == 90


def test_episodes_and_other_schemes_are_not_fetched(host):
    host.store([Item(link=LINK, enclosures=[Enclosure(LINK)]), Item(link="magnet:?x"), Item()])
    assert host.requests == []


def test_owners_choose_feeds_in_chat():
    host = FakeHost(__file__)
    host.serve(LINK, PAGE)
    with pytest.raises(PermissionError):
        host.command("fulltext on example", rights=Rights.OPERATOR)
    [answer] = host.command("fulltext on Example", rights=Rights.OWNER)
    assert answer.endswith(
        ": Example. But no feed called Example has any items; is the name right?"
    )
    assert host.store([Item(link=LINK)])[0].content
    assert host.command("fulltext off example", rights=Rights.OWNER)[0].endswith(": no feed.")
    assert not host.store([Item(link=LINK)])[0].content


def test_a_reader_gets_the_article_or_the_reason_and_the_item_stays():
    host = FakeHost(__file__)
    host.serve(LINK, PAGE)
    [item] = host.store([Item(link=LINK, content="A teaser")])
    article = host.view("Whole article", item)
    assert "day 7" in article and 'src="https://example.org/bridge.jpg"' in article
    assert host.items[0].content == "A teaser"
    with pytest.raises(PluginError, match="no more text"):
        host.view("Whole article", Item(link=LINK, content=STORY * 2))
    with pytest.raises(PluginError, match="no web page"):
        host.view("Whole article", Item())
    host.serve(LINK, status=404)
    with pytest.raises(PluginError, match="HTTP 404"):
        host.view("Whole article", item)
