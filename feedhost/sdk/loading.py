"""Import a plugin from its folder, under a name that shadows no library."""

import os
import sys
from importlib.machinery import FileFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from types import CodeType, ModuleType

from feedhost.sdk.plugin import Link, Plugin, importing
from feedhost.sdk.values import PluginError


class _SourceOnly(SourceFileLoader):
    """Cached bytecode would alter the folder, and would hide a second save in the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def load(folder: str, link: Link) -> tuple[ModuleType, Plugin]:
    for path, _, names in os.walk(folder):
        if any(name.endswith(".py") for name in names):
            sys.path_importer_cache[path] = FileFinder(path, (_SourceOnly, [".py"]))
    loader = _SourceOnly(link.module, f"{folder}{os.sep}__init__.py")
    spec = spec_from_file_location(link.module, loader.path, loader=loader)
    assert spec
    module = sys.modules[link.module] = module_from_spec(spec)
    token = importing.set(link)
    try:
        loader.exec_module(module)
    finally:
        importing.reset(token)
    plugin = getattr(module, "plugin", None)
    if not isinstance(plugin, Plugin):
        raise PluginError("its __init__.py must have `plugin = Plugin()`")
    return module, plugin
