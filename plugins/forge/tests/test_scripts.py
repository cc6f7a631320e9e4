"""What a script can announce with a plain request."""

import pytest

from .payloads import REPO


def test_a_script_announces_with_json_or_a_form(forge):
    forge.curl({"title": "Deployed", "link": REPO, "text": "a <b>\nc", "tags": ["ops"]})
    forge.curl("title=Backup+failed&tags=ops,+night")
    forge.curl("title=Backup+failed")
    forge.curl('{"text": "Disk full\non db1", "id": 7}')
    forge.curl('{"text": "Disk full\non db1", "id": "7"}')
    assert forge.titles == ["Deployed", "Backup failed", "Backup failed", "Disk full"]
    first, second, *_ = forge.items
    assert (first.link, first.content) == (REPO, "<p>a &lt;b&gt;<br>c</p>")
    assert second.tags == ["ops", "night"]


def test_a_script_is_private_unless_it_says_otherwise(forge):
    forge.curl({"title": "a", "private": False})
    assert not forge.host.private_feeds
    forge.curl({"title": "a"})
    assert forge.host.private_feeds == {"widget"}


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ({"title": "a", "url": REPO}, "unknown key 'url': the keys are title, link, text"),
        ({"title": "a", "url": None}, "unknown key 'url'"),
        ("title=a&txt=b", "unknown key 'txt'"),
        ("title=a&title=b", "title is given twice"),
        ({"link": REPO}, "give a title or a text"),
        ({"title": 1}, "title must be text"),
        ({"title": "a", "link": "javascript:x"}, "link must be an http"),
        ({"title": "a", "tags": [1]}, "tags must be a list"),
        ({"title": "a", "private": "no"}, "private must be true or false"),
        ("{'title': 'a'}", "the body is not JSON"),
        ("[]", "must be a JSON object"),
    ],
)
def test_a_scripts_mistake_is_named(forge, body, why):
    answer = forge.curl(body)
    assert (answer.status, forge.items) == (400, [])
    assert why in answer.text


def test_a_script_needs_the_token_and_the_hook(forge):
    assert forge.curl({"title": "a"}, token="wrong").status == 403
    assert forge.curl({"title": "a"}, token="").status == 403
    assert forge.curl({"title": "a"}, path="/gadget").status == 404
    assert forge.curl({"title": "a"}, path="/widget?link=x").status == 400
    assert "Authorization: Bearer" in forge.host.request("/widget", {"title": "a"}).text
    assert forge.items == []
