"""Which repositories' feeds are private."""

import pytest

from .payloads import NULL, REPO, push


@pytest.mark.parametrize(
    "says",
    [
        {},
        {"private": True},
        {"private": False, "internal": True},
        {"private": False, "visibility": "internal"},
        {"private": False, "owner": {"visibility": "limited"}},
    ],
)
@pytest.mark.parametrize("ref", ["refs/heads/main", "refs/tags/v1"])
def test_a_repository_is_private_unless_it_says_that_it_is_public(forge, says, ref):
    event, payload = push("gitea", ref=ref, before=NULL)
    forge.send("gitea", event, payload | {"repository": {"name": "w", "html_url": REPO} | says})
    forge.later()
    assert forge.host.private_feeds == {"widget"}


@pytest.mark.parametrize("level", [0, 10, None])
def test_so_is_a_gitlab_project(forge, level):
    event, payload = push("gitlab")
    payload["project"]["visibility_level"] = level
    forge.send("gitlab", event, payload)
    assert forge.host.private_feeds == {"widget"}
