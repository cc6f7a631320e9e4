from feedhost.sdk import Item
from feedhost.sdk.testing import FakeHost

ITEM = Item(title='"Q&A" <b> $link', link="https://a.test/?x=1&y=2#z")


def test_title_and_link_stay_text():
    [html] = FakeHost(__file__).widgets(ITEM)
    assert html.count("<a ") == 5 and "<b>" not in html
    assert (
        '"mailto:?subject=%22Q%26A%22%20%3Cb%3E%20%24link'
        '&amp;body=https%3A%2F%2Fa.test%2F%3Fx%3D1%26y%3D2%23z"'
    ) in html


def test_sites_can_be_chosen_and_added():
    settings = {"sites": ["telegram", "Orkut"], "links": {"Mine": "https://b.test/?u=$link"}}
    host = FakeHost(__file__, settings)
    [html] = host.widgets(ITEM)
    assert html.count("<a ") == 2 and ">Telegram<" in html and "https://b.test/?u=https%3A" in html
    assert "no site called Orkut" in host.told[0]


def test_an_item_without_a_link_has_none():
    assert FakeHost(__file__).widgets(Item(title="A note")) == []
