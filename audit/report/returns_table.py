"""The paper's tables, as text that has no markup yet: methods by environments, and across them."""

from collections.abc import Callable, Iterable
from math import floor, log10
from typing import NamedTuple

from audit.compare.aggregate import Aggregate
from audit.compare.compare import Comparison, Ranking
from audit.compare.estimates import Estimate
from audit.compare.groups import Group
from audit.compare.summary import Summary
from audit.report.plots import STATISTIC_NAMES

MAX_COLUMNS = 5
"""With more environments than this, and than methods, they are the rows."""

Spell = Callable[[float], str]


class Cell(NamedTuple):
    value: str = "–"
    interval: str = ""
    remark: str = ""
    """What keeps it from being the result of all of its seeds."""


class Grid(NamedTuple):
    header: list[str]
    sections: list[list[tuple[str, list[Cell]]]]
    """Of rows, each with its name."""
    caption: str


def returns_table(comparison: Comparison) -> Grid:
    rankings, across = comparison.rankings, comparison.aggregate
    first = [each.name for each in across.methods] if across else []
    names = list(dict.fromkeys(first + [s.name for each in rankings for s in each.summaries]))
    counts = {len(group.seeds) for group in comparison.groups if not group.imported} or {0}
    usual = counts.pop() if len(counts) == 1 else 0
    columns = [_column(ranking, usual) for ranking in rankings]
    controls = ["chance", *(f"{name}, untrained" for name in names)]
    sections = [
        [(name, [own[part].get(name, Cell()) for own in columns]) for name in rows]
        for part, rows in enumerate(
            (names, [c for c in controls if any(c in e[1] for e in columns)])
        )
    ]
    kinds = {each.game.by_return for each in rankings}
    what = " or ".join(["Mean return"] * (True in kinds) + ["Score"] * (False in kinds))
    seeds = f"{usual} seeds" if usual > 1 else "seeds"
    caption = f"{what.capitalize()} of the frozen final exam: the mean over {seeds}"
    shown = any(cell.interval for _, cells in sections[0] for cell in cells)
    caption += ", with a 95% interval that allows for an unseen seed that fails." if shown else "."
    if any(group.imported for group in comparison.groups):
        caption += " Imported runs sat no exam: theirs is the return at the end of training."
    titles = [each.game.title for each in rankings]
    if len(titles) <= max(MAX_COLUMNS, len(names)):
        return Grid(["Method", *titles], list(filter(None, sections)), caption)
    rows = sections[0] + sections[1]
    turned = [(title, [cells[n] for _, cells in rows]) for n, title in enumerate(titles)]
    return Grid(["Environment", *(name for name, _ in rows)], [turned], caption)


def aggregates_table(across: Aggregate) -> Grid:
    rows = []
    for method in across.methods:
        cells = [cell_of(each, "{:.2f}".format) for each in method.figures.values()]
        fewest = min(len(group.scores) for group in method.groups)
        remarks = ["incomplete"] * (not method.complete) + ["1 seed"] * (fewest == 1)
        rows.append((f"{method.name} ({', '.join(remarks)})" if remarks else method.name, cells))
    bases = dict.fromkeys(each.basis for each in across.references.values())
    shown = any(cell.interval for _, cells in rows for cell in cells)
    intervals = (
        "95% intervals from a stratified bootstrap" if shown else "too few seeds for intervals"
    )
    caption = (
        f"Normalised scores over {len(across.references)} environments, with {intervals}. "
        f"The scores 0 and 1 are {', or '.join(bases)}."
    )
    return Grid(["Method", *STATISTIC_NAMES.values()], [rows], caption)


def speller(values: Iterable[float]) -> Spell:
    """Spells all with the decimals that the largest needs."""
    largest = max(map(abs, values), default=0) or 1
    if not 1e-4 <= largest < 1e9:
        return "{:.3g}".format
    decimals = 0 if largest >= 1000 else 1 if largest >= 10 else max(3, 2 - floor(log10(largest)))
    return lambda value: f"{value:z,.{decimals}f}"


def speller_of(ranking: Ranking) -> Spell:
    return speller([ranking.chance or 0, *(x for e in ranking.summaries for x in e.group.scores)])


def cell_of(found: Estimate | None, spell: Spell, remark: str = "") -> Cell:
    if found is None:
        return Cell(remark=remark)
    value, low, high = found
    interval = "" if low is None or high is None else f"[{spell(low)}, {spell(high)}]"
    return Cell(spell(value), interval, remark)


def _column(ranking: Ranking, usual: int) -> tuple[dict[str, Cell], dict[str, Cell]]:
    """The cells of its methods and of its controls, by the names of their rows."""
    spell = speller_of(ranking)

    def cell(each: Summary) -> Cell:
        return cell_of(each.mean, spell, _remark(each.group, usual))

    controls = {f"{each.name}, untrained": each.untrained for each in ranking.summaries}
    controls["chance"] = ranking.chance
    return (
        {each.name: cell(each) for each in ranking.summaries},
        {name: Cell(spell(value)) for name, value in controls.items() if value is not None},
    )


def _remark(group: Group, usual: int) -> str:
    counted, seeds = len(group.counted), len(group.seeds)
    if not group.examined:
        return "no exams"
    remarks = []
    if counted < seeds:
        remarks.append(f"{counted} of {seeds} seeds")
    elif counted == 1 or counted != usual:
        remarks.append("1 seed" if counted == 1 else f"{counted} seeds")
    lost = [s.status for s in group.counted if not (s.outcome and s.outcome.final)]
    words = ["unexamined" if status == "finished" else status for status in lost]
    return ", ".join(remarks + [f"{words.count(word)} {word}" for word in sorted(set(words))])
