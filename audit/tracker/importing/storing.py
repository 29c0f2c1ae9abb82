"""From a log to an imported run. Its method, seed and environment are told, or found."""

import math
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

from audit.base.errors import EvidenceError, InputError
from audit.base.files import replace_file
from audit.base.hashing import json_sha256, readable, sha256
from audit.base.text import suggest
from audit.bundle.layout import is_bundle
from audit.record.folder import is_run
from audit.tracker.curves import TRAINING_RETURN
from audit.tracker.imported import ENVIRONMENT_ID, FACTS, METRICS, ImportedRun
from audit.tracker.importing.log import Log

FOLDER = "imported"
"""In the folder of runs."""

_RETURNS = ("charts/episodic_return", "rollout/ep_rew_mean", "episodic_return", "episode_reward")
_GAME_KEYS = ("env_id", "gym_id", "env", "env_name", "environment")
_NAME_KEYS = ("exp_name", "algo", "algorithm")
_EVALUATIONS = ("eval", "evaluation", "test")
_CLEANRL = re.compile(r"(?P<game>.+?)__(?P<name>.+)__(?P<seed>[0-9]{1,10})__[0-9]+")
_SEED = re.compile(r"(?i)(?<![a-z])seed[-_= ]?([0-9]{1,10})")
_WORD = re.compile(r"[^\W\d_]{2}")
_RUN = re.compile(r"(?i)(?:^|[-_ ])run[-_ ]?[0-9]+")
_COUNTER = re.compile(r"(?i)(?:^|_|(?:^|[-_ ])run[-_ ]?)[0-9]+$")
_ANY_LOGS = re.compile(r"(?i)(?:tb|tensorboard|monitor|train)?[-_]?(?:logs?|runs?|results)?")


@dataclass(frozen=True)
class Told:
    """What the user says of the logs."""

    name: str | None = None
    game: str | None = None
    seed: int | None = None
    return_metric: str | None = None


def store(log: Log, told: Told, runs: Path) -> ImportedRun:
    """A run that was imported before keeps its folder, and so its tags and notes.

    What the user said of it then holds too, unless they now say otherwise.
    """
    place, run = json_sha256(log.source)[:12], secrets.token_hex(32)
    earlier = next((runs / FOLDER).glob(f"*-{place}"), None)
    stated = {key: value for key, value in asdict(told).items() if value is not None}
    with suppress(EvidenceError, TypeError):
        if known := earlier and ImportedRun.read(earlier):
            told, run = Told(**known.told | stated), known.run
    metrics = {name: points for name, points in log.metrics.items() if points}
    if returns := _returns(metrics, told.return_metric):
        metrics[TRAINING_RETURN] = metrics[returns]
    rows = [(_text(name), *point) for name, points in metrics.items() for point in points]
    table = pd.DataFrame(rows, columns=["name", "step", "value"]).astype({"value": "float64"})
    data, name = table.to_parquet(), _text(told.name or _name(log))
    facts = {
        "version": 1,
        "run": run,
        "name": name,
        "seed": _seed(log) if told.seed is None else told.seed,
        "game": _text(told.game or _game(log) or "") or None,
        "settings": _settings(log, told),
        "source": log.source,
        "formats": log.formats,
        "started": log.started,
        "told": {key: value for key, value in asdict(told).items() if value is not None},
        "steps": max(step for _, step, _ in rows),
        "training_return": _at_the_end(metrics.get(TRAINING_RETURN, [])),
        "endings": log.endings,
        "metrics_sha256": sha256(data),
    }
    folder = runs / FOLDER / f"{re.sub(r'[^A-Za-z0-9]+', '-', name).strip('-')[:40]}-{place}"
    folder = earlier or folder
    replace_file(folder / METRICS, data)
    replace_file(folder / FACTS, readable(facts))
    return ImportedRun.read(folder)


