"""App tokens: on the command line, in Settings, and at the door."""

import subprocess
import sys

import pytest
import requests

from feedhost.actions.accounts import MOST_TRIES_FROM_AN_ADDRESS
from tests.apps.test_v1 import podcast
from tests.apps.world import World
from tests.e2e.harness import Feedhost
from tests.servers.web import WebServer
from tests.web.site import PASSWORD


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A world whose throttles and settings these tests may change."""
    fh = Feedhost(tmp_path_factory.mktemp("tokens") / "home")
    with WebServer() as web:
        yield World(fh, web)
    fh.close()


def status(world, name, token):
    return requests.get(f"{world.url}/v1/me", auth=(name, token)).status_code


def test_a_token_works_until_it_is_ended(own):
    fh = own.fh
    fh("user", "add", "bo", input=PASSWORD)
    token, phone = fh("user", "token", "bo").removesuffix("\n"), fh("user", "token", "bo", "phone")
    assert "already" in fh.fails("user", "token", "bo", "phone")
    assert (status(own, "Bo", token), status(own, "bo", PASSWORD)) == (200, 401)
    assert status(own, own.account().name, token) == 401
    listed = fh.json("user", "tokens", "bo")
    assert [(t["label"], bool(t["used"])) for t in listed] == [("app", True), ("phone", False)]
    assert not any(token.encode() in file.read_bytes() for file in fh.home.glob("feedhost.db*"))
    fh("user", "revoke", "bo", "phone")
    assert (status(own, "bo", phone), status(own, "bo", token)) == (401, 200)
    fh("user", "bar", "bo")
    assert status(own, "bo", token) == 401
    fh("user", "unbar", "bo")
    assert status(own, "bo", token) == 200


@pytest.mark.parametrize("command", ["reset", "passwd", "remove"])
def test_what_logs_an_account_out_for_good_ends_its_tokens(own, command):
    account = own.account()
    own.fh("user", command, account.name, input=PASSWORD)
    assert status(own, *account) == 401


def test_wrong_tokens_are_throttled_and_lock_nobody_out(own):
    visitor = own.site.user("cy")
    token = own.fh("user", "token", "cy").strip()
    guesses = [status(own, "cy", f"guess{n}") for n in range(MOST_TRIES_FROM_AN_ADDRESS + 1)]
    assert (guesses[0], guesses[-1], status(own, "cy", token)) == (401, 429, 200)
    assert visitor.log_in("cy", PASSWORD).status == 200
    own.fh("user", "passwd", "cy", input=PASSWORD)  # which forgets the tries


def test_settings_makes_and_revokes_only_ones_own(own):
    di, other = own.site.user("di"), own.account()
    di.get("/settings/apps")
    page = di.post("/settings/apps", label="<b>Phone")
    url, name, token = (page.find(f"//*[@id='{k}']/text()")[0] for k in ("server", "name", "token"))
    assert (url, status(own, name, token)) == (own.url, 200)
    page = di.get("/settings/apps")
    assert token not in page.text
    assert page.find("//ul[@class='rows']//strong/text()") == ["<b>Phone"]
    assert di.post("/settings/apps", label="<b>Phone").status == 422
    assert di.post("/settings/apps/revoke", label="app").status == 404
    di.get("/settings/apps")
    di.post("/settings/apps/revoke", label="<b>Phone")
    assert (status(own, name, token), status(own, *other)) == (401, 200)


def test_the_api_and_its_files_are_under_the_sites_path(own):
    site, (_, token) = "https://news.example/feeds", own.account()
    base, headers = f"{own.url}/feeds", {"X-Auth-Token": token}
    own.fh.configure(web={"url": site})
    own.site.daemon.stop()
    own.site.start()
    requests.post(f"{base}/v1/feeds", json={"feed_url": podcast(own, "path")}, headers=headers)
    (entry,) = requests.get(f"{base}/v1/entries", headers=headers).json()["entries"]
    sound = entry["enclosures"][0]["url"]
    assert sound.startswith(f"{site}/media/")
    assert requests.get(sound.replace(site, base)).content == b"sound"


def test_the_api_needs_no_pages_and_the_server_no_api():
    script = (
        "import sys, feedhost.web.server\n"
        "assert 'feedhost.web.api' not in sys.modules\n"
        "import feedhost.web.api.miniflux.endpoint\n"
        "assert not {'klein', 'jinja2', 'werkzeug'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
