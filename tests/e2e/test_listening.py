"""The web reader on each kind of socket, and reloads that move it or fail to."""

import socket
import subprocess
from contextlib import closing

import pytest

from feedhost.actions.accounts import MOST_TRIES_AT_A_NAME_FROM_AN_ADDRESS as MOST_TRIES
from tests.e2e.harness import PROGRAM, Daemon
from tests.servers.browser import Visitor
from tests.servers.process import ServerProcess, free_port, is_listening, require, wait_for
from tests.web.site import PASSWORD, Site

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
    scgi_temp_path t;
    server {
        listen 127.0.0.1:%d;
        location /feeds/ {
            proxy_pass http://unix:%s;
            proxy_set_header X-Forwarded-For $http_x_pretend;
        }
    }
}
"""


@pytest.fixture
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("s") / "web.sock"  # short enough for a socket


def curl(path, page, *options):
    command = [require("curl"), "-sim60", "--unix-socket", path, f"http://localhost{page}"]
    return subprocess.run([*command, *options], capture_output=True, text=True).stdout


def reload(fh, daemon, **sections):
    start = len(daemon.log)
    fh.configure(**sections)
    daemon.reload()
    return daemon.wait_for_log("reloaded", start)


def test_a_unix_socket_behind_nginx(fh, path, tmp_path):
    fh.configure(web={"listen": f"unix:{path}"})
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    daemon = fh.start()
    welcome = daemon.wait_for_log("/welcome/").split()[-1]
    assert path.stat().st_mode & 0o777 == 0o660
    assert "Set-Cookie: feedhost=" in curl(path, "/login")
    assert " 421 " in curl(path, "/login", "-H", "Host: rebound.example")
    assert "set web.url" in daemon.ask("login")

    port = free_port()
    reload(fh, daemon, web={"url": f"http://127.0.0.1:{port}/feeds"})
    (config := tmp_path / "nginx.conf").write_text(NGINX % (port, path))
    command = [require("nginx"), "-e", "stderr", "-p", tmp_path, "-c", config]
    (nginx := ServerProcess(command, port, tmp_path / "nginx.log")).start()

    def send(page, address, password):
        (visitor := Visitor(port, **{"X-Pretend": address})).get(f"/feeds{page}")
        return visitor.post(f"/feeds{page}", name="ada", password=password).status

    try:
        assert send(welcome, "192.0.2.1", PASSWORD) == 200
        assert {send("/login", "192.0.2.1", "a wrong one") for _ in range(MOST_TRIES)} == {403}
        assert [send("/login", f"192.0.2.{n}", PASSWORD) for n in (1, 2)] == [429, 200]
    finally:
        nginx.stop()
    assert daemon.stop() == 0
    assert not path.exists()


def test_systemds_sockets_outlast_reloads_and_the_daemon(fh, path):
    fh.configure(web={"listen": "systemd:"})
    port = free_port()
    activate = [require("systemd-socket-activate"), "-l", f"127.0.0.1:{port}", "-l", path]
    daemon = Daemon([*activate, "-E", "FEEDHOST_HOME", PROGRAM, "run"], fh.environment)
    fh.daemons.append(daemon)
    wait_for(path.exists, "the socket")
    assert curl(path, "/healthz").endswith("ok\n")
    daemon.wait_for_log(f"http://127.0.0.1:{port}/welcome/")
    assert Visitor(port).get("/login").status == 200
    assert Visitor(port, Host="rebound.example").get("/login").status == 421
    reload(fh, daemon, web={"listen": ""})
    reload(fh, daemon, web={"listen": "systemd:"})
    assert curl(path, "/healthz").endswith("ok\n")
    assert daemon.stop() == 0
    assert path.is_socket()


def test_a_reload_that_fails_changes_nothing(fh, path):
    site = Site(fh).start()
    daemon, good = site.daemon, f"127.0.0.1:{site.port}"
    (fh.home / "notes").write_text("-----BEGIN CERTIFICATE-----\nmine")
    with (
        closing(socket.create_server(("127.0.0.2", site.port))),
        socket.socket(socket.AF_UNIX) as s,
    ):
        s.bind(str(path))
        s.listen()
        for listen, ca_file, cause in (
            (f"127.0.0.2:{site.port}", None, "in use"),
            (f"unix:{path}", None, "in use"),
            ("unix:notes", None, "cannot be used"),
            ("unix:/absent/web.sock", None, "No such file"),
            ("systemd:", None, "passed no socket"),
            ("", "notes", "ca_file"),
        ):
            said = reload(fh, daemon, ca_file=ca_file, web={"listen": listen, "metrics_token": "t"})
            assert "nothing changed" in said and cause in said
            daemon.wait_for_line(cause)
            assert site.visitor().get("/metrics").status == 404
    assert (fh.home / "notes").is_file()
    assert "nothing" not in reload(fh, daemon, ca_file=None, web={"listen": good})
    assert site.visitor().get("/metrics").status == 401
    reload(fh, daemon, web={"listen": f"localhost:{site.port}"})
    assert site.visitor().get("/metrics").status == 401
    reload(fh, daemon, web={"listen": f"unix:{path}"})
    assert curl(path, "/healthz").endswith("ok\n")
    assert not is_listening(site.port)
