"""Writes the man page and the shell completions: `python packaging/manuals.py /usr/local/share`."""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from feedhost import __version__
from feedhost.cli import feedhost

COMPLETIONS = {
    "bash-completion/completions/feedhost": BashComplete,
    "zsh/vendor-completions/_feedhost": ZshComplete,
    "fish/vendor_completions.d/feedhost.fish": FishComplete,
}
CLOSING = r""".SH FILES
.TP
.I ~/.local/share/feedhost
The home, unless \-\-home or FEEDHOST_HOME names another. The system service has /var/lib/feedhost.
.TP
.I feedhost.toml
The config, in the home. \fBfeedhost init\fR writes one that explains itself.
.SH SIGNALS
.TP
.B SIGHUP
Read the config again.
.TP
.B SIGTERM, SIGINT
Stop cleanly. A second one stops at once.
.SH EXIT STATUS
0 for success, 1 for a failure, and 2 for a mistake in the command line.
"""


def man_page() -> str:
    root = click.Context(feedhost, info_name="feedhost", **feedhost.context_settings)
    lines = [
        f'.TH FEEDHOST 1 "" "feedhost {__version__}" "User Commands"',
        ".nh\n.ad l\n.SH NAME",
        rf"feedhost \- {_escaped(feedhost.get_short_help_str(100).rstrip('.'))}",
        f".SH SYNOPSIS\n{_usage(root)}\n.SH DESCRIPTION",
        *_described(root),
        ".SH COMMANDS",
    ]
    for context in _commands(root):
        lines += [f".SS {_usage(context)}", *_described(context)]
    return "\n".join([*lines, CLOSING])


def _commands(parent: click.Context) -> Iterator[click.Context]:
    if isinstance(group := parent.command, click.Group):
        for name in group.list_commands(parent):
            if (command := group.get_command(parent, name)) and not command.hidden:
                context = click.Context(command, parent, name, **command.context_settings)
                yield context
                yield from _commands(context)


def _usage(context: click.Context) -> str:
    return _escaped(
        " ".join([context.command_path, *context.command.collect_usage_pieces(context)])
    )


def _described(context: click.Context) -> Iterator[str]:
    for paragraph in inspect.cleandoc(context.command.help or "").partition("\f")[0].split("\n\n"):
        text = _escaped(paragraph.removeprefix("\b\n"))
        yield f".PP\n.nf\n{text}\n.fi" if paragraph.startswith("\b") else f".PP\n{text}"
    for parameter in context.command.params:
        if record := parameter.get_help_record(context):
            yield ".TP\n\\fB{}\\fR\n{}".format(*map(_escaped, record))


def _escaped(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace('"', r"\(dq")
    text = "".join(c if c.isascii() else rf"\[u{ord(c):04X}]" for c in text)
    return "\n".join(rf"\&{line}" for line in text.split("\n"))


def write_all(share: Path) -> None:
    files = {"man/man1/feedhost.1": man_page()}
    for name, shell in COMPLETIONS.items():
        files[name] = shell(feedhost, {}, "feedhost", "_FEEDHOST_COMPLETE").source()
    for name, text in files.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_text(text)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_all(Path(sys.argv[1]))
