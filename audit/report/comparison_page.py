"""A comparison in words and tables: the same blocks make the terminal, Markdown and HTML."""

from collections.abc import Iterator, Sequence

from audit.base.wording import count
from audit.bundle.run_files import COMPARISON_CHARTS, comparison_chart_file
from audit.compare.cautions import Caution
from audit.compare.compare import Comparison, Ranking
from audit.compare.contrasts import BETTER, NOT_DISTINGUISHABLE, WORSE, Contrast
from audit.compare.estimates import RESAMPLES, Estimate
from audit.compare.summary import Progress, Summary
from audit.report.markup import (
    Badge,
    Block,
    Bullets,
    Figure,
    Heading,
    Page,
    Paragraph,
    Table,
    Text,
)

MAX_DRAWN = 6
"""Groups in a chart of curves and in the table by milestone. JSON and Parquet hold them all."""
MAX_ROWS_DRAWN = 30

_SCORES = {
    False: "A run's score is its pass rate in the final sitting, averaged over all of the game's "
    "milestones. What it did not discover counts 0, as does a run that did not finish.",
    True: "With no rule of success, a run's score is its mean return in the final sitting. A run "
    "that did not finish gets the lowest mean return there is, of a policy or of chance.",
}
_CAPTIONS = {
    "scores": "Each seed's score, and the interquartile mean with its 95% interval.",
    "curves": "Learning curves: the interquartile mean of each run's latest frozen exam, with its "
    "95% band. The last point is the final sitting.",
    "profiles": "Performance profiles: the share of runs that score above each threshold, with its "
    "95% band.",
}


def chart_files(ranking: Ranking) -> dict[str, str]:
    """The file of each chart that a ranking has."""
    charts = COMPARISON_CHARTS if ranking.ranked else ()
    return {chart: comparison_chart_file(ranking.game.sha256, chart) for chart in charts}


def comparison_page(comparison: Comparison, with_charts: bool = True) -> Page:
    summaries = (each for ranking in comparison.rankings for each in ranking.summaries)
    names = {each.group.design.experiment for each in summaries}
    title = names.pop() if len(names) == 1 else f"{len(names):,} experiments compared"
    return Page(title, [b for b in blocks(comparison) if with_charts or not isinstance(b, Figure)])


def blocks(comparison: Comparison) -> Iterator[Block]:
    yield from _cautions(comparison.cautions)
    for ranking in comparison.rankings:
        yield Heading(2, f"Comparison on {ranking.game.title}")
        yield Paragraph(headline(ranking))
        yield _scores(ranking)
        if ranking.contrasts:
            yield _contrasts(ranking.contrasts)
        yield from _cautions(ranking.cautions)
        yield from _figures(ranking)
        if not ranking.game.by_return:
            yield from _milestones(ranking)
    kinds = sorted({ranking.game.by_return for ranking in comparison.rankings})
    yield Paragraph(
        f"{' '.join(_SCORES[by_return] for by_return in kinds)} "
        "Training reward plays no part. IQM is the interquartile mean over seeds. Its "
        f"interval and that of P(better) come from {RESAMPLES:,} resamples of each group's seeds "
        f"(bootstrap seed {comparison.seed}). p is Mann and Whitney's, corrected across pairs.",
        "aside",
    )


def headline(ranking: Ranking) -> str:
    ranked = ranking.ranked
    if len(ranked) < 2:
        return f"{'Only one' if ranked else 'No'} group has exams, so there is nothing to rank."
    verdicts = [each.verdict for each in ranking.contrasts]
    decided = [each for each in ranking.contrasts if each.verdict in (BETTER, WORSE)]
    if set(verdicts) == {NOT_DISTINGUISHABLE}:
        return "The groups are not distinguishable on this evidence: their order may be luck."
    if not decided:
        return "No group is shown to be better: their order may be luck."
    leader, found = ranked[0].name, f"Groups differ in {len(decided)} of {len(verdicts)} pairs"
    wins = [each for each in decided if each.first == leader and each.verdict == BETTER]
    if len(wins) == len(ranked) - 1:
        others = wins[0].second if len(wins) == 1 else "every other group"
        found = f"{leader} is better than {others}"
    if any(pair.unequal for pair in decided):
        found += ", but not on equal terms"
    unfinished = sum(seed.status != "finished" for each in ranked for seed in each.group.seeds)
    if unfinished:
        counted = ranked[0].group.unscored
        found += f". This counts {count(unfinished, 'missing or unfinished run')} as {counted}"
    return f"{found}."


