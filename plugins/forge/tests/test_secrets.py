"""Hooks, their secrets, and the signatures that prove them."""

import hmac
import json
from base64 import b64encode

import pytest

from feedhost.sdk import PluginError
from feedhost.sdk.testing import FakeHost

from .payloads import (
    push,
)
from .sending import FORGES, SECRET, Forge


@pytest.mark.parametrize("kind", FORGES)
def test_a_wrong_or_missing_secret_stores_nothing_and_says_why(forge, kind):
    wrong, missing = (forge.send(kind, *push(kind), secret=each) for each in ("sécret", ""))
    assert (wrong.status, missing.status, forge.items) == (403, 401, [])
    assert "the secret is not the one" in wrong.text
    assert "give the webhook its secret" in missing.text


@pytest.mark.parametrize("shift", range(3))
def test_a_long_form_is_decoded_whole(forge, shift):
    event, payload = push("gitea")
    payload["padding"] = "x" * shift + "/" * 50_000 + " +"
    assert forge.send("gitea", event, payload, form=True).text == "stored\n"


@pytest.mark.parametrize("secret", ["", " ", 5, {}])
def test_a_hook_needs_a_secret(secret):
    with pytest.raises(PluginError, match="widget needs a secret"):
        Forge(secret)


def test_a_secret_that_is_emptied_later_lets_nobody_in(forge):
    forge.host.module.hooks["widget"] = ""
    for answer in (forge.curl({"title": "a"}, token=""), forge.send("github", *push("github"))):
        assert "widget needs a secret" in answer.text
    assert forge.items == []


@pytest.mark.parametrize("names", [["my widget"], ["acme/widget"], ["Widget", "widget"]])
def test_a_hook_needs_a_feed_of_its_own(names):
    with pytest.raises(PluginError, match="feed"):
        FakeHost(__file__, {"hooks": dict.fromkeys(names, SECRET)})


def test_gitlab_may_sign_with_a_signing_token():
    key = bytes(range(32))
    forge, body = Forge(f"whsec_{b64encode(key).decode()}"), json.dumps(push("gitlab")[1]).encode()
    signature = b64encode(hmac.digest(key, b"id.17." + body, "sha256")).decode()
    headers = {"X-Gitlab-Event": "Push Hook", "webhook-id": "id", "webhook-timestamp": "17"}
    headers["webhook-signature"] = f"v1,older v1,{signature}"
    assert forge.host.request("/widget", body + b" ", headers=headers).status == 403
    assert forge.host.request("/widget", body, headers=headers).status == 200
    assert len(forge.items) == 1
