"""The little that a comparison needs to know of one run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

from audit.base.hashing import json_sha256
from audit.declare.declaration import DEFAULT
from audit.declare.design import design_sha256
from audit.envs.gymnasium.spec import GymnasiumSpec
from audit.exams.episodes import checked_returns
from audit.exams.results import POLICY, Sitting, Skill
from audit.exams.run_record import RunRecord
from audit.exams.statistics import mean
from audit.privacy.allow_list import AllowList
from audit.record.fingerprints import own_sha256
from audit.tracker.curves import Outline
from audit.tracker.imported import IMPORTED, ImportedRun


class PassCounts(NamedTuple):
    attempts: int
    passes: int
    chance_passes: int


@dataclass(frozen=True)
class Exam:
    actions: int
    tallies: Mapping[str, PassCounts]
    """By milestone. One that was undiscovered or locked has none."""
    returns: Mapping[str, float] = field(default_factory=dict)
    """By player, the mean return, where attempts are whole episodes."""
    best_episode: float | None = None
    """The policy's highest return."""

    def score(self, milestones: int) -> float:
        """The mean return, or the mean pass rate over all of a game's milestones."""
        if self.returns:
            return self.returns[POLICY]
        tallies = self.tallies.values()
        attempts = max((each.attempts for each in tallies), default=0)
        return sum(each.passes for each in tallies) / (attempts * milestones) if attempts else 0.0


def exam_of(sitting: Sitting, skills: Sequence[Skill], by_return: bool = False) -> Exam:
    """Milestones that fall together make one skill, and each of them has its tally."""
    counts = Counter(
        (each.skill, each.player, each.counts) for each in sitting.attempts if each.kind == "skill"
    )
    tallies: dict[str, PassCounts] = {}
    milestones = {skill.key: skill.milestones for skill in skills}
    for key in dict.fromkeys(key for key, _, _ in counts):  # whole episodes need no discovery
        passes = counts[key, POLICY, True]
        if attempts := passes + counts[key, POLICY, False]:
            tally = PassCounts(attempts, passes, counts[key, "chance", True])
            tallies |= dict.fromkeys(milestones.get(key, [key]), tally)
    if not by_return:
        return Exam(sitting.actions, tallies)
    returns = checked_returns(sitting.attempts)
    means = {player: mean(totals) for player, totals in returns.items()}
    return Exam(sitting.actions, tallies, means, max(returns[POLICY]))


@dataclass(frozen=True)
class Game:
    """Runs are ranked against each other only if their games have the same key."""

    key: str
    sha256: str
    """Of its profile."""
    title: str
    milestones: tuple[tuple[str, str], ...]
    """Each one's key and label. An environment with no rule of success has none."""
    by_return: bool = False
    """Whether a score is a mean return, as where attempts are whole episodes."""
    threshold: float | None = None
    """An environment's `reward_threshold`."""


@dataclass(frozen=True)
class Design:
    """What was declared. Runs are pooled only if this is equal."""

    experiment: str
    variant: str
    sha256: str
    source_sha256: str | None
    """Of the user's own source, if any is bound."""
    game: Game