def _scores(ranking: Ranking) -> Table:
    large = any(each.iqm and abs(each.iqm.value) >= 10 for each in ranking.summaries)
    form = ".1f" if large else ".3f"

    def row(each: Summary) -> tuple[Text, ...]:
        runs = ", ".join(f"{number} {status}" for status, number in each.group.statuses.items())
        figures = ("no exams", "-", "-")
        if each.iqm:
            figures = f"{each.iqm.value:{form}}", _interval(each.iqm, form), f"{each.mean:{form}}"
        return each.name, str(len(each.group.seeds)), *figures, runs

    header = "Group", "Seeds", "IQM", "95% interval", "Mean", "Runs"
    return Table(header, list(map(row, ranking.summaries)), range(1, 5))


def _contrasts(contrasts: Sequence[Contrast]) -> Table:
    def row(each: Contrast) -> tuple[Text, ...]:
        badges = [Badge(each.verdict, "good" if each.verdict == BETTER else "plain")]
        if each.unequal:
            badges.append(Badge(f"(unequal {', '.join(each.unequal)})", "warn"))
        p_value = "-" if each.p_value is None else f"{each.p_value:.3f}".replace("0.000", "<0.001")
        chance = f"{each.improvement.value:.2f}", _interval(each.improvement, ".2f")
        return each.first, each.second, *chance, p_value, tuple(badges)

    header = "Group", "Against", "P(better)", "95% interval", "p", "Verdict"
    return Table(header, list(map(row, contrasts)), range(2, 5))


def _figures(ranking: Ranking) -> Iterator[Block]:
    for name, file in chart_files(ranking).items():
        limit = MAX_ROWS_DRAWN if name == "scores" else MAX_DRAWN
        cut = f" The first {limit} groups are drawn." if len(ranking.ranked) > limit else ""
        yield Figure(file, _CAPTIONS[name] + cut)


def _milestones(ranking: Ranking) -> Iterator[Block]:
    def row(label: str, summary: Summary, each: Progress) -> tuple[Text, ...]:
        median, (attempts, passes, by_chance) = each.quartiles[1], each.pooled
        return (
            label,
            summary.name,
            f"{each.reached} of {len(summary.group.seeds)}",
            f"over {summary.horizon:,}" if median is None else f"{median:,}",
            f"{each.pass_rate.value:.0%}" if summary.iqm else "-",
            _interval(each.pass_rate, ".0%") if summary.iqm else "-",
            *(f"{n}/{attempts}" if attempts else "-" for n in (passes, by_chance)),
        )

    summaries = ranking.summaries[:MAX_DRAWN]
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
    whose = f"The first {MAX_DRAWN} groups" if len(ranking.summaries) > MAX_DRAWN else "Runs"
    yield Paragraph(
        f"{whose} reached {len(reached)} of the game's {total}. Medians are Kaplan and Meier's: "
        "a run that never got there is censored where it ended. The pass rate is over all seeds; "
        "policy and chance count the final attempts of those that sat the skill.",
        "aside",
    )


def _cautions(cautions: Sequence[Caution]) -> Iterator[Block]:
    if cautions:
        yield Bullets([each.message for each in cautions], "limits")


def _interval(estimate: Estimate, form: str) -> str:
    _, low, high = estimate
    return "none" if low is None else f"{low:{form}} to {high:{form}}"
