"""Writes the repository's update-manifest.xml from plugins/."""

from pathlib import Path

from feedhost.updates import manifest

root = Path(__file__).resolve().parent.parent
(root / manifest.FILE).write_bytes(manifest.of_folder(root / "plugins"))
