"""The paper's tables as LaTeX. The file compiles by itself or inside a paper, with no package."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from audit.report.markup import one_line
from audit.report.returns_table import Cell, Grid

_OPENING = r"""% Written by `audit compare`. Compile this file, or \input it in a paper.
\expandafter\ifx\csname @nodocument\endcsname\relax\let\playauditend\relax\else
  \documentclass{article}\begin{document}\def\playauditend{\end{document}}
\fi
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}
\providecommand{\bottomrule}{\hline}"""
_ROWS_A_TABLE = 40
_COMMANDS = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum"}
_COMMANDS |= {"<": "textless", ">": "textgreater", "|": "textbar", "–": "textendash"}
_GREEK_NAMES = "alpha beta gamma delta epsilon zeta eta theta lambda mu pi rho sigma tau phi omega"
_GREEK = {
    unicodedata.lookup(f"greek small letter {name.replace('lambda', 'lamda')}"): name
    for name in _GREEK_NAMES.split()
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`'^~\"vc", strict=True))


def to_latex(grids: Sequence[Grid]) -> bytes:
    lines = [line for grid in grids for part in _pages(grid) for line in _table(part)]
    return "\n".join([_OPENING, *lines, r"\playauditend", ""]).encode("ascii")


def escaped(text: str) -> str:
    """In ASCII, which every engine and font takes."""
    return "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))


def _character(character: str) -> str:
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if character in "#$%&_{}":
        return f"\\{character}"
    if character in _COMMANDS:
        return f"\\{_COMMANDS[character]}{{}}"
    if character == '"':
        return r"\texttt{\char34}"
    if character in "-[]*`'!?":  # these join their neighbours, or the command before them
        return f"{character}{{}}" if character in "-`'!?" else f"{{{character}}}"
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    if (name := _GREEK.get(character)) is not None:
        return f"$\\{name}$"
    return character if character.isascii() else f"(U+{ord(character):04X})"


def _pages(grid: Grid) -> list[Grid]:
    """A table cannot break across pages."""
    rows = [row for section in grid.sections for row in section]
    if len(rows) <= _ROWS_A_TABLE:
        return [grid]
    starts = range(0, len(rows), _ROWS_A_TABLE)
    return [grid._replace(sections=[rows[n : n + _ROWS_A_TABLE]]) for n in starts]


def _table(grid: Grid) -> Iterator[str]:
    """Each interval stands below its value where the table is short, so that it stays narrow."""
    stacked = sum(map(len, grid.sections)) <= _ROWS_A_TABLE // 2
    yield from ("", r"\begin{table}[ht]", r"\centering\small", rf"\caption{{{_caption(grid)}}}")
    yield rf"\smallskip\begin{{tabular}}{{l{'r' * (len(grid.header) - 1)}}}"
    yield from (r"\toprule", _line(map(escaped, grid.header)))
    for section in grid.sections:
        yield r"\midrule"
        for name, cells in section:
            values, small = [_numbers(each.value) for each in cells], list(map(_small, cells))
            if not stacked:
                values = [f"{a} {b}".rstrip() for a, b in zip(values, small, strict=True)]
            yield _line([escaped(name), *values]) + "[-0.5ex]" * (stacked and any(small))
            if stacked and any(small):
                yield _line(["", *small]) + "[0.3ex]"
    yield from (r"\bottomrule", r"\end{tabular}", r"\end{table}")


def _caption(grid: Grid) -> str:
    return escaped(grid.caption).replace("-{}", "-")


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _small(cell: Cell) -> str:
    words = " ".join(filter(None, [_numbers(cell.interval), cell.remark and f"({cell.remark})"]))
    return rf"{{\scriptsize {words}}}" if words else ""


def _numbers(text: str) -> str:
    """Of our own, with true minus signs."""
    return re.sub(r"(?<!e)-", "$-$", text).replace("–", "--")
