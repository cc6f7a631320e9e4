"""Finds words that would not be translated: in a page, and in the source of every state of it."""

import ast
import json
import re

import lxml.html
from jinja2 import Environment, nodes

from tests.pseudo_locale import english_in

# Names, which are the same in every language.
NAMES = re.compile(r"feedhost(\.toml)?|Atom|JSON Feed|Gemini|WebSub|README|English|Deutsch|YouTube")
MARKERS = {"_", "N_", "gettext", "ngettext", "pgettext", "npgettext", "counted"}
_PROSE = re.compile(r"^[A-Z][a-z]+( [a-z{]|[.?]$)|[a-z}] [a-z]+ [a-z{]|^[A-Z][a-z]+$")
_AS_IT_IS = "self::code or self::kbd or self::pre or self::script or @translate='no'"
_OF_A_PLUGIN = "self::small[@lang='']"
_SAID = " or ".join(
    f"name()='{name}'"
    for name in ("title", "aria-label", "placeholder", "alt", "data-confirm", "data-failed")
)


def in_page(html):
    page = lxml.html.fromstring(f"<html><body>{html}" if "<html" not in html else html)
    shown = f"[not(ancestor-or-self::*[{_AS_IT_IS} or {_OF_A_PLUGIN}])]"
    texts = page.xpath(f"//text(){shown}")
    # A field without a spelling check has an example of what to type, and not a sentence.
    texts += page.xpath(f"//@*[{_SAID}]{shown}[not(name()='placeholder' and ../@spellcheck)]")
    for words in page.xpath("//meta[@name='words']/@content[starts-with(., '{')]"):
        texts += map(str, json.loads(words).values())
    return [str(text).strip() for text in texts if _has_english(text)]


def _has_english(text):
    return english_in(NAMES.sub("", re.sub(r"\S*[/@{]\S*", "", text)))


def in_template(source):
    source = re.sub(r"{% block (kind|width) %}\w+", r"{% block \1 %}", source)  # classes
    tree = Environment(extensions=["jinja2.ext.i18n"]).parse(source)
    constants = _unmarked(tree, nodes.Node.iter_child_nodes, nodes.Call, "node")
    found = [each.value for each in constants if isinstance(each, nodes.Const)]
    found = [each for each in found if isinstance(each, str) and _is_prose(each)]
    return found + in_page("".join(map(_written, tree.find_all(nodes.Output))))


def _written(node):
    """What a template writes on any of its branches, less the values."""
    match node:
        case nodes.TemplateData(data=text) | nodes.Const(value=str(text)):
            return text
        case nodes.Output(nodes=parts) | nodes.Concat(nodes=parts):
            # A macro that writes only attributes.
            return re.sub(
                r'^[^<>]*="[^<>]*$|^(["/]|\s*data-)[^<>]*$', "", "".join(map(_written, parts))
            )
        case nodes.CondExpr(expr1=one, expr2=other) | nodes.Or(left=one, right=other):
            return f"{_written(one)} {_written(other)}"
    return " "


def in_python(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None  # a docstring
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        elif isinstance(node, ast.Assert):
            node.msg = None
        elif isinstance(node, ast.AnnAssign | ast.arg):
            node.annotation = None
        elif isinstance(node, ast.Subscript):
            node.slice = None
        elif isinstance(node, ast.Dict):
            node.keys = []  # such as the names of headers
        elif isinstance(node, ast.JoinedStr):
            node.values = [ast.Constant("".join(_fixed(part) for part in node.values))]
    found = _unmarked(tree, ast.iter_child_nodes, ast.Call, "func")
    texts = [each.value for each in found if isinstance(each, ast.Constant)]
    return [each for each in texts if isinstance(each, str) and _is_prose(each)]


def _fixed(part):
    return part.value if isinstance(part, ast.Constant) else "{}"


def _unmarked(node, children, call, callee):
    if isinstance(node, call):
        function = getattr(node, callee)
        name = getattr(function, "id", None) or getattr(function, "name", None)
        if name in MARKERS or getattr(getattr(function, "value", None), "id", "") == "log":
            return
    yield node
    for child in children(node):
        yield from _unmarked(child, children, call, callee)


def in_script(source):
    code = re.sub(r"(?m)(^|\s)//.*|/\*[\s\S]*?\*/", "", source)
    texts = [text for _, text in re.findall(r"""(["`])(.*?)\1""", code)]
    said = re.findall(r"""(?:tell\(|offer\(|confirm\(|textContent(?::| =) )["`](.+?)["`]""", code)
    return sorted({*said, *filter(re.compile(r"^[A-Z][a-z]+ [a-z$]").search, texts)})


def _is_prose(text):
    return bool(_PROSE.search(NAMES.sub("", text)))
