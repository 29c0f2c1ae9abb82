"""What a search declares: each trial, and the winner's confirmation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

from audit.base.errors import InputError
from audit.base.hashing import derive_seed, json_sha256
from audit.record.folder import RunFolder
from audit.runner.jobs import run_name
from audit.studies.benchmarks.baseline import Baseline
from audit.studies.benchmarks.file import Range
from audit.studies.benchmarks.parameters import translate
from audit.studies.benchmarks.results import Table

PRUNED = "pruned by the search"
DEFAULT_SPACE: dict[str, Range] = {
    "learning_rate": {"type": "float", "low": 1e-5, "high": 1e-2, "log": True},
    "gamma": {"type": "float", "low": 0.95, "high": 0.999},
    "n_steps": {"type": "categorical", "choices": [32, 64, 128, 256]},
    "ent_coef": {"type": "float", "low": 0.001, "high": 0.1, "log": True},
    "gae_lambda": {"type": "float", "low": 0.9, "high": 0.99},
    "clip_range": {"type": "float", "low": 0.1, "high": 0.3},
    "reward_scale": {"type": "float", "low": 0.1, "high": 1.0},
    "explore_weight": {"type": "float", "low": 0.01, "high": 0.5, "log": True},
}
"""KantoRL's."""


@dataclass(frozen=True)
class TrialResult:
    number: int
    """From 1."""
    state: str
    """`complete`, `pruned`, `failed` or `unfinished`."""
    score: float | None
    parameters: Mapping[str, Any]
    seed: int
    folder: RunFolder

    def as_json(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "folder"}
        return own | {"path": str(self.folder.path)}


@dataclass(frozen=True)
class Search:
    baseline: Baseline
    space: Mapping[str, Range]
    runs: Path

    def __post_init__(self) -> None:
        if "actions" not in self.baseline.values["budget"]:
            raise InputError("a search needs a budget of actions", "give --max-steps")

    @property
    def id(self) -> str:
        """Of all but the number of trials, so that a search can be extended and never mixed."""
        base = self.baseline
        return json_sha256([base.values, base.tier, base.profile.sha256, self.space])[:8]

    @property
    def folder(self) -> Path:
        return self.runs / f"{self.baseline.values['name']}-{self.id}"

    @property
    def budget(self) -> int:
        return int(self.baseline.values["budget"]["actions"])

    def seed_of(self, trial: int) -> int:
        seeds: Sequence[int] = self.baseline.values["seeds"]
        return seeds[(trial - 1) % len(seeds)]

    def folder_of(self, trial: int) -> RunFolder:
        return RunFolder(self.folder / run_name(f"trial-{trial}", self.seed_of(trial)))

    def open_folders(self, trials: int) -> list[RunFolder]:
        """Those of the first trials that may still be written to."""
        folders = []
        for number in range(1, trials + 1):
            folder = self.folder_of(number)
            summary = folder.summary_or_damage()
            if summary["status"] != "finished" and summary["reason"] != PRUNED:
                folders.append(folder)
        return folders

    def trial_values(self, trial: int, parameters: Mapping[str, Any]) -> dict[str, Any]:
        base = self.baseline.values
        return {
            **base,
            "seeds": [self.seed_of(trial)],
            "search": {"id": self.id, "trial": trial},
            "variants": {f"trial-{trial}": translate(parameters, base)},
        }

    def confirmation_values(
        self, trials: Sequence[TrialResult], winner: TrialResult, seeds: int
    ) -> dict[str, Any]:
        """The winner beside the baseline, on fresh seeds, with the number that were tried."""
        base, states = self.baseline.values, [trial.state for trial in trials]
        return {
            **base,
            "question": f"Does the best of {len(trials)} trials hold up on seeds that the search "
            f"never saw, at the {self.baseline.tier} tier of {self.baseline.profile.title}?",
            "seeds": list(islice(self._fresh_seeds(len(trials)), seeds)),
            "search": {
                "id": self.id,
                "tried": len(trials),
                "pruned": states.count("pruned"),
                "failed": states.count("failed"),
                "winner": winner.number,
                "seeds": sorted({trial.seed for trial in trials}),
            },
            "variants": {"winner": translate(winner.parameters, base), "baseline": {}},
        }

    def _fresh_seeds(self, tried: int) -> Iterator[int]:
        """A search that is extended after its confirmation gets new ones again."""
        seen = set(self.baseline.values["seeds"])
        for index in count():
            if (seed := derive_seed("confirmation", self.id, tried, index) % 10**6) not in seen:
                seen.add(seed)
                yield seed


def ranked(trials: Sequence[TrialResult]) -> list[TrialResult]:
    """The complete trials, best first. Of equals, the earlier."""
    complete = (trial for trial in trials if trial.score is not None)
    return sorted(complete, key=lambda trial: trial.score or 0.0, reverse=True)


def trials_table(trials: Sequence[TrialResult], space: Mapping[str, Range]) -> Table:
    def row(trial: TrialResult) -> tuple[object, ...]:
        values = (trial.score, *map(trial.parameters.get, space))
        shown = (f"{value:.4g}" if isinstance(value, float) else value for value in values)
        return trial.number, trial.state, *("-" if value is None else value for value in shown)

    return Table(("trial", "state", "score", *space), list(map(row, trials)))
