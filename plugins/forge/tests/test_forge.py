"""The payloads here are made up, with only the keys that the plugin reads."""

import hmac
import json
import random
from base64 import b64encode
from copy import deepcopy
from urllib.parse import urlencode

import pytest

from feedhost.sdk import PluginError
from feedhost.sdk.testing import FakeHost

SECRET, REPO, NULL = "s3cret", "https://forge.test/acme/widget", "0" * 40
A, B = "a" * 40, "b" * 40
FORGES = ["github", "gitea", "forgejo", "gitlab"]


class Forge:
    def __init__(self, secret=SECRET):
        self.host = FakeHost(__file__, {"hooks": {"widget": secret}})

    def send(self, kind, event, payload, *, secret=SECRET, form=False, delivery="1"):
        text = json.dumps(payload).encode()
        body = urlencode({"payload": text}).encode() if form else text
        headers = {f"X-{kind}-Event": event, f"X-{kind}-Delivery": delivery}
        signed = hmac.digest(secret.encode(), body if kind == "github" else text, "sha256").hex()
        if kind in ("gitea", "forgejo"):
            headers |= {"X-GitHub-Event": event, f"X-{kind}-Signature": secret and signed}
        elif secret and kind == "github":
            headers["X-Hub-Signature-256"] = f"sha256={signed}"
        elif secret:
            headers["X-Gitlab-Token"] = secret
        return self.host.request("/widget", body, headers=headers)

    def curl(self, body, token=SECRET, path="/widget"):
        return self.host.request(path, body, headers={"Authorization": f"Bearer {token}"})

    def later(self):
        self.host.restart()
        self.host.module.waiting.emit_due(wait=0)

    @property
    def items(self):
        return self.host.emitted["widget"]

    @property
    def titles(self):
        return [item.title for item in self.items]


@pytest.fixture
def forge():
    return Forge()


def hub(**payload):
    repository = {"name": "widget", "html_url": REPO, "private": False}
    return {"repository": repository, "sender": {"login": "ada"}} | payload


def lab(kind, **payload):
    project = {"path_with_namespace": "acme/widget", "web_url": REPO, "visibility_level": 20}
    return {"object_kind": kind, "project": project, "user": {"username": "ada"}} | payload


def push(kind, count=1, ref="refs/heads/main", before=A, after=B, forced=False):
    commits = [
        {"id": B if n == count else f"{n:040}", "message": f"Step {n}\n\nWhy", "url": f"{REPO}/{n}"}
        for n in range(1, count + 1)
    ]
    refs = {"ref": ref, "before": before, "after": after}
    if kind == "github":
        return "push", hub(**refs, commits=commits, compare=f"{REPO}/compare", forced=forced)
    if kind == "gitlab":
        more = {"commits": commits[-20:], "total_commits_count": count, "user_username": "ada"}
        return "Push Hook", lab("push", **refs, **more)
    more = {"commits": commits[::-1][:5], "total_commits": count, "compare_url": f"{REPO}/compare"}
    return "push", hub(**refs, **more)


def release(kind, action="published", **more):
    link = f"{REPO}/releases/v1.0"
    if kind == "gitlab":
        given = {"tag": "v1.0", "name": "Aardvark", "description": "", "url": link}
        return "Release Hook", lab("release", action="create", **given)
    data = {"id": 1, "tag_name": "v1.0", "name": "Aardvark", "html_url": link, "body": None}
    return "release", hub(
        action=action, release=data | {"draft": False, "prerelease": False} | more
    )


ISSUE = {"number": 7, "title": "Crash", "html_url": f"{REPO}/7", "labels": [{"name": "bug"}]}
PULL = ISSUE | {"user": {"login": "bob"}, "head": {"ref": "fix"}, "base": {"ref": "main"}}
LAB_ISSUE = {"iid": 7, "title": "Crash", "url": f"{REPO}/7"}
MERGE = LAB_ISSUE | {"source_branch": "fix", "target_branch": "main"}
RUN = {"name": "CI", "head_sha": B, "head_branch": "main", "display_title": "Fix", "html_url": REPO}
CHECK = {"name": "lint", "head_sha": B, "html_url": REPO, "output": {}, "conclusion": "failure"}
CHECK |= {"app": {"slug": "other"}, "check_suite": {"id": 1, "head_branch": "main"}}
STATUS = {"state": "error", "sha": B, "context": "ci/x", "target_url": None}
COMMENT = {"body": "> Why?\n<!-- hidden -->\nBecause <b>.", "html_url": f"{REPO}/7#c"}
NOTE = {"note": "Because.", "url": f"{REPO}/7#c"}
JOBS = [
    {"name": "unit", "status": "failed"},
    {"name": "flaky", "status": "failed", "allow_failure": True},
    {"name": "docs", "status": "success"},
]


def review(state, body=None):
    data = {"id": 5, "state": state, "body": body, "html_url": f"{REPO}/7#r"}
    return "pull_request_review", hub(action="submitted", review=data, pull_request=PULL)


