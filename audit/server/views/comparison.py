"""What `audit compare` says, block for block, with the points of its charts."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from audit.base.findings import Finding
from audit.server.views.models import Point, Series, ViewModel
from audit.server.views.run_index import Damage, key_of
from audit.tracker.finding import Found, find
from audit.tracker.listing import summarise

if TYPE_CHECKING:
    from audit.compare.groups import Group
    from audit.report.markup import Block, Text
    from audit.report.plots import Plot


class Words(ViewModel):
    text: str
    tone: str | None = None
    """For a verdict: `good`, `plain` or `warn`. For an interval, `quiet`."""


class Prose(ViewModel):
    kind: Literal["heading", "subheading", "paragraph", "aside", "caution"]
    words: list[Words]


class Grid(ViewModel):
    kind: Literal["table"] = "table"
    header: list[str]
    rows: list[list[list[Words]]]
    numeric: list[int]
    """The columns that hold numbers."""


class Styled(Series):
    style: int
    """The same for a method in every chart."""


class Chart(ViewModel):
    kind: Literal["scores", "curves", "profiles"]
    title: str
    caption: str
    across: str
    """What the horizontal axis measures."""
    steps: bool
    """Whether each value holds until the next."""
    series: list[Styled]
    """One for each group. In `scores`, the first point is an estimate and the others are seeds."""


class Member(ViewModel):
    seed: int | None
    status: str
    key: str | None
    """None for a seed that has no run."""


class Members(ViewModel):
    group: str
    game: str
    seeds: list[Member]


class Compared(ViewModel):
    blocks: list[Prose | Grid | Chart]
    baselines: list[str]
    """The groups that can be the baseline."""
    groups: list[Members]
    findings: list[Finding]
    """Of damaged runs, which are not counted."""


def compared(paths: Sequence[Path], root: Path, damage: Damage, baseline: str | None) -> Compared:
    from audit.compare.compare import compare
    from audit.compare.reading import filtered_out, read_evidence, unread_account
    from audit.report.comparison_page import blocks
    from audit.report.plots import Plots
    from audit.tracker.curves import TRAINING_RETURN

    known = [finding for path in paths for finding in damage.get(path, ())]
    if not (sound := [path for path in paths if path not in damage]):
        return Compared(blocks=[], baselines=[], groups=[], findings=known)
    evidence = read_evidence(Found.of(sound), [TRAINING_RETURN])
    accounts = evidence.accounts + [unread_account(path) for path in paths if path in damage]
    accounts += filtered_out(find([root]), Found.of(paths))
    comparison = compare(evidence.outcomes, accounts, baseline)
    plots = {each.file: each for each in Plots(comparison)}
    keys = {summarise(path)["run"]: key_of(path, root) for path in sound}
    return Compared(
        blocks=[part for block in blocks(comparison) for part in _convert(block, plots)],
        baselines=list(dict.fromkeys(s.name for each in comparison.rankings for s in each.ranked)),
        groups=[_members(group, keys) for group in comparison.groups],
        findings=known + evidence.findings,
    )


def _members(group: "Group", keys: Mapping[str, str]) -> Members:
    seeds = [(each.number, each.status, each.outcome) for each in group.seeds]
    seeds += [(run.seed, f"set aside: {why}", run) for run, why in group.set_aside]
    return Members(
        group=group.name,
        game=group.design.game.title,
        seeds=[
            Member(seed=number, status=status, key=keys.get(run.run) if run else None)
            for number, status, run in seeds
        ],
    )


def _convert(block: "Block", plots: Mapping[str, "Plot"]) -> Iterator[Prose | Grid | Chart]:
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
        case Figure(file):
            yield from _charts(plots[file])


def _words(text: "Text") -> list[Words]:
    from audit.report.markup import Quiet

    return [
        Words(text=span)
        if isinstance(span, str)
        else Words(
            text=span.text, tone="quiet" if type(span) is Quiet else getattr(span, "tone", None)
        )
        for span in (text if isinstance(text, tuple) else (text,))
    ]


def _charts(plot: "Plot") -> Iterator[Chart]:
    panels = plot.panels()
    for panel in panels:
        is_profile = plot.stem.endswith("profiles")
        yield Chart(
            kind="scores" if panel.kind == "rows" else "profiles" if is_profile else "curves",
            title=panel.across if panels[1:] else plot.title,
            caption=plot.caption,
            across=panel.across,
            steps=panel.kind == "steps",
            series=[
                Styled(name=name, style=style, points=[Point(**e._asdict()) for e in points])
                for name, style, points in panel.series
            ],
        )
