"""A resolved declaration: every default filled in, and nothing that can change."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Self

from audit.base.hashing import canonical, sha256
from audit.declare.kinds import KINDS, KindTraits, Needs, needs_of
from audit.declare.own_code import OwnName
from audit.declare.rewards import read_name

DEFAULT = "default"
WITHHELD = "(withheld)"
"""Stands in a published declaration for a private value."""


@dataclass(frozen=True)
class Budget:
    actions: int | None
    minutes: float | None
    disk_bytes: int | None
    until: str | None = None
    """A tier or a milestone whose discovery ends training."""
    work: int | None = None
    model_calls: int | None = None
    tokens: int | None = None
    cost: float | None = None

    def action_limit(self, replayed: int) -> int | None:
        """The actions that it allows, after discoveries have taken so much of its work."""
        if self.work is None:
            return self.actions
        return min(self.work - replayed, self.actions or self.work)


@dataclass(frozen=True)
class ExamSettings:
    every: int
    attempts: int
    pass_mark: int
    share: float
    shorten: int
    final_attempts: int | None = None
    """Of whole episodes after training. By default the rules choose."""


@dataclass(frozen=True)
class CheckpointRules:
    every: int
    keep: int


@dataclass(frozen=True)
class Declaration:
    """The fields that running and judging use. `as_json` has the author's words too."""

    name: str
    agent: Mapping[str, Any]
    sees: tuple[str, ...]
    assistance: tuple[str, ...]
    reward: Mapping[str, float]
    """The weights of the built-in reward. Empty if there is an `own_reward`."""
    own_reward: OwnName | None
    budget: Budget
    seeds: tuple[int, ...]
    exams: ExamSettings
    checkpoints: CheckpointRules
    _json: bytes

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        budget, exams = values["budget"], values["exams"]
        reward = values["reward"]
        reward = OwnName("", WITHHELD, "") if reward == WITHHELD else reward
        reward = read_name(reward) if isinstance(reward, str) else reward
        return cls(
            name=values["name"],
            agent=MappingProxyType(dict(values["agent"])),
            sees=tuple(values["sees"]),
            assistance=tuple(values["assistance"]),
            reward=MappingProxyType({} if isinstance(reward, OwnName) else dict(reward)),
            own_reward=reward if isinstance(reward, OwnName) else None,
            budget=Budget(
                budget.get("actions"),
                budget.get("minutes"),
                _bytes(budget.get("disk")),
                *map(budget.get, ("until", "work", "model_calls", "tokens", "cost")),
            ),
            seeds=tuple(values["seeds"]),
            exams=ExamSettings(
                every=exams["every"],
                attempts=exams["attempts"],
                pass_mark=exams["pass"],
                share=exams["share"],
                shorten=exams["shorten"],
                final_attempts=exams.get("final_attempts"),
            ),
            checkpoints=CheckpointRules(**values["checkpoints"]),
            _json=canonical(values),
        )

    def as_json(self) -> dict[str, Any]:
        values: dict[str, Any] = json.loads(self._json)
        return values

    def __reduce__(self) -> tuple[Any, ...]:
        """Read-only mappings cannot be sent to a worker, but the JSON can."""
        return Declaration.from_json, (self.as_json(),)

    @property
    def sha256(self) -> str:
        return sha256(self._json)

    @property
    def kind(self) -> KindTraits:
        return KINDS[self.agent["kind"]]

    @property
    def needs(self) -> Needs:
        return needs_of(self.agent, self.assistance)


def _bytes(size: float | str | None) -> int | None:
    if size is None:
        return None
    if not isinstance(size, str):
        return round(size * 1e6)
    number, prefix, binary = re.findall(r"([0-9.]+) ?([kmgt]?)(i?)b", size.lower())[0]
    unit: int = (1024 if binary else 1000) ** " kmgt".index(prefix or " ")
    return round(float(number) * unit)
