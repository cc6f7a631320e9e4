"""Several deliveries that make one item, and those that must not."""

import random

import pytest

from .payloads import NULL, hub, pull, push, release, review, review_comment
from .sending import FORGES


def test_two_webhooks_that_tell_of_one_event_make_one_item(forge):
    event, payload = push("github")
    for more in ({}, {"installation": {"id": 1}}, {"organization": {"login": "acme"}}):
        forge.send("github", event, payload | more)
    assert len(forge.items) == 1


@pytest.mark.parametrize("kind", FORGES)
@pytest.mark.parametrize("seed", range(4))
def test_a_release_with_its_tag_is_one_item_in_any_order(forge, kind, seed):
    tag = push(kind, 0, "refs/tags/v1.0", before=NULL)
    sent = [tag, release(kind)]
    if kind != "gitlab":
        sent += [("create", hub(ref="v1.0")), release(kind, "created"), release(kind, "released")]
    random.Random(seed).shuffle(sent)
    for event in [*sent, tag]:
        assert forge.send(kind, *event).status == 200
        forge.host.tick()
    forge.later()
    assert [item.tags[0] for item in forge.items] == ["release"]


def test_a_tag_alone_is_announced_and_so_is_its_release_later(forge):
    forge.send("github", *push("github", 0, "refs/tags/v1.0", before=NULL))
    forge.later()
    forge.send("github", *release("github"))
    assert forge.titles == ["ada tagged v1.0", "ada published release v1.0: Aardvark"]


def test_no_tag_is_lost_among_many(forge):
    for number in range(120):
        forge.send("gitea", *push("gitea", 0, f"refs/tags/v{number}", before=NULL))
    forge.later()
    assert forge.titles == [f"ada tagged v{number}" for number in range(120)]


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    ("state", "title"),
    [("approved", "ada approved PR #7: Crash"), ("commented", "ada commented on PR #7 (Crash): A")],
)
def test_a_review_with_its_comments_is_one_item(forge, place, state, title):
    sent = [review_comment("A"), review_comment("B")]
    sent.insert(place, review(state))
    for event in sent:
        forge.send("github", *event)
    forge.later()
    assert forge.titles == [title]


def test_closing_twice_is_two_items(forge):
    for day in "12":
        forge.send("github", *pull("closed", updated_at=f"2026-01-0{day}"))
    assert len(forge.items) == 2
