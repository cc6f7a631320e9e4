"""`feedhost publish`, and the walk-through in its page of the manual."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from feedhost.problems import FeedhostError
from feedhost.updates import manifest
from feedhost.updates.publisher import Site
from tests.e2e.harness import PROGRAM
from tests.e2e.rooms import Room
from tests.servers.irc import Ngircd
from tests.updates.publishing import Publisher, serve_folder, write_plugin

PAGE = Path(__file__).parents[2] / "docs/publishing.md"


def test_the_walk_through_runs_as_it_is_written(fh, web, tmp_path):
    section = PAGE.read_text().split("\n## ")[1]
    section = section.replace("https://example.org/plugins/", web.url("/"))
    blocks = re.findall(r"(?:`([^`]+)`:\n\n)?```(\w+)\n(.*?)```", section, re.DOTALL)
    assert {kind for _, kind, _ in blocks} == {"sh", "python", "toml", "irc"}
    (work := tmp_path / "work").mkdir()
    serve_folder(web, work / "site")
    environment = fh.environment | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    printed = ""
    with Ngircd() as irc:
        room = Room(fh, irc)
        for file, kind, text in blocks:
            if kind == "sh":
                if "sha256:HEX" in text:
                    text = text.replace("sha256:HEX", re.findall(r"sha256:\w+", printed)[0])
                    assert text in printed
                shell = ["sh", "-ec", text]
                printed += subprocess.check_output(shell, cwd=work, env=environment, text=True)
            elif kind == "irc":
                if not fh.daemons:
                    room.start()
                talk = re.findall(r"<alice> !(.*)\n<feedhost> (.*)", text)
                assert len(talk) * 2 == text.count("\n")
                assert [(asked, room.ask(asked)) for asked, _ in talk] == talk
            else:
                (work / file).write_text(text)
    assert len(fh.daemons) == 1


def test_refresh_needs_no_key_that_signs_code(fh, web, tmp_path):
    publisher = Publisher(tmp_path, web)
    publisher.publish()
    publisher.site(days=-1).refresh()
    (online := tmp_path / "online").mkdir()
    shutil.copy(publisher.keys / "refresh.pem", online)
    fh("publish", "refresh", publisher.folder, "--keys", online)
    fh.configure(updates=publisher.settings)
    assert "Installed echo 1" in fh("plugin", "install", "echo")
    adding = ("publish", "add", publisher.folder, tmp_path / "echo", "--keys", online)
    assert "code.pem is missing" in fh.fails(*adding)


def test_private_keys_stay_private(fh, tmp_path):
    with pytest.raises(FeedhostError, match="would be published"):
        Site(tmp_path, tmp_path / "keys")
    site, keys = tmp_path / "site", write_plugin(tmp_path / "echo", 1) / "keys"
    Site(site, keys).init()
    assert {path.stat().st_mode & 0o077 for path in (keys, *keys.iterdir())} == {0}
    assert "would be published" in fh.fails("publish", "add", site, keys.parent, "--keys", keys)
    with pytest.raises(FeedhostError, match="exists already"):
        Site(tmp_path / "another", keys).init()


def test_a_published_version_never_changes_and_versions_only_rise(web, tmp_path):
    publisher = Publisher(tmp_path, web)
    publisher.version = 9
    publisher.publish()
    for version, more in ((9, "# changed"), (8, "")):
        publisher.version = version
        with pytest.raises(FeedhostError, match="echo 10 is published already"):
            publisher.publish(more)
    publisher.publish()  # 10 again, unchanged
    publisher.publish(toml="api = 2")
    listed = manifest.read((publisher.folder / manifest.FILE).read_bytes())
    assert [(each.version, list(each.apis)) for each in listed] == [("10", [1]), ("11", [2])]


@pytest.mark.parametrize("file", [manifest.FILE, "metadata/targets.json", "metadata/1.root.json"])
def test_what_was_altered_on_the_web_host_is_not_signed(web, tmp_path, file):
    publisher = Publisher(tmp_path, web)
    publisher.publish()
    path = publisher.folder / file
    path.write_text(re.sub(r'"expires": ?"2|Echoes', '"expires":"3', path.read_text()))
    with pytest.raises(FeedhostError, match="not as it was signed"):
        publisher.publish()
