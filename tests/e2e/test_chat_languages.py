"""The bot in a made-up language, where any English that is left was missed."""

import re
import shutil

import pytest

from feedhost import language
from feedhost.commands.builtin import COMMANDS
from feedhost.plugin_host.package import read_package
from feedhost.sdk.testing import FakeHost
from scripts import catalogues
from tests import pseudo_locale
from tests.e2e.harness import Blog, Feedhost
from tests.e2e.rooms import Room, chat_server
from tests.e2e.test_commands import in_private
from tests.pseudo_locale import disguised, english_in
from tests.sdk.test_translating import write_plugin
from tests.servers.process import wait_for
from tests.updates.publishing import Publisher

# Words that are typed, or that name something, and so are the same in every language.
KEYWORDS = {
    *(each.name for each in COMMANDS),
    *(word for each in COMMANDS for word in re.findall("[a-z]+", each.usage)),
    *re.findall(r"\w+", "name announce template interval edits notice private title url header"),
    *re.findall(r"\w+", "on default hourly console feedhost net UTC CET CEST Europe Berlin en"),
    *re.findall(r"\w+", "minesweeper mines dig flag network Not Found"),
    *language.available(),
    pseudo_locale.PSEUDO,
}
TYPED = """
    help | help nonsense | help serch | nonsense | serch | feeds | status | status νέα | latest
    latest νέα 0 | latest άλλο | search | search θέμα | more | search τίποτα | why θέμα | why τίποτα
    why https://town.example/none | refresh νέα | set νέα | set νέα edits on | set νέα interval x
    set νέα template $title | set νέα template $τ | set all notice off | set νέα url {url}
    set νέα url {missing} | set νέα url {other} | set νέα header X-1: 2 | filter νέα
    filter νέα θέμα | filter νέα α, β | filter νέα ( | status νέα | filter νέα off | watch
    watch --urgent θέμα | watch θέμα | watch | unwatch 9 | unwatch all | pause 90m | status
    pause νέα | status νέα | resume | resume νέα | pause | resume νέα | resume | quiet
    quiet 03:00-03:01 Berlin | digest | digest weekly tue 03:00 | digest daily 03:00 | status
    status νέα | digest off | quiet off | timezone | timezone Ρώμη | language | language ξξ
    subscribe {other} | subscribe {missing} | subscribe {page} | unsubscribe νέα | subscribe νέα
    login | join net/#α | part net/#α | room | room copy console net/#β | plugin | plugin info
    plugin info minesweeper | plugin install minesweeper | plugin install minesweeper | plugin list
    plugin pin minesweeper | plugin list | plugin ask minesweeper | plugin unpin minesweeper
    plugin update | plugin update minesweeper | plugin rollback minesweeper | plugin servers
    plugin allow minesweeper network | plugin info minesweeper | plugin deny minesweeper network
    plugin state minesweeper | plugin set minesweeper α 1 | plugin remove minesweeper
    room remove net/#β
"""


def missed(lines):
    def words(line):
        line = re.sub(r"(?:https?://|127\.0\.0\.1)\S*|⟦Éẋáɱƥļé: .*", "", line)
        return set(english_in(line)) - KEYWORDS

    return [(line, words(line)) for line in lines if words(line)]


@pytest.fixture
def fh(tmp_path, pseudo):
    """Made after `pseudo`, so that its environment names the catalogue."""
    feedhost = Feedhost(tmp_path / "home")
    yield feedhost
    feedhost.close()


def test_every_command_and_kind_of_line_is_translated(fh, web, pseudo):
    blog, other = Blog(web, title="Νέα", posts=["θέμα"]), Blog(web, "/2", "Νέα", ["θέμα"])
    links = "".join(f"<link rel=alternate type=application/rss+xml href=/{n}>" for n in "12")
    web.serve("/page", f"<html>{links}", headers={"Content-Type": "text/html"})
    daemon = Room(fh, None).start().daemon
    assert daemon.ask(f"language {pseudo}").startswith("⟦")
    assert "νέα" in daemon.ask(f"subscribe {blog.url} νέα")
    blog.publish(*(f"θέμα {n}" for n in range(7)), "", text="")
    daemon.type("refresh νέα")
    daemon.wait_for_line(disguised("and {count} more").format(count=3))
    urls = {"url": blog.url, "other": other.url, "page": web.url("/page"), "missing": web.url("/0")}
    typed = re.split(r"\s\|\s|\s*\n\s*", TYPED.strip().format(**urls))
    assert {each.name for each in COMMANDS} <= {each.split()[0] for each in typed}
    for command in (*typed, *(f"help {each.name}" for each in COMMANDS), "timezone ΤΕΛΟΣ"):
        daemon.type(command)
    daemon.wait_for_line("ΤΕΛΟΣ")
    plugin = read_package(catalogues.ROOT / "plugins/minesweeper")
    readme = (plugin.folder / "README.md").read_text().splitlines()
    lines = [each.replace(plugin.description, "") for each in daemon.lines if each not in readme]
    assert len(lines) > len(typed)
    assert not missed(lines)
    assert not [line for line in daemon.log if "⟦" in line]
    assert "⟦" not in fh("status", "--json") + fh("status") + fh("why", "θέμα")
    stored = b"".join(path.read_bytes() for path in fh.home.glob("feedhost.db*"))
    assert stored and "⟦".encode() not in stored


