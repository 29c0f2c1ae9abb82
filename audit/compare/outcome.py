"""The little that a comparison needs to know of one run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

from audit.base.hashing import json_sha256
from audit.exams.episodes import checked_returns
from audit.exams.results import Sitting, Skill
from audit.exams.run_record import RunRecord
from audit.exams.statistics import mean


class PassCounts(NamedTuple):
    attempts: int
    passes: int
    chance_passes: int


@dataclass(frozen=True)
class Exam:
    actions: int
    tallies: Mapping[str, PassCounts]
    """By milestone. One that was undiscovered or locked has none."""
    returns: tuple[float, float] | None = None
    """The policy's mean return and chance's, where there is no rule of success to pass."""

    def score(self, milestones: int) -> float:
        """The mean return, or the mean pass rate over all of a game's milestones."""
        if self.returns:
            return self.returns[0]
        tallies = self.tallies.values()
        attempts = max((each.attempts for each in tallies), default=0)
        return sum(each.passes for each in tallies) / (attempts * milestones) if attempts else 0.0


def exam_of(sitting: Sitting, skills: Sequence[Skill], by_return: bool = False) -> Exam:
    """Milestones that fall together make one skill, and each of them has its tally."""
    if by_return:
        returns = checked_returns(sitting.attempts)
        return Exam(sitting.actions, {}, (mean(returns["policy"]), mean(returns["chance"])))
    counts = Counter(
        (each.skill, each.player, each.counts) for each in sitting.attempts if each.kind == "skill"
    )
    tallies: dict[str, PassCounts] = {}
    milestones = {skill.key: skill.milestones for skill in skills}
    for key in dict.fromkeys(key for key, _, _ in counts):  # whole episodes need no discovery
        passes = counts[key, "policy", True]
        if attempts := passes + counts[key, "policy", False]:
            tally = PassCounts(attempts, passes, counts[key, "chance", True])
            tallies |= dict.fromkeys(milestones.get(key, [key]), tally)
    return Exam(sitting.actions, tallies)


@dataclass(frozen=True)
class Game:
    """Runs are ranked against each other only if this is equal."""

    sha256: str
    title: str
    milestones: tuple[tuple[str, str], ...]
    """Each one's key and label."""
    by_return: bool = False
    """Whether a score is a mean return, as where whole episodes have no rule of success."""


@dataclass(frozen=True)
class Design:
    """What was declared. Runs are pooled only if this is equal."""

    experiment: str
    variant: str
    declaration_sha256: str
    source_sha256: str | None
    """Of the bound source, if the declaration lists files of the user's."""
    game: Game


@dataclass(frozen=True)
class Outcome:
    design: Design
    declared: Mapping[str, Any]
    run: str
    ancestors: tuple[str, ...]
    """For a fork, oldest first."""
    seed: int
    started: str
    status: str
    actions: int
    discovered: Mapping[str, int]
    """The count of actions at each milestone."""
    training: tuple[Exam, ...]
    final: Exam | None
    exam_rules: str = ""
    """Those that bear on the final sitting, in words."""

    @classmethod
    def of(cls, record: RunRecord) -> Self:
        """The same, but for paths in `declared`, from a run's folder and from its bundle."""
        declared, final = record.declaration.as_json(), record.final
        design = _design(record, declared)
        read = partial(exam_of, skills=record.skills, by_return=design.game.by_return)
        return cls(
            design=design,
            exam_rules=_exam_rules(record),
            declared=declared,
            run=record.run,
            ancestors=tuple(parent["run"] for parent in record.parents),
            seed=record.seed,
            started=record.started,
            status=record.status,
            actions=record.actions,
            discovered={key: each.actions for each in record.skills for key in each.milestones},
            training=tuple(read(each) for each in record.sittings if each.kind == "training"),
            final=read(final) if final else None,
        )

    @property
    def score(self) -> float | None:
        return self.final.score(len(self.design.game.milestones)) if self.final else None

    @property
    def lineage(self) -> str:
        """The run from which it descends, or itself."""
        return (*self.ancestors, self.run)[0]


def scored_by_return(record: RunRecord) -> bool:
    return record.whole_episodes and not record.exam("final").pass_mark


def _exam_rules(record: RunRecord) -> str:
    settings = record.declaration.exams
    text = f"pass {settings.pass_mark} of {settings.attempts}, shorten {settings.shorten:,}"
    if record.whole_episodes:
        text = f"{record.exam('final').attempts:,} episodes"
    return f"{text}, version {record.rules}"


def _design(record: RunRecord, declared: Mapping[str, Any]) -> Design:
    binding, profile = record.binding, record.profile
    source = binding["source"]
    labels = tuple((key, each.label) for key, each in profile.milestones.items())
    return Design(
        record.declaration.name,
        record.variant,
        binding.get("original_declaration_sha256", binding["declaration_sha256"]),
        (source.get("sha256") or json_sha256(source["files"])) if declared["source"] else None,
        Game(profile.sha256, profile.title, labels, scored_by_return(record)),
    )
