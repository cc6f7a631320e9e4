"""feedhost and its plugins use only their dependencies' public names, and patch none."""

import ast
import importlib
import inspect
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILES = sorted(
    path
    for folder in ("feedhost", "plugins")
    for path in (ROOT / folder).rglob("*.py")
    if "tests" not in path.relative_to(ROOT).parts
)
# Public in spite of the underscore: named tuples', SQLAlchemy's rows' and os._exit.
DOCUMENTED = {"_asdict", "_exit", "_fields", "_make", "_mapping", "_replace"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in DOCUMENTED


def defined_in(tree):
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name
            case ast.Name(name, ast.Store()) | ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def imported_by(tree):
    """Each name from outside the project: its full name, and what the file calls it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            for each in node.names:
                name = ".".join(filter(None, [getattr(node, "module", None), each.name]))
                if name.partition(".")[0] != "feedhost":
                    yield name, each.asname or each.name.partition(".")[0]


def uses(tree, ours):
    imports = list(imported_by(tree))
    yield from (f"imports {name}" for name, _ in imports if any(map(is_private, name.split("."))))
    foreign = {alias for _, alias in imports} | {"reactor", "_reactor"}
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(owner, name, context):
                text = ast.unparse(owner).removeprefix("self.")
                theirs = "(" not in text and text.partition(".")[0] in foreign
                if is_private(name) and (theirs or name not in ours):
                    yield f"uses {ast.unparse(node)}"
                elif isinstance(context, ast.Store) and (theirs or name == "__class__"):
                    yield f"patches {ast.unparse(node)}"
            case ast.Call(ast.Name("getattr" | "setattr"), [_, ast.Constant(str(name)), *_]):
                if is_private(name) and name not in ours:
                    yield f"uses {name}"


def own_names(cls):
    """Its attributes, and those that its methods give an instance."""
    names = set(vars(cls))
    for function in filter(inspect.isfunction, vars(cls).values()):
        if (function := inspect.unwrap(function)).__module__ == cls.__module__:
            names.update(function.__code__.co_names)
    return set(filter(is_private, names)) - {"_abc_impl", "_is_protocol"}  # which Python adds


def overrides(cls):
    for base in cls.__mro__[1:]:
        if base.__module__.partition(".")[0] not in ("feedhost", "abc", "enum", "typing"):
            asked_for = getattr(base, "__abstractmethods__", set())
            for name in own_names(cls) & own_names(base) - asked_for:
                if name in inspect.getsource(cls):  # a library may cache its own on a subclass
                    yield f"{cls.__name__}.{name}"


def test_no_private_name_is_imported_used_or_patched():
    trees = {path.relative_to(ROOT): ast.parse(path.read_bytes()) for path in FILES}
    ours = {name for tree in trees.values() for name in defined_in(tree)}
    assert not [f"{path} {use}" for path, tree in trees.items() for use in uses(tree, ours)]


def test_no_private_name_is_overridden():
    found = []
    for path in FILES:
        parts = path.relative_to(ROOT).with_suffix("").parts
        if parts[0] == "feedhost" and parts[-1] != "__main__" and "migrations" not in parts:
            module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
            for _, cls in inspect.getmembers(module, inspect.isclass):
                if cls.__module__ == module.__name__:
                    found += overrides(cls)
    assert not found


@pytest.mark.parametrize(
    "source",
    [
        "from twisted.web._newclient import Request",
        "from feedparser.datetimes import _parse_date",
        "from lxml import etree; etree._Element",
        "loop._asyncioEventloop",
        "getattr(loop, '_asyncioEventloop')",
        "reactor.seconds = now",
        "transport.__class__ = Mine",
    ],
)
def test_the_check_finds(source):
    assert list(uses(ast.parse(source), {"_Element"}))


def test_the_check_finds_an_override():
    class Library:
        def _hidden(self): ...

    class Ours(Library):
        def _hidden(self): ...

    assert list(overrides(Ours)) == ["Ours._hidden"]