def test_a_missed_string_is_found():
    assert not missed([disguised("Joining {room}.").format(room="net/#α")])
    assert missed(["Joining net/#α."])
    assert missed([disguised("next in {time}").format(time="3 hours")])


def test_each_place_has_its_own_language(fh, blog, pseudo, certificates, tmp_path):
    with chat_server("ngircd", certificates) as server:
        room = Room(fh, server).start()
        assert "there are en, " in room.ask("language klingon")
        assert pseudo in fh("language", pseudo, "--room", room.full_name)
        wait_for(lambda: "⟦" in room.ask("feeds"), "the daemon to follow")
        assert not missed([room.ask(each) for each in ("join #α", "part #α")])
        assert "No feeds here" in in_private(room.alice, room, "feeds")

        assert "⟦" in in_private(room.alice, room, f"language {pseudo}")
        assert "⟦" in in_private(room.alice, room, f"language {room.name} en")
        assert "No feeds here" in room.ask("feeds")
        bob = server.user("bob")
        bob.join(room.name)
        bob.say(room.name, f"!language {pseudo}")
        room.wait_to_hear("only a room's operators change its language")
        assert "⟦" in in_private(bob, room, f"language {pseudo}")
        assert "bob" not in fh("dump")

        room.ask(f"language {pseudo}")
        room.daemon.stop()
        assert "⟦" in room.start().ask("feeds")
        assert not missed([room.ask(f"room copy {room.full_name} console").replace("#news", "")])
    assert f"({pseudo})" in fh("language", "--room", "console")
    setup = tmp_path / "setup.toml"
    setup.write_text(fh("dump").replace(f'language = "{pseudo}"', 'language = "xx"'))
    assert "no language called xx" in fh.fails("apply", setup)
    setup.write_text(setup.read_text().replace('"xx"', '"en"'))
    fh("apply", setup)
    assert "(en)" in fh("language", "--room", "console")


def test_a_confined_plugin_from_a_site_reads_its_catalogue(fh, web, pseudo, tmp_path):
    folder = write_plugin(tmp_path / "sheep")
    pseudo_locale.write(folder, folder / "locales")
    publisher = Publisher(tmp_path, web)
    fh("publish", "add", publisher.folder, folder, "--keys", publisher.keys)
    fh.configure(updates=publisher.settings)
    fh("plugin", "install", "sheep")
    shutil.rmtree(folder)
    daemon = fh.start()
    wait_for(lambda: "Count sheep." in daemon.ask("help count"), "the plugin")
    daemon.ask(f"language {pseudo}")
    assert (
        daemon.ask("help count") == f"count {disguised('NUMBER')}|all: {disguised('Count sheep.')}"
    )
    assert daemon.ask("count 5") == disguised("5 sheep")


def test_an_owner_hears_a_notice_in_their_language_and_the_log_in_english(fh, pseudo, certificates):
    with chat_server("ngircd", certificates) as server:
        room = Room(fh, server).start()
        in_private(room.alice, room, f"language {pseudo}")
        fh.configure(fetch={"interval": "9d"})
        room.daemon.reload()
        assert "must be from 1s to 7d" in room.daemon.wait_for_log("the config was not reloaded")
        notice = disguised("an interval must be from 1s to 7d")
        wait_for(lambda: any(notice in each.text for each in list(room.alice.heard)), notice)


def test_a_bundled_plugin_is_translated(tmp_path):
    folder = shutil.copytree(catalogues.ROOT / "plugins/minesweeper", tmp_path / "minesweeper")
    pseudo_locale.write(folder, folder / "locales")
    host = FakeHost(folder)
    typed = ("dig a1", "mines x", "mines", "dig z9", "dig a1", "mines scores", "mines stop")
    lines = [line for each in typed for line in host.command(each, language=pseudo_locale.PSEUDO)]
    assert lines and not missed(lines)
