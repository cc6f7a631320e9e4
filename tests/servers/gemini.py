"""Debian's molly-brown, serving a folder over Gemini on loopback."""

import trustme

from tests.servers.process import ServerProcess, free_port, require


class GeminiServer:
    """A context manager. `settings` is more of molly-brown's TOML, such as [TempRedirects]."""

    def __init__(self, folder, settings=""):
        self.folder = folder
        self.root = folder / "capsule"
        self.root.mkdir(parents=True)
        self.port = free_port()
        config = folder / "molly.conf"
        config.write_text(
            f'Port = {self.port}\nHostname = "localhost"\nDocBase = "{self.root}"\n'
            f'CertPath = "{folder}/gemini.crt"\nKeyPath = "{folder}/gemini.key"\n'
            f'AccessLog = "-"\nErrorLog = "-"\n{settings}\n'
        )
        self.process = ServerProcess(
            [require("molly-brown"), "-c", config], self.port, folder / "molly.log"
        )
        self.new_certificate()

    def __enter__(self):
        self.process.start()
        return self

    def __exit__(self, *_):
        self.process.stop()

    def new_certificate(self, issued=None):
        """Write a new key and certificate, or trustme's `issued` ones, for the next start."""
        issued = issued or trustme.CA().issue_cert("localhost")
        issued.cert_chain_pems[0].write_to_path(self.folder / "gemini.crt")
        issued.private_key_pem.write_to_path(self.folder / "gemini.key")
        (self.folder / "gemini.key").chmod(0o600)

    def url(self, path="/"):
        return f"gemini://localhost:{self.port}{path}"

    def serve(self, path, body):
        """Publish a file, and return its URL."""
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(body.encode() if isinstance(body, str) else body)
        file.chmod(0o644)  # It serves only what everyone may read.
        return self.url(path)