def review_comment(body):
    data = {"pull_request_review_id": 5, "body": body, "html_url": f"{REPO}/7#{body}"}
    return "pull_request_review_comment", hub(action="created", comment=data, pull_request=PULL)


def pull(action, **more):
    return "pull_request", hub(action=action, pull_request=PULL | {"merged": False} | more)


def merge(action, **more):
    attributes = MERGE | {"action": action}
    return "Merge Request Hook", lab("merge_request", object_attributes=attributes, **more)


def run(conclusion):
    return "workflow_run", hub(action="completed", workflow_run=RUN | {"conclusion": conclusion})


def pipeline(status):
    data = {"id": 3, "status": status, "ref": "main", "sha": B}
    commit = {"message": "Fix\n"}
    return "Pipeline Hook", lab("pipeline", object_attributes=data, builds=JOBS, commit=commit)


# fmt: off
LINES = [
    *[(kind, push(kind, 40), "ada pushed 40 commits to main, the last: Step 40",
       "push branch:main") for kind in FORGES],
    ("github", push("github", forced=True), "ada force-pushed 1 commit to main: Step 1",
     "push forced branch:main"),
    ("github", push("github", 0, forced=True), "ada reset main to bbbbbbb",
     "push forced branch:main"),
    ("github", push("github", 0, before=NULL), "ada created branch main",
     "push created branch:main"),
    ("gitea", push("gitea", 10, before=NULL), "ada created branch main: Step 10",
     "push created branch:main"),
    ("gitlab", push("gitlab", 0, after=NULL), "ada deleted branch main",
     "push deleted branch:main"),
    ("github", push("github", 0, "refs/tags/v1"), "ada moved tag v1", "tag forced"),
    ("gitea", ("delete", hub(ref="v1", ref_type="tag")), "ada deleted tag v1", "tag deleted"),
    ("github", release("github"), "ada published release v1.0: Aardvark", "release published"),
    ("gitea", release("gitea", name="Widget 1.0", prerelease=True),
     "ada published pre-release Widget 1.0", "release published prerelease"),
    ("gitlab", release("gitlab"), "New release v1.0: Aardvark", "release published"),
    ("github", ("issues", hub(action="closed", issue=ISSUE | {"state_reason": "not_planned"})),
     "ada closed issue #7 as not planned: Crash", "issue closed label:bug"),
    ("gitlab", ("Issue Hook", lab("issue", object_attributes=LAB_ISSUE | {"action": "reopen"},
                                  labels=[{"title": "bug"}])),
     "ada reopened issue #7: Crash", "issue reopened label:bug"),
    ("github", pull("opened", draft=True), "ada opened draft PR #7 (fix → main): Crash",
     "pr opened draft branch:main label:bug"),
    ("gitea", pull("closed", merged=True), "ada merged bob's PR #7 into main: Crash",
     "pr merged branch:main label:bug"),
    ("github", pull("closed"), "ada closed PR #7: Crash", "pr closed branch:main label:bug"),
    ("gitlab", merge("merge"), "ada merged MR !7 into main: Crash", "pr merged branch:main"),
    ("gitlab", merge("update", changes={"draft": {"previous": True, "current": False}}),
     "ada marked MR !7 ready for review: Crash", "pr ready branch:main"),
    ("gitlab", merge("approval"), "ada approved MR !7: Crash", "review approved branch:main"),
    ("github", review("changes_requested", "No."), "ada asked for changes to PR #7 (Crash): No.",
     "review rejected branch:main label:bug"),
    ("gitea", ("pull_request_comment", hub(pull_request=PULL, review={"content": ""})),
     "ada reviewed PR #7: Crash", "review commented branch:main label:bug"),
    ("github", ("issue_comment", hub(action="created", issue=ISSUE, comment=COMMENT)),
     "ada commented on issue #7 (Crash): Because <b>.", "comment label:bug"),
    ("gitlab", ("Note Hook", lab("note", object_attributes=NOTE, merge_request=MERGE)),
     "ada commented on MR !7 (Crash): Because.", "comment branch:main"),
    ("github", run("timed_out"), "CI failed on main at bbbbbbb: Fix", "build failed branch:main"),
    ("github", ("check_run", hub(action="completed", check_run=CHECK)),
     "lint failed on main at bbbbbbb", "build failed branch:main"),
    ("github", ("status", hub(**STATUS, commit={"commit": {"message": "Fix"}},
                              branches=[{"name": "main", "commit": {"sha": B}}])),
     "ci/x failed on main at bbbbbbb: Fix", "build failed branch:main"),
    ("gitea", ("status", hub(**STATUS, commit={"message": "Fix"})),
     "ci/x failed at bbbbbbb: Fix", "build failed"),
    ("forgejo", ("action_run_failure", {"run": hub(
        workflow_id="ci.yml", prettyref="main", commit_sha=B, title="Fix", html_url=REPO)}),
     "ci.yml failed on main at bbbbbbb: Fix", "build failed branch:main"),
    ("gitlab", pipeline("failed"), "Pipeline failed (unit) on main at bbbbbbb: Fix",
     "build failed branch:main"),
]
SILENT = [
    ("github", ("ping", {"zen": "Hello"})),
    ("github", ("create", hub(ref="v1", ref_type="tag"))),
    ("github", ("delete", hub(ref="v1", ref_type="tag"))),
    ("github", push("github", ref="refs/heads/gh-readonly-queue/main/pr-1")),
    ("github", push("github", ref="refs/notes/commits")),
    ("gitea", push("gitea", 0, "refs/tags/v1", after=NULL)),
    ("github", release("github", "created")),
    ("github", release("github", draft=True)),
    ("github", pull("labeled")),
    ("gitea", pull("label_updated")),
    ("gitlab", merge("update", changes={"labels": {}})),
    ("github", pull("synchronize")),
    ("github", review("commented")),
    ("github", ("issue_comment", hub(action="edited", issue=ISSUE, comment=COMMENT))),
    ("github", run("success")),
    ("github", run("cancelled")),
    ("github", ("check_run", hub(action="completed",
                                 check_run=CHECK | {"app": {"slug": "github-actions"}}))),
    ("gitea", ("status", hub(**STATUS | {"target_url": f"{REPO}/actions/runs/1/jobs/0"}))),
    ("gitlab", pipeline("running")),
    ("gitlab", ("Issue Hook", lab("issue", object_attributes=LAB_ISSUE | {"confidential": True}))),
    ("gitlab", ("Note Hook", lab("note", object_attributes=NOTE | {"internal": True},
                                 issue=LAB_ISSUE))),
    ("gitlab", ("Note Hook", lab("note", object_attributes=NOTE,
                                 issue=LAB_ISSUE | {"confidential": True}))),
    ("gitlab", ("Confidential Note Hook", lab("note", object_attributes=NOTE, issue=LAB_ISSUE))),
    ("gitlab", ("Note Hook", lab("note", object_attributes=NOTE, snippet={"id": 1}))),
]
# fmt: on


