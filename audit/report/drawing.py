"""What all charts share. Equal figures give equal bytes, whatever the user's matplotlibrc."""

import io
import platform
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib import ft2font
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, MaxNLocator

from audit.report.markup import one_line

INK, MUTED, RULE = "#1d2630", "#586573", "#dbe0e6"

_STYLE: dict[str, Any] = {
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "playaudit",
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.handletextpad": 0.3,
    "legend.columnspacing": 1.2,
    "xtick.color": MUTED,
    "ytick.left": False,
    "ytick.labelcolor": INK,
}
_FOR_PRINT: dict[str, Any] = {
    "font.size": 8,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.labelcolor"), "black"),
}
_NO_METADATA = {"svg": ("Creator", "Date", "Format", "Type"), "pdf": ("CreationDate",)}

Figures = Iterable[tuple[str, Figure]]
"""By their files' names. They must be made as they are asked for, which is when the style holds."""


def chart_library() -> dict[str, str]:
    """What the charts' bytes depend on, apart from the contents and playaudit."""
    version = matplotlib.__version__
    if ft2font.__freetype_build_type__ != "local":  # text is measured by the system's FreeType
        version += f"+freetype{ft2font.__freetype_version__}"
    return {"matplotlib": version, "architecture": platform.machine()}


def to_svgs(figures: Figures) -> dict[str, bytes]:
    with _styled({}):
        return {file: _saved(figure, "svg") for file, figure in figures}


def to_pdfs(figures: Figures) -> dict[str, bytes]:
    with _styled(_FOR_PRINT):
        return {file: _saved(figure, "pdf") for file, figure in figures}


def number_ticks(axis: Axis, ticks: int, whole: bool = False) -> None:
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10], integer=whole))
    axis.set_major_formatter(_Compact())


def compact(value: float, digits: int = 4) -> str:
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if unit <= abs(value) < 1000 * unit:
            return f"{value / unit:.{digits}g}{suffix}"
    return f"{value:.{digits}g}"


def shortened(text: str, limit: int) -> str:
    """Keeps both ends, since names often differ only in their last part."""
    line = one_line(text).replace("\ufffe", "").replace("\uffff", "")  # XML cannot hold these
    return line if len(line) <= limit else f"{line[: limit // 2 - 1]}…{line[-(limit // 2) :]}"


class _Compact(Formatter):
    """With as many digits as it takes to spell each tick truly."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return compact(x)

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        slack = 1e-3 * abs(values[1] - values[0]) if len(values) > 1 else 0
        ticks = [0.0 if abs(value) <= slack else value for value in values]
        enough = (
            n for n in range(4, 16) if all(abs(float(f"{t:.{n}g}") - t) <= slack for t in ticks)
        )
        digits = next(enough, 4)
        return [compact(tick, digits) for tick in ticks]


@contextmanager
def _styled(more: Mapping[str, Any]) -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE, dict(more)]), warnings.catch_warnings():
        # Text stays text, so the reader's fonts supply what matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _saved(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, metadata=dict.fromkeys(_NO_METADATA[kind]))
    return file.getvalue()
