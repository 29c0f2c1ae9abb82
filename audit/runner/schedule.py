"""When a run ends, writes a checkpoint and holds a sitting. All but time and disk go by actions."""

import json
import time
from collections.abc import Mapping
from functools import cached_property

from audit.base.hashing import canonical
from audit.declare.declaration import Declaration
from audit.envs.gameboy.profile import Profile
from audit.record.writer import RunWriter

_FILE = "schedule.json"


class Schedule:
    def __init__(self, writer: RunWriter, declaration: Declaration) -> None:
        self._writer, self._declaration = writer, declaration
        self._next_sitting = declaration.exams.every
        sealed = writer.history.sealed.checkpoint
        self._clock_zero = time.monotonic() - (sealed["seconds"] if sealed else 0.0)

    @property
    def seconds(self) -> float:
        """Spent on the work that has not been abandoned."""
        return time.monotonic() - self._clock_zero

    def limit_reached(self, actions: int) -> str | None:
        budget = self._declaration.budget
        if budget.until is not None and budget.until in self._discovered():
            return f"discovered {budget.until}"
        if budget.actions is not None and actions >= budget.actions:
            return "actions budget"
        replayed = sum(skill["replayed"] for skill in self._writer.history.work.skills)
        if budget.work is not None and actions + replayed >= budget.work:
            return "work budget"
        if budget.minutes is not None and self.seconds >= 60 * budget.minutes:
            return "time budget"
        if budget.disk_bytes is not None and self._writer.folder.size() >= budget.disk_bytes:
            return "disk budget"
        return None

    def checkpoint_due(self, actions: int) -> bool:
        """A sitting is always sat by a checkpoint, so one is due before each."""
        every, sealed = self._declaration.checkpoints.every, self._writer.history.sealed.actions
        return actions // every > sealed // every or self.sitting_due(actions)

    def sitting_due(self, actions: int) -> bool:
        return actions >= self._next_sitting

    def sitting_done(self, actions: int) -> None:
        every = self._declaration.exams.every
        self._next_sitting = (actions // every + 1) * every

    def save(self) -> dict[str, bytes]:
        return {_FILE: canonical({"next_sitting": self._next_sitting})}

    def load(self, files: Mapping[str, bytes]) -> None:
        self._next_sitting = json.loads(files[_FILE])["next_sitting"]

    def _discovered(self) -> list[str]:
        """The milestones so far, and the tiers that they make."""
        found = [key for skill in self._writer.history.work.skills for key in skill["milestones"]]
        return found + self._profile.tiers_reached(found)

    @cached_property
    def _profile(self) -> Profile:
        return Profile.from_json(self._writer.history.start["profile"])
