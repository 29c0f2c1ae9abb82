"""All that a run's claims rest on. A ledger and a bundle both read into this one shape."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from audit.agents.contract import Setup
from audit.base.hashing import derive_seed
from audit.base.schema import first_violation
from audit.declare.declaration import Declaration
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.steps import MAX_IDLE
from audit.exams.results import Sitting, Skill, read_sittings
from audit.exams.rules import Grade, Terms, grade
from audit.record.folder import RunFolder
from audit.record.history import History
from audit.record.usage import Tally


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
    profile: Profile
    rules: int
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
    def from_history(cls, history: History, alive: bool = False, brief: bool = False) -> Self:
        """If `brief`, the sittings during training have no attempts, unless one is the newest."""
        start, work = history.start, history.sealed
        sittings = list(work.sittings)
        if brief:
            sittings[:-1] = (
                each | {"attempts": ()} if each["kind"] == "training" else each
                for each in sittings[:-1]
            )
        checkpoint = work.checkpoint or {}
        live = start["declaration"]["agent"]["kind"] == "live"
        return cls(
            run=history.run,
            variant=start["variant"],
            seed=start["seed"],
            status="dead" if history.status == "running" and not alive else history.status,
            reason=history.reason,
            started=start["time"],
            declaration=Declaration.from_json(start["declaration"]),
            committed=start["committed"],
            deviations=tuple(start["deviations"]),
            parents=tuple(each["parent"] for each in history.starts[1:]),
            profile=Profile.from_json(start["profile"]),
            rules=start["rules"],
            binding=start["binding"],
            actions=work.actions,
            observed_actions=history.observed_actions,
            updates=checkpoint.get("updates", 0),
            restores=(history.work if live else work).restores,
            resumes=history.resumes,
            rejections=len(work.rejections),
            seconds=checkpoint.get("seconds", 0.0),
            first_model_sha256=(history.first_checkpoint or {}).get("model_sha256"),
            model_sha256=checkpoint.get("model_sha256"),
            optimizer_sha256=checkpoint.get("optimizer_sha256"),
            skills=tuple(map(Skill.from_json, work.skills)),
            sittings=read_sittings(sittings),
            tally=history.tally if live else None,
        )

    @property
    def milestones(self) -> list[str]:
        return [key for skill in self.skills for key in skill.milestones]

    @property
    def final(self) -> Sitting | None:
        return next((sitting for sitting in self.sittings if sitting.kind == "final"), None)

    def setup(self, script: str | None = None) -> Setup:
        declaration = self.declaration
        return Setup(
            declaration.agent, declaration.sees, derive_seed("training", self.seed), script
        )

    def terms(self, sitting: Sitting) -> Terms:
        return self.terms_of(sitting.kind, sitting.series)

    def terms_of(self, kind: str, series: str) -> Terms:
        """An environment's starts vary by their seed alone, so it has no idle frames."""
        max_idle = 0 if self.profile.gymnasium else MAX_IDLE
        return Terms(self.seed, kind, series, self.declaration.exams, max_idle)

    def grades(self, sitting: Sitting) -> list[Grade]:
        return grade(self.skills[: sitting.skills], self.terms(sitting), sitting.attempts)


def check_stored(declaration: Any, profile: Any) -> str | None:
    """Why a stored declaration and profile cannot be made into a record, or None."""
    kind = "environment" if isinstance(profile, dict) and "gymnasium" in profile else "profile"
    for name, value in (("experiment", declaration), (kind, profile)):
        if violation := first_violation(value, name):
            return f"its {name} is not valid: {violation}"
    try:
        Declaration.from_json(declaration)
        Profile.from_json(profile)
    except (KeyError, TypeError, ValueError) as error:
        return f"its declaration or profile is not a resolved one: {error}"
    return None


def read_record(folder: RunFolder) -> RunRecord:
    alive = folder.has_writer()
    return RunRecord.from_history(folder.read_history(), alive)


def read_indexed(folder: RunFolder, brief: bool) -> RunRecord:
    """Quick at any length, since it does not check the lines that a long run's index stands for."""
    alive = folder.has_writer()
    return RunRecord.from_history(folder.glance(), alive, brief)
