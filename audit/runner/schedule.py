"""When a run ends, writes a checkpoint and holds a sitting. All but time and disk go by actions."""

import json
import time
from collections.abc import Mapping
from math import inf

from audit.base.hashing import canonical
from audit.declare.declaration import Declaration
from audit.envs.spec import EnvironmentSpec
from audit.record.writer import RunWriter

FILE = "schedule.json"


class Schedule:
    def __init__(self, writer: RunWriter, declaration: Declaration, spec: EnvironmentSpec) -> None:
        self.checkpoint_seconds = inf
        """The longest wait for a checkpoint, for a driver whose results allow for the clock."""
        self.overdrawn = False
        """Whether a discovery cost more work than was left, which spends the budget."""
        self._writer, self._declaration, self._spec = writer, declaration, spec
        self._next_sitting = declaration.exams.every
        self._checkpointed = time.monotonic()
        self._clock_zero: float | None = None
        self.set_paused(False)

    @property
    def seconds(self) -> float:
        """Spent on the work that has not been abandoned."""
        if self._clock_zero is not None:
            return time.monotonic() - self._clock_zero
        sealed = self._writer.history.sealed.checkpoint
        return sealed["seconds"] if sealed else 0.0

    def set_paused(self, paused: bool) -> None:
        """In a pause, the clock stands at the newest checkpoint."""
        if paused:
            self._clock_zero = None
        elif self._clock_zero is None:
            self._clock_zero = time.monotonic() - self.seconds

    @property
    def action_limit(self) -> int | None:
        return self._declaration.budget.action_limit(self._writer.history.work.replayed)

    def spend(self, actions: int, replayed: int) -> bool:
        """Whether the budget of work has room for a discovery. If not, it is overdrawn."""
        work = self._declaration.budget.work
        spent = actions + self._writer.history.work.replayed + replayed
        self.overdrawn = work is not None and spent > work
        return not self.overdrawn

    def limit_reached(self, actions: int) -> str | None:
        budget, work = self._declaration.budget, self._writer.history.work
        if self.overdrawn:
            return "work budget"
        if budget.until is not None:
            found = work.milestones
            if budget.until in found or budget.until in self._spec.tiers_reached(found):
                return f"discovered {budget.until}"
        if budget.actions is not None and actions >= budget.actions:
            return "actions budget"
        if budget.work is not None and actions + work.replayed >= budget.work:
            return "work budget"
        if budget.minutes is not None and self.seconds >= 60 * budget.minutes:
            return "time budget"
        if budget.disk_bytes is not None and self._writer.folder.size() >= budget.disk_bytes:
            return "disk budget"
        return None

    def checkpoint_due(self, actions: int) -> bool:
        every, sealed = self._declaration.checkpoints.every, self._writer.history.sealed.actions
        stale = time.monotonic() - self._checkpointed > self.checkpoint_seconds
        return actions // every > sealed // every or stale

    def checkpoint_done(self) -> None:
        self._checkpointed = time.monotonic()

    def sitting_due(self, actions: int) -> bool:
        return actions >= self._next_sitting

    def sitting_done(self, actions: int) -> None:
        every = self._declaration.exams.every
        self._next_sitting = (actions // every + 1) * every

    def save(self) -> dict[str, bytes]:
        state = {"next_sitting": self._next_sitting}
        if self.overdrawn:
            state["overdrawn"] = self._declaration.budget.work or 0
        return {FILE: canonical(state)}

    def load(self, files: Mapping[str, bytes]) -> None:
        state = json.loads(files[FILE])
        self._next_sitting = state["next_sitting"]
        # A fork may have raised the budget that was overdrawn.
        self.overdrawn = state.get("overdrawn", 0) == self._declaration.budget.work
