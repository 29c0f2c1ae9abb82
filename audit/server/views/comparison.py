"""What `audit compare` says, block for block, with the points of its charts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from audit.base.findings import Finding
from audit.record.folder import RunFolder
from audit.server.views.models import Point, Series, ViewModel

if TYPE_CHECKING:
    from audit.compare.compare import Comparison
    from audit.compare.estimates import Estimate
    from audit.report.markup import Block, Text


class Words(ViewModel):
    text: str
    tone: str | None = None
    """For a verdict: `good`, `plain` or `warn`."""


class Prose(ViewModel):
    kind: Literal["heading", "subheading", "paragraph", "aside", "caution"]
    words: list[Words]


class Grid(ViewModel):
    kind: Literal["table"] = "table"
    header: list[str]
    rows: list[list[list[Words]]]
    numeric: list[int]
    """The columns that hold numbers."""


class Chart(ViewModel):
    kind: Literal["scores", "curves", "profiles"]
    caption: str
    series: list[Series]
    """One for each group. In `scores`, the first point is the IQM and the others are seeds."""


class Compared(ViewModel):
    blocks: list[Prose | Grid | Chart]
    baselines: list[str]
    """The groups that can be the baseline."""
    findings: list[Finding]
    """Of damaged runs, whose seeds count as missing."""


def compared(folders: Sequence[RunFolder], baseline: str | None) -> Compared:
    from audit.compare.compare import compare
    from audit.compare.reading import read_evidence
    from audit.report.comparison_page import blocks

    if not folders:
        return Compared(blocks=[], baselines=[], findings=[])
    evidence = read_evidence([folder.path for folder in folders])
    comparison = compare(evidence.outcomes, baseline=baseline)
    return Compared(
        blocks=[part for block in blocks(comparison) for part in _convert(block, comparison)],
        baselines=[summary.name for ranking in comparison.rankings for summary in ranking.ranked],
        findings=evidence.findings,
    )


def _convert(block: "Block", comparison: "Comparison") -> Iterator[Prose | Grid | Chart]:
    from audit.report.markup import Bullets, Figure, Heading, Paragraph, Table

    match block:
        case Heading(level, text):
            yield Prose(kind="heading" if level == 2 else "subheading", words=_words(text))
        case Paragraph(text, role):
            yield Prose(kind="aside" if role == "aside" else "paragraph", words=_words(text))
        case Bullets(items):
            yield from (Prose(kind="caution", words=_words(item)) for item in items)
        case Table(header, rows, numeric):
            cells = [list(map(_words, row)) for row in rows]
            yield Grid(header=list(header), rows=cells, numeric=list(numeric))
        case Figure(file, caption):
            yield from _chart(comparison, file, caption)


def _words(text: "Text") -> list[Words]:
    return [
        Words(text=span)
        if isinstance(span, str)
        else Words(text=span.text, tone=getattr(span, "tone", None))
        for span in (text if isinstance(text, tuple) else (text,))
    ]


def _chart(comparison: "Comparison", file: str, caption: str) -> Iterator[Chart]:
    from audit.compare.estimates import Estimate
    from audit.report.comparison_page import MAX_DRAWN, MAX_ROWS_DRAWN, chart_files

    for ranking in comparison.rankings:
        files, ranked = chart_files(ranking), ranking.ranked
        if file == files.get("scores"):
            series = [
                _series(
                    summary.name,
                    enumerate([summary.curve[-1][1], *map(Estimate, summary.group.scores)]),
                )
                for summary in ranked[:MAX_ROWS_DRAWN]
            ]
            yield Chart(kind="scores", caption=caption, series=series)
        elif file == files.get("curves"):
            series = [_series(summary.name, summary.curve) for summary in ranked[:MAX_DRAWN]]
            yield Chart(kind="curves", caption=caption, series=series)
        elif file == files.get("profiles"):
            series = [_series(summary.name, summary.profile) for summary in ranked[:MAX_DRAWN]]
            yield Chart(kind="profiles", caption=caption, series=series)


def _series(name: str, estimates: Iterable[tuple[float, "Estimate"]]) -> Series:
    points = [
        Point(x=x, y=estimate.value, low=estimate.low, high=estimate.high)
        for x, estimate in estimates
    ]
    return Series(name=name, points=points)
