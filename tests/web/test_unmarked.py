"""No source of a page has words that gettext would miss, on any branch."""

import json
import re
from pathlib import Path

import pytest

from feedhost import web
from feedhost.web.script_words import script_words
from tests.web import unmarked

WEB = Path(web.__file__).parent
PYTHON = [
    "pages/**/*.py",
    "listing.py",
    "routing.py",
    "context.py",
    "publishing.py",
    "item_text.py",
]
SOURCES = [
    ("templates/**/*.html", unmarked.in_template),
    ("static/*.js", unmarked.in_script),
    *((pattern, unmarked.in_python) for pattern in PYTHON),
]


@pytest.mark.parametrize(("pattern", "find"), SOURCES, ids=[pattern for pattern, _ in SOURCES])
def test_every_word_is_marked(pattern, find):
    found = {str(path.relative_to(WEB)): find(path.read_text()) for path in WEB.glob(pattern)}
    assert found
    missed = [f"{name}: {text}" for name, texts in found.items() for text in texts]
    assert not missed, "\n".join(missed)


@pytest.mark.parametrize(
    ("find", "source", "missed"),
    [
        (unmarked.in_page, "<p>⟦Šáṽé⟧ <b>now</b> <code>login</code></p>", "now"),
        (unmarked.in_page, "<a title='Close'>⟦Šáṽé⟧</a>", "Close"),
        (unmarked.in_page, "<a aria-label='Close'></a>", "Close"),
        (unmarked.in_page, "<input placeholder='Search'>", "Search"),
        (unmarked.in_page, """<meta name="words" content='{"undo": "Undo"}'>""", "Undo"),
        (unmarked.in_template, "{% if rare %}<p>{{ n }} left</p>{% endif %}", "left"),
        (unmarked.in_template, '<p>{{ _("Yes") if a else "never" }}</p>', "never"),
        (unmarked.in_template, '{{ button("save", "Save it") }}', "Save it"),
        (unmarked.in_python, 'back(f"Removed {name}.", _("Saved."))', "Removed {}."),
        (unmarked.in_script, 'tell(ok ? words.saved : "It failed.");', "It failed."),
        (unmarked.in_script, "button.textContent = `${n} new`;", "${n} new"),
    ],
)
def test_a_missed_word_is_found(find, source, missed):
    assert find(source) == [missed]


def test_the_page_has_just_the_words_that_scripts_use():
    scripts = "".join(path.read_text() for path in WEB.glob("static/*.js"))
    assert set(re.findall(r"\bwords\.(\w+)", scripts)) == json.loads(script_words("en")).keys()
