"""The man page and the completions, through man and the real shells."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from feedhost.cli import feedhost
from tests.e2e.harness import PROGRAM
from tests.servers.process import require

PACKAGING = Path(__file__).parents[2] / "packaging"


def run(*command):
    extra = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "MANWIDTH": "200", "LANG": "C.UTF-8"}
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | extra)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    folder = tmp_path_factory.mktemp("share")
    run(sys.executable, PACKAGING / "manuals.py", folder)
    return folder


def test_the_man_page_has_every_command(share):
    page = run(require("man"), "--warnings", "-l", share / "man/man1/feedhost.1")
    listed = [name for name, command in feedhost.commands.items() if not command.hidden]
    for name in (*listed, "plugin install"):
        assert f"feedhost {name} " in page
    assert "--join 'ircs://irc.libera.chat/#room'" in page
    assert "--content-type TYPE" in page


def test_bash_completes(share):
    script = share / "bash-completion/completions/feedhost"
    typed = "COMP_WORDS=(feedhost plugin roll); COMP_CWORD=2; _feedhost_completion feedhost"
    assert run("bash", "-c", f". {script}; {typed}; echo $COMPREPLY") == "rollback\n"


def test_fish_completes(share):
    script = share / "fish/vendor_completions.d/feedhost.fish"
    offered = run(require("fish"), "-Nc", f"source {script}; complete -C 'feedhost run --jo'")
    assert offered.split()[0] == "--join"


def test_zsh_completes(share):
    # zsh's own functions for offering a word work only at a prompt.
    offering = 'compdef() { }; _describe() { print -l "${(@P)3}" }'
    typed = "words=(feedhost refr); CURRENT=2; _feedhost_completion; true"
    script = share / "zsh/vendor-completions/_feedhost"
    assert run(require("zsh"), "-fc", f"{offering}; . {script}; {typed}").startswith("refresh:")
