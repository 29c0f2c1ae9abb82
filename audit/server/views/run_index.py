"""The runs below one folder. Each is known by a key, so no request ever names a path."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from audit.base.findings import Finding
from audit.base.hashing import canonical, sha256
from audit.declare.declaration import DEFAULT
from audit.declare.design import short_labels
from audit.record.folder import LEDGER, is_run
from audit.server.views.entries import keeps_unsealed
from audit.server.views.models import ViewModel
from audit.tracker.finding import find
from audit.tracker.imported import FACTS, IMPORTED, is_imported
from audit.tracker.listing import Summary, summarise

KEY_DIGITS = 16

Damage = Mapping[Path, Sequence[Finding]]
"""What the latest verification of each run found, if it found anything."""


class ListedRun(ViewModel):
    key: str
    """Names the run in the other routes. It changes if the run's folder is moved."""
    path: str
    """Relative to the folder of runs."""
    title: str
    """With what tells it from its namesakes."""
    status: str
    """`running`, `finished`, `stopped`, `failed`, `dead`, `damaged` or `imported`."""
    reason: str | None
    name: str | None
    variant: str | None
    seed: int | None
    agent: str | None
    game: str | None
    actions: int
    """Sealed ones and, while it runs, those since the last checkpoint."""
    observed_actions: int | None
    """All that it has played."""
    mean_return: float | None
    milestones: list[str]
    claims: dict[str, bool]
    tags: list[str]
    notes: int
    settings: int
    """Their place in the listing's `settings`."""
    written: str | None
    """When its ledger last changed."""


class Listing(ViewModel):
    runs: list[ListedRun]
    """The most recently written first."""
    settings: list[dict[str, Any]]
    """Each once, by their dotted keys."""


class RunIndex:
    """A link to a run outside the folder is no part of it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._known: dict[str, Path] = {}

    def read(self) -> dict[str, Path]:
        found, root = find([self._root] if self._root.is_dir() else []), self._root.resolve()
        inside = (path for path in found.folders if path.resolve().is_relative_to(root))
        self._known = {key_of(path, self._root): path for path in inside}
        return self._known

    def find(self, key: str) -> Path | None:
        path = self._known.get(key)
        return path if path and self._holds(path) else self.read().get(key)

    def _holds(self, path: Path) -> bool:
        inside = path.resolve().is_relative_to(self._root.resolve())
        return inside and (is_run(path) or is_imported(path))


def key_of(path: Path, root: Path) -> str:
    return sha256(os.fsencode(path.relative_to(root)))[:KEY_DIGITS]


def listing(root: Path, damage: Damage) -> Listing:
    found = RunIndex(root).read()
    summaries = list(map(summarise, found.values()))
    places: dict[bytes, tuple[int, dict[str, Any]]] = {}
    runs = []
    for (key, path), summary, title in zip(
        found.items(), summaries, titles(summaries), strict=True
    ):
        settings = summary["settings"]
        place, _ = places.setdefault(canonical(settings), (len(places), settings))
        own = {"key": key, "path": path.relative_to(root).as_posix(), "settings": place}
        listed = _listed(path, summary, damage.get(path, ())) | own | {"title": title}
        runs.append(ListedRun.model_validate(listed))
    runs.sort(key=lambda run: run.written or "", reverse=True)
    return Listing(runs=runs, settings=[settings for _, settings in places.values()])


def titles(runs: Sequence[Summary]) -> list[str]:
    """Namesakes are told apart by the settings that differ, or else by their folders."""
    found, namesakes = list(map(_title, runs)), defaultdict(list)
    for place, title in enumerate(found):
        namesakes[title].append(place)
    for places in (each for each in namesakes.values() if len(each) > 1):
        labels = short_labels([runs[place]["settings"] for place in places]) or [""] * len(places)
        for place, label in zip(places, labels, strict=True):
            folder = Path(*Path(runs[place]["path"]).parts[-2:]).as_posix()
            found[place] += f", {label}" * bool(label) + f", in {folder}" * (
                labels.count(label) > 1
            )
    return found


def title_of(path: Path, root: Path) -> str:
    """As in the listing, with a look at only those runs that can be its namesakes."""
    stem = path.name.partition("-fork-")[0].partition("-anew-")[0]
    folders = [each for each in root.glob("*/*") if each.name.startswith(stem) and is_run(each)]
    return titles(list(map(summarise, dict.fromkeys([path, *folders]))))[0]


def _title(run: Summary) -> str:
    variant = [] if run["variant"] in (None, DEFAULT) else [run["variant"]]
    seed = [] if run["seed"] is None else [f"seed {run['seed']}"]
    mark = " (imported)" * (run["status"] == IMPORTED)
    return ", ".join([(run["name"] or Path(run["path"]).name) + mark, *variant, *seed])


def _listed(path: Path, summary: Summary, findings: Sequence[Finding]) -> dict[str, Any]:
    settings, written = summary["settings"], None
    agent, game = settings.get("agent.kind"), settings.get("game", settings.get("game.gymnasium"))
    if keeps_unsealed(summary["status"], str(agent)):
        summary["actions"] += summary["unsealed_actions"]
        summary["milestones"] += summary["unsealed_milestones"]
    with suppress(OSError):
        file = path / (FACTS if summary["status"] == IMPORTED else LEDGER)
        written = datetime.fromtimestamp(file.lstat().st_mtime, UTC).isoformat(
            timespec="milliseconds"
        )
    if findings and summary["status"] != "damaged":
        file = Path(os.path.relpath(findings[0].path, path))
        reason = f"{file.as_posix()}: {findings[0].message}"
        summary |= {"status": "damaged", "reason": reason, "claims": {}, "mean_return": None}
    words = {"agent": agent and str(agent), "game": game and str(game), "written": written}
    return {"observed_actions": None} | summary | words | {"notes": len(summary["notes"])}
