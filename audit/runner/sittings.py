"""Holding a sitting by a run's newest checkpoint, and recording it."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property

from audit.agents.contract import Policy
from audit.agents.families import family
from audit.exams.benches import Bench
from audit.exams.claims import verdict
from audit.exams.examiner import Examiner
from audit.exams.results import Sitting
from audit.exams.rules import Played, Task, affordable, series_of
from audit.exams.run_record import RunRecord
from audit.record.checkpoint import MODEL, read_checkpoint
from audit.record.home import home_of
from audit.record.writer import RunWriter
from audit.verify.reexamine import exam_platform


def record_sitting(writer: RunWriter, sitting: Sitting) -> None:
    entry = asdict(sitting)
    if not sitting.usage:
        del entry["usage"]
    writer.append("sitting", **entry)


def close_run(writer: RunWriter, reason: str, final: Sitting | None) -> None:
    """Records the final sitting, if there is one, and ends the run for good."""
    record = RunRecord.from_history(writer.history, brief=True)
    if final is not None:
        record_sitting(writer, final)
        record = replace(record, sittings=(*record.sittings, final))
    writer.append("ended", status="finished", reason=reason, claims=verdict(record).claims)
    writer.seal()


class Sittings:
    """All of the run's work must be sealed when a method is called.

    A built-in agent's policy is made from the checkpoint. A user's own loop passes its policy,
    and so does a live agent.
    """

    def __init__(
        self,
        writer: RunWriter,
        make_bench: Callable[[], Bench],
        between: Callable[[Task], None] = lambda task: None,
    ) -> None:
        self._writer, self._make_bench, self._between = writer, make_bench, between
        self._played, self._counted = Played(), 0

    def hold(self, kind: str, policy: Policy | None = None) -> Sitting | None:
        """None if there is no policy to sit it, or if a sitting during training is skipped."""
        if sitting := self.play(kind, policy):
            record_sitting(self._writer, sitting)
        return sitting

    def play(self, kind: str, policy: Policy | None = None) -> Sitting | None:
        """As `hold`, but records nothing."""
        record = RunRecord.from_history(self._writer.history, brief=True)
        number = len(record.sittings)
        series = series_of(kind, number, len(record.parents))
        terms = record.terms_of(kind, series)
        earlier = self._during_training() if kind == "training" else Played()
        if kind == "training" and not (
            record.skills and affordable(record.skills, terms, earlier, record.actions)
        ):
            return None
        platform = {}
        if policy is None and not record.declaration.external:
            home = home_of(self._writer.folder.path, self._writer.history.start)
            agent, setup = family(record.declaration.agent, home), record.setup()
            policy, platform = agent.frozen(setup, self._model()), exam_platform(agent, setup)
        if policy is None:
            return None
        return Sitting(
            number=number,
            kind=kind,
            series=series,
            actions=record.actions,
            skills=len(record.skills),
            model_sha256=record.model_sha256,
            platform=platform,
            attempts=self._examiner.hold(
                record.skills, terms, policy, earlier.controls, self._between
            ),
        )

    def _during_training(self) -> Played:
        """These sittings share their seeds, and so their controls. Each is read once."""
        for entry in self._writer.history.sealed.sittings[self._counted :]:
            if entry["kind"] == "training":
                self._played.add(Sitting.from_json(entry).attempts)
            self._counted += 1
        return self._played

    @cached_property
    def _examiner(self) -> Examiner:
        return Examiner(self._make_bench())

    def _model(self) -> bytes | None:
        """Read back from disk, so that what is examined is what was stored."""
        entry = self._writer.history.sealed.checkpoint
        if entry is None or entry["model_sha256"] is None:
            return None
        return read_checkpoint(self._writer.folder.checkpoint(entry["number"]), entry["sha256"])[
            MODEL
        ]
