"""All that a run's claims rest on. A ledger and a bundle both read into this one shape."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from audit.base.schema import first_violation
from audit.declare.declaration import Declaration
from audit.envs.spec import EnvironmentSpec
from audit.envs.specs import read_spec, spec_class
from audit.exams.grades import Grade
from audit.exams.results import Sitting, Skill, read_sittings
from audit.exams.rules import Exam, Rules, rules_of
from audit.record.usage import Tally

if TYPE_CHECKING:  # a bundle is checked without any of the ledger's code
    from audit.record.folder import RunFolder
    from audit.record.history import History


@dataclass(frozen=True)
class RunRecord:
    """A run's sealed work."""

    run: str
    variant: str
    seed: int
    status: str
    """`finished`, `stopped`, `failed`, `running` or `dead`."""
    reason: str | None
    started: str
    declaration: Declaration
    committed: bool
    deviations: tuple[Mapping[str, Any], ...]
    parents: tuple[Mapping[str, Any], ...]
    """For a fork, each ancestor's `run`, `checkpoint` and `differences`, oldest first."""
    profile: EnvironmentSpec
    rules: int
    """The version of the rules of evidence under which it was made."""
    binding: Mapping[str, Any]
    actions: int
    observed_actions: int
    """Abandoned work too."""
    updates: int
    restores: int
    resumes: int
    rejections: int
    """Milestones that training reported and replay did not confirm."""
    seconds: float
    first_model_sha256: str | None
    model_sha256: str | None
    optimizer_sha256: str | None
    skills: tuple[Skill, ...]
    sittings: tuple[Sitting, ...]
    tally: Tally | None = None
    """Of a live game. It abandons nothing, so this and `restores` count unsealed work too."""

    @classmethod
    def from_history(cls, history: "History", alive: bool = False, brief: bool = False) -> Self:
        """If `brief`, the sittings during training have no attempts, unless one is the newest."""
        start, work = history.start, history.sealed
        sittings: list[Mapping[str, Any]] = list(work.sittings)
        for index, entry in enumerate(sittings[:-1]):
            if brief and entry["kind"] == "training":
                sittings[index] = {**entry, "attempts": ()}
        first, last, live = history.first_checkpoint, work.checkpoint, history.keeps_all_work
        return cls(
            run=history.run,
            variant=start["variant"],
            seed=start["seed"],
            status="dead" if history.status == "running" and not alive else history.status,
            reason=history.reason,
            started=start["time"],
            declaration=history.declaration,
            committed=start["committed"],
            deviations=tuple(start["deviations"]),
            parents=tuple(fork["parent"] for fork in history.starts[1:]),
            profile=read_spec(start["profile"]),
            rules=start["rules"],
            binding=start["binding"],
            actions=work.actions,
            observed_actions=history.observed_actions,
            updates=last["updates"] if last else 0,
            restores=(history.work if live else work).restores,
            resumes=history.resumes,
            rejections=len(work.rejections),
            seconds=last["seconds"] if last else 0.0,
            first_model_sha256=first["model_sha256"] if first else None,
            model_sha256=last["model_sha256"] if last else None,
            optimizer_sha256=last["optimizer_sha256"] if last else None,
            skills=tuple(map(Skill.from_json, work.skills)),
            sittings=read_sittings(sittings),
            tally=history.tally if live else None,
        )

    @property
    def title(self) -> str:
        return f"{self.declaration.name} seed {self.seed}"

    @property
    def milestones(self) -> list[str]:
        return [key for skill in self.skills for key in skill.milestones]

    @property
    def final(self) -> Sitting | None:
        return next((sitting for sitting in self.sittings if sitting.kind == "final"), None)

    @property
    def rulebook(self) -> Rules:
        return rules_of(self.rules)

    def series(self, kind: str, number: int) -> str:
        return self.rulebook.series(kind, number, len(self.parents))

    def exam(self, kind: str, series: str) -> Exam:
        return self.rulebook.exam(self.seed, kind, series, self.declaration.exams, self.profile)

    def grades(self, sitting: Sitting) -> list[Grade]:
        exam = self.exam(sitting.kind, sitting.series)
        return self.rulebook.grade(self.skills[: sitting.skills], exam, sitting.attempts)


def check_stored(declaration: Any, profile: Any) -> str | None:
    """Why a stored declaration and profile cannot be made into a record, or None."""
    kind = spec_class(profile if isinstance(profile, dict) else {}).schema
    for name, value in (("experiment", declaration), (kind, profile)):
        if violation := first_violation(value, name):
            return f"its {name} is not valid: {violation}"
    try:
        Declaration.from_json(declaration)
        read_spec(profile)
    except (KeyError, TypeError, ValueError) as error:
        return f"its declaration or profile is not a resolved one: {error}"
    return None


def read_record(folder: "RunFolder") -> RunRecord:
    alive = folder.has_writer()
    return RunRecord.from_history(folder.read_history(), alive)


def read_indexed(folder: "RunFolder", brief: bool) -> RunRecord:
    """Quick at any length, since it does not check the lines that a long run's index stands for."""
    alive = folder.has_writer()
    return RunRecord.from_history(folder.read_indexed(), alive, brief)
