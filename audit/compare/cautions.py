"""What a reader must know before believing a comparison."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from audit.base.wording import count, listed
from audit.bundle.accounting import Account
from audit.compare.aggregate import Aggregate
from audit.compare.estimates import FEWEST_SEEDS
from audit.compare.fairness import terms_of, unequal
from audit.compare.groups import COPY, REPEATED, Group, Seed, absent_variants
from audit.exams.grades import number

_UNEVEN = 1.1  # the ratio of actions from which they count as unequal


class Caution(NamedTuple):
    rule: str
    message: str


def within_game(groups: Sequence[Group]) -> Iterator[Caution]:
    own = [group for group in groups if not group.imported]
    yield from _seeds([group for group in groups if group.scores])
    for term in unequal(own):
        holders = defaultdict(list)
        for group in own:
            holders[terms_of(group)[term]].append(group.name)
        sides = listed((f"{listed(n)} ({told})" for told, n in holders.items() if told), "; ")
        yield Caution(f"unequal-{term.replace(' ', '-')}", f"Unequal {term}: {sides}.")
    yield from _uneven_actions(groups)
    if names := listed(group.name for group in groups if not group.examined):
        yield Caution("no-exams", f"Not ranked, for want of a final sitting: {names}.")
    if names := listed(g.name for g in groups if any(each.unreplayed for each in g.outcomes)):
        yield Caution(
            "unreplayed",
            f"Some final attempts do not replay, and count against the policy: {names}. A sitting "
            "in which none does is no sitting here. Check that the environment heeds its seed.",
        )
    for group in groups:
        yield from _unscored(group)
        yield from _set_aside(group)


def overall(
    groups: Sequence[Group], across: Aggregate | None, accounts: Iterable[Account]
) -> Iterator[Caution]:
    games = sorted({group.design.game.title for group in groups})
    if across is None and len(games) > 1:
        message = f"These are {len(games)} different games or profiles. Each is ranked by itself."
        yield Caution("different-games", message)
    if across:
        yield from _not_aggregated(groups, across, games)
    yield from _kept_apart(groups)
    if names := listed(dict.fromkeys(group.name for group in groups if group.imported)):
        yield Caution(
            "imported",
            "Imported runs sat no exam. Their score is the return that they logged in the last "
            f"tenth of training, and they earn no claim and no verdict: {names}.",
        )
    if names := listed("/".join(pair) for pair in sorted(absent_variants(groups))):
        yield Caution("absent-variant", f"Declared, but with no run here: {names}.")
    held = {each.run for g in groups for each in (*g.outcomes, *(run for run, _ in g.set_aside))}
    if absent := {each.run for each in accounts if each.run} - held:
        yield Caution("left-out", f"The publisher left out {count(len(absent), 'run')}.")


def _kept_apart(groups: Sequence[Group]) -> Iterator[Caution]:
    namesakes = defaultdict(list)
    for group in (group for group in groups if "@" in group.name):
        namesakes[group.name.partition("@")[0]].append(group)
    for name, own in namesakes.items():
        designs = {(group.design.game.title, group.design.sha256) for group in own}
        same_settings = len(designs) == len({game for game, _ in designs})
        yield Caution(
            "changed-declaration",
            f"The runs of {name} differ in their {'source' if same_settings else 'settings'}, and "
            f"are kept apart: {listed(dict.fromkeys(group.name for group in own))}. "
            "`audit diff RUN RUN` names each difference.",
        )


def _not_aggregated(
    groups: Sequence[Group], across: Aggregate, games: Sequence[str]
) -> Iterator[Caution]:
    if titles := listed(title for title in games if title not in across.references):
        message = f"Not in the aggregate, for want of a scale or of every method's score: {titles}."
        yield Caution("game-not-aggregated", message)
    covered = {each.name for each in across.methods}
    if names := listed(dict.fromkeys(g.name for g in groups if g.name not in covered)):
        message = f"Not in the aggregate, for want of a score on each of its games: {names}."
        yield Caution("method-not-aggregated", message)


def _seeds(groups: Sequence[Group]) -> Iterator[Caution]:
    if names := listed(group.name for group in groups if len(group.scores) == 1):
        yield Caution("one-seed", f"From one seed, which says nothing of another: {names}.")
    few = (group for group in groups if 1 < len(group.scores) < FEWEST_SEEDS)
    if names := listed(f"{group.name} has {len(group.scores)}" for group in few):
        yield Caution(
            "too-few-seeds",
            f"Too few seeds: {names}. An interval needs {FEWEST_SEEDS}, and three seeds a side can "
            "never show a difference.",
        )


def _uneven_actions(groups: Sequence[Group]) -> Iterator[Caution]:
    """The same minutes buy different numbers of actions, and an own loop may end early."""
    spent = {}
    for group in groups:
        if actions := sorted(each.actions for each in group.outcomes if each.final):
            spent[group.name] = actions[len(actions) // 2]
    same_budget = "budget" not in unequal(groups)
    if spent and same_budget and max(spent.values()) > _UNEVEN * min(spent.values()):
        sides = listed((f"{name} {actions:,}" for name, actions in spent.items()), "; ")
        yield Caution("unequal-actions", f"Unequal actions of training (median): {sides}.")


def _unscored(group: Group) -> Iterator[Caution]:
    if pending := [seed for seed in group.seeds if seed.pending and not group.imported]:
        message = f"{group.name} is incomplete, and gets no verdict. Not counted: {_told(pending)}."
        yield Caution("incomplete", message)
    failed = [s for s in group.seeds if not (s.pending or (s.outcome and s.outcome.final))]
    if failed and group.examined:
        lowest, by_return = group.span.lowest, group.design.game.by_return
        how = "0" if not by_return else "the lowest mean return here"
        how += f", {number(lowest)}" if by_return and lowest is not None else ""
        how = "with no score to give them" if lowest is None else f"counted as {how}"
        yield Caution("failed", f"In {group.name}, {how}: {_told(failed)}.")


def _set_aside(group: Group) -> Iterator[Caution]:
    def seeds(reason: str) -> list[int]:
        return [run.seed or 0 for run, why in group.set_aside if why == reason]

    if repeated := seeds(REPEATED):
        yield Caution(
            "repeated-seed",
            f"In {group.name}, each seed counts once. Set aside: "
            f"{count(len(repeated), 'repeated or forked run')}, of seed "
            f"{listed(map(str, sorted(set(repeated))))}.",
        )
    if copies := seeds(COPY):
        yield Caution(
            "copied-model",
            f"In {group.name}, copies of one model count once. Seed "
            f"{listed(map(str, sorted(copies)))} ended with the very weights of another: check "
            "that the program uses the run's seed.",
        )
    if len({each.design.source_sha256 for each in group.outcomes}) > 1:
        message = f"In {group.name}, the source changed between seeds, by a recorded fork."
        yield Caution("changed-source", message)


def _told(seeds: Sequence[Seed]) -> str:
    by_status = defaultdict(list)
    for seed in seeds:
        why = "no final sitting" if seed.status == "finished" else seed.status
        by_status[why].append(str(seed.number))
    return "; ".join(f"seed {listed(each)} ({why})" for why, each in sorted(by_status.items()))
