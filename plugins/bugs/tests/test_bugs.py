import json
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest

from feedhost.sdk import PluginError, Response
from feedhost.sdk.testing import ROOM, FakeHost

REPO, API = "https://github.com/o/app", "https://api.github.com/repos/o/app/issues"
SITES = {
    "https://github.com": {"token": "t0ken"},
    "https://git.test/forge/": {"kind": "forgejo", "token": "f0rge"},
    "https://bugs.test": "bugzilla",
}


def created(number):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)


def issue(number, **more):
    return {
        "number": number,
        "title": f"Crash {number}",
        "state": "open",
        "html_url": f"{REPO}/issues/{number}",
        "created_at": created(number).isoformat(),
        "user": {"login": "ada"},
        "body": "a <b>",
        "labels": [{"name": "ui"}],
    } | more


def bug(number):
    when = created(number).isoformat()
    state = {"status": "RESOLVED", "resolution": "FIXED"}
    return {"id": number, "summary": "Hang", "creation_time": when, **state}


def watching(tracker=REPO):
    return FakeHost(__file__, {"rooms": {ROOM: tracker}, "sites": SITES})


def test_a_mention_is_answered_once():
    host = watching()
    host.serve(f"{API}/1", issue(1))
    host.serve(f"{API}/2", issue(2, state="closed", pull_request={"merged_at": "2026"}))
    host.serve(f"{API}/3", status=404)
    assert host.hear("#1, #1 (bug 2) and #3.") == [
        f"#1 [open] Crash 1 {REPO}/issues/1",
        f"#2 [pull request, merged] Crash 2 {REPO}/issues/2",
    ]
    assert host.requests[0].headers["authorization"] == "Bearer t0ken"
    assert host.hear("#1") == host.hear("#1", room="test/#other") == []
    assert "Crash 1" in host.command("bug #1")[0]
    assert host.command("bug 3") == ["There is no #3 that I may see."]


def test_other_uses_of_the_sign_are_not_looked_up():
    host = watching()
    assert host.hear("https://a.test/#4 &#5; #6b6b6b o/other#7 #8-chat #0 #9.5 debug 3") == []
    assert host.requests == []


@pytest.mark.parametrize(
    "answer", [{"status": 502}, {"body": "<html>"}, {"body": []}, {"body": {"number": "x"}}]
)
def test_trouble_is_one_message_and_the_bug_can_be_asked_for_again(answer):
    host = watching()
    host.serve(f"{API}/1", **answer)
    [message] = host.hear("#1 #2")
    assert message.startswith("Cannot look up #1: github.com ")
    assert host.hear("#1") == []
    host.serve(f"{API}/1", issue(1))
    assert "Crash 1" in host.hear("#1")[0]


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [
        (403, {"X-RateLimit-Remaining": "0"}, 600),
        (403, {"Retry-After": "300"}, 300),
        (403, {}, 60),
        (429, {}, 60),
    ],
)
def test_a_rate_limit_stops_every_request_even_after_a_restart(status, headers, wait):
    host = watching()
    headers = headers | {"X-RateLimit-Reset": str(int(time.time()) + 600)}
    host.serve(f"{API}/1", {"message": "secondary rate limit"}, status=status, headers=headers)
    assert "asked us to wait" in host.command("bug 1")[0]
    host.restart()
    with pytest.raises(PluginError) as raised:
        host.read(f"{REPO}/issues", headers={"Authorization": "Bearer t0ken"})
    assert wait - 50 < raised.value.retry_after <= wait
    assert len(host.requests) == 1


def paged(request):
    query = dict(parse_qsl(urlsplit(request.url).query))
    if "/rest/field/" in request.url:
        page, headers = {"fields": []}, {}
    elif "/rest/bug" in request.url:
        assert (query["product"], query["order"]) == ("App", "bug_id DESC")
        page, headers = {"bugs": [bug(n) for n in range(9 - int(query["offset"]), 0, -1)[:3]]}, {}
    else:
        at = int(query.get("page", 1))
        page = [issue(12 - 3 * at - n) for n in range(3)]
        headers = {"link": f'<https://else.test/?page={at + 1}>; rel="next"'} if at < 3 else {}
    return Response(request.url, 200, headers, json.dumps(page).encode())


@pytest.mark.parametrize(
    ("url", "api"),
    [
        (f"{REPO}/issues", API),
        ("https://git.test/forge/o/app/issues", "https://git.test/forge/api/v1/repos/o/app/issues"),
        ("https://bugs.test/buglist.cgi?product=App&order=x", "https://bugs.test/rest/bug"),
    ],
)
def test_a_feed_pages_back_to_where_it_left_off(url, api):
    host = watching()
    host.on_fetch = paged
    counts = [
        len(host.read(url, last_read=since).items)
        for since in (None, created(8), created(5), created(0))
    ]
    assert counts == [3, 3, 6, 9]
    asked = {request.url.partition("?")[0] for request in host.requests}
    assert asked - {"https://bugs.test/rest/field/bug/product"} == {api}


def test_a_feed_has_issues_as_text_and_no_pull_requests():
    host = watching()
    listed = json.dumps([issue(2, pull_request={}), issue(1, pull_request=None)]).encode()
    host.on_fetch = lambda request: Response(request.url, 200, {}, listed)
    [item] = host.read(f"{REPO}/issues?labels=ui").items
    assert (item.title, item.author, item.tags) == ("#1 Crash 1", "ada", ["open", "ui"])
    assert item.content == "<p>a &lt;b&gt;</p>"
    assert "labels=ui" in host.requests[0].url


def test_a_feed_gets_no_token_from_settings_and_a_strangers_none_of_their_sites():
    host = watching()
    host.on_fetch = paged
    assert host.read(f"{REPO}/issues", trusted=False).items
    assert host.read(f"{REPO}/issues").items
    assert host.read(f"{REPO}/issues", headers={"Authorization": "Bearer own"}).items
    assert host.read("https://git.test/forge/o/app/issues", trusted=False) is None
    assert host.read("https://github.com.evil.test/o/app/issues") is None
    assert [each.headers.get("authorization") for each in host.requests] == [
        None,
        None,
        "Bearer own",
    ]


def test_bugzilla_answers_and_hides():
    host = watching("https://bugs.test/")
    answers = [(200, {"bugs": [bug(1)]}), (401, {"error": True, "code": 102})]
    host.on_fetch = lambda request: Response(
        request.url, answers[0][0], {}, json.dumps(answers.pop(0)[1]).encode()
    )
    assert host.hear("#1 #2") == ["#1 [resolved fixed] Hang https://bugs.test/show_bug.cgi?id=1"]
