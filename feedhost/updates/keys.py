"""A publisher's three private keys, each a PEM file in one folder."""

import os
from pathlib import Path

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from securesystemslib.signer import CryptoSigner, SSlibKey
from tuf.api.metadata import Root

from feedhost.problems import FeedhostError

# The TUF roles that each key signs for.
ROLES = {"root": ("root",), "code": ("targets",), "refresh": ("snapshot", "timestamp")}


class Keys:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.pem"

    def load(self, name: str, root: Root) -> CryptoSigner:
        """The key of this name that the root trusts."""
        trusted = root.roles[ROLES[name][0]].keyids
        found = [path for path in (self.path(name), self._draft(name)) if path.exists()]
        for path in found:
            if (signer := _read(path)).public_key.keyid in trusted:
                if path != self.path(name):
                    self.adopt(name)
                return signer
        if found:
            raise FeedhostError("updates.wrong_key", path=found[0], name=name)
        raise FeedhostError("updates.missing_key", path=self.path(name))

    def draft(self, name: str) -> CryptoSigner:
        """Make a key, which replaces the present one only when it is adopted."""
        signer = CryptoSigner.generate_ed25519()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._draft(name).unlink(missing_ok=True)
        self._draft(name).touch(0o600)
        with self._draft(name).open("wb") as file:
            file.write(signer.private_bytes)
            file.flush()
            os.fsync(file)
        return signer

    def adopt(self, name: str) -> None:
        # The old key is kept: a copy of the site from before the rotation is useless without it.
        if (path := self.path(name)).exists():
            retired = self.folder / "retired"
            retired.mkdir(mode=0o700, exist_ok=True)
            path.replace(retired / f"{name}-{len(list(retired.iterdir())) + 1}.pem")
        self._draft(name).replace(path)

    def _draft(self, name: str) -> Path:
        return self.folder / f"{name}.pem.new"


def _read(path: Path) -> CryptoSigner:
    try:
        private = load_pem_private_key(path.read_bytes(), None)
        return CryptoSigner(private, SSlibKey.from_crypto(private.public_key()))
    except (ValueError, TypeError):
        raise FeedhostError("updates.unreadable_key", path=path) from None
