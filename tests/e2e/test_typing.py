"""Commands as people really type them, and reports that must be true."""

import os
import pty
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.e2e.harness import PROGRAM, Blog
from tests.e2e.rooms import Room, chat_server
from tests.servers.process import wait_for


def test_sloppy_typing_does_what_was_meant_or_says_how(fh, web, blog):
    daemon = fh.start()
    hindi, console, number = (
        Blog(web, f"/{at}", title) for at, title in enumerate(("हिन्दी समाचार", "Console", "538"))
    )
    for typed, answer in {
        f"subscribe town {blog.url}": "as town.",
        f"subscribe {hindi.url}": "as हिन्दी-समाचार.",
        f"subscribe {console.url}": "as console.",
        f"subscribe {number.url}": "as 538.",
        "unsubscribe console": "Unsubscribed from console.",
        f"unsubscribe {hindi.url.removeprefix('http://')}/": "Unsubscribed from हिन्दी-समाचार.",
        "latest 538": "[538] First post",
        "latest 1 town": "[Town news] First post",
        'status\t"Town"': "town: http",
        "help?": "Commands: ",
        "help set template": "set NAME [KEY VALUE]",
        "remove town": "Did you mean unsubscribe?",
        "quit": "Ctrl-C",
        "watch libera/#typo flood": "I am not in libera/#typo",
        "watch off": "Example: unwatch all",
        "watch list": "No watches here",
        "watch rust or go": "write a OR b",
        "unwatch ALL": "No longer watching",
        "filter town NOT sponsored": "1 of its last 1",
        "filter town first | second": "1 of its last 1",
        "set town filter first, second": "write a OR b",
        "filter town none": "has no filter",
        "set town interval 30": "Example: set town interval 2h",
        "set town template '$title'": "Preview: First post",
        "pause FOR 2h": "paused for 2h",
        "resume #other": "no feed called #other",
        "pause off": "Resumed.",
        "quiet 10pm-12:30am New York": "from 22:00 to 00:30, America/New_York",
        "quiet 2200 - 7.30": "from 22:00 to 07:30",
        "quiet 9-11pm": "24-hour clock",
        "timezone CEST": "name a big city",
        "timezone GMT+2": "is UTC+2.",
        "set town template $date": "Preview: 2026-09-21 16:14",  # 14:14 in UTC
    }.items():
        assert answer in daemon.ask(typed), typed


def test_a_fallback_nick_is_answered_and_a_mistyped_room_changes_no_other(fh, certificates):
    with chat_server("prosody", certificates) as server:
        room = Room(fh, server, nick="alice")
        fh.start().wait_for_log("joined")
        room.say("alice: feeds")
        room.say("alice_: help")
        room.alice.wait_to_hear("Commands: ")
        room.say("@alice_ subscibe")
        room.alice.wait_to_hear("Did you mean subscribe?")
        assert not any("No feeds" in each.text for each in room.alice.heard)
        room.alice.say("bot@localhost", f"watch x{room.name} flood")
        room.alice.wait_to_hear(f"I am not in x{room.name}")


def test_add_joins_a_room_on_a_network_of_the_command_line_and_one_that_was_parted(
    fh, blog, certificates
):
    with chat_server("ngircd", certificates) as server:
        alice = server.user("alice")
        alice.join("#other")
        options = ("--join", f"irc://127.0.0.1:{server.port}/#news", "--owner", "mask:alice!*@*")
        daemon = fh.start(*options)
        daemon.wait_for_log("#news: joined")
        wait_for(lambda: "localhost/#news" in fh("status"), "the room in status")
        assert not fh.attempt("add", blog.url, "--to", "localhost/#other").stderr
        daemon.wait_for_log("#other: joined")
        alice.say("#other", "!part #news")
        alice.wait_to_hear("Leaving")
        daemon.stop()
        daemon = fh.start(*options, "--feed", blog.url)
        daemon.wait_for_log("localhost/#news: parted by an owner")
        wait_for(lambda: "#other: 1 feed" in fh("status"), "the other room in status")
        fh("import", "-", "--to", "localhost/#news", input=blog.url)
        daemon.wait_for_log("#news: joined")


def test_refresh_reports_what_happened_whichever_process_fetched(fh, web, blog):
    daemon = fh.start()
    others = [Blog(web, f"/{number}") for number in range(2)]
    for each in (blog, *others):
        daemon.ask(f"subscribe {each.url}")
    blog.publish("Second", "Third")
    web.serve("/0", "No.", status=500)
    # A host is fetched from by one process at a time, and the daemon is busy with this one.
    web.stall("/1")
    asked, before = len(web.requests), web.hits("/0")
    daemon.type("refresh town-news-3")
    wait_for(lambda: len(web.requests) > asked, "the daemon's request")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(fh.attempt, "refresh", "town-news", "town-news-2")
        wait_for(lambda: web.hits("/0") != before, "the daemon to fetch for the command")
        web.release()
        result = running.result()
    assert result.stdout == "Fetched 2 feeds: 2 new items, 1 failed.\n"
    assert result.stderr == f"failed: {others[0].url}: HTTP 500 Internal Server Error\n"

    web.serve("/0", "No.", status=429, headers={"Retry-After": "3600"})
    daemon.ask("refresh town-news-2")
    assert "3 must wait" in fh("refresh", "--all")


def test_a_feed_option_that_fails_says_so_and_stops_no_working_bot(fh, web):
    web.serve("/", "<html><body>Down for maintenance</body></html>")
    fh("add", Blog(web, "/unusual").url)
    daemon = fh.start("--feed", web.url("/"))
    assert "no feed was found" in daemon.wait_for_log("--feed added nothing to console")
    assert "town-news" in daemon.ask("feeds")


def test_a_limnoria_import_leaves_a_valid_config(fh):
    conf = "supybot.networks: console\nsupybot.networks.console.servers: 127.0.0.1:1\n"
    assert "leave --to out" in fh.fails("import", "-", "--to", "net/#a", input=conf)
    fh("import", "-", input=conf)
    assert "irc-console: no rooms" in fh("check")


def test_the_console_outlasts_the_background_and_ctrl_d(fh, blog, tmp_path):
    out, pid, gate = (tmp_path / name for name in ("out", "pid", "gate"))
    out.touch()
    os.mkfifo(gate)
    keyboard, terminal = pty.openpty()
    script = f"set -m; {PROGRAM} run --feed {blog.url} &>{out} & echo $! >{pid}; read <{gate}; fg"
    shell = subprocess.Popen(
        ["setsid", "--ctty", "bash", "-c", script],
        env=fh.environment,
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
    )
    try:
        wait_for(lambda: "follows Town news" in out.read_text(), out.read_text)
        gate.write_text("\n")
        os.write(keyboard, b"\x04help\n")
        wait_for(lambda: "Commands: " in out.read_text(), out.read_text)
    finally:
        os.kill(int(pid.read_text()), signal.SIGKILL)
        shell.kill()
        shell.wait()
        os.close(keyboard)
        os.close(terminal)


def test_a_piped_command_sees_the_plugin_that_the_one_before_installed(fh):
    daemon = fh.start()
    daemon.type("plugin install minesweeper\nhelp\nmines")
    assert "mines" in daemon.wait_for_line("Commands: ").split(". ")[0].split()
    wait_for(lambda: len(daemon.lines) > 2, "the game")
    assert "no such command" not in daemon.lines[2]
