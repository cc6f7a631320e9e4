"""feedhost.toml and the files that it names, as a backup carries them to another home."""

from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from feedhost.config.home import Home
from feedhost.config.settings import CHAT_FILE_KEYS, UpdateSettings

CONFIG = "feedhost.toml"
_FROM_ELSEWHERE = "restored"  # the folder in the home for files that were kept outside it


def gather(home: Home) -> dict[str, bytes]:
    """By their names as the config has them."""
    names = [home.known_hosts.name]
    if home.config.exists():
        names += [
            CONFIG,
            *(str(table[key]) for table, key in _naming(_parse(home.config.read_bytes()))),
        ]
        names.append(UpdateSettings().root)
    paths = {name: home.path / Path(name).expanduser() for name in names}
    return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}


def at_home(files: Mapping[str, bytes], home: Home) -> tuple[dict[Path, bytes], bool]:
    """The files by their paths within a home, the config last, and whether it named a database.

    Nothing goes outside the home, and that database is commented out, since it may be in use.
    """
    config = _parse(files.get(CONFIG, b""))
    usual = (home.known_hosts.name, UpdateSettings().root)
    placed = {Path(name): files[name] for name in usual if name in files}
    is_edited = False
    for number, (table, key) in enumerate(_naming(config), 1):
        if (content := files.get(name := str(table[key]))) is None:
            continue
        path = Path(name)
        if path.is_absolute() or name.startswith("~") or ".." in path.parts:
            path, is_edited = Path(_FROM_ELSEWHERE, f"{number}-{path.name}"), True
            table[key] = str(path)
        placed[path] = content
    note = ""
    if database := config.pop("database", None):
        note = f"# database = {tomlkit.string(str(database)).as_string()}\n"
    if CONFIG in files:
        edited = (note + tomlkit.dumps(config)).encode()
        placed[Path(CONFIG)] = edited if is_edited or note else files[CONFIG]
    return placed, bool(note)


def _parse(content: bytes) -> tomlkit.TOMLDocument:
    return tomlkit.parse(content.decode("utf-8-sig"))


def _naming(config: Any) -> Iterator[tuple[MutableMapping[str, Any], str]]:
    """Each table and key whose value is the name of a file."""
    chats = [(chat, key) for chat in config.get("chat", {}).values() for key in CHAT_FILE_KEYS]
    oidc = (config.get("web", {}).get("oidc", {}), "client_secret_file")
    for table, key in [(config, "ca_file"), (config.get("updates", {}), "root"), *chats, oidc]:
        if table.get(key):
            yield table, key
