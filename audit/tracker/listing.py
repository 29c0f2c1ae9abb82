"""Runs at a glance, with their settings and tags, and filters on those. Nothing is verified."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from audit.base.errors import EvidenceError, InputError
from audit.base.stored import read_stored_json
from audit.base.text import suggest
from audit.declare.declaration import DEFAULT
from audit.declare.design import settings_of
from audit.record.folder import DECLARATION, RunFolder
from audit.record.history import CLAIMS
from audit.tracker.annotations import read_annotations
from audit.tracker.finding import Found
from audit.tracker.imported import IMPORTED, ImportedRun, is_imported

Summary = dict[str, Any]

_CONDITION = re.compile(r"\s*([^<>=!\s]+)\s*(==?|!=|<=?|>=?)\s*(.*?)\s*", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OWN_KEYS = ("name", "variant", "seed", "status", "actions", "mean_return", "training_return")


def summarise(path: Path) -> Summary:
    """The keys of `RunFolder.summary`, with `settings`, `tags` and `notes`."""
    declared: Mapping[str, Any] = {}
    if is_imported(path):
        summary, declared = _imported(path)
    else:
        summary = RunFolder(path).summary_or_damage()
        with suppress(EvidenceError):
            declared = read_stored_json(path / DECLARATION)
    summary |= {"settings": settings_of(declared), "tags": [], "notes": []}
    with suppress(EvidenceError):  # `audit tag` names the damage
        summary |= read_annotations(path)
    return summary


def select(runs: Sequence[Summary], tags: Iterable[str], where: Iterable[str]) -> list[Summary]:
    """Those that have all the tags, and meet all the conditions, such as `gamma>=0.9`."""
    wanted, tests = set(tags), [_condition(text, runs) for text in where]
    return [run for run in runs if wanted <= set(run["tags"]) and all(test(run) for test in tests)]


def narrow(found: Found, tags: Sequence[str] | None, where: Sequence[str] | None) -> Found:
    """As `select`, for a comparison."""
    if not (tags or where):
        return found
    if found.bundles:
        raise InputError(
            f"{found.bundles[0]} is a bundle, which is compared whole", "name runs alone"
        )
    kept = {
        run["path"] for run in select(list(map(summarise, found.folders)), tags or (), where or ())
    }
    if not kept:
        raise InputError("no run has those tags and settings", "`audit ls` takes the same filters")
    runs = [each for each in found.runs if str(each.path) in kept]
    return Found(runs, [path for path in found.imported if str(path) in kept], [])


def _imported(path: Path) -> tuple[Summary, Mapping[str, Any]]:
    summary = dict.fromkeys(("run", "name", "seed", "reason", "checkpoint", "mean_return"))
    summary |= dict.fromkeys(("model_sha256", "optimizer_sha256"))
    common = {"path": str(path), "variant": DEFAULT, "milestones": [], "actions": 0}
    try:
        run = ImportedRun.read(path)
    except EvidenceError as error:
        return summary | common | {"status": "damaged", "reason": error.message, "claims": {}}, {}
    facts = {"run": run.run, "name": run.name, "seed": run.seed, "status": IMPORTED}
    summary["training_return"] = run.training_return
    counts = {"actions": run.steps, "observed_actions": run.steps, "unsealed_actions": 0}
    rest = {"claims": dict.fromkeys(CLAIMS, False), "unsealed_milestones": []}
    return summary | common | facts | counts | rest, run.declared


def _values(run: Summary) -> dict[str, Any]:
    """An agent's settings also go by their own names, and an environment by `game`."""
    settings = run["settings"]
    short = {key.removeprefix("agent."): value for key, value in settings.items()}
    game = {"game": settings.get("game", settings.get("game.gymnasium"))}
    values: dict[str, Any] = short | settings | game | {key: run.get(key) for key in _OWN_KEYS}
    return values


def _condition(text: str, runs: Sequence[Summary]) -> Callable[[Summary], bool]:
    if not (match := _CONDITION.fullmatch(text)):
        raise InputError(f"{text!r:.80} is no condition", "write gamma=0.99, or 'gamma>=0.9'")
    key, relation, written = match.groups()
    known = {name for run in runs for name in _values(run)}
    if runs and key not in known:
        raise InputError(f"no run has a setting called {key!r:.80}", suggest(key, sorted(known)))
    number = _number(written)
    if relation in _ORDERS and number is None:
        raise InputError(f"{written!r:.80} is not a number", "compare text with = or !=")

    def holds(run: Summary) -> bool:
        value = _values(run).get(key)
        own = _number(str(value))
        if relation in _ORDERS:
            return own is not None and number is not None and bool(_ORDERS[relation](own, number))
        equal = own == number if number is not None else _plain(value) == _plain(written)
        return equal != (relation == "!=")

    return holds


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _plain(value: object) -> str:
    return re.sub(r"[\s'\"]", "", str(value).lower()).replace("null", "none")
