"""Playing the sittings of a run's newest checkpoint."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from audit.envs.environment import Episode
from audit.exams.costs import ControlCache, affordable
from audit.exams.examiner import Examiner
from audit.exams.results import Sitting
from audit.exams.run_record import RunRecord
from audit.exams.tasks import Task
from audit.policies.actors import Policy
from audit.runner.recorder import Recorder

Freeze = Callable[[], tuple[Policy | None, Mapping[str, Any]]]
"""Gives the newest checkpoint's policy, if it has one, and what its arithmetic depends on."""


class Sittings:
    """All of the run's work must be sealed when one is played. The recorder records it."""

    def __init__(
        self,
        recorder: Recorder,
        make_episode: Callable[[], Episode],
        between: Callable[[Task], None] | None = None,
    ) -> None:
        self._recorder, self._make_episode = recorder, make_episode
        self._between = between or recorder.between_attempts
        self._played, self._counted = ControlCache(), 0

    def play(self, kind: str, freeze: Freeze) -> Sitting | None:
        """None if there is no policy to sit it, or if a sitting during training is skipped."""
        record = RunRecord.from_history(self._recorder.writer.history, brief=True)
        number, skills = len(record.sittings), record.skills
        exam = record.exam(kind, record.series(kind, number))
        earlier = ControlCache()
        if kind == "training":
            earlier, share = self._during_training(), record.declaration.exams.share
            if not (skills and affordable(skills, exam, earlier, record.actions, share)):
                return None
        policy, platform = freeze()
        if policy is None:
            return None
        return Sitting(
            number=number,
            kind=kind,
            series=exam.series,
            actions=record.actions,
            skills=len(skills),
            model_sha256=record.model_sha256,
            platform=platform,
            attempts=self._examiner.hold(
                record.rulebook, exam, skills, policy, earlier.controls, self._between
            ),
        )

    def _during_training(self) -> ControlCache:
        """These sittings share their seeds, and so their controls. Each is read once."""
        for entry in self._recorder.writer.history.sealed.sittings[self._counted :]:
            if entry["kind"] == "training":
                self._played.add(Sitting.from_json(entry).attempts)
            self._counted += 1
        return self._played

    @cached_property
    def _examiner(self) -> Examiner:
        return Examiner(self._recorder.spec, self._make_episode())
