"""A farm of synthetic feeds, served by nginx on loopback."""

import re
import subprocess
import sys
from pathlib import Path

import trustme

from tests.servers.process import ServerProcess, free_port, require


class Farm:
    """`urls` are plain HTTP. `secure_urls` are the same feeds, with a certificate for each host."""

    def __init__(self, folder, feeds, seed):
        self.folder, self.size, self.seed = folder, feeds, seed
        self.port, self.tls_port, self.round = free_port(), free_port(), 0
        self.items = self._write("--port", self.port)["total_items"]
        self.urls = (folder / "urls.txt").read_text().split()
        self.secure_urls = [
            url.replace("http:", "https:").replace(f":{self.port}/", f":{self.tls_port}/")
            for url in self.urls
        ]
        self.ca_file = folder / "ca.pem"
        self._add_tls()
        command = [require("nginx"), "-p", folder, "-c", "nginx.conf"]
        self._nginx = ServerProcess(command, self.port, folder / "nginx.out")

    def __enter__(self):
        self._nginx.start()
        return self

    def __exit__(self, *_):
        self._nginx.process.terminate()
        self._nginx.process.wait()

    def change(self, share):
        self.round += 1
        self.items += self._write("--round", self.round, "--changed", share)["new_items"]

    def words(self):
        """The vocabulary, commonest first."""
        from benchmarks.feedfarm import Language

        return Language(self.seed)._words

    def _write(self, *options):
        script = Path(__file__).with_name("feedfarm.py")
        command = [sys.executable, script, self.folder, "--feeds", self.size, "--seed", self.seed]
        summary = subprocess.check_output([*map(str, command), *map(str, options)], text=True)
        return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", summary)}

    def _add_tls(self):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        servers = ""
        for host in {url.split("/")[2].split(":")[0] for url in self.urls}:
            pem = self.folder / f"{host}.pem"
            authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(pem)
            servers += (
                f"server {{ listen {host}:{self.tls_port} ssl; root www;"
                f" ssl_certificate {pem}; ssl_certificate_key {pem}; }}\n"
            )
        config = self.folder / "nginx.conf"
        http = f"ssl_protocols TLSv1.2 TLSv1.3;\n{servers}}}\n"
        config.write_text(config.read_text().rstrip().removesuffix("}") + http)
