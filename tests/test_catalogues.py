"""The shipped catalogues, and the strings that they are made from."""

import ast
import re
from collections import Counter

import pytest
from babel.messages.catalog import Catalog

from feedhost.catalogue import forms_of, placeholders
from scripts import catalogues

CORE = catalogues.CORE
SHIPPED = sorted(path.stem for path in CORE.glob("locales/*.po"))
AS_THEY_ARE = re.compile(r"</?[a-z][^<>]*>|`[^`]*`")
COUNTS = {"{count!None:}", "%(num)s"}


def differences(catalog):
    """Where a translation has other placeholders, markup or `commands` than its English."""
    for message in filter(lambda each: each.id, catalog):
        english = forms_of(message.id)
        for form in forms_of(message.string):
            # A singular may leave out its number where the English one does.
            may_lack = COUNTS - placeholders(english[0])
            lost = placeholders(english[-1]) - placeholders(form) - may_lack
            added = placeholders(form) - placeholders(english[-1])
            kept = Counter(AS_THEY_ARE.findall(form)) == Counter(AS_THEY_ARE.findall(english[-1]))
            if form and (lost or added or not kept):
                yield english[0], form


def gaps(catalog, strings):
    """What is not translated in every form, and what the source no longer has."""

    def key(message):
        return message.context, forms_of(message.id)

    def is_done(message):
        forms = forms_of(message.string)
        wanted = catalog.num_plurals if message.pluralizable else 1
        return len(forms) == wanted and all(forms) and not message.fuzzy

    wanted = {key(each) for each in strings if each.id}
    present = {key(each): is_done(each) for each in catalog if each.id}
    return {each for each in wanted | present.keys() if not (each in wanted and present.get(each))}


@pytest.mark.parametrize("folder", catalogues.folders(), ids=lambda folder: folder.name)
def test_each_catalogue_is_complete_current_and_has_the_same_placeholders(folder):
    strings = catalogues.extracted(folder)
    present = sorted(path.stem for path in folder.glob("locales/*.po"))
    assert present == (SHIPPED if len(strings) else []), "run: make catalogues"
    for language in present:
        catalog = catalogues.read(folder / "locales" / f"{language}.po")
        assert not list(differences(catalog)), language
        assert not gaps(catalog, strings), f"run `make catalogues`, and translate into {language}"


def catalog_of(messages):
    catalog = Catalog("de")
    for english, translation in messages.items():
        catalog.add(english, translation)
    return catalog


@pytest.mark.parametrize(
    "english, wrong",
    [
        ("Joining {room}.", "Betrete {Raum}."),
        ("Joining {room}.", "Betrete."),
        ("in {wait:duration}", "in {wait}"),
        ("Log out %(name)s", "%(name)s zu 100% abmelden"),
        ('See <a href="%(url)s">why</a>', 'Siehe <a href="%(url)s">warum'),
        ("see `feeds`", "siehe `Quellen`"),
        (("{count} feed", "{count} feeds"), ("{count} Feed", "Feeds")),
    ],
)
def test_a_wrong_translation_is_found(english, wrong):
    assert list(differences(catalog_of({english: wrong})))
    assert not list(differences(catalog_of({english: english})))


def test_a_missing_or_stale_translation_is_found():
    strings = catalog_of({"a": "", "b": "", "c": "", ("d", "ds"): ("", "")})
    catalog = catalog_of({"a": "A", "b": "", ("d", "ds"): ("D", ""), "gone": "G"})
    assert {forms[0] for _, forms in gaps(catalog, strings)} == {"b", "c", "d", "gone"}


def test_an_update_keeps_translations_and_changes_nothing_the_second_time(tmp_path):
    path = tmp_path / "locales/de.po"
    catalogues.write(path, catalog_of({"kept": "bleibt", "gone": "weg"}))
    strings = catalogues.extracted(CORE.parent / "plugins/minesweeper")
    strings.add("kept")
    catalogues.update(path, strings)
    first = path.read_text()
    catalogues.update(path, strings)
    assert path.read_text() == first and "bleibt" in first and "weg" not in first
    assert "Show the minesweeper board" in first and not re.search(r"\.py:\d", first)


# Where the bot's lines are made, less examples to type, files, and the command line's own.
SPEAKING = ("commands", "actions", "delivery")
IN_ENGLISH = {
    "actions/setup",
    "actions/moving_in",
    "actions/limnoria.py",
    "actions/app_syncs.py",
    "actions/resuming.py:what_came_back",
    "actions/flagged_export.py",
    "actions/plugin_info.py:Setting",
    "actions/subscription_settings.py:_SETTINGS",
    "commands/plugins.py:_VERBS",
    "actions/status.py:Overview",
    "actions/status.py:_NOT_RUNNING",
}
PROSE = re.compile(r"^(?!feedhost ).*[A-Za-z]{2,}[,:;]? [a-z]{2,} [a-z]{2,}|^[A-Z][a-z]+ ")
NOT_SHOWN = {*catalogues.MARKERS, "command", "Mistyped", "Job", "CancellableJob", "search"}


def unmarked(node):
    """Sentences that go through no marker, even on a branch that no test takes."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return []
    if isinstance(node, ast.Call):
        name = ast.unparse(node.func)
        if name.rpartition(".")[2] in NOT_SHOWN or name.startswith(("log.", "re.")):
            return []
    if isinstance(node, ast.Constant):
        return [node.value] if isinstance(node.value, str) and PROSE.search(node.value) else []
    return [text for child in ast.iter_child_nodes(node) for text in unmarked(child)]


def test_no_sentence_of_the_bot_is_unmarked():
    found = []
    for path in (path for package in SPEAKING for path in (CORE / package).rglob("*.py")):
        file = path.relative_to(CORE)
        source = path.read_text().split("\n")
        for node in ast.parse(path.read_bytes()).body:
            name = re.match(r"(?:class |def )?(\w*)", source[node.lineno - 1])[1]
            if not IN_ENGLISH & {str(file.parent), str(file), f"{file}:{name}"}:
                found += [(str(file), text) for text in unmarked(node)]
    assert not found
    assert unmarked(ast.parse('reply = f"Joining {room}." + _("Nothing will be lost.")')) == [
        "Joining "
    ]
