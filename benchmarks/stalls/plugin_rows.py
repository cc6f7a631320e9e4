"""Rows in which a plugin misbehaves."""

import time

from benchmarks.stalls.bystander import PATIENCE, delay
from benchmarks.stalls.feeds import item
from benchmarks.stalls.setting import BUSY, Setting
from benchmarks.stalls.table import MOST_SECONDS, figure, worst

SLOW = f"""
@plugin.after_store()
def dawdle(feed, item):
    if item.title.startswith("many") and item.title != "many #0.":
        plugin.say("net/{BUSY}", "dawdling", wait=False)
        time.sleep(60)
"""
QUICK = f"""
@plugin.after_store()
def tell(feed, item):
    if item.title.startswith("calm"):
        plugin.say("net/{BUSY}", item.title)
"""
PRINTING = """
@plugin.command("babble")
def babble(call):
    while True:
        print("and so on")
"""


def slow_hook(bench):
    """One plugin's `after_store` takes a minute for each of 100 items. Another's is quick."""
    with Setting(bench) as setting:
        _install(setting, "slow", SLOW)
        _install(setting, "quick", QUICK)
        feed, served = setting.followed_feed("many"), setting.bystander.served
        setting.start()
        setting.need(lambda: setting.heard.items(BUSY, "calm"), "the quick plugin")
        with setting.measuring():
            first = len(served)
            feed.publish([item(feed.name, number) for number in range(1, 101)])
            setting.need(lambda: setting.heard.first(BUSY, "dawdling"), "the slow hook", PATIENCE)
            setting.wait(5)
            numbers = range(first, len(served))
            setting.until(lambda: {*numbers} <= {*setting.heard.items(BUSY, "calm")}, PATIENCE)
            said = setting.heard.items(BUSY, "calm")
            waited = worst(delay(served[number], said.get(number)) for number in numbers)
    return setting, [figure("served to the other plugin's line {}", waited, most=MOST_SECONDS)]


def printing_plugin(bench):
    """A plugin's command prints without end."""
    with Setting(bench) as setting:
        _install(setting, "printing", PRINTING)
        setting.start()
        daemon, log = setting.processes()[0], setting.daemons[0].log
        with setting.measuring():
            setting.say("babble")
            setting.need(lambda: "and so on" in "".join(log), "the plugin to print", PATIENCE)
            started, before = time.monotonic(), sum(daemon.cpu_times()[:2])
            setting.wait(5)
            share = (sum(daemon.cpu_times()[:2]) - before) / (time.monotonic() - started)
    return setting, [figure("the daemon takes {} of a core", share * 100, "%", most=15)]


def _install(setting, name, hooks):
    folder = setting.folder / name
    folder.mkdir()
    (folder / "plugin.toml").write_text(
        f'name = "{name}"\nversion = "1"\napi = 1\ndescription = "For a benchmark"\n'
    )
    (folder / "__init__.py").write_text(
        f"import time\nfrom feedhost.sdk import Plugin\n\nplugin = Plugin()\n{hooks}"
    )
    setting.command("plugin", "install", folder)
