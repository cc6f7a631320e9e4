"""Prints each figure as a row of a Markdown table, as soon as it is known."""

HEADER = "| Work | feedhost | Peer | Ratio | Target | Met |\n| --- | --- | --- | --- | --- | --- |"


def amount(value, unit):
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def versus(work, ours, peer, theirs, unit="s", times=2):
    """Less is better, and the target is `times` less than the peer."""
    ratio = theirs / ours
    target = (f"{times}x", _met(ratio >= times)) if times else ("", "")
    _row(work, amount(ours, unit), f"{peer}, {amount(theirs, unit)}", f"{ratio:.1f}x", *target)


def alone(work, ours, unit="s", most=None, least=None):
    target = "", ""
    if most:
        target = f"under {amount(most, unit)}", _met(ours < most)
    elif least:
        target = f"over {amount(least, unit)}", _met(ours > least)
    _row(work, amount(ours, unit), "", "", *target)


def _met(met):
    return "yes" if met else "**no**"


def _row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)
