"""`audit.load`: runs and bundles as DataFrames."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from audit.base.errors import EvidenceError
from audit.bundle.manifest import check_seal
from audit.bundle.tables import read_metrics, read_records
from audit.declare.design import settings_of
from audit.envs.routes import length
from audit.exams.claims import verdict
from audit.exams.run_record import RunRecord
from audit.record.folder import RunFolder
from audit.record.history import CLAIMS, History
from audit.tracker.finding import Found, find_some
from audit.tracker.imported import IMPORTED, ImportedRun
from audit.tracker.listing import summarise
from audit.tracker.points import logged

_KEYS = ["run", "experiment", "variant", "game", "seed"]
_RUNS = [
    *_KEYS,
    "status",
    "imported",
    "actions",
    "mean_return",
    "training_return",
    *CLAIMS,
    "tags",
    "notes",
    "path",
]
_METRICS = {"name": "category", "step": "int64", "value": "float64"}
_ATTEMPTS = [
    *("sitting", "sitting_kind", "training_actions", "kind", "skill", "player", "number"),
    *("attempt_seed", "passed", "replays", "return", "length"),
]


def load(path: str | os.PathLike[str], *more: str | os.PathLike[str]) -> "Results":
    """The runs, imported runs and bundles at or below the paths, each run once.

    Each table is read when it is first used. To see more of a run that is going, load it again.
    """
    return Results(find_some([Path(each).expanduser().absolute() for each in (path, *more)]))


class Results:
    """Three tables. Each row begins with its run's id, experiment, variant, game and seed."""

    def __init__(self, found: Found) -> None:
        rows = [_of_summary(summarise(path)) for path in found.folders]
        self._histories: dict[Path, History] = {}
        for row, folder in zip(rows, found.runs, strict=False):
            try:
                self._histories[folder.path] = folder.read_history(lean=True)
            except EvidenceError:
                row |= {"status": "damaged", "mean_return": None, **dict.fromkeys(CLAIMS, False)}
        self._published: dict[tuple[Path, str], RunRecord] = {}
        self._bundles: dict[Path, list[str]] = {}
        for bundle in found.bundles:
            if findings := check_seal(bundle)[1]:
                raise EvidenceError(f"{bundle} is damaged", "restore it from a copy", findings)
            records = read_records(bundle)
            self._published |= {(bundle, each.run): each for each in records}
            self._bundles[bundle] = [each.run for each in records]
            rows += (_of_record(each, bundle) for each in records)
        furthest: dict[str, dict[str, Any]] = {}
        for row in rows:
            known = furthest.setdefault(row["run"] or row["path"], row)
            if _progress(row) > _progress(known):
                furthest[row["run"]] = row
        self._rows = list(furthest.values())

    def __repr__(self) -> str:
        return f"<{len(self._rows):,} runs, as .runs, .metrics and .attempts>"

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with a column for each setting, such as `agent.learning_rate`."""
        settings = sorted({key for row in self._rows for key in row}.difference(_RUNS))
        table = pd.DataFrame(self._rows, columns=[*_RUNS, *settings])
        return table.astype({"seed": "Int64", "mean_return": "float64"})

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row for each logged point, with its `name`, `step` and `value`."""
        parts = [part for part in self._points() if len(part)]
        table = pd.concat(parts) if parts else pd.DataFrame(columns=["run", *_METRICS])
        return self._with_keys(table.astype(_METRICS))

    @cached_property
    def attempts(self) -> pd.DataFrame:
        """A row for each exam attempt, of the policy or of a control."""
        rows = [row for record in self._records() for row in _attempts(record)]
        table = pd.DataFrame(rows, columns=["run", *_ATTEMPTS])
        return self._with_keys(table.astype({"return": "float64"}))

    def _own(self) -> Iterator[tuple[dict[str, Any], Path]]:
        """The runs that are read from their own folders."""
        for row in self._rows:
            if (path := Path(row["path"])) not in self._bundles and row["status"] != "damaged":
                yield row, path

    def _from_bundle(self, bundle: Path) -> list[str]:
        return [row["run"] for row in self._rows if row["path"] == str(bundle)]

    def _records(self) -> Iterator[RunRecord]:
        own = (path for row, path in self._own() if not row["imported"])
        yield from (RunRecord.from_history(self._histories[path]) for path in own)
        yield from (self._published[b, run] for b in self._bundles for run in self._from_bundle(b))

    def _points(self) -> Iterator[pd.DataFrame]:
        for row, path in self._own():
            history = self._histories.get(path)
            points = _logged(path, history) if history else ImportedRun.read(path).metrics()
            yield points.assign(run=row["run"])
        for bundle, runs in self._bundles.items():
            chosen = self._from_bundle(bundle)
            for batch in read_metrics(bundle, set(runs)):
                points = batch.to_pandas()
                points = points[points["sealed"] & points["run"].isin(chosen)]
                yield points.drop(columns="sealed").astype({"run": str, "name": str})

    def _with_keys(self, table: pd.DataFrame) -> pd.DataFrame:
        keys = self.runs[_KEYS].dropna(subset="run").set_index("run", drop=False)
        keys = keys.astype(dict.fromkeys(_KEYS[:-1], "category")).loc[table["run"]]
        sides = [keys.reset_index(drop=True), table.drop(columns="run").reset_index(drop=True)]
        return pd.concat(sides, axis=1)


def _progress(row: dict[str, Any]) -> tuple[bool, int]:
    return row["status"] == "finished", row["actions"]


def _of_summary(summary: dict[str, Any]) -> dict[str, Any]:
    going = summary["unsealed_actions"] if summary["status"] == "running" else 0
    return {
        **_settings(summary["settings"]),
        **{key: summary[key] for key in _RUNS if key in summary},
        **dict.fromkeys(CLAIMS, False) | summary["claims"],
        "experiment": summary["name"],
        "imported": summary["status"] == IMPORTED,
        "actions": summary["actions"] + going,
        "notes": [note["text"] for note in summary["notes"]],
    }


def _of_record(record: RunRecord, bundle: Path) -> dict[str, Any]:

    own: Sequence[str] = ("run", "variant", "seed", "status", "actions", "mean_return")
    return {
        **_settings(settings_of(record.declaration.as_json())),
        **{key: getattr(record, key) for key in own},
        **verdict(record).claims,
        "experiment": record.declaration.name,
        "imported": False,
        "path": str(bundle),
        "tags": [],
        "notes": [],
    }


def _settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {"game" if key == "game.gymnasium" else key: value for key, value in settings.items()}


def _logged(path: Path, history: History) -> pd.DataFrame:
    columns: dict[str, list[Any]] = {name: [] for name in _METRICS}
    for name, steps, values in logged(RunFolder(path), history):
        columns["name"] += [name.encode(errors="backslashreplace").decode()] * len(steps)
        columns["step"] += steps
        columns["value"] += values
    return pd.DataFrame(columns)


def _attempts(record: RunRecord) -> Iterator[tuple[Any, ...]]:
    for sitting in record.sittings:
        for each in sitting.attempts:
            place = record.run, sitting.number, sitting.kind, sitting.actions, *each.key
            yield *place, each.seed, each.passed, each.replays, each.total, length(each.steps)