def check_runs_folder(runs: Path) -> None:
    place = runs.resolve()
    if any(is_run(each) or is_bundle(each) for each in (place, *place.parents)):
        message = f"{runs} is inside a run or a bundle, which must not change"
        raise InputError(message, "give --runs a folder of runs")


def check_told(logs: list[Log], told: Told) -> None:
    if told.seed is not None and len(logs) > 1:
        raise InputError(f"--seed is for one run, and these are {len(logs):,}", "import one by one")
    names = {name for log in logs for name in log.metrics}
    if told.return_metric is not None and told.return_metric not in names:
        message = f"no run has a metric called {told.return_metric!r}"
        raise InputError(message, suggest(told.return_metric, sorted(names)))


def _returns(metrics: dict[str, list[tuple[int, float]]], told: str | None) -> str | None:
    return next(
        (n for n in ([told] if told else [TRAINING_RETURN, *_RETURNS]) if n in metrics), None
    )


def _at_the_end(points: list[tuple[int, float]]) -> float | None:
    """The mean over the last tenth of training."""
    last = max((step for step, _ in points), default=0)
    values = [x for step, x in points if step >= last - abs(last) / 10 and math.isfinite(x)]
    return fmean(values) if values else None


def _name(log: Log) -> str:
    """Its settings' word, or else the nearest name that is more than a seed and an environment."""
    if name := _setting(log, _NAME_KEYS):
        return name
    if log.names[1:] and log.names[0].lower() in _EVALUATIONS:
        return f"{_name(replace(log, names=log.names[1:]))}/{log.names[0]}"
    return next(_telling_names(log), "unnamed")


def _settings(log: Log, told: Told) -> dict[str, Any]:
    """Without any, only its folder tells baseline/PPO_1 from tuned/PPO_1."""
    if told.name or _has_settings(log):
        return log.settings
    folders = [each for each in _telling_names(log) if each.lower() not in _EVALUATIONS]
    folders[1:] = filter(_WORD.search, folders[1:])  # a date names no method
    return log.settings | ({"folder": _text(folders[1])} if folders[1:] else {})


def _has_settings(log: Log) -> bool:
    return bool(log.settings.keys() - {*_GAME_KEYS, "seed"})


def _telling_names(log: Log) -> Iterator[str]:
    for each in log.names:
        if match := _CLEANRL.fullmatch(each):
            yield match["name"]
            continue
        rest = ENVIRONMENT_ID.sub("", _SEED.sub("", each)).strip("-_ ")
        stem = _COUNTER.sub("", rest).strip("-_ ")
        if not _ANY_LOGS.fullmatch(stem):
            yield stem if _is_numbered_run(log, each) else rest


def _is_numbered_run(log: Log, name: str) -> bool:
    """As PPO_2 is beside PPO_1. In batch_64, the number may be all that tells methods apart."""
    if _has_settings(log) or _RUN.search(name):
        return True
    stem, _, number = name.rpartition("_")
    if not number.isdecimal() or any(map(_SEED.search, log.names[: log.names.index(name)])):
        return False
    source, before = Path(log.source), f"{stem}_{int(number) - 1}"
    folders = (each for each in (source, *source.parents) if each.name == name)
    return int(number) <= 1 or any(each.with_name(before).exists() for each in folders)


def _seed(log: Log) -> int | None:
    if type(seed := log.settings.get("seed")) is int and 0 <= seed < 2**63:
        return seed
    for each in log.names[:2]:
        if match := _CLEANRL.fullmatch(each):
            return int(match["seed"])
        if match := _SEED.search(each):
            return int(match[1])
    return None


def _game(log: Log) -> str | None:
    found = (match[0] for each in log.names if (match := ENVIRONMENT_ID.search(each)))
    return _setting(log, _GAME_KEYS) or next(found, None)


def _setting(log: Log, keys: tuple[str, ...]) -> str | None:
    return next((v for key in keys if isinstance(v := log.settings.get(key), str) and v), None)


def _text(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()
