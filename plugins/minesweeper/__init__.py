"""Minesweeper. Each room shares a board, which lives in state and so outlasts updates."""

import re
from collections import Counter
from dataclasses import asdict
from random import Random
from string import ascii_uppercase
from typing import Any

from feedhost.sdk import Call, Plugin, PluginError, Rights
from feedhost.sdk import gettext as _

from .board import Board

plugin = Plugin()

# Rows, columns and mines. Boards are wide and low, because a bot sends lines slowly.
LEVELS = {"easy": (4, 8, 5), "normal": (5, 10, 9), "hard": (6, 16, 20)}
TOP_PLAYERS = 5

_CELL = re.compile(r"([a-z])([0-9]{1,2})|([0-9]{1,2})([a-z])")
# Full-width forms line up even in a proportional font.
_WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


@plugin.command("mines", usage="[easy|normal|hard|stop|scores]")
def mines(call: Call) -> list[str]:
    """Show the minesweeper board, or start a game."""
    word = call.text.lower().removeprefix("new").strip()
    if word == "scores":
        return [_scores(call)]
    if word not in ("", "stop", *LEVELS):
        raise PluginError(
            _("say mines, with easy, normal, hard, stop or scores after it if you like.")
        )
    with plugin.state.edit(_key(call), {}) as game:
        if word == "stop":
            return [_stop(game, call)]
        if game and not call.text:
            return _draw(Board(**game["board"]))
        if game and game["players"]:
            raise PluginError(_("a game is under way: mines shows it, and mines stop ends it."))
        _start(game, word or "normal")
        return _draw(Board(**game["board"]))


@plugin.command("dig", usage="CELL...")
def dig(call: Call) -> list[str]:
    """Open minesweeper cells, as in: dig c3 d4. Dig a number to open all around it but flags."""
    with plugin.state.edit(_key(call), {}) as game:
        board = _board(game)
        before = len(board.opened)
        for cell in _cells(call.text, board):
            if not board.mines and cell not in board.flags:
                board.lay(cell, Random())
            board.dig(cell)
            if board.lost or board.won:
                break
        if not (gained := len(board.opened) - before):
            raise PluginError(_("nothing opened: that is flagged, or open already."))
        players = Counter(game["players"]) + Counter({call.sender: gained})
        game.update(board=asdict(board), players=players)
        if board.lost or board.won:
            game.clear()
    if board.lost:
        boom = _("Boom! {nick} hit a mine. Say mines to play again.")
        return _draw(board, boom.format(nick=call.sender))
    if board.won:
        with plugin.state.edit(_key(call, "scores"), {}) as scores:
            scores.update(Counter(scores) + players)
        return _draw(board, _("Cleared! Cells opened: {ranking}").format(ranking=_ranking(players)))
    return _draw(board)


@plugin.command("flag", usage="CELL...")
def flag(call: Call) -> list[str]:
    """Mark minesweeper cells as mines, or unmark them, as in: flag c3 d4."""
    with plugin.state.edit(_key(call), {}) as game:
        board = _board(game)
        before = _draw(board)
        for cell in _cells(call.text, board):
            board.flag(cell)
        game["board"] = asdict(board)
    heading, *rows = _draw(board)
    if changed := [row for row in rows if row not in before]:
        return [heading, *changed]
    raise PluginError(_("nothing to flag: that is open already."))


@plugin.self_check
def a_board_can_be_laid() -> None:
    board = Board(*LEVELS["easy"])
    board.lay(0, Random(0))
    board.dig(0)
    assert board.opened and not board.lost


def _key(call: Call, kind: str = "game") -> str:
    return f"{kind} {call.reply_to}"


def _start(game: dict[str, Any], level: str) -> None:
    game.update(board=asdict(Board(*LEVELS[level])), players={})


def _board(game: dict[str, Any]) -> Board:
    if not game:
        raise PluginError(_("there is no game here: say mines to start one."))
    return Board(**game["board"])


def _stop(game: dict[str, Any], call: Call) -> str:
    _board(game)
    players = game["players"]
    if call.room and players and call.sender not in players and call.rights < Rights.OPERATOR:
        raise PluginError(_("only its players and the room's operators can stop a game."))
    game.clear()
    return _("The game is over. Say mines to start another.")


def _scores(call: Call) -> str:
    if scores := plugin.state.get(_key(call, "scores")):
        return _("Cells opened in games won: {ranking}").format(ranking=_ranking(Counter(scores)))
    return _("No game has been won here yet.")


def _ranking(players: Counter[str]) -> str:
    return ", ".join(f"{name} {cells}" for name, cells in players.most_common(TOP_PLAYERS))


def _cells(text: str, board: Board) -> list[int]:
    last = f"{ascii_uppercase[board.columns - 1]}{board.rows}"
    unknown = PluginError(_("name cells by column and row, from A1 to {last}.").format(last=last))
    text = text.lower()
    if not text or _CELL.sub("", text).strip(" ,"):
        raise unknown
    cells = []
    for found in _CELL.finditer(text):
        column, row = ord(found[1] or found[4]) - ord("a"), int(found[2] or found[3]) - 1
        if column >= board.columns or not 0 <= row < board.rows:
            raise unknown
        cells.append(row * board.columns + column)
    return list(dict.fromkeys(cells))


def _draw(board: Board, note: str = "") -> list[str]:
    if not note:
        note = _("mines: {mines}, flags: {flags}").format(
            mines=board.mine_count, flags=len(board.flags)
        )
        note += "" if board.opened else " " + _("(dig c3 opens a cell; flag c3 marks a mine)")
    signs = "".join(_sign(board, cell) for cell in range(board.size))
    rows = [
        f"{row + 1}|{signs[row * board.columns :][: board.columns]}" for row in range(board.rows)
    ]
    heading = f"+|{ascii_uppercase[: board.columns]}"
    return [f"{heading.translate(_WIDE)} {note}", *(row.translate(_WIDE) for row in rows)]


def _sign(board: Board, cell: int) -> str:
    if cell in board.mines and (board.lost or board.won):
        return "X" if cell in board.opened else "*"
    if cell in board.opened:
        return str(board.number(cell) or ".")
    return "!" if cell in board.flags else "#"
