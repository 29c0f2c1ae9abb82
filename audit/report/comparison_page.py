"""A comparison in words and tables: the same blocks make the terminal, Markdown and HTML."""

from collections.abc import Iterable, Iterator, Sequence

from audit.base.wording import count
from audit.compare.aggregate import Aggregate
from audit.compare.cautions import Caution
from audit.compare.compare import Comparison, Ranking
from audit.compare.contrasts import BETTER, INCOMPLETE, NOT_DISTINGUISHABLE, WORSE, Contrast
from audit.compare.estimates import FEWEST_SEEDS, RESAMPLES, Estimate
from audit.compare.groups import Group
from audit.compare.summary import Progress, Summary
from audit.report.markup import (
    Badge,
    Block,
    Bullets,
    Figure,
    Heading,
    Page,
    Paragraph,
    Quiet,
    Table,
    Text,
)
from audit.report.plots import MAX_LINES, Plot, Plots
from audit.report.returns_table import (
    Cell,
    Grid,
    Spell,
    aggregates_table,
    returns_table,
    speller,
    speller_of,
)

_LONGEST_VERDICT = 160
_SCORES = {
    False: "On a Game Boy game, a run's score is its pass rate in the final sitting, averaged over "
    "all of the game's milestones. What it did not discover counts 0, as does a run that failed.",
    True: "On an environment, a run's score is its mean return in the final sitting. A run that "
    "failed gets the lowest mean return there is, of a policy, an untrained one or chance.",
}


def comparison_page(comparison: Comparison, with_charts: bool = True) -> Page:
    names = {group.design.experiment for group in comparison.groups}
    title = names.pop() if len(names) == 1 else f"{len(names):,} experiments compared"
    return Page(title, [b for b in blocks(comparison) if with_charts or not isinstance(b, Figure)])


def blocks(comparison: Comparison, with_table: bool = True) -> Iterator[Block]:
    plots = Plots(comparison)
    if with_table and len(comparison.rankings) > 1:
        yield Heading(2, "Methods by environments")
        yield from grid_blocks(returns_table(comparison))
    yield from _cautions(comparison.cautions)
    if comparison.aggregate:
        yield from _across(comparison.aggregate)
        yield from _figures(plots.across(comparison.aggregate))
    for ranking in comparison.rankings:
        yield Heading(2, f"Comparison on {ranking.game.title}")
        yield Paragraph(headline(ranking))
        yield _returns(ranking) if ranking.game.by_return else _scores(ranking)
        yield from _contrasts(ranking.contrasts)
        yield from _cautions(ranking.cautions)
        yield from _figures(plots.within(ranking))
        if ranking.game.milestones:
            yield from _milestones(ranking)
    kinds = sorted({ranking.game.by_return for ranking in comparison.rankings})
    yield Paragraph(
        f"{' '.join(_SCORES[by_return] for by_return in kinds)} IQM is the interquartile mean. "
        f"Intervals need {FEWEST_SEEDS} seeds. They come from {RESAMPLES:,} resamples (bootstrap "
        f"seed {comparison.seed}), and allow for a seed that does worse or better than any that "
        "was run. p is Mann and Whitney's, corrected across the pairs of its table.",
        "aside",
    )


def grid_blocks(grid: Grid) -> Iterator[Block]:
    def text(cell: Cell) -> Text:
        more = [Quiet(cell.interval)] * bool(cell.interval)
        return cell.value, *more, *[Badge(f"({cell.remark})", "warn")] * bool(cell.remark)

    rows = [(name, *map(text, cells)) for section in grid.sections for name, cells in section]
    yield Table(grid.header, rows, range(1, len(grid.header)))
    yield Paragraph(grid.caption, "aside")


def headline(ranking: Ranking) -> str:
    return _verdict([[each.group] for each in ranking.ranked], ranking.contrasts)


def overall_headline(across: Aggregate) -> str:
    own = [each.groups for each in across.methods if not each.groups[0].imported]
    covered = len(across.references)
    part = f" This covers {covered} of {across.games} environments." * (covered < across.games)
    return _verdict(own, across.contrasts) + part


def _verdict(ranked: Sequence[Sequence[Group]], contrasts: Sequence[Contrast]) -> str:
    if len(ranked) < 2:
        return f"{'Only one' if ranked else 'No'} group has exams, so there is nothing to rank."
    verdicts = [each.verdict for each in contrasts]
    decided = [each for each in contrasts if each.verdict in (BETTER, WORSE)]
    if set(verdicts) == {INCOMPLETE}:
        return "There is no verdict yet, since seeds are missing or unfinished."
    waiting = verdicts.count(INCOMPLETE)
    rest = f" {count(waiting, 'pair')} must wait for missing seeds." if waiting else ""
    if set(verdicts) == {NOT_DISTINGUISHABLE}:
        return "The groups are not distinguishable on this evidence: their order may be luck."
    if not decided:
        return f"No group is shown to be ahead: their order may be luck.{rest}"
    beaten: dict[str, list[str]] = {}
    for each in decided:
        winner, loser = (each.first, each.second)[:: 1 if each.verdict == BETTER else -1]
        beaten.setdefault(winner, []).append(loser)
    winners: dict[str, list[str]] = {}
    for winner, losers in beaten.items():
        everyone = len(losers) == len(ranked) - 1 > 1
        winners.setdefault("every other group" if everyone else " and ".join(losers), []).append(
            winner
        )
    found = "; ".join(
        f"{' and '.join(names)} {'are' if names[1:] else 'is'} better than {losers}"
        for losers, names in winners.items()
    )
    if len(found) > _LONGEST_VERDICT:
        found = f"Groups differ in {len(decided)} of {len(verdicts)} pairs"
    if any(pair.unequal for pair in decided):
        found += ", but not on equal terms"
    seeds = (seed for method in ranked for group in method for seed in group.counted)
    if failed := sum(not (seed.outcome and seed.outcome.final) for seed in seeds):
        found += f". This counts {count(failed, 'run')} with no final sitting as lowest"
    return f"{found}.{rest}"


