"""Playing the sittings of a run's newest checkpoint."""

from collections.abc import Callable, Mapping, Sequence

from audit.base.files import replace_file
from audit.envs.environment import Episode
from audit.envs.routes import Place
from audit.exams.controls import Untrained
from audit.exams.costs import ControlCache, affordable
from audit.exams.examiner import Examiner
from audit.exams.results import POLICY, Attempt, Sitting
from audit.exams.rules import Exam
from audit.exams.run_record import RunRecord
from audit.exams.tasks import Task
from audit.policies.actors import Examinee
from audit.record.entry_types import AttemptEntry
from audit.runner.recorder import Candidate, Recorder

Freeze = Callable[[], Examinee | None]
"""Gives the newest checkpoint's policy, if it has one."""


class Sittings:
    """All of the run's work must be sealed when one is played. The recorder records it."""

    def __init__(
        self,
        recorder: Recorder,
        make_episode: Callable[[], Episode],
        between: Callable[[Task], None] | None = None,
    ) -> None:
        self._recorder, self._writer = recorder, recorder.writer
        self._examiner = Examiner(recorder.spec, make_episode)
        self._between = between or recorder.between_attempts
        self._played, self._counted = ControlCache(), 0

    def close(self) -> None:
        self._examiner.close()

    def play(self, kind: str, freeze: Freeze) -> Sitting | None:
        """None if there is no policy to sit it, or if a sitting during training is skipped."""
        record = RunRecord.from_history(self._writer.history, brief=True)
        number, skills = len(record.sittings), record.skills
        exam = record.exam(kind, record.series(kind, number))
        played: list[Attempt] = []
        if kind == "training":
            earlier, share = self._during_training(), record.declaration.exams.share
            if not (
                exam.tasks(skills) and affordable(skills, exam, earlier, record.actions, share)
            ):
                return None
            played += earlier.controls
        examinee = freeze()
        if examinee is None:
            return None
        files = {} if kind == "training" else self._store_files(examinee, exam)
        exam = record.exam(kind, record.series(kind, number, files))
        usage_before: Mapping[str, float] = {}
        logged = kind == "final" and record.rulebook.logs_final_sitting
        if logged:
            for entry in self._begin_final(exam.series, again=exam.series in record.final_starts):
                played.append(Attempt.from_json(entry["attempt"]))
                usage_before = entry.get("usage", {})

        def usage() -> dict[str, float]:
            """The examinee counts the whole sitting, unless it has lost its log."""
            now = examinee.usage()
            return {**usage_before, **{k: max(n, usage_before.get(k, 0)) for k, n in now.items()}}

        def on_attempt(attempt: Attempt) -> None:
            if logged:
                entry = AttemptEntry(type="attempt", series=exam.series, attempt=attempt.as_json())
                self._writer.append(entry | {"usage": used} if (used := usage()) else entry)

        attempts = self._examiner.hold(
            record.rulebook, exam, skills, examinee, played, self._between, on_attempt
        )
        if exam.episodes and kind != "further" and not skills:
            self._discover(attempts)
        return Sitting(
            number=number,
            kind=kind,
            series=exam.series,
            actions=record.actions,
            skills=len(self._writer.history.work.skills),
            model_sha256=record.model_sha256,
            platform=examinee.platform,
            attempts=attempts,
            usage=usage(),
            policy_files=files,
        )

    def _store_files(self, examinee: Examinee, exam: Exam) -> dict[str, str]:
        """Writes the policy files that are to play, and returns their hashes by player."""
        folder, files = self._writer.folder, {POLICY: examinee.file}
        if examinee.file and Untrained in exam.players:
            with examinee.untrained() as untrained:
                files[Untrained.name] = untrained.file
        stored = {player: file for player, file in files.items() if file}
        if len(stored) < len(files):
            return {}
        for file in stored.values():
            replace_file(folder.policy_file(file.sha256), file.data, folder.unsealed)
        return {player: file.sha256 for player, file in stored.items()}

    def _begin_final(self, series: str, again: bool) -> list[AttemptEntry]:
        """Records its start for good, and returns what was played of it before."""
        writer = self._writer
        before = list(writer.folder.attempts_of(writer.history, series)) if again else []
        writer.append({"type": "final_started", "series": series})
        writer.seal()
        return before

    def _discover(self, attempts: Sequence[Attempt]) -> None:
        """A whole episode that met the rule of success is a route to it, like one of training."""
        won = next((each for each in attempts if each.player == POLICY and each.counts), None)
        if won is None:
            return
        recorder = self._recorder
        route, keys = recorder.spec.read_route(won.steps), [won.skill]
        candidate = Candidate(
            milestones=keys,
            latched=keys,
            origin=f"seed={won.seed}",
            route=route,
            steps_to={},
            place_before=lambda back: Place(recorder.episodes.begun, len(route) - back),
            actions=recorder.actions,
        )
        recorder.discover(candidate, budgeted=False)

    def _during_training(self) -> ControlCache:
        """These sittings share their seeds, and so their controls. Each is read once."""
        for entry in self._writer.history.sealed.sittings[self._counted :]:
            if entry["kind"] == "training":
                self._played.add(Sitting.from_json(entry).attempts)
            self._counted += 1
        return self._played
