"""The item that each event makes, if any."""

import random
from copy import deepcopy

import pytest

from .payloads import (
    CHECK,
    COMMENT,
    ISSUE,
    LAB_ISSUE,
    MERGE,
    NOTE,
    NULL,
    PULL,
    REPO,
    STATUS,
    B,
    hub,
    lab,
    merge,
    pipeline,
    pull,
    push,
    release,
    review,
    run,
)
from .sending import FORGES, Forge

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
