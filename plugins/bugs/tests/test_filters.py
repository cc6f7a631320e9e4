"""Stand-ins that ignore what the real trackers ignore."""

import json
import random
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest

from feedhost.sdk import PluginError, Response
from feedhost.sdk.testing import ROOM, FakeHost

GITEA, GITLAB = "https://codeberg.org/o/app/issues", "https://gitlab.com/g/sub/app"
BUGZILLA = "https://bugs.test/buglist.cgi"
OWN = [{"id": 11, "name": "ui"}, {"id": 12, "name": "rare"}]
ORGS = [{"id": 21, "name": "Security"}]


def day(number):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)


def hosting(tracker):
    """`tracker(path, query)` returns a body, or that with a status and headers."""

    def answer(request):
        url = urlsplit(request.url)
        given = tracker(url.path, dict(parse_qsl(url.query)))
        body, status, headers = given if isinstance(given, tuple) else (given, 200, {})
        return Response(request.url, status, headers, json.dumps(body).encode())

    sites = {"https://bugs.test": "bugzilla", "https://gitlab.com": {"token": "t0ken"}}
    host = FakeHost(__file__, {"rooms": {ROOM: GITLAB}, "sites": sites})
    host.on_fetch = answer
    return host


def numbers(document):
    return [int(item.title.split()[0][1:]) for item in document.items]


def gitea(labels_of):
    def tracker(path, query):
        page = int(query.get("page", 1))
        if path.endswith("/labels"):
            return (ORGS if "/orgs/" in path else OWN) * (page == 1)
        known = [label for label in OWN if label["name"] in query.get("labels", "").split(",")]
        issues = [
            {"number": n, "title": "Crash", "state": "open", "html_url": f"{GITEA}/{n}"}
            | {"created_at": day(n).isoformat(), "labels": labels}
            for n, labels in sorted(labels_of.items(), reverse=True)
            if all(label in labels for label in known)
        ]
        following = f'<?labels={query.get("labels", "")}&page={page + 1}>; rel="next"'
        links = {"link": following} if issues[3 * page :] else {}
        return issues[3 * page - 3 : 3 * page], 200, links

    return hosting(tracker)


@pytest.mark.parametrize("seed", range(20))
def test_gitea_gives_the_issues_with_all_the_labels_however_they_are_named(seed):
    rng, labels = random.Random(seed), OWN + ORGS
    labels_of = {n: rng.sample(labels, rng.randrange(4)) for n in range(1, 20)}
    unwanted, *wanted = rng.sample(labels, rng.randint(2, 3))
    names = [rng.choice([each["name"], each["name"].upper(), each["id"]]) for each in wanted]
    query = "&".join(f"labels={name}" for name in [*names, -unwanted["id"]])
    assert numbers(gitea(labels_of).read(f"{GITEA}?{query}", last_read=day(0))) == [
        n
        for n, has in reversed(labels_of.items())
        if unwanted not in has and all(label in has for label in wanted)
    ]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("labels=ui,securty", "o/app has no label securty"),
        ("labels=-99", "o/app has no label -99"),
        ("state=opened", "state must be open, closed or all"),
    ],
)
def test_what_gitea_would_ignore_is_refused(query, cause):
    with pytest.raises(PluginError, match=cause):
        gitea({1: OWN}).read(f"{GITEA}?{query}")


def bugzilla(listing):
    def tracker(path, query):
        if path == "/rest/bug":
            return {
                "bugs": [
                    {"id": n, "summary": "Hang", "status": "NEW", "creation_time": str(day(n))}
                    for n in listing(int(query["offset"]))
                ]
            }
        if path.rpartition("/")[2] in ("product", "bug_status", "short_desc"):
            return {"fields": [{"values": [{"name": None}, {"name": "NEW"}]}]}
        return {"error": True, "code": 51}, 404, {}

    return hosting(tracker)


@pytest.mark.parametrize("since", [None, day(0), day(8)])
@pytest.mark.parametrize(
    "listing",
    [lambda offset: range(1, 10)[offset : offset + 3], lambda offset: range(1, 10)],
    ids=["its own order", "no paging"],
)
def test_a_quicksearch_is_read_to_its_newest_bug_and_no_further(listing, since):
    host = bugzilla(listing)
    assert numbers(host.read(f"{BUGZILLA}?quicksearch=1,2", last_read=since)) == [*range(9, 0, -1)]
    assert len(host.requests) <= 4
    assert not host.told


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("prodcut=App", "has no field prodcut"),
        ("bug_status=NEW&bug_status=NWE", "has no status NWE"),
        ("cmdtype=runnamed&namedcmd=mine", "saved search"),
    ],
)
def test_what_bugzilla_would_ignore_is_refused(query, cause):
    with pytest.raises(PluginError, match=cause):
        bugzilla(lambda offset: [1]).read(f"{BUGZILLA}?{query}")


def test_an_address_from_bugzillas_search_form_is_followed():
    query = "product=A&bug_status=__open__&short_desc=a&short_desc_type=regexp&f1=cc&email1=a"
    assert numbers(bugzilla(lambda offset: [1]).read(f"{BUGZILLA}?{query}&list_id=7")) == [1]


