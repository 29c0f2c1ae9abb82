"""The returns that count as 0 and as 1, so that environments share a scale."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from audit.base.document import read_document
from audit.base.errors import InputError
from audit.base.schema import conform
from audit.base.text import suggest
from audit.compare.groups import Group
from audit.compare.summary import mean_of


class Reference(NamedTuple):
    low: float
    high: float
    basis: str

    def normalise(self, score: float) -> float:
        return (score - self.low) / (self.high - self.low)


def read_references(path: Path) -> dict[str, Reference]:
    document = read_document(path)
    conform(document, "references")
    document.raise_findings()
    references = {}
    for title, values in document.value.items():
        references[title] = Reference(values["low"], values["high"], "as stated")
        if values["low"] >= values["high"]:
            document.report((title,), "range", "'high' is not above 'low'", "swap or correct them")
    document.raise_findings()
    return references


def check_stated(stated: Mapping[str, Reference], titles: Sequence[str]) -> None:
    """Half of a scale would be no scale."""
    if lacking := [title for title in titles if title not in stated]:
        hint = suggest(lacking[0], stated) if len(stated) < 20 else "add it"
        raise InputError(f"the references have none for {lacking[0]!r}", hint)


def default_reference(groups: Sequence[Group]) -> Reference | None:
    """None if the groups of this game give it no scale."""
    game = groups[0].design.game
    if not game.by_return:
        return Reference(0.0, 1.0, "no attempt passed, and all")
    chance = mean_of(score for group in groups for score in group.control("chance"))
    if chance is None:
        return None
    if game.threshold is not None and game.threshold > chance:
        return Reference(chance, game.threshold, "chance and the reward threshold")
    best = max((score for g in groups if not g.imported for score in g.scores), default=chance)
    return Reference(chance, best, "chance and the best run here") if best > chance else None
