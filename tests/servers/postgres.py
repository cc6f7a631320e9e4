"""A real PostgreSQL on loopback.

with Postgres() as server:
    url = server.new_database()
"""

import atexit
import functools
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.servers.process import ServerProcess, free_port, require, wait_for

PASSWORD = "s3cret-of-the-database"
# PostgreSQL refuses to run as root.
_AS_USER = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"] * (
    os.geteuid() == 0
)


def _program(name):
    """Debian keeps the server's programs off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return found[-1] if found else require(name)


class Postgres:
    """`stock` leaves it its default settings, which are safer and slower."""

    def __init__(self, stock=False):
        self._options = [] if stock else ["-F", "-c", "shared_buffers=16MB"]

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="feedhost-postgres-"))
        self.port = free_port()
        self._names = (f"test{number}" for number in itertools.count())
        data, secret = self.folder / "data", self.folder / "password"
        secret.write_text(PASSWORD)
        if _AS_USER:
            shutil.chown(self.folder, "postgres")
        initdb = [_program("initdb"), "-D", data, "-U", "feedhost", "-E", "UTF8", "--no-sync"]
        initdb += ["--locale=C", "--auth=md5", f"--pwfile={secret}"]
        subprocess.run([*_AS_USER, *initdb], check=True, capture_output=True, cwd=self.folder)
        command = [_program("postgres"), "-D", data, "-p", self.port, "-h", "127.0.0.1", "-k", ""]
        command += self._options
        self._server = ServerProcess([*_AS_USER, *command], self.port, self.folder / "log")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    @property
    def pid(self):
        return self._server.process.pid

    def url(self, name):
        return f"postgresql://feedhost:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self, options=""):
        name = next(self._names)
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self):
        self._server.start()
        wait_for(self._answers, "PostgreSQL")

    def stop(self, how=signal.SIGINT):
        """SIGINT is a fast shutdown, and SIGQUIT as good as a crash."""
        self._server.process.send_signal(how)
        self._server.process.wait()

    def _answers(self):
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


@functools.cache
def shared_postgres():
    """One server for all of this process's tests that do not stop it."""
    server = Postgres().__enter__()
    atexit.register(server.__exit__)
    return server
