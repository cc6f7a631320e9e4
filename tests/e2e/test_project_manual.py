"""docs/project.md, with servers on loopback in the place of those that it names."""

import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from feedhost.config.duration import DAY
from tests.e2e.harness import PROGRAM, Blog, Feedhost
from tests.e2e.test_bundled_forge import curl, signed
from tests.servers.irc import Ngircd
from tests.servers.process import free_port, is_listening, wait_for

MANUAL = Path(__file__).parents[2] / "docs" / "project.md"
SCRIPT = "".join(re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.S))


def test_a_project_gets_releases_commits_advisories_and_a_digest(request, tmp_path, web):
    releases = Blog(web, "/acme/widget/releases.atom", posts=["1.0"])
    advisories, blog = Blog(web, "/security-advisories.atom"), Blog(web, "/feed.xml")
    fh, port = Feedhost(tmp_path / "widget-bot"), free_port()
    request.addfinalizer(fh.close)
    with Ngircd() as server:
        script = re.sub(r"https://(github\.com|blog\.widget\.example)/", web.url("/"), SCRIPT)
        script = script.replace("ircs://irc.libera.chat", server.settings["url"])
        script = script.replace("https://feeds.widget.example", "http://127.0.0.1:8470")
        script = script.replace(":8470", f":{port}")
        assert set(re.findall(r"://([^/:\"]+)", script)) <= {"127.0.0.1", "localhost"}
        environment = {"HOME": str(tmp_path), "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
        done = subprocess.run(
            ["sh", "-ec", script], env=os.environ | environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert done.stdout.endswith("No changes.\n")
        secret = (fh.home / "hook.secret").read_text().strip()
        assert secret not in (fh.home / "setup.toml").read_text()

        ada = server.user("ada")
        for room in ("#widget", "#widget-dev"):
            ada.join(room)
        fh.start()
        wait_for(lambda: is_listening(port), "the web listener")
        releases.publish("1.1")
        advisories.publish("A hole in leftpad", "A hole in lxml")
        blog.publish("Our plans")
        fh("refresh", "--all")
        repo = {"name": "widget", "html_url": "https://forge.example/widget", "private": False}
        commit = {"id": "b" * 40, "message": "Fix the crash", "url": "https://forge.example/b"}
        push = {"ref": "refs/heads/main", "before": "a" * 40, "after": "b" * 40, "forced": False}
        push |= {"commits": [commit], "compare": "", "repository": repo, "sender": {"login": "bo"}}
        body = json.dumps(push).encode()
        curl(f"http://127.0.0.1:{port}/plugin/forge/widget", body, signed("push", body, secret))
        for words in ("is out", "A hole in lxml", "Fix the crash"):
            ada.wait_to_hear(words)

        def heard(words):
            return [each.target for each in ada.heard if words in each.text]

        assert heard("is out") == ["#widget"]
        assert heard("hole") == heard("ada:") == heard("Fix the crash") == ["#widget-dev"]
        assert heard("Our plans") == []
        with closing(sqlite3.connect(fh.home / "feedhost.db", timeout=30)) as database, database:
            database.execute("UPDATE outbox SET queued_at = queued_at - ?", [8 * DAY])
        releases.publish("1.2")
        fh("refresh", "releases")
        ada.wait_to_hear("Our plans")
        assert heard("Our plans") == ["#widget"]
