"""Brings the `.po` files of the core and the bundled plugins up to date with the source.

Arguments name languages to add, or the folder of another plugin to work on instead.
"""

import ast
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

from babel import Locale
from babel.messages.catalog import Catalog
from babel.messages.extract import extract
from babel.messages.pofile import read_po, write_po

from feedhost.catalogue import USAGE_WORD, forms_of

ROOT = Path(__file__).parent.parent
CORE = ROOT / "feedhost"
# For each function, which arguments are the context and the English forms.
MARKERS = {
    "_": (None, 0),
    "N_": (None, 0),
    "gettext": (None, 0),
    "ngettext": (None, 0, 1),
    "counted": (None, 0, 1),
    "pgettext": (0, 1),
    "npgettext": (0, 1, 2),
}
ONLY_ENGLISH = {"cli", "setup"}  # files in messages/ that only the terminal and the log show

Found = tuple[str | None, str | tuple[str, ...], list[str]]  # context, English, comments


def in_python(path: Path) -> Iterator[Found]:
    source = path.read_text("utf-8")
    if not any(
        name in source for name in ("language", "wording", "gettext", ".command", "@command")
    ):
        return
    lines = source.splitlines()
    tree = ast.parse(source)
    constants = {
        ast.unparse(node.targets[0]): node.value.value
        for node in tree.body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
    }
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from of_command(node, constants, CORE in path.parents)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
        texts = {n: arg.value for n, arg in enumerate(call.args) if isinstance(arg, ast.Constant)}
        above = lines[call.lineno - 2].strip()
        comments = [above[2:]] if above.startswith("# Translators:") else []
        if name in MARKERS:
            context, *forms = MARKERS[name]
            if all(form in texts for form in forms):
                english = tuple(texts[form] for form in forms)
                yield texts.get(context), english if english[1:] else english[0], comments


def of_command(
    function: ast.FunctionDef, constants: dict[str, object], is_own: bool
) -> Iterator[Found]:
    """Its help is its docstring, less feedhost's own example or a plugin's further paragraphs."""
    for call in function.decorator_list:
        if isinstance(call, ast.Call) and ast.unparse(call.func) == (
            "command" if is_own else "plugin.command"
        ):
            text = ast.get_docstring(function) or ""
            help = " ".join((text if is_own else text.partition("\n\n")[0]).split())
            if help := help.partition(" Example: ")[0] if is_own else help:
                yield None, help, ["A command's help. Commands and keywords stay as they are."]
            usages = (
                call.args[:1] if is_own else [k.value for k in call.keywords if k.arg == "usage"]
            )
            for node in (node for usage in usages for node in ast.walk(usage)):
                value = (
                    constants.get(node.id)
                    if isinstance(node, ast.Name)
                    else getattr(node, "value", "")
                )
                for word in re.findall(USAGE_WORD, value if isinstance(value, str) else ""):
                    yield "usage", word, ["Stands for a value in a command's usage."]


def in_template(path: Path) -> Iterator[Found]:
    options = {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}
    keywords = {"_": None, "gettext": None, "ngettext": (1, 2), "pgettext": ((1, "c"), 2)}
    keywords |= {"npgettext": ((1, "c"), 2, 3), "N_": None, "counted": (1, 2)}
    options["extensions"] = "jinja2.ext.do,jinja2.ext.loopcontrols"
    with path.open("rb") as file:
        method = "jinja2.ext:babel_extract"
        for _, english, comments, context in extract(
            method, file, keywords, ["Translators:"], options
        ):
            yield context, english, comments


def in_messages(path: Path) -> Iterator[Found]:
    if path.stem not in ONLY_ENGLISH:
        for key, text in tomllib.loads(path.read_text("utf-8")).items():
            english = text if isinstance(text, str) else (text["one"], text["other"])
            yield None, english, [f"{path.stem}.{key}"]


def extracted(folder: Path) -> Catalog:
    """Every string of the core, or of one plugin."""
    found = Catalog(project=folder.name, fuzzy=False)
    readers = {"**/*.py": in_python, "**/templates/**/*.html": in_template}
    for pattern, read in (readers | {"messages/*.toml": in_messages}).items():
        for path in sorted(folder.glob(pattern)):
            name = path.relative_to(folder)
            if "tests" not in name.parts and not path.name.startswith("test_"):
                for context, english, comments in read(path):
                    place = [(name.as_posix(), None)]
                    found.add(english, None, place, auto_comments=comments, context=context)
    return found


def folders() -> list[Path]:
    return [CORE, *sorted(path.parent for path in ROOT.glob("plugins/*/plugin.toml"))]


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file, locale=path.stem, abort_invalid=True)


def write(path: Path, catalog: Catalog) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        write_po(file, catalog, width=0, ignore_obsolete=True, include_lineno=False)


def update(path: Path, strings: Catalog) -> None:
    if path.exists():
        catalog = read(path)
    else:
        catalog = Catalog(path.stem, project=strings.project, header_comment="", fuzzy=False)
    catalog.update(strings, no_fuzzy_matching=True, update_creation_date=False)
    write(path, catalog)


def main(arguments: list[str]) -> None:
    plugins = [Path(each).resolve() for each in arguments if Path(each, "plugin.toml").exists()]
    added = [each for each in arguments if Path(each).resolve() not in plugins]
    for code in added:
        if str(Locale.parse(code)) != code:
            sys.exit(f"Write {code} as {Locale.parse(code)}.")
    for folder in plugins or folders():
        present = (folder if plugins else CORE).glob("locales/*.po")
        languages = {*added, *(path.stem for path in present)}
        if strings := extracted(folder):
            for language in sorted(languages):
                path = folder / "locales" / f"{language}.po"
                update(path, strings)
                left = sum(not all(forms_of(each.string)) for each in read(path) if each.id)
                print(f"{os.path.relpath(path)}: {left} of {len(strings)} to translate")


if __name__ == "__main__":
    main(sys.argv[1:])
