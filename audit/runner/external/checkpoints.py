"""Writing the checkpoints of a user's loop."""

import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, Self

from audit.record.checkpoint import MODEL, Drafts, digest_of
from audit.runner.external.reachable import BESIDE_STATE
from audit.runner.external.recording.environments import Environments
from audit.runner.external.state.files import StateFile
from audit.runner.external.stored import Stored
from audit.runner.external.tracked import Tracked
from audit.runner.external.variables import Tree, Variables, changed_in
from audit.runner.recorder import Recorder
from audit.runner.schedule import FILE as SCHEDULE

SPENT = "spent"
OVER_ITEMS, KEEP_GOING = "loop", "keep_going"
ITEM = "the loop"
ENVIRONMENTS, VARIABLES, PARTS = "environments.json", "loop.variables.safetensors", "loop.parts"
_COUNTS, _OF_LOOP = "counts.json", "loop."
_LARGE_BYTES, _TRAINING_PER_CHECKPOINT = 100e6, 50


@dataclass
class Position:
    """Where a program is among its loops, of which each call of `learn` is one."""

    kind: str = ""
    loop: int = 0
    turns: int = 0
    over: str | None = None
    """`SPENT` if it came to its end. If it was left early, a digest of the settings then."""
    ends: list[int] = field(default_factory=list)
    """The count of steps that Stable-Baselines3 had at the end of each loop."""
    left_behind: list[Tree] = field(default_factory=list)
    """The small variables at each loop's end, for the code between two that are passed over."""
    late: bool = False
    """Whether a turn comes before the first call of `keep_going`, and cannot be taken back."""
    counters: dict[str, Any] = field(default_factory=dict)
    """Those of the `for` loops around it."""
    lost: list[str] = field(default_factory=list)
    """Why it could not be taken up exactly here."""


@dataclass(frozen=True)
class Counts:
    """What a checkpoint says of itself."""

    actions: int = 0
    episodes: int = 0
    tracked: list[str] = field(default_factory=list)
    recorded: int = 0
    """How many environments."""
    position: Position | None = None
    after_loop: bool = False
    """Whether the program had gone on past that position."""
    numbers: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Those that it began with."""

    @classmethod
    def of(cls, stored: Stored) -> Self:
        values = stored.json(_COUNTS)
        return cls(**values | {"position": values["position"] and Position(**values["position"])})


class Checkpoints:
    def __init__(
        self, recorder: Recorder, environments: Environments, variables: Variables
    ) -> None:
        newest = recorder.writer.history.sealed.checkpoint
        self.updates: int = newest["updates"] if newest else 0
        self._recorder, self._environments, self._variables = recorder, environments, variables
        self._not_before = 0.0

    @property
    def affordable(self) -> bool:
        """After a large one, training has fifty times as long as that took."""
        return time.monotonic() >= self._not_before

    def write(self, tracked: Tracked | None, counts: Counts) -> None:
        """After a loop, its variables are handed on, and one that would be no news is left out."""
        recorder, began = self._recorder, time.monotonic()
        history = recorder.writer.history
        with recorder.lock, recorder.writer.drafting() as drafts:
            recorder.flush()
            newest = history.sealed.checkpoint
            if tracked:
                tracked.save(drafts)
            drafts.add(ENVIRONMENTS, [json.dumps(self._environments.save()).encode()])
            if counts.after_loop and newest:
                previous = Stored(recorder.writer.folder.checkpoint(newest["number"]))
                drafts.files |= previous.files(_OF_LOOP)
                if history.work is history.sealed and _repeats(drafts, previous):
                    return
            elif counts.position:
                tree = self._variables.encode(partial(drafts.add_part, PARTS))
                drafts.add(VARIABLES, StateFile(tree, {}).pieces())
                if counts.position.late:
                    changed = changed_in(tree)
                    counts.position.lost += (f"{name} is not tracked" for name in changed)
                counts.position.lost += (
                    f"{name} cannot be stored"
                    for name in self._variables.lost
                    if not (name.startswith(ITEM) or BESIDE_STATE in name)
                )
            model = digest_of(drafts.files[MODEL]) if MODEL in drafts.files else None
            if newest and self.updates == newest["updates"]:
                self.updates += model != newest["model_sha256"]  # by no optimizer
            own = {_COUNTS: json.dumps(asdict(counts)).encode(), **recorder.schedule.save()}
            recorder.checkpoint({**drafts.files, **own}, self.updates)
        if drafts.size > _LARGE_BYTES:
            now = time.monotonic()
            self._not_before = now + _TRAINING_PER_CHECKPOINT * (now - began)


def _repeats(drafts: Drafts, previous: Stored) -> bool:
    before = {n: sha for n, sha in previous.digests.items() if n not in (_COUNTS, SCHEDULE)}
    return before == {name: digest_of(file) for name, file in drafts.files.items()}
