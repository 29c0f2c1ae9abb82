"""A comparison as flat tables, which are both its JSON and its Parquet."""

from collections.abc import Iterator
from typing import Any

from audit.compare.compare import Comparison
from audit.compare.contrasts import Contrast
from audit.compare.estimates import RESAMPLES, Estimate
from audit.compare.fairness import TERMS
from audit.compare.outcome import Outcome
from audit.compare.summary import Summary

Row = dict[str, Any]


def _with_interval(name: str) -> dict[str, type]:
    return dict.fromkeys((name, f"{name}_low", f"{name}_high"), float)


COLUMNS: dict[str, dict[str, type]] = {
    "groups": {
        **dict.fromkeys(("group", "experiment", "variant", "declaration_sha256"), str),
        "game": str,
        "game_sha256": str,
        "rank": int,
        "seeds": int,
        "finished": int,
        **_with_interval("iqm"),
        "mean": float,
        "budget": str,
        "sight": str,
        "assistance": str,
        "exam_rules": str,
    },
    "pairs": {
        "group": str,
        "against": str,
        **_with_interval("improvement"),
        "p_value": float,
        "verdict": str,
        "unequal": str,
    },
    "milestones": {
        "group": str,
        "milestone": str,
        "seeds": int,
        "reached": int,
        **dict.fromkeys(("actions_q1", "actions_median", "actions_q3", "horizon"), int),
        **_with_interval("pass_rate"),
        **dict.fromkeys(("attempts", "passes", "chance_passes"), int),
    },
    "seeds": {
        "group": str,
        "seed": int,
        "run": str,
        "status": str,
        "actions": int,
        "score": float,
        "counted": bool,
    },
    "curves": {"group": str, "actions": int, **_with_interval("iqm")},
    "profiles": {"group": str, "threshold": float, **_with_interval("share")},
    "warnings": {"game": str, "rule": str, "message": str},
}
"""Each table's columns. Any cell may be null."""


def to_tables(comparison: Comparison) -> dict[str, list[Row]]:
    tables: dict[str, list[Row]] = {table: [] for table in COLUMNS}
    for table, *cells in _rows(comparison):
        tables[table].append(dict(zip(COLUMNS[table], cells, strict=True)))
    return tables


def to_json(comparison: Comparison) -> dict[str, Any]:
    bootstrap = {"seed": comparison.seed, "resamples": RESAMPLES}
    return {"version": 1, "bootstrap": bootstrap, **to_tables(comparison)}


def _rows(comparison: Comparison) -> Iterator[tuple[Any, ...]]:
    """Each row, after the name of its table."""
    yield from (("warnings", None, *each) for each in comparison.cautions)
    for ranking in comparison.rankings:
        yield from (("warnings", ranking.game.title, *each) for each in ranking.cautions)
        yield from map(_pair, ranking.contrasts)
        places: dict[object, int] = {}
        for place, each in enumerate(ranking.summaries, 1):
            rank = places.setdefault((each.iqm.value, each.mean), place) if each.iqm else None
            yield _group(each, rank)
            yield from _details(each)


def _pair(each: Contrast) -> tuple[Any, ...]:
    verdict = each.p_value, each.verdict, ", ".join(each.unequal)
    return "pairs", each.first, each.second, *each.improvement, *verdict


def _group(summary: Summary, rank: int | None) -> tuple[Any, ...]:
    group, design = summary.group, summary.group.design
    return (
        *("groups", group.name, design.experiment, design.variant, design.declaration_sha256),
        *(design.game.title, design.game.sha256, rank),
        *(len(group.seeds), group.statuses.get("finished", 0)),
        *_if_examined(summary, summary.iqm),
        summary.mean,
        *(told(group) for told in TERMS.values()),
    )


def _details(summary: Summary) -> Iterator[tuple[Any, ...]]:
    group, name = summary.group, summary.name

    def run(number: int, status: str, outcome: Outcome | None, counted: bool) -> tuple[Any, ...]:
        score = group.score(outcome) if summary.iqm else None
        digest, actions = (outcome.run, outcome.actions) if outcome else (None, None)
        return "seeds", name, number, digest, status, actions, score, counted

    for each in summary.milestones:
        discovery = len(group.seeds), each.reached, *each.quartiles, summary.horizon
        exams = *_if_examined(summary, each.pass_rate), *each.pooled
        yield "milestones", name, each.milestone, *discovery, *exams
    yield from (run(each.number, each.status, each.outcome, True) for each in group.seeds)
    yield from (run(each.seed, each.status, each, False) for each in group.set_aside)
    yield from (("curves", name, actions, *iqm) for actions, iqm in summary.curve)
    yield from (("profiles", name, threshold, *share) for threshold, share in summary.profile)


def _if_examined(summary: Summary, estimate: Estimate | None) -> tuple[float | None, ...]:
    return estimate if summary.iqm and estimate else (None, None, None)
