"""What a reader must know before believing a comparison."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from audit.base.wording import count
from audit.bundle.accounting import Account
from audit.compare.fairness import TERMS, unequal
from audit.compare.groups import MISSING, Group

ENOUGH_SEEDS = 10

_LISTED = 6
_UNEVEN = 1.1  # the ratio of actions from which a budget of time counts as unequal


class Caution(NamedTuple):
    rule: str
    message: str


def within_game(groups: Sequence[Group]) -> Iterator[Caution]:
    yield from _seeds([group for group in groups if group.examined])
    for term in unequal(groups):
        holders = defaultdict(list)
        for group in groups:
            holders[TERMS[term](group)].append(group.name)
        sides = _listed((f"{_listed(names)} ({told})" for told, names in holders.items()), "; ")
        yield Caution(f"unequal-{term.replace(' ', '-')}", f"Unequal {term}: {sides}.")
    yield from _uneven_actions(groups)
    if names := _listed(group.name for group in groups if not group.examined):
        yield Caution("no-exams", f"Not ranked, for want of a final sitting: {names}.")
    for group in groups:
        yield from _counting(group)


def overall(groups: Sequence[Group], accounts: Iterable[Account]) -> Iterator[Caution]:
    if (games := len({group.design.game for group in groups})) > 1:
        message = f"These are {games} different games or profiles. Each is ranked by itself."
        yield Caution("different-games", message)
    if names := _listed(group.name for group in groups if "@" in group.name):
        message = f"One name has several declarations or sources, which are kept apart: {names}."
        yield Caution("changed-declaration", message)
    present = {(group.design.experiment, group.design.variant) for group in groups}
    declared = {(g.design.experiment, v) for g in groups for v in g.declared.get("variants") or ()}
    if names := _listed("/".join(pair) for pair in sorted(declared - present)):
        yield Caution("absent-variant", f"Declared, but with no run here: {names}.")
    held = {each.run for group in groups for each in (*group.outcomes, *group.set_aside)}
    if absent := {each for each in accounts if each.status != MISSING and each.run not in held}:
        yield Caution("left-out", f"The publisher left out {count(len(absent), 'run')}.")


def _seeds(groups: Sequence[Group]) -> Iterator[Caution]:
    few = (group for group in groups if len(group.seeds) < ENOUGH_SEEDS)
    if names := _listed(f"{group.name} has {len(group.seeds)}" for group in few):
        yield Caution(
            "too-few-seeds",
            f"Too few seeds: {names}. Below {ENOUGH_SEEDS}, intervals can be too narrow and real "
            "differences go unseen. Three seeds a side can never show one.",
        )


def _uneven_actions(groups: Sequence[Group]) -> Iterator[Caution]:
    """The same minutes buy different numbers of actions."""
    spent = {}
    for group in groups:
        actions = sorted(each.actions for each in group.outcomes if each.status == "finished")
        if actions:
            spent[group.name] = actions[len(actions) // 2]
    same_budget = "budget" not in unequal(groups)
    if spent and same_budget and max(spent.values()) > _UNEVEN * min(spent.values()):
        sides = _listed((f"{name} {actions:,}" for name, actions in spent.items()), "; ")
        yield Caution("unequal-actions", f"Unequal actions under one budget (median): {sides}.")


def _counting(group: Group) -> Iterator[Caution]:
    unscored = defaultdict(list)
    for seed in group.seeds:
        if seed.status != "finished":
            unscored[seed.status].append(str(seed.number))
        elif group.examined and seed.outcome and not seed.outcome.final:
            unscored["no final sitting"].append(str(seed.number))
    if unscored:
        told = "; ".join(f"seed {_listed(each)} ({why})" for why, each in sorted(unscored.items()))
        how = f"counted as {group.unscored}" if group.examined else "still counted"
        yield Caution("incomplete", f"In {group.name}, {how}: {told}.")
    if group.set_aside:
        numbers = _listed(map(str, sorted({each.seed for each in group.set_aside})))
        yield Caution(
            "repeated-seed",
            f"In {group.name}, each seed counts once. Set aside: "
            f"{count(len(group.set_aside), 'repeated or forked run')}, of seed {numbers}.",
        )


def _listed(words: Iterable[str], separator: str = ", ") -> str:
    every = list(words)
    rest = f" and {len(every) - _LISTED:,} more" if len(every) > _LISTED else ""
    return separator.join(every[:_LISTED]) + rest
