"""Small wheels in a folder, which is all that pip is shown."""

import os
import zipfile


class Wheelhouse:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.environment = {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_FIND_LINKS": str(folder),
        }

    def use(self, monkeypatch):
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)
        return self

    def add(self, name, version, *requires, tag="py3-none-any", python="", files=None):
        """Its module has `VERSION` and `TAG`."""
        info = f"{name}-{version}.dist-info"
        headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        headers += [f"Requires-Dist: {each}" for each in requires]
        headers += [f"Requires-Python: {python}"] if python else []
        members = {
            f"{name}/__init__.py": f"VERSION = {str(version)!r}\nTAG = {tag!r}\n",
            f"{info}/METADATA": "\n".join(headers) + "\n",
            f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
            f"{info}/RECORD": "",
        }
        path = self.folder / f"{name}-{version}-{tag}.whl"
        with zipfile.ZipFile(path, "w") as archive:
            for member, content in (members | (files or {})).items():
                archive.writestr(member, content)
        return path
