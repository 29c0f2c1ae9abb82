"""Simulated studies whose truth is known, put through the comparison as real runs would be."""

from itertools import count

import numpy as np
from scipy import stats

from audit.base.hashing import json_sha256
from audit.compare.compare import compare
from audit.compare.contrasts import BETTER, WORSE
from audit.compare.estimates import share_above
from audit.compare.outcome import Design, Exam, Game, Outcome

# Each seed's mean return, where chance gets 0 and the reward threshold is 1.
SHAPES = {
    "normal": lambda luck, n: luck.normal(0.6, 0.1, n),
    "skewed": lambda luck, n: 0.3 * luck.lognormal(0, 0.75, n),
    "a third fail": lambda luck, n: luck.normal(0.8 * (luck.random(n) > 1 / 3), 0.03),
    "at a ceiling": lambda luck, n: np.where(luck.random(n) < 0.2, luck.random(n), 1.0),
    "a quarter learn": lambda luck, n: luck.normal(0.9 * (luck.random(n) < 0.25), 0.03),
    "as chance": lambda luck, n: luck.normal(0, 0.1, n),
}
FIGURES = ("mean", "iqm", "median", "optimality_gap", "improvement", "profile")

_DECLARED = {"budget": {"actions": 1}, "sees": [], "assistance": [], "agent": {"kind": "external"}}
_ids = count()


def runs(method, scores, game="A-v0", threshold=1.0, chance=0.0, **more):
    """One for each score. None stands for a run that failed."""
    design = Design(
        method, "default", "1" * 64, None, Game(game, game * 16, game, (), True, threshold)
    )
    found = []
    for seed, score in enumerate(scores):
        returns = {"policy": score, "chance": chance, "untrained": chance}
        values = {
            "design": design,
            "declared": _DECLARED | {"seeds": [1]},
            "declaration_sha256": design.sha256,
            "run": json_sha256(next(_ids)),
            "ancestors": (),
            "seed": seed,
            "started": "",
            "status": "failed" if score is None else "finished",
            "actions": 1,
            "discovered": {},
            "training": (),
            "final": None if score is None else Exam(1, {}, returns),
        }
        found.append(Outcome(**values | more))
    return found


def coverage(shapes, seeds, trials, luck):
    """For a method whose environments have these shapes, how often each interval that is shown
    holds the truth. Its rival is normal. Student's interval of the mean is there to compare."""
    draws = [SHAPES[name] for name in shapes]
    many = np.array([draw(luck, 200_000) for draw in draws])
    rivals = luck.normal(0.5, 0.2, many.shape)
    truth = {
        "mean": many.mean(),
        "iqm": stats.trim_mean(many, 0.25, axis=None),
        "median": np.median(many.mean(axis=1)),
        "optimality_gap": 1 - many.clip(max=1).mean(),
        "improvement": (many > rivals).mean(),
    }
    hits = {}
    for _ in range(trials):
        samples, study = [draw(luck, seeds) for draw in draws], []
        for number, sample in enumerate(samples):
            study += runs("x", sample.tolist(), f"G{number}-v0")
            study += runs("y", luck.normal(0.5, 0.2, seeds).tolist(), f"G{number}-v0")
        for name, (_, low, high), true in _estimates(compare(study, baseline="y"), truth, many):
            if low is not None:
                hits.setdefault(name, []).append(low - 1e-9 <= true <= high + 1e-9)
        if len(samples) == 1:
            reach = stats.t.ppf(0.975, seeds - 1) * stats.sem(samples[0])
            hits.setdefault("student", []).append(abs(samples[0].mean() - truth["mean"]) <= reach)
    return {name: float(np.mean(each)) for name, each in hits.items()}


def false_differences(shapes, seeds, trials, luck):
    """How often three equal methods get any verdict: on the first environment, and across all."""
    within = across = 0
    for _ in range(trials):
        study = [
            run
            for method in "xyz"
            for number, name in enumerate(shapes)
            for run in runs(method, SHAPES[name](luck, seeds).tolist(), f"G{number}-v0")
        ]
        found = compare(study)
        within += _decides(found.rankings[0].contrasts)
        across += _decides(found.aggregate.contrasts if found.aggregate else ())
    return within / trials, across / trials


def _decides(contrasts):
    return any(each.verdict in (BETTER, WORSE) for each in contrasts)


def _estimates(comparison, truth, many):
    if whole := comparison.aggregate:
        method = next(each for each in whole.methods if each.name == "x")
        figures = method.figures
    else:
        whole = comparison.rankings[0]
        method = next(each for each in whole.summaries if each.name == "x")
        figures = {"mean": method.mean, "iqm": method.iqm}
    yield from ((name, each, truth[name]) for name, each in figures.items())
    yield "improvement", whole.contrasts[0].improvement, truth["improvement"]
    sample = method.samples if comparison.aggregate else [method.group.sample]
    yield "profile", share_above(0.7, sample, comparison.seed), (many > 0.7).mean()