def _across(across: Aggregate) -> Iterator[Block]:
    yield Heading(2, "Across environments")
    yield Paragraph(overall_headline(across))
    yield from grid_blocks(aggregates_table(across))
    yield from _contrasts(across.contrasts)
    rows = [
        (title, *map(speller([low, high]), (low, high)), basis)
        for title, (low, high, basis) in across.references.items()
    ]
    yield Table(("Environment", "Counts as 0", "Counts as 1", "These are"), rows, (1, 2))


def _returns(ranking: Ranking) -> Table:
    spell = speller_of(ranking)

    def row(each: Summary) -> tuple[Text, ...]:
        more = each.deviation, each.iqm and each.iqm.value, each.untrained
        figures = (
            *_estimate(each, each.mean, spell),
            *("-" if x is None else spell(x) for x in more),
        )
        return each.name, str(len(each.group.seeds)), *figures, _runs(each.group)

    rows = list(map(row, ranking.summaries))
    if ranking.chance is not None:
        rows.append(("chance", "", spell(ranking.chance), *[""] * 5))
    header = "Group", "Seeds", "Mean return", "95% interval", "SD", "IQM", "Untrained", "Runs"
    return Table(header, rows, range(1, 7))


def _scores(ranking: Ranking) -> Table:
    def row(each: Summary) -> tuple[Text, ...]:
        mean = f"{each.mean.value:.3f}" if each.mean else "-"
        figures = *_estimate(each, each.iqm, "{:.3f}".format), mean
        return each.name, str(len(each.group.seeds)), *figures, _runs(each.group)

    header = "Group", "Seeds", "IQM", "95% interval", "Mean", "Runs"
    return Table(header, list(map(row, ranking.summaries)), range(1, 5))


def _estimate(summary: Summary, found: Estimate | None, spell: Spell) -> tuple[str, str]:
    if found is None:
        return "no score" if summary.group.examined else "no exams", "-"
    return spell(found.value), _interval(found, spell)


def _runs(group: Group) -> str:
    return ", ".join(f"{number} {status}" for status, number in group.statuses.items())


def _contrasts(contrasts: Sequence[Contrast]) -> Iterator[Table]:
    def row(each: Contrast) -> tuple[Text, ...]:
        tone = {BETTER: "good", INCOMPLETE: "warn"}.get(each.verdict, "plain")
        badges = [Badge(each.verdict, tone)]
        if each.unequal:
            badges.append(Badge(f"(unequal {', '.join(each.unequal)})", "warn"))
        p_value = "-" if each.p_value is None else f"{each.p_value:.3f}".replace("0.000", "<0.001")
        chance = f"{each.improvement.value:.2f}", _interval(each.improvement, "{:.2f}".format)
        return each.first, each.second, *chance, p_value, tuple(badges)

    if contrasts:
        header = "Group", "Against", "P(better)", "95% interval", "p", "Verdict"
        yield Table(header, list(map(row, contrasts)), range(2, 5))


def _figures(plots: Iterable[Plot]) -> Iterator[Block]:
    return (Figure(each.file, each.caption, each.title) for each in plots)


def _milestones(ranking: Ranking) -> Iterator[Block]:
    def row(label: str, summary: Summary, each: Progress) -> tuple[Text, ...]:
        median, (attempts, passes, by_chance), rate = each.quartiles[1], each.pooled, each.pass_rate
        return (
            label,
            summary.name,
            f"{each.reached} of {len(summary.group.seeds)}",
            f"over {summary.horizon:,}" if median is None else f"{median:,}",
            *((f"{rate.value:.0%}", _interval(rate, "{:.0%}".format)) if rate else "--"),
            *(f"{n}/{attempts}" if attempts else "-" for n in (passes, by_chance)),
        )

    summaries = [each for each in ranking.summaries if each.milestones][:MAX_LINES]
    every = zip(*(each.milestones for each in summaries), strict=True)
    reached = [by_group for by_group in every if any(each.reached for each in by_group)]
    rows = [
        row("" if place else each.label, summaries[place], each)
        for by_group in reached
        for place, each in enumerate(by_group)
    ]
    yield Heading(3, "By milestone")
    if rows:
        discovery = "Milestone", "Group", "Reached", "Median actions"
        header = *discovery, "Pass rate", "95% interval", "Policy", "Chance"
        yield Table(header, rows, range(2, 8))
    total = len(ranking.game.milestones)
    whose = f"The first {MAX_LINES} groups" if len(ranking.summaries) > MAX_LINES else "Runs"
    yield Paragraph(
        f"{whose} reached {len(reached)} of the game's {total}. Medians are Kaplan and Meier's: "
        "a run that never got there is censored where it ended. The pass rate is over all seeds "
        "that count; policy and chance count the final attempts of those that sat the skill.",
        "aside",
    )


def _cautions(cautions: Sequence[Caution]) -> Iterator[Block]:
    if cautions:
        yield Bullets([each.message for each in cautions], "limits")


def _interval(estimate: Estimate, spell: Spell) -> str:
    _, low, high = estimate
    return "none" if low is None or high is None else f"{spell(low)} to {spell(high)}"
