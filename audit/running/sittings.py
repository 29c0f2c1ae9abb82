"""Holding a sitting by a run's newest checkpoint, and recording it."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property

from audit.agents.families import family
from audit.games.console import Game
from audit.judge.claims import verdict
from audit.judge.dossier import Dossier
from audit.judge.examiner import Examiner
from audit.judge.reexamine import exam_platform
from audit.judge.results import Sitting
from audit.judge.rules import Task, Terms, affordable, series_of
from audit.record.checkpoint import MODEL, read_checkpoint
from audit.record.writer import RunWriter


class Sittings:
    """All of the run's work must be sealed when a method is called."""

    def __init__(self, writer: RunWriter, game: Game, between: Callable[[Task], None]) -> None:
        self._writer, self._game, self._between = writer, game, between

    def hold(self, kind: str) -> Sitting | None:
        """None for an agent that sits no exams, or a sitting during training that is skipped."""
        dossier = Dossier.from_history(self._writer.history)
        number = len(dossier.sittings)
        series = series_of(kind, number, len(dossier.parents))
        terms = Terms(dossier.seed, kind, series, dossier.declaration.exams)
        earlier = [each.attempts for each in dossier.sittings if each.series == series]
        if kind == "training" and not (
            dossier.skills and affordable(dossier.skills, terms, earlier, dossier.actions)
        ):
            return None
        agent = family(dossier.declaration.agent["kind"])
        policy = agent.frozen(dossier.setup(), self._model())
        if policy is None:
            return None
        cached = (attempt for attempts in earlier for attempt in attempts)
        sitting = Sitting(
            number=number,
            kind=kind,
            series=series,
            actions=dossier.actions,
            skills=len(dossier.skills),
            model_sha256=dossier.model_sha256,
            platform=exam_platform(agent, dossier.setup()),
            attempts=self._examiner.hold(dossier.skills, terms, policy, cached, self._between),
        )
        self._writer.append("sitting", **asdict(sitting))
        return sitting

    def close_run(self, reason: str) -> None:
        """Holds the final sitting and ends the run for good."""
        dossier = Dossier.from_history(self._writer.history)
        if final := self.hold("final"):
            dossier = replace(dossier, sittings=(*dossier.sittings, final))
        self._writer.append(
            "ended", status="finished", reason=reason, claims=verdict(dossier).claims
        )
        self._writer.seal()

    @cached_property
    def _examiner(self) -> Examiner:
        return Examiner(self._game, self._writer.history.start["declaration"]["sees"])

    def _model(self) -> bytes | None:
        """Read back from disk, so that what is examined is what was stored."""
        entry = self._writer.history.sealed.checkpoint
        if entry is None or entry["model_sha256"] is None:
            return None
        return read_checkpoint(self._writer.folder.checkpoint(entry["number"]), entry["sha256"])[
            MODEL
        ]
