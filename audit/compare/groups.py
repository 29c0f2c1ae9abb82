"""Which runs count, and together with which. Each seed of a design counts exactly once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from audit.base.hashing import json_sha256
from audit.bundle.accounting import Account
from audit.compare.outcome import Design, Game, Outcome
from audit.declare.declaration import DEFAULT

MISSING, LEFT_OUT = "missing", "left out"


@dataclass(frozen=True)
class Seed:
    number: int
    status: str
    outcome: Outcome | None = None


@dataclass(frozen=True)
class Group:
    name: str
    design: Design
    seeds: tuple[Seed, ...]
    """Those that ran, and those that were declared and did not."""
    set_aside: tuple[Outcome, ...]
    """Other runs of the same seeds."""
    floor: float = 0.0
    """The score of a seed with no final sitting. It is never above that of one that had one."""

    def score(self, outcome: Outcome | None) -> float:
        return self.floor if outcome is None or outcome.score is None else outcome.score

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [seed.outcome for seed in self.seeds if seed.outcome]

    @cached_property
    def scores(self) -> list[float]:
        return [self.score(seed.outcome) for seed in self.seeds]

    @property
    def unscored(self) -> str:
        """What a seed with no final sitting counts as, in words."""
        return f"{self.floor:.4g}, the lowest mean here" if self.design.game.by_return else "0"

    @property
    def declared(self) -> Mapping[str, Any]:
        return self.outcomes[0].declared

    @property
    def statuses(self) -> dict[str, int]:
        counts = Counter(seed.status for seed in self.seeds)
        return dict(sorted(counts.items(), key=lambda pair: (pair[0] != "finished", pair[0])))

    @property
    def examined(self) -> bool:
        """False for an agent that finishes without a final sitting. Failing is no such excuse."""
        finished = [each for each in self.outcomes if each.status == "finished"]
        return not finished or any(each.final for each in finished)


def form_groups(outcomes: Iterable[Outcome], accounts: Iterable[Account] = ()) -> list[Group]:
    """`accounts` are those of bundles, which know of runs that they do not hold."""
    by_design = defaultdict(list)
    for outcome in _each_once(outcomes):
        by_design[outcome.design].append(outcome)
    left_out = defaultdict(set)
    for each in accounts:
        if not (each.published or each.parent or each.seed is None or each.status == MISSING):
            left_out[each.experiment, each.variant, each.declaration_sha256].add(each.seed)
    groups = [
        _group(design, own, left_out[design.experiment, design.variant, design.declaration_sha256])
        for design, own in by_design.items()
    ]
    floors = _floors(outcome for own in by_design.values() for outcome in own)
    groups = [replace(group, floor=floors.get(group.design.game, 0.0)) for group in groups]
    return sorted(_named(groups), key=lambda group: group.name)


def _floors(outcomes: Iterable[Outcome]) -> dict[Game, float]:
    """For each game that is scored by return, the lowest final mean, of a policy or of chance."""
    means = defaultdict[Game, list[float]](list)
    for outcome in outcomes:
        if outcome.final and outcome.final.returns:
            means[outcome.design.game] += outcome.final.returns
    return {game: min(values) for game, values in means.items()}


def _each_once(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Of a run that is reached twice, the copy that has come furthest. Oldest first."""
    by_progress = sorted(outcomes, key=lambda each: (each.status == "finished", each.actions))
    once = {each.run: each for each in by_progress}.values()
    return sorted(once, key=lambda each: (len(each.ancestors), each.started, each.run))


def _group(design: Design, outcomes: Sequence[Outcome], left_out: set[int]) -> Group:
    """A seed's first run counts, so trying again buys nothing. A fork may only finish it."""
    counted: dict[int, Outcome] = {}
    for each in outcomes:
        first = counted.setdefault(each.seed, each)
        if first.status != "finished" and first.run in each.ancestors:
            counted[each.seed] = each
    seeds = {number: Seed(number, MISSING) for number in outcomes[0].declared["seeds"]}
    seeds |= {number: Seed(number, LEFT_OUT) for number in left_out}
    seeds |= {number: Seed(number, each.status, each) for number, each in counted.items()}
    set_aside = tuple(each for each in outcomes if counted[each.seed] is not each)
    return Group("", design, tuple(seeds[number] for number in sorted(seeds)), set_aside)


def _named(groups: Sequence[Group]) -> list[Group]:
    """The shortest names that tell the groups apart."""
    one_experiment = len({group.design.experiment for group in groups}) == 1

    def plain(design: Design) -> str:
        if design.variant == DEFAULT:
            return design.experiment
        return design.variant if one_experiment else f"{design.experiment}/{design.variant}"

    def digest(design: Design) -> str:
        rest = [design.variant, design.source_sha256, design.game.sha256]
        return json_sha256([design.declaration_sha256, *rest])[:8]

    uses = Counter(plain(group.design) for group in groups)
    return [
        replace(group, name=name if uses[name] == 1 else f"{name}@{digest(group.design)}")
        for group in groups
        for name in [plain(group.design)]
    ]
