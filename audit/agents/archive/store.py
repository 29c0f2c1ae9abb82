"""The cells of an archive, and how often each view was seen, in a bounded amount of memory.

A cell is a level, one view of where and one of what. Choosing takes the same time at any size: it
ranks a shortlist together with the next stretch of a sweep through all cells. Counts only rise,
so a cell that falls off a shortlist can wait until the sweep brings it back.
"""

from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import zstandard
from numpy.typing import NDArray

from audit.agents.archive.cells import VIEW_BITS, Situation
from audit.envs.routes import Place

PARTS = 2
_SHORTLIST, _SWEEP = 128, 1024
_KEPT = 0.9  # the share of a full archive that survives an eviction
_CELL = np.dtype([("level", "<u4"), ("views", "<u4", PARTS), ("returns", "<u4"), ("way", "<u4", 5)])
_DEPTH = 2  # the column of `way`


class Way(NamedTuple):
    """The shortest known way to a cell."""

    episode: int
    steps: int
    depth: int
    """Actions from power-on."""
    look: int
    """A hash of the situation at its end."""
    dwell: int
    """Actions for which that situation has lasted."""

    @property
    def place(self) -> Place:
        return Place(self.episode, self.steps)


Cell = tuple[int, int, int]


class Store:
    def __init__(self, capacity: int) -> None:
        self.evicted = 0
        self._cells: NDArray[Any] = np.zeros(capacity, _CELL)
        self._rows: dict[int, int] = {}
        self._seen = np.zeros((PARTS, 1 << VIEW_BITS), np.uint32)
        """For each view, the rounds in which it was seen and the returns that were made for it."""
        self._counted = np.zeros(self._seen.shape, bool)
        self._shortlists: dict[tuple[int, int], list[int]] = {}
        """Rows, by level and part."""
        self._swept = 0

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def levels(self) -> list[int]:
        return sorted({level for level, _ in self._shortlists})

    def begin_round(self) -> None:
        self._counted[:] = False

    def see(self, situation: Situation) -> Cell:
        """Counts its views, once a round. Its cell is made of the rarest view of each part."""
        rarest = []
        for part, views in enumerate(situation[1:]):
            seen, counted = self._seen[part], self._counted[part]
            counts = seen[views] + ~counted[views]
            seen[views], counted[views] = counts, True
            rarest.append(int(views[counts.argmin()]))
        return situation.level, rarest[0], rarest[1]

    def wants(self, cell: Cell, depth: int) -> bool:
        row = self._rows.get(_key(*cell))
        return row is None or bool(depth < self._cells["way"][row, _DEPTH])

    def keep(self, cell: Cell, way: Way) -> None:
        if (row := self._rows.get(_key(*cell))) is not None:
            self._cells["way"][row] = way
            return
        if len(self) == len(self._cells):
            self._evict()
        row = self._rows[_key(*cell)] = len(self)
        self._cells[row] = cell[0], cell[1:], 0, way
        for part in range(PARTS):
            shortlist = self._shortlists.setdefault((cell[0], part), [])
            shortlist.append(row)
            if len(shortlist) > 2 * _SHORTLIST:
                self._rank(cell[0], part, np.array(shortlist))

    def choose(self, level: int, part: int) -> Way:
        """The way to the level's cell whose view of this part is rarest. It counts as a return."""
        swept = np.arange(self._swept, self._swept + min(_SWEEP, len(self))) % len(self)
        self._swept = int(swept[-1]) + 1
        candidates = swept[self._cells["level"][swept] == level]
        row = self._rank(level, part, np.union1d(self._shortlists[level, part], candidates))[0]
        self._cells["returns"][row] += 1
        self._seen[part, self._cells["views"][row, part]] += 1
        return Way(*self._cells["way"][row].tolist())

    def save(self) -> bytes:
        listed = [(*key, row) for key, rows in self._shortlists.items() for row in rows]
        cells = self._cells[: len(self)]
        arrays = {name: np.ascontiguousarray(cells[name]) for name in _CELL.names or ()} | {
            "seen": self._seen,
            "shortlists": np.array(sorted(listed), np.uint32),
            "counters": np.array((self._swept, self.evicted)),
        }
        return zstandard.compress(safetensors.numpy.save(arrays), 1)

    def load(self, data: bytes) -> None:
        arrays = safetensors.numpy.load(zstandard.decompress(data))
        for name in _CELL.names or ():
            self._cells[name][: len(arrays[name])] = arrays[name]
        self._index(len(arrays["level"]))
        self._seen[:] = arrays["seen"]
        self._swept, self.evicted = arrays["counters"].tolist()
        for level, part, row in arrays["shortlists"].tolist():
            self._shortlists.setdefault((level, part), []).append(row)

    def _rank(self, level: int, part: int, rows: NDArray[np.intp]) -> list[int]:
        """Makes a shortlist: the rarest first, then the least returned to, then the newest."""
        counts = self._seen[part, self._cells["views"][rows, part]]
        order = np.lexsort((-rows, self._cells["returns"][rows], counts))
        shortlist: list[int] = rows[order[:_SHORTLIST]].tolist()
        self._shortlists[level, part] = shortlist
        return shortlist

    def _evict(self) -> None:
        """Drops the most familiar cells of the most crowded levels."""
        cells = self._cells
        familiarity = self._seen[np.arange(PARTS), cells["views"]].min(axis=1)
        order = np.lexsort((-np.arange(len(cells)), familiarity, cells["level"]))
        levels = cells["level"][order]
        rank = np.arange(len(cells)) - np.searchsorted(levels, levels)
        kept = np.sort(order[rank.argsort(kind="stable")[: int(_KEPT * len(cells))]])
        self.evicted += len(cells) - len(kept)
        cells[: len(kept)] = cells[kept]
        self._index(len(kept))
        levels, self._shortlists = cells["level"][: len(kept)], {}
        for level in np.unique(levels).tolist():
            for part in range(PARTS):
                self._rank(level, part, np.flatnonzero(levels == level))

    def _index(self, count: int) -> None:
        cells = self._cells[:count]
        keys = _key(cells["level"].astype(np.int64), *cells["views"].astype(np.int64).T)
        self._rows.clear()
        self._rows.update(zip(keys.tolist(), range(count), strict=True))


def _key(level: Any, where: Any, what: Any) -> Any:
    """Packs a cell into one number, or columns of cells into a column of them."""
    return (level << VIEW_BITS | where) << VIEW_BITS | what
