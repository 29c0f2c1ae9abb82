"""What methods and games are called: the shortest names that tell them apart."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from audit.compare.outcome import Design, Game, Outcome
from audit.declare.declaration import DEFAULT
from audit.declare.design import differing, is_incidental, settings_of, short_labels, without_seeds
from audit.tracker.imported import IMPORTED


def game_titles(games: Sequence[Game]) -> dict[str, str]:
    """By key."""
    uses = Counter(game.title for game in games)
    titles = {g.key: g.title if uses[g.title] == 1 else f"{g.title}@{g.sha256[:8]}" for g in games}
    uses = Counter(titles.values())  # two may differ only in what is withheld
    return {k: t if uses[t] == 1 else f"{t}-{n}" for n, (k, t) in enumerate(titles.items(), 1)}


def method_names(runs: Mapping[Design, Sequence[Outcome]]) -> dict[Design, str]:
    """A method is the same experiment, or the same variant, on several games.

    Whichever of the two only tells the games apart is left out of its name.
    """
    declared = {design: _settings(own[0]) for design, own in runs.items()}
    # A run's id, since the hash of a design would let anyone test guesses at its settings.
    digests = {design: own[0].run[:8] for design, own in runs.items()}
    labels = _labels(declared, digests)
    alone = len({design.experiment for design in declared}) == 1

    def whole(design: Design) -> str:
        if design.variant == DEFAULT or alone:
            return own(design)
        return f"{design.experiment}/{design.variant}"

    def own(design: Design) -> str:
        return design.experiment if design.variant == DEFAULT else design.variant

    def by_algorithm(design: Design) -> str:
        """As when one declaration serves several of Stable-Baselines3's."""
        return "" if labels.get(design, "").startswith("algorithm=") else whole(design)

    def named(stem: Callable[[Design], str]) -> dict[Design, str]:
        names = {d: "@".join(filter(None, [stem(d), labels.get(d)])) for d in declared}
        return {
            d: f"{n} (imported)" if d.source_sha256 == IMPORTED else n for d, n in names.items()
        }

    stems = whole, own, lambda d: d.experiment, by_algorithm
    apart = (
        names
        for names in map(named, stems)
        if len({(design.game, name) for design, name in names.items()}) == len(names)
    )
    hashed = named(lambda design: f"{whole(design)}@{digests[design]}")
    return min([*apart, hashed], key=lambda names: len(set(names.values())))


def _settings(outcome: Outcome) -> dict[str, Any]:
    marked = {key: f"(withheld {mark})" for key, mark in outcome.withheld_marks.items()}
    return without_seeds(settings_of(outcome.declared)) | marked


def _labels(
    declared: Mapping[Design, Mapping[str, Any]], digests: Mapping[Design, str]
) -> dict[Design, str]:
    """For those that share a game and a name: the settings that differ, or else a hash."""
    namesakes = defaultdict(list)
    for each in declared:
        imported = each.source_sha256 == IMPORTED
        namesakes[each.game, each.experiment, each.variant, imported].append(each)
    labels: dict[Design, str] = {}
    meanings: dict[Design, dict[str, Any]] = {}
    for designs in (each for each in namesakes.values() if len(each) > 1):
        short = short_labels([declared[each] for each in designs]) or []
        distinct = len(set(short)) == len(designs)
        labels |= zip(
            designs, short if distinct else [digests[each] for each in designs], strict=True
        )
        keys = [k for k in differing([declared[each] for each in designs]) if not is_incidental(k)]
        meanings |= {each: {key: declared[each].get(key) for key in keys} for each in designs}
    bearers = defaultdict(list)
    for design, label in labels.items():
        bearers[label].append(design)

    def misleads(design: Design, other: Design) -> bool:
        """As `lr=0.1` does, if it comes with one loss on one game and with another on the next."""
        joined = design.experiment == other.experiment or design.variant == other.variant != DEFAULT
        return joined and design.game != other.game and meanings[design] != meanings[other]

    return {
        design: f"{label},{digests[design]}"
        if not label.startswith("algorithm=") and any(misleads(design, e) for e in bearers[label])
        else label
        for design, label in labels.items()
    }
