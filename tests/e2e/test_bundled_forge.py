"""The forge plugin on GitHub's own payloads, and from a POST to a line in a channel."""

import hmac
import json
import subprocess
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from feedhost.plugin_host.package import bundled
from feedhost.sdk.testing import FakeHost
from tests.e2e.rooms import Room
from tests.servers.irc import Ngircd
from tests.servers.process import free_port, is_listening, require, wait_for

SECRET = "the webhook's secret"
BUILD = Path(__file__).parents[2] / "build"
VERSION = "7.6.1"


@pytest.fixture(scope="module")
def examples():
    """(event, payload) for each of GitHub's examples. They are not ours to copy."""
    archive = BUILD / f"octokit-webhooks-examples-{VERSION}.tgz"
    if not archive.exists():
        BUILD.mkdir(exist_ok=True)
        command = [require("npm"), "pack", f"@octokit/webhooks-examples@{VERSION}"]
        subprocess.run(command, cwd=BUILD, check=True, capture_output=True)
    with tarfile.open(archive) as files:
        lists = [json.load(files.extractfile(f)) for f in files if f.name.endswith("/index.json")]
    return [(event["name"], each) for part in lists for event in part for each in event["examples"]]


def signed(event, body, secret=SECRET):
    signature = hmac.digest(secret.encode(), body, "sha256").hex()
    return {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}


def curl(url, body, headers):
    options = [word for name, value in headers.items() for word in ("-H", f"{name}: {value}")]
    command = [require("curl"), "-sS", "-w", "%{http_code}", "--data-binary", "@-", *options, url]
    return subprocess.run(command, input=body, check=True, capture_output=True).stdout.decode()


def test_every_example_of_githubs_is_stored_or_ignored(examples):
    host = FakeHost(bundled()["forge"].folder, {"hooks": {"hello-world": SECRET}})
    stored = Counter()
    for event, payload in examples:
        body = json.dumps(payload).encode()
        answer = host.request("/hello-world", body, headers=signed(event, body))
        assert answer.status == 200, (event, answer.text)
        stored[event, payload.get("action")] += answer.text.startswith("stored")
    host.module.waiting.emit_due(wait=0)
    assert set(+stored) == {
        ("push", None),
        *(("release", action) for action in ("published", "released")),
        *(("issues", action) for action in ("opened", "reopened")),
        *(("pull_request", action) for action in ("opened", "closed", "reopened")),
        ("pull_request", "ready_for_review"),
        *((f"{on}_comment", "created") for on in ("issue", "commit", "pull_request_review")),
    }
    for item in host.emitted["hello-world"]:
        assert item.title.startswith("Codertocat ")
        assert "None" not in item.title
        assert "/Codertocat/Hello-World" in item.link


def test_a_signed_post_is_a_line_in_the_channel(fh):
    repo = "https://forge.example/acme/widget"
    base = {
        "repository": {"name": "widget", "html_url": repo, "private": False},
        "sender": {"login": "ada"},
    }

    def post(event, secret=SECRET, **payload):
        body = json.dumps(base | payload).encode()
        return curl(url, body, signed(event, body, secret))

    def push(ref, message="", before="a" * 40, secret=SECRET):
        commits = [{"id": "b" * 40, "message": message, "url": f"{repo}/commit/b"}] * bool(message)
        more = {"before": before, "after": "b" * 40, "compare": repo, "forced": False}
        return post("push", secret, ref=ref, commits=commits, **more)

    def release(tag):
        data = {"id": tag, "tag_name": tag, "name": "", "body": "", "html_url": f"{repo}/{tag}"}
        data |= {"draft": False, "prerelease": False}
        return post("release", action="published", release=data)

    with Ngircd() as server:
        room, port = Room(fh, server), free_port()
        url = f"http://127.0.0.1:{port}/plugin/forge/widget"
        fh.configure(
            web={"listen": f"127.0.0.1:{port}"}, plugins={"forge": {"hooks": {"widget": SECRET}}}
        )
        fh("plugin", "install", "forge")
        fh("add", "plugin:forge/widget", "--to", room.full_name)
        room.start()
        wait_for(lambda: is_listening(port), "the web listener")

        assert push("refs/heads/main", "Forged", secret="guess").endswith("]\n403")
        for _ in range(2):
            assert push("refs/heads/main", "Fix \x01\x00\ud800it\r\nQUIT") == "stored\n200"
        for _ in range(2):
            answer = curl(url, b"title=Backup+failed", {"Authorization": f"Bearer {SECRET}"})
            assert answer == "stored\n200"
        first, *others = room.next_lines(0, 3)
        assert first.startswith("[widget] ada pushed 1 commit to main: Fix ")
        assert first.endswith(f"it {repo}/commit/b")
        assert others == ["[widget] Backup failed"] * 2

        room.ask("filter widget tag:release OR tag:merged OR tag:tag")
        push("refs/heads/release/1.0", "Not a release")
        push("refs/tags/v1", before="0" * 40)
        release("v1")
        room.wait_to_hear("release v1")
        fh.wait_until_all_is_said()
        push("refs/tags/v2", before="0" * 40)
        room.daemon.kill()
        room.start().wait_to_hear("tagged v2")
        assert room.lines[4:] == [
            f"[widget] ada published release v1 {repo}/v1",
            f"[widget] ada tagged v2 {repo}/tree/v2",
        ]