@dataclass(frozen=True)
class Outcome:
    design: Design
    declared: Mapping[str, Any]
    declaration_sha256: str
    run: str
    ancestors: tuple[str, ...]
    """For a fork, oldest first."""
    seed: int | None
    """An imported run's may be unknown."""
    started: str
    status: str
    actions: int
    discovered: Mapping[str, int]
    """The count of actions at each milestone."""
    training: tuple[Exam, ...]
    final: Exam | None
    """An imported run has in its place the return at the end of its training."""
    model_sha256: str | None = None
    exam_rules: str = ""
    """Those of the final sitting, in words."""
    unreplayed: int = 0
    """How many attempts of the final sitting did not replay."""
    engine: str = ""
    """The version and the time limit of an environment, in words."""
    curves: Mapping[str, Outline] = field(default_factory=dict, compare=False)
    """Of the metrics that were asked for."""
    withheld_marks: Mapping[str, str] = field(default_factory=dict, compare=False)
    """By the key of a withheld setting, what tells its values apart."""

    @classmethod
    def of(cls, record: RunRecord, curves: Mapping[str, Outline] | None = None) -> Self:
        """The same, but for what is withheld in `declared`, from a run and from its bundle."""
        declared, final, binding = record.declaration.as_json(), record.final, record.binding
        design = _design(record, declared)
        read = partial(exam_of, skills=record.skills, by_return=design.game.by_return)

        def scored(sitting: Sitting) -> bool:
            own = (each for each in sitting.attempts if each.player == POLICY)
            return not design.game.by_return or any(each.replays for each in own)

        return cls(
            design=design,
            declared=declared,
            declaration_sha256=binding.get("original_declaration_sha256")
            or binding["declaration_sha256"],
            run=record.run,
            ancestors=tuple(parent["run"] for parent in record.parents),
            seed=record.seed,
            started=record.started,
            status=record.status,
            actions=record.actions,
            discovered={key: each.actions for each in record.skills for key in each.milestones},
            training=tuple(
                read(each) for each in record.sittings if each.kind == "training" and scored(each)
            ),
            final=read(final) if final and scored(final) else None,
            unreplayed=sum(not each.replays for each in final.attempts) if final else 0,
            model_sha256=record.model_sha256,
            exam_rules=_exam_rules(record),
            engine=_engine(record),
            withheld_marks=binding.get("withheld_marks", {}),
            curves=curves or {},
        )

    @classmethod
    def of_imported(
        cls,
        run: ImportedRun,
        curves: Mapping[str, Outline],
        allowed: AllowList | None,
        numbers: Mapping[str | None, int],
    ) -> Self:
        """With an allow-list, it shows only what that lets leave."""
        name, title, declared = run.shown(allowed, numbers)
        title, digest = title or "an unknown environment", design_sha256(run.declared)
        game = Game(_environment_key(run.game or "", {}), json_sha256(title), title, (), True)
        digest = json_sha256([run.name, digest])
        result = run.training_return
        return cls(
            design=Design(name, DEFAULT, digest, IMPORTED, game),
            declared=declared,
            declaration_sha256=digest,
            run=run.run,
            ancestors=(),
            seed=run.seed,
            started=f"{run.started or 0:020.3f} {run.source}",
            status=IMPORTED,
            actions=run.steps,
            discovered={},
            training=(),
            final=None if result is None else Exam(run.steps, {}, {POLICY: result}, result),
            curves=curves or {},
        )

    @property
    def score(self) -> float | None:
        return self.final.score(len(self.design.game.milestones)) if self.final else None

    @property
    def collapsed(self) -> bool:
        """Whether it ended no better than chance."""
        return self.final is None or (self.score or 0) <= self.final.returns.get("chance", 0)

    @property
    def lineage(self) -> str:
        """The run from which it descends, or itself."""
        return (*self.ancestors, self.run)[0]


def _exam_rules(record: RunRecord) -> str:
    if record.final is None:
        return ""
    settings = record.declaration.exams
    text = f"pass {settings.pass_mark} of {settings.attempts}, shorten {settings.shorten:,}"
    if record.whole_episodes:
        text = f"{sum(each.player == POLICY for each in record.final.attempts):,} episodes"
    return f"{text}, version {record.rules}"


def _engine(record: RunRecord) -> str:
    spec = record.profile
    if not isinstance(spec, GymnasiumSpec):
        return ""
    limit = f", time limit {spec.time_limit:,}" if spec.time_limit else ""
    return spec.describe_engine(spec.engine()) + limit


def _design(record: RunRecord, declared: Mapping[str, Any]) -> Design:
    binding, source = record.binding, record.binding["source"]
    own = own_sha256(source.get("files", {}))
    if source.get("user_files"):  # a bundle of version 1 has only the hash of all source
        own = source.get("own_sha256", source["sha256"])
    return Design(
        record.declaration.name,
        record.variant,
        binding.get("design_sha256") or _own_design_sha256(record, declared),
        own,
        _game(record),
    )


def _own_design_sha256(record: RunRecord, declared: Mapping[str, Any]) -> str:
    """Where an old bundle withholds a value, only the original's hash tells designs apart."""
    original: str = record.binding.get("original_declaration_sha256", record.declaration.sha256)
    return design_sha256(declared) if original == record.declaration.sha256 else original


def _game(record: RunRecord) -> Game:
    spec = record.profile
    labels = tuple((key, each.label) for key, each in spec.milestones.items())
    if not isinstance(spec, GymnasiumSpec):
        return Game(spec.sha256, spec.sha256, spec.title, labels)
    options = ", ".join(f"{key}={value}" for key, value in spec.options.items())
    title = f"{spec.title} ({options})" if options else spec.title
    if not record.whole_episodes:
        return Game(spec.sha256, spec.sha256, title, labels)
    key = _environment_key(spec.name, spec.options) + record.binding.get("options_sha256", "")
    return Game(
        key, spec.sha256, title, labels if spec.success else (), True, spec.reward_threshold
    )


def _environment_key(name: str, options: Mapping[str, Any]) -> str:
    """A rule of success changes no return."""
    return json_sha256([name, {k: v for k, v in options.items() if k != "render_mode"}])
