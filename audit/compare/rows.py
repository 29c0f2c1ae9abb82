"""A comparison as flat tables, which are its JSON, its Parquet and its CSV."""

from collections.abc import Iterator
from typing import Any

from audit.base.hashing import json_sha256
from audit.compare.aggregate import STATISTICS, Aggregate
from audit.compare.compare import Comparison, Ranking
from audit.compare.contrasts import Contrast
from audit.compare.estimates import RESAMPLES, Estimate
from audit.compare.fairness import terms_of
from audit.compare.outcome import Outcome
from audit.compare.references import Reference
from audit.compare.summary import Summary

Row = dict[str, Any]
_Cells = tuple[Any, ...]


def _with_interval(*names: str) -> dict[str, type]:
    return {f"{name}{end}": float for name in names for end in ("", "_low", "_high")}


_OF_GROUP: dict[str, type] = {"group": str, "game": str}
_OF_PAIR = {
    "against": str,
    **_with_interval("improvement"),
    "p_value": float,
    "verdict": str,
    "unequal": str,
}
COLUMNS: dict[str, dict[str, type]] = {
    "groups": {
        **_OF_GROUP,
        **dict.fromkeys(("experiment", "variant", "declaration_sha256", "game_sha256"), str),
        **dict.fromkeys(("rank", "seeds", "finished", "counted"), int),
        **dict.fromkeys(("complete", "imported"), bool),
        **_with_interval("iqm", "mean"),
        **dict.fromkeys(("std", "untrained", "chance"), float),
        **dict.fromkeys(("budget", "sight", "assistance", "exam_rules", "environment"), str),
    },
    "pairs": _OF_GROUP | _OF_PAIR,
    "milestones": {
        **_OF_GROUP,
        "milestone": str,
        "seeds": int,
        "reached": int,
        **dict.fromkeys(("actions_q1", "actions_median", "actions_q3", "horizon"), int),
        **_with_interval("pass_rate"),
        **dict.fromkeys(("attempts", "passes", "chance_passes"), int),
    },
    "seeds": {
        **_OF_GROUP,
        "seed": int,
        "status": str,
        "counted": bool,
        "actions": int,
        **dict.fromkeys(("score", "normalised", "untrained", "chance"), float),
        "run": str,
    },
    "curves": {**_OF_GROUP, "actions": int, **_with_interval("iqm")},
    "metrics": {**_OF_GROUP, "metric": str, "step": float, **_with_interval("mean")},
    "profiles": {**_OF_GROUP, "threshold": float, **_with_interval("share")},
    "references": {"game": str, "low": float, "high": float, "basis": str},
    "aggregates": {"group": str, "runs": int, "complete": bool, **_with_interval(*STATISTICS)},
    "aggregate_pairs": {"group": str} | _OF_PAIR,
    "aggregate_profiles": {"group": str, "threshold": float, **_with_interval("share")},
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


def _rows(comparison: Comparison) -> Iterator[_Cells]:
    """Each row, after the name of its table."""
    across = comparison.aggregate
    yield from (("warnings", None, *each) for each in comparison.cautions)
    for ranking in comparison.rankings:
        title, chance = ranking.game.title, ranking.chance
        yield from (("warnings", title, *each) for each in ranking.cautions)
        yield from (("pairs", each.first, title, *_pair(each)) for each in ranking.contrasts)
        ranks = _ranks(ranking)
        for each in ranking.summaries:
            reference = across.references.get(title) if across else None
            rows = (
                _group(each, ranks.get(each.name), chance),
                *_details(each, reference, comparison),
            )
            yield from ((table, each.name, title, *cells) for table, *cells in rows)
    if across:
        yield from _across(across)


def _ranks(ranking: Ranking) -> dict[str, int]:
    places: dict[object, int] = {}
    return {
        each.name: places.setdefault((_cells(each.headline)[0], _cells(each.mean)[0]), place)
        for place, each in enumerate(ranking.ranked, 1)
    }


def _pair(each: Contrast) -> _Cells:
    return each.second, *each.improvement, each.p_value, each.verdict, ", ".join(each.unequal)


def _group(summary: Summary, rank: int | None, chance: float | None) -> _Cells:
    group, design = summary.group, summary.group.design
    return (
        *("groups", design.experiment, design.variant),
        *(json_sha256(group.declared), design.game.sha256, rank),
        *(len(group.seeds), group.statuses.get("finished", 0), len(group.scores)),
        *(group.complete, group.imported),
        *_cells(summary.iqm),
        *_cells(summary.mean),
        *(summary.deviation, summary.untrained, chance),
        *terms_of(group).values(),
    )


def _details(summary: Summary, scale: Reference | None, comparison: Comparison) -> Iterator[_Cells]:
    group, counted = summary.group, set(map(id, summary.group.counted))

    def run(number: int | None, status: str, outcome: Outcome | None, counts: bool) -> _Cells:
        score = group.score(outcome) if counts else outcome.score if outcome else None
        normalised = scale.normalise(score) if scale and score is not None else None
        returns = outcome.final.returns if outcome and outcome.final else {}
        controls = returns.get("untrained"), returns.get("chance")
        digest, actions = (outcome.run, outcome.actions) if outcome else (None, None)
        return "seeds", number, status, counts, actions, score, normalised, *controls, digest

    for each in summary.milestones:
        discovery = len(group.seeds), each.reached, *each.quartiles, summary.horizon
        yield "milestones", each.milestone, *discovery, *_cells(each.pass_rate), *each.pooled
    yield from (run(s.number, s.status, s.outcome, id(s) in counted) for s in group.seeds)
    yield from (run(each.seed, each.status, each, False) for each, _ in group.set_aside)
    yield from (("curves", actions, *iqm) for actions, iqm in summary.curve)
    yield from (("profiles", threshold, *share) for threshold, share in summary.profile)
    for name in comparison.metrics:
        if line := summary.metric(name):
            columns = (each.tolist() for each in (line.steps, line.mean, line.low, line.high))
            yield from (("metrics", name, *point) for point in zip(*columns, strict=True))


def _across(across: Aggregate) -> Iterator[_Cells]:
    yield from (("references", title, *each) for title, each in across.references.items())
    yield from (("aggregate_pairs", each.first, *_pair(each)) for each in across.contrasts)
    for each in across.methods:
        runs = sum(len(group.scores) for group in each.groups)
        yield (
            "aggregates",
            each.name,
            runs,
            each.complete,
            *(x for e in each.figures.values() for x in e),
        )
        yield from (("aggregate_profiles", each.name, at, *share) for at, share in each.profile)


def _cells(estimate: Estimate | None) -> tuple[float | None, ...]:
    return estimate or (None, None, None)