@pytest.mark.parametrize(("kind", "event", "title", "tags"), LINES, ids=[row[2] for row in LINES])
def test_an_event_is_one_item_however_it_is_delivered(forge, kind, event, title, tags):
    assert forge.send(kind, *event).text == "stored\n"
    assert forge.send(kind, *event, delivery="2", form=kind != "gitlab").text == "stored\n"
    [item] = forge.items
    assert (item.title, item.tags) == (title, tags.split())
    assert item.link.startswith(REPO)
    assert not forge.host.private_feeds


@pytest.mark.parametrize(("kind", "event"), SILENT)
def test_noise_and_confidences_make_no_item(forge, kind, event):
    answer = forge.send(kind, *event)
    forge.later()
    assert (answer.status, answer.text[:8], forge.items) == (200, "ignored:", [])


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


def test_two_webhooks_that_tell_of_one_event_make_one_item(forge):
    event, payload = push("github")
    for more in ({}, {"installation": {"id": 1}}, {"organization": {"login": "acme"}}):
        forge.send("github", event, payload | more)
    assert len(forge.items) == 1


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


def test_another_repository_is_named(forge):
    event, payload = push("github")
    payload["repository"]["name"] = "gadget"
    forge.send("github", event, payload)
    assert forge.titles == ["gadget: ada pushed 1 commit to main: Step 1"]


def test_queries_tell_kinds_from_branches_and_labels(forge):
    bot = {"sender": {"login": "dependabot[bot]"}}
    for event, payload in [
        push("github", ref="refs/heads/release/1.0"),
        pull("opened", labels=[{"name": "Not merged"}, {"name": "bot"}]),
        pull("closed", merged=True),
        release("github"),
        ("push", push("github")[1] | bot),
    ]:
        forge.send("github", event, payload)

    def found(query):
        return sorted(item.number for item in forge.host.plugin.search(query, everywhere=True))

    assert found("tag:release OR tag:merged") == [3, 4]
    assert found("tag:branch:main") == [2, 3, 5]
    assert found("tag:releasebranch") == found("tag:branch:release*") == [1]
    assert found("tag:label:bug") == found("tag:bug") == [3]
    assert found("tag:push -tag:bot") == [1]
    assert found("tag:bot") == [5]


def test_a_payload_with_any_value_missing_or_wrong_gets_an_answer():
    forge, chance = Forge(), random.Random(1)
    statuses = set()
    for _ in range(1500):
        kind, (event, payload), *_ = deepcopy(chance.choice(LINES))
        part = payload
        while isinstance(part[key := chance.choice(list(part))], dict) and part[key]:
            if chance.random() < 0.3:
                break
            part = part[key]
        part[key] = chance.choice([None, 1, "", [], {}, [1], True])
        statuses.add(forge.send(kind, event, payload).status)
    assert statuses == {200, 400}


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