def gitlab_issue(number, **more):
    return {
        "iid": number,
        "title": "Crash",
        "state": "opened",
        "web_url": f"{GITLAB}/-/issues/{number}",
        "created_at": day(number).strftime("%Y-%m-%dT%H:%M:%S.000Z"),
        "author": {"username": "ada"},
        "description": None,
        "labels": ["ui"],
    } | more


@pytest.mark.parametrize(
    ("address", "path", "filters"),
    [
        ("/g/sub/app/-/issues/", "projects/g%2Fsub%2Fapp/issues", {}),
        ("/g/app.js/issues?state=opened", "projects/g%2Fapp.js/issues", {"state": "opened"}),
        (
            "/g/app/-/work_items?sort=title&label_name%5B%5D=a::b&label_name[]=c&type[]=INCIDENT"
            "&not[label_name][]=d&milestone_title=Upcoming&first_page_size=20",
            "projects/g%2Fapp/issues",
            {"labels": "a::b,c", "issue_type": "incident"}
            | {"not[labels]": "d", "milestone_id": "Upcoming"},
        ),
        (
            "/groups/g/sub/-/merge_requests?draft=no&milestone_title=1.0&target_branch=main",
            "groups/g%2Fsub/merge_requests",
            {"wip": "no", "milestone": "1.0", "target_branch": "main"},
        ),
    ],
)
def test_gitlabs_addresses_are_put_in_its_apis_terms(address, path, filters):
    asked = []
    hosting(lambda *request: asked.append(request) or []).read(f"https://gitlab.com{address}")
    order = {"order_by": "created_at", "sort": "desc", "per_page": "100", "page": "1"}
    assert asked == [(f"/api/v4/{path}", filters | order)]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("lables=ui", "no filter lables"),
        ("or[label_name][]=a", "no filter or"),
        ("type[]=issue&type[]=task", "only once"),
        ("state=open", "HTTP 400: state does not have a valid value"),
    ],
)
def test_what_gitlab_would_ignore_is_refused(query, cause):
    host = hosting(lambda *_: ({"error": "state does not have a valid value"}, 400, {}))
    with pytest.raises(PluginError, match=cause):
        host.read(f"{GITLAB}/-/issues?{query}")


@pytest.mark.parametrize("rest", ["issues.atom", "issues?format=atom", "issues/5"])
def test_gitlabs_own_feeds_are_left_to_the_host(rest):
    assert hosting(lambda *_: []).read(f"{GITLAB}/-/{rest}") is None


def test_gitlab_is_paged_back_to_the_last_reading_even_past_an_empty_page():
    def tracker(path, query):
        page = int(query["page"])
        issues = [gitlab_issue(n) for n in ([9, 8], [], [5, 4], [3, 2])[page - 1]]
        return issues, 200, {"x-next-page": str(page + 1) if page < 4 else ""}

    host = hosting(tracker)
    found = [host.read(f"{GITLAB}/-/issues", last_read=since) for since in (None, day(5), day(0))]
    assert list(map(numbers, found)) == [[9, 8], [9, 8, 5, 4], [9, 8, 5, 4, 3, 2]]
    assert (found[0].title, found[0].items[0].tags) == ("g/sub/app issues", ["open", "ui"])
    assert not any("authorization" in request.headers for request in host.requests)


def test_a_groups_projects_may_use_the_same_number():
    issues = [
        gitlab_issue(1, web_url=f"https://gitlab.com/g/{name}/-/issues/1")
        | {"references": {"relative": f"{name}#1"}}
        for name in ("app", "web")
    ]
    found = hosting(lambda *_: issues).read("https://gitlab.com/groups/g/-/issues")
    assert [item.title for item in found.items] == ["app#1 Crash", "web#1 Crash"]


def test_a_room_hears_of_gitlabs_issues_and_merge_requests_but_nothing_confidential():
    known = {
        "issues/1": gitlab_issue(1),
        "issues/2": gitlab_issue(2, confidential=True),
        "merge_requests/1": gitlab_issue(1, state="merged", web_url=f"{GITLAB}/-/merge_requests/1"),
    }
    host = hosting(lambda path, _: known.get(path.partition("app/")[2], ({}, 404, {})))
    assert host.hear("#1 and #2 were fixed by !1, wow!2") == [
        f"#1 [open] Crash {GITLAB}/-/issues/1",
        f"!1 [merged] Crash {GITLAB}/-/merge_requests/1",
    ]
    assert host.command("bug !2") == ["There is no !2 that I may see."]
    assert host.requests[0].headers["authorization"] == "Bearer t0ken"


def test_gitlabs_spent_limit_holds_back_that_token_alone():
    spent = {"ratelimit-remaining": "0", "ratelimit-reset": str(int(time.time()) + 600)}
    host, url = hosting(lambda *_: ([], 200, spent)), f"{GITLAB}/-/issues"
    host.read(url, headers={"PRIVATE-TOKEN": "one"})
    with pytest.raises(PluginError, match="asked us to wait 10 min"):
        host.read(url, headers={"PRIVATE-TOKEN": "one"})
    host.read(url)
    assert len(host.requests) == 2
