"""Each code in the source has a sentence with just its facts, and each sentence has a use."""

import ast
import string
from pathlib import Path

import msgspec

from feedhost.problems import FeedhostError, Problem, sentences

SOURCE = Path(__file__).parents[1] / "feedhost"
FACTS = {
    f"{file.stem}.{key}": {name for _, name, _, _ in string.Formatter().parse(text) if name}
    for file in (SOURCE / "messages").glob("*.toml")
    for key, forms in sentences(file.stem).items()
    for text in [forms if isinstance(forms, str) else forms["other"]]
}
TREES = {path: ast.parse(path.read_bytes()) for path in SOURCE.rglob("*.py")}
NODES = [(path, node) for path, tree in TREES.items() for node in ast.walk(tree)]


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def error_classes():
    known = {"FeedhostError"}
    classes = [node for _, node in NODES if isinstance(node, ast.ClassDef)]
    while more := {c.name for c in classes if known & set(map(name_of, c.bases))} - known:
        known |= more
    return known


def facts_given(call):
    if name_of(call.func) != "Problem":
        return {each.arg for each in call.keywords} | ({"cause"} if call.args[1:] else set())
    parts = dict(zip(Problem.__struct_fields__, call.args, strict=False))
    parts |= {each.arg: each.value for each in call.keywords}
    keys = parts["facts"].keys if "facts" in parts else ()
    return {key.value for key in keys} | ({"cause"} & parts.keys())


def test_each_error_has_a_code_and_the_facts_of_its_sentence():
    makers, wrong = error_classes() | {"Problem"}, []
    for path, node in NODES:
        if isinstance(node, ast.Call) and name_of(node.func) in makers and node.args:
            first = node.args[0]
            is_text = isinstance(first, ast.Constant | ast.JoinedStr)
            if is_text and FACTS.get(getattr(first, "value", None)) != facts_given(node):
                wrong.append(f"{path}:{node.lineno}")
    assert not wrong


def test_each_sentence_is_used():
    assert not FACTS.keys() - {node.value for _, node in NODES if isinstance(node, ast.Constant)}


def test_a_problem_is_stored_as_data_and_worded_when_shown():
    error = FeedhostError("general.quoted", text="{braces} stay")
    stored = msgspec.json.encode(error.problem)
    assert str(msgspec.json.decode(stored, type=Problem)) == str(error) == "{braces} stay"
    assert str(Problem("gone.too", {"host": "a.example"})) == "gone.too a.example"
