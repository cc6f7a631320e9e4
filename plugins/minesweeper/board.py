"""The rules. Cells are numbered row by row, from 0."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import permutations
from random import Random


@dataclass
class Board:
    rows: int
    columns: int
    mine_count: int
    mines: list[int] = field(default_factory=list)  # laid by the first dig
    opened: list[int] = field(default_factory=list)
    flags: list[int] = field(default_factory=list)

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def lost(self) -> bool:
        return not set(self.mines).isdisjoint(self.opened)

    @property
    def won(self) -> bool:
        return not self.lost and len(self.opened) == self.size - self.mine_count

    def around(self, cell: int) -> set[int]:
        row, column = divmod(cell, self.columns)
        return {
            near_row * self.columns + near_column
            for near_row in range(max(row - 1, 0), min(row + 2, self.rows))
            for near_column in range(max(column - 1, 0), min(column + 2, self.columns))
        } - {cell}

    def number(self, cell: int) -> int:
        return len(self.around(cell).intersection(self.mines))

    def lay(self, first: int, random: Random) -> None:
        """Lay mines so that the first dig opens an area, and reason alone clears the rest."""
        free = sorted(set(range(self.size)) - self.around(first) - {first})
        while True:
            self.mines = random.sample(free, self.mine_count)
            if Board(self.rows, self.columns, self.mine_count, self.mines)._solvable(first):
                return

    def dig(self, cell: int) -> None:
        """Open a cell. On a number with as many flags around it, open its other neighbours."""
        if cell not in self.opened:
            self._open({cell} - set(self.flags))
        elif len(self.around(cell).intersection(self.flags)) == self.number(cell):
            self._open(self.around(cell) - set(self.flags))

    def flag(self, cell: int) -> None:
        if cell in self.flags:
            self.flags.remove(cell)
        elif cell not in self.opened:
            self.flags.append(cell)

    def _open(self, cells: Iterable[int]) -> None:
        waiting = list(cells)
        while waiting:
            if (cell := waiting.pop()) not in self.opened:
                self.opened.append(cell)
                if cell not in self.mines and not self.number(cell):
                    waiting += self.around(cell)
        self.flags = [cell for cell in self.flags if cell not in self.opened]

    def _solvable(self, first: int) -> bool:
        self.dig(first)
        if self.won:
            return False  # There would be nothing left to play.
        while not self.won:
            safe, mined = self._deduce()
            if not safe and not mined:
                return False
            self.flags += mined
            self._open(safe)
        return True

    def _deduce(self) -> tuple[set[int], set[int]]:
        """The cells that one number, or two together, prove safe and prove mined."""
        known = {*self.opened, *self.flags}
        clues = [
            (unknown, self.number(cell) - len(self.around(cell).intersection(self.flags)))
            for cell in self.opened
            if (unknown := self.around(cell) - known)
        ]
        clues += [
            (outer - inner, more - fewer)
            for (inner, fewer), (outer, more) in permutations(clues, 2)
            if inner < outer
        ]
        safe = {cell for cells, mines in clues if not mines for cell in cells}
        return safe, {cell for cells, mines in clues if mines == len(cells) for cell in cells}
