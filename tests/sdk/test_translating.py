"""A plugin's own catalogues, in the test harness."""

from feedhost.sdk.testing import FakeHost

CODE = '''
from feedhost.sdk import Plugin, gettext as _, ngettext

plugin = Plugin()

@plugin.command("count", usage="NUMBER|all")
def count(call):
    """Count sheep."""
    yield ngettext("{n} sheep", "{n} sheep", int(call.text)).format(n=call.text)
    yield _("Good night, {nick}").format(nick=call.sender)

@plugin.timer(60)
def remind():
    plugin.say("net/#other", _("Count sheep."))
'''
GERMAN = """
msgid ""
msgstr "Content-Type: text/plain; charset=utf-8\\nPlural-Forms: nplurals=2; plural=(n != 1);\\n"

msgid "{n} sheep"
msgid_plural "{n} sheep"
msgstr[0] "{n} Schaf"
msgstr[1] "{n} Schafe"

msgid "Count sheep."
msgstr "Zählt Schafe."

msgctxt "usage"
msgid "NUMBER"
msgstr "ZAHL"

msgid "Good night, {nick}"
msgstr "Gute Nacht, {Name}"
"""


def write_plugin(folder):
    (folder / "locales").mkdir(parents=True)
    (folder / "plugin.toml").write_text(
        'name = "sheep"\nversion = "1"\napi = 1\ndescription = "Sheep"'
    )
    (folder / "__init__.py").write_text(CODE)
    (folder / "locales/de.po").write_text(GERMAN)
    (folder / "locales/fr.po").write_text("broken")
    return folder


def test_a_plugin_answers_in_the_language_of_the_room(tmp_path):
    host = FakeHost(write_plugin(tmp_path))
    assert host.command("count 1", language="de") == ["1 Schaf", "Good night, alice"]
    answers = [host.command("count 2", language=code)[0] for code in ("de_AT", "en", "fr", "ja")]
    assert answers == ["2 Schafe", "2 sheep", "2 sheep", "2 sheep"]
    assert host.help("count", language="de") == "count ZAHL|all: Zählt Schafe."
    host.tick()
    assert host.said == [("net/#other", "Count sheep.")]
