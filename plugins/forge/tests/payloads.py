"""The payloads here are made up, with only the keys that the plugin reads."""

REPO, NULL = "https://forge.test/acme/widget", "0" * 40
A, B = "a" * 40, "b" * 40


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
