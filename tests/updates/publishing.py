"""A plugin called `echo`, and a site on a real web server that publishes it."""

import io
import shutil
import zipfile

from msgspec.structs import replace

from feedhost.plugin_host.package import read_package
from feedhost.updates.bundle import pack
from feedhost.updates.manifest import release_of
from feedhost.updates.publisher import Site

CODE = """\
import os, time
from feedhost.sdk import Plugin

plugin = Plugin()


@plugin.command("echo")
def echo(call):
    if call.text.startswith("slowly"):
        time.sleep(0.2)
    return f"echo VERSION {call.text}"
"""


def write_plugin(folder, version, more="", name="echo", toml=""):
    folder.mkdir(parents=True, exist_ok=True)
    api = "" if "api" in toml else "api = 1"
    (folder / "plugin.toml").write_text(
        f'name = "{name}"\nversion = "{version}"\ndescription = "Echoes"\n{api}\n{toml}'
    )
    code = CODE.replace("VERSION", str(version)).replace("echo", name)
    (folder / "__init__.py").write_text(code + more)
    return folder


def zip_with(name, content=b"", mode=0o100644, beside=b""):
    output = io.BytesIO(beside)
    with zipfile.ZipFile(output, "a") as archive:
        member = zipfile.ZipInfo(name)
        member.external_attr = mode << 16
        archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def excuse_plugin_tracebacks(fh):
    """A broken plugin's traceback belongs in the log. Any other still fails the test."""
    for daemon in fh.daemons:
        daemon.log[:] = [line for line in daemon.log if " echo: Traceback" not in line]


def serve_folder(web, folder):
    def answer(visit):
        path = folder / visit.path.lstrip("/")
        return path.read_bytes() if path.is_file() else (b"not found", 404)

    web.fallback = answer


class Publisher:
    def __init__(self, base, web):
        self.base, self.web = base, web
        self.folder, self.keys = base / "site", base / "keys"
        self.version = 0
        self.site().init()
        shutil.copy(self.folder / "root.json", base)
        self.settings = {"url": web.url("/"), "root": str(base / "root.json")}
        serve_folder(web, self.folder)

    def site(self, **options):
        return Site(self.folder, self.keys, **options)

    def publish(self, more="", toml="", alter=lambda bundle: bundle, name="echo", wheels=True):
        """The next version. `alter` changes its bundle before that is signed."""
        self.version += 1
        package = read_package(write_plugin(self.base / name, self.version, more, name, toml))
        bundle = alter(pack(package.folder))
        release = release_of(package, bundle)
        if not wheels:
            release = replace(release, details=replace(release.details, requires=()))
        self.site().add([(release, bundle)])
        return self.folder / release.path

    def copy(self):
        return shutil.copytree(self.folder, self.base / f"copy-{self.version}")

    def forget(self):
        """Start again from an empty manifest, with the same keys."""
        site = self.site()
        site._listed = lambda targets: []
        site.add([])
