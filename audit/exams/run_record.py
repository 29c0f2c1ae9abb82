"""All that a run's claims rest on. A ledger and a bundle both read into this one shape."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from audit.base.hashing import json_sha256
from audit.base.schema import first_violation
from audit.declare.declaration import DEFAULT, Declaration
from audit.envs.spec import EnvironmentSpec
from audit.envs.specs import read_spec, spec_class
from audit.exams.grades import Grade
from audit.exams.results import POLICY, Attempt, Sitting, Skill, read_sittings
from audit.exams.rules import Exam, ExamInputs, Rules, rules_of
from audit.exams.tasks import Task, chain_task, chain_to, skill_task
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
    played_sha256: str | None = None
    """In an own loop, a digest of the seeds that training was played on."""
    episodes: int = 0
    """Of training. Version 1 of the rules did not count them."""
    reward: str | None = None
    """What training was paid, as its driver saw it."""
    warm_starts: int = 0
    """Resumes of an own loop that were not exact."""
    final_starts: tuple[str, ...] = ()
    """The series of a final sitting, each time that one began or went on, here or in a parent."""
    weights: bool = True
    """Whether a reader has its `models` and `policy_files`, as the holder of the run does."""
    _grades: dict[int, tuple[Sitting, list[Grade]]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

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
            played_sha256=last.get("played_sha256") if last else None,
            episodes=work.episodes if start["rules"] > 1 else 0,
            reward=last.get("reward") if last else None,
            warm_starts=len(last.get("warm_starts", ())) if last else 0,
            final_starts=tuple(history.final_starts),
        )

    @property
    def title(self) -> str:
        return " ".join(self.title_parts)

    @property
    def title_parts(self) -> list[str]:
        """What tells it from the other runs of its experiment."""
        variant = [] if self.variant == DEFAULT else [self.variant]
        fork = [f"fork {self.run[:8]}"] if self.parents else []
        return [self.declaration.name, *variant, f"seed {self.seed}", *fork]

    @property
    def milestones(self) -> list[str]:
        return [key for skill in self.skills for key in skill.milestones]

    @property
    def final(self) -> Sitting | None:
        return next((sitting for sitting in self.sittings if sitting.kind == "final"), None)

    @property
    def models(self) -> set[str]:
        """The hashes of those that play in its final sitting."""
        untrained = any(player.needs_model for player in self.exam("final").players)
        hashes = self.model_sha256, self.first_model_sha256 if untrained else None
        return {digest for digest in hashes if digest}

    @property
    def policy_files(self) -> set[str]:
        """The hashes of those of all its sittings."""
        return {digest for each in self.sittings for digest in each.policy_files.values()}

    @property
    def rulebook(self) -> Rules:
        return rules_of(self.rules)

    @property
    def mean_return(self) -> float | None:
        """The policy's, in the final sitting, where attempts are whole episodes."""
        grades = self.grades(self.final) if self.final and self.whole_episodes else []
        return grades[0].returns.get(POLICY) if grades else None

    @property
    def whole_episodes(self) -> bool:
        """Whether its attempts are whole episodes, and not tries at discovered skills."""
        return self.exam("final").episodes is not None

    def series(self, kind: str, number: int, policy_files: Mapping[str, str] | None = None) -> str:
        return self.rulebook.series(kind, number, self._inputs(policy_files))

    def exam(self, kind: str, series: str = "") -> Exam:
        return self.rulebook.exam(kind, series, self._inputs())

    def task_of(self, attempt: Attempt) -> Task:
        if task := self.exam("final").episodes:
            return task
        chain = chain_to(attempt.skill, self.skills)
        return chain_task(chain) if attempt.kind == "chain" else skill_task(chain[-1])

    def grades(self, sitting: Sitting) -> list[Grade]:
        known, grades = self._grades.get(sitting.number, (None, []))
        if known is not sitting:
            exam = self.exam(sitting.kind, sitting.series)
            grades = self.rulebook.grade(self.skills[: sitting.skills], exam, sitting.attempts)
            self._grades[sitting.number] = sitting, grades
        return list(grades)

    def _inputs(self, policy_files: Mapping[str, str] | None = None) -> ExamInputs:
        held = [self.actions, self.model_sha256, self.optimizer_sha256, self.played_sha256]
        return ExamInputs(
            seed=self.seed,
            settings=self.declaration.exams,
            spec=self.profile,
            forks=len(self.parents),
            has_model=bool(self.first_model_sha256 or self.model_sha256),
            checkpoint_sha256=json_sha256(held),
            actions=self.actions,
            episodes=self.episodes,
            policy_files=dict(policy_files or {}),
        )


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
