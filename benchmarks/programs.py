"""feedhost and its peers, each with a new store, behind one shape."""

import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.measure import run
from tests.e2e.harness import PROGRAM, Feedhost

PEERS = Path(__file__).parents[1] / "build" / "peers" / "bin"


class Program:
    def __init__(self, scratch, urls, ca_file=None):
        self.folder = Path(tempfile.mkdtemp(prefix=self.name, dir=scratch))
        self.data = self.folder / "data"
        self.list = self.folder / "urls"
        self.list.write_text("\n".join(urls) + "\n")
        self.env = {}
        self.set_up(urls, ca_file)

    def cold(self):
        return self.sweep()

    def sweep(self):
        return run(*self.sweeping, env=self.env)

    def megabytes(self):
        return sum(path.stat().st_size for path in self.data.rglob("*") if path.is_file()) / 1e6


class Ours(Program):
    name = "feedhost"

    def set_up(self, urls, ca_file):
        self.fh = Feedhost(self.data, forks=False)
        self.fh.configure(ca_file=ca_file and str(ca_file))
        self.env = self.fh.environment
        self.sweeping = PROGRAM, "refresh", "--all"

    def command(self, *arguments):
        return run(PROGRAM, *arguments, env=self.env)

    def cold(self):
        return self.command("import", self.list, "--fetch")

    def start_up(self):
        return self.command("refresh")  # with nothing due

    def search(self, word):
        return self.command("search", word)

    def count(self):
        return sum(feed["items"] for feed in self.fh.json("feeds"))


class Reader(Program):
    name = "reader"

    def set_up(self, urls, ca_file):
        self.data.mkdir()
        script = Path(__file__).with_name("reader_peer.py")
        self.program = PEERS / "python", script, self.data / "db"
        self.sweeping = *self.program, "update"
        if ca_file:  # beside the roots that it trusts by default, as for feedhost
            usual = subprocess.check_output([PEERS / "python", "-m", "certifi"], text=True).strip()
            (self.folder / "roots").write_text(Path(usual).read_text() + ca_file.read_text())
            self.env = {"ROOTS": str(self.folder / "roots")}

    def cold(self):
        return run(*self.program, "import", self.list, env=self.env)

    def start_up(self):
        return run(*self.program, "open")

    def search(self, word):
        return run(*self.program, "search", word)

    def count(self):
        return int(subprocess.check_output([*self.program, "count"]))


class Sfeed(Program):
    name = "sfeed"

    def set_up(self, urls, ca_file):
        # It does not read JSON Feed, so it has 3% fewer feeds to store.
        feeds = "".join(f"feed f{number} {url}\n" for number, url in enumerate(urls))
        (self.folder / "sfeedrc").write_text(f"sfeedpath={self.data}\nfeeds() {{\n{feeds}}}\n")
        self.sweeping = "sfeed_update", self.folder / "sfeedrc"

    def count(self):
        return sum(path.read_bytes().count(b"\n") for path in self.data.iterdir())


class Newsboat(Program):
    name = "newsboat"

    def set_up(self, urls, ca_file):
        self.data.mkdir()
        (self.folder / "config").write_text("reload-threads 8\n")
        self.env = {"HOME": str(self.folder)}
        files = "-u", self.list, "-c", self.data / "db", "-C", self.folder / "config"
        self.sweeping = "newsboat", *files, "-x", "reload"

    def count(self):
        with closing(sqlite3.connect(self.data / "db")) as database:
            return database.execute("SELECT count(*) FROM rss_item").fetchone()[0]
