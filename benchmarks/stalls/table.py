"""The targets, and a row of Markdown for each scenario."""

from typing import NamedTuple

from benchmarks.report import amount

MOST_SECONDS = 1
MOST_MEGABYTES = 250
HEADER = (
    "| Row | Served to said | Fetched late by | `feeds` | PSS of all | Largest RSS "
    "| The row's own figures | Met |\n" + "| --- " * 8 + "|"
)


class Over(float):
    """The seconds that were waited for something that did not come."""


class Figure(NamedTuple):
    text: str
    met: bool = True


def figure(label, value, unit="s", most=float("inf"), least=float("-inf")):
    """`label` has a `{}` for the value."""
    if isinstance(value, Over):
        return Figure(label.format(f"over {amount(value, unit)}"), met=False)
    return Figure(label.format(amount(value, unit).strip()), least <= value <= most)


def count(label, got, wanted):
    return Figure(label.format(f"{got:,} of {wanted:,}"), got == wanted)


def worst(delays):
    return max(delays, key=lambda delay: (isinstance(delay, Over), delay))


def print_row(name, setting, own):
    bystander, memory = setting.bystander, setting.memory
    delays = bystander.announcements, bystander.fetches, bystander.replies
    shared = [figure("{}", worst(each), most=MOST_SECONDS) for each in delays]
    shared += [figure("{}", peak, "MB", most=MOST_MEGABYTES) for peak in (memory.pss, memory.rss)]
    own = [*own, *(Figure(trouble, met=False) for trouble in setting.troubles)]
    met = Figure("yes") if all(each.met for each in shared + own) else Figure("no", met=False)
    _print(name, *map(_marked, shared), "; ".join(map(_marked, own)), _marked(met))


def print_failure(name, error):
    _print(name, *[""] * 5, f"**Not measured:** {' '.join(str(error).split())[:400]}", "**no**")


def _marked(each):
    return each.text if each.met else f"**{each.text}**"


def _print(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)
