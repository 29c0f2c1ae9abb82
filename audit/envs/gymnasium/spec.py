"""What a run stores of a Gymnasium environment. Reading it does not import Gymnasium.

It has one milestone, `success`. Its routes are written `seed=7 =0 =1 =[[0.25]]`: the seed of the
reset, then each action as JSON.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any, Self

from audit.base.hashing import canonical, json_sha256
from audit.envs.spec import EnvironmentSpec, Milestone

SUCCESS = "success"
STARTS = ("seed=", "generator=")
SUCCESS_KEYS = ("return", "terminated", "info", "at_least")
"""The keys of a declaration's `success` that say when an episode succeeds."""


def episode_rule(success: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a declaration's `success` that a spec keeps."""
    return {key: success[key] for key in SUCCESS_KEYS if key in success}


@dataclass(frozen=True)
class GymnasiumSpec(EnvironmentSpec):
    """Its `name` is its registered id, so a record names no module to import."""

    success: Mapping[str, Any]
    """The rule of success. Empty if no episode can succeed."""
    package: str
    package_version: str | None
    """None if the environment's code is the user's own."""
    time_limit: int | None
    """In steps. None if the environment's own code keeps it, or version 1 stored the spec."""
    reward_threshold: float | None
    """The mean return at which its registry calls it solved. It decides nothing."""
    short_floats: bool
    """Whether routes spell a float in as few digits as its type needs, as since version 2."""

    schema = "environment"
    identity_name = "Environment"
    origin = "a seeded reset"
    route_legend = (
        "seed=N is the seed of the reset, or generator=STATE that of the environment's generator "
        "before it. Each =ACTION is one step's, as JSON.",
    )

    @classmethod
    def describes(cls, values: Mapping[str, Any]) -> bool:
        return "gymnasium" in values

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        stored = canonical(values)
        facts = json.loads(stored)["gymnasium"]
        return cls(
            name=facts["id"],
            title=facts["id"],
            milestones={SUCCESS: Milestone(SUCCESS, "Met the rule of success", (), {})},
            tiers={},
            _json=stored,
            success=facts["success"],
            package=facts["package"],
            package_version=facts["package_version"],
            time_limit=facts.get("time_limit"),
            reward_threshold=facts.get("reward_threshold"),
            short_floats=values["version"] > 1,
        )

    @property
    def identity_sha256(self) -> str:
        return json_sha256([self.name, self.package, self.package_version])

    @property
    def options(self) -> Mapping[str, Any]:
        options: dict[str, Any] = self.as_json()["gymnasium"]["options"]
        return options

    def with_options(self, options: Mapping[str, Any]) -> Self:
        values = self.as_json()
        values["gymnasium"]["options"] = options
        return self.from_json(values)

    def is_declared_by(self, declaration: Mapping[str, Any]) -> bool:
        game, rule = declaration["game"], episode_rule(declaration.get("success", {}))
        by_threshold = not rule and self.as_json()["version"] == 1  # its default rule
        return (
            isinstance(game, Mapping)
            and game["gymnasium"].rpartition(":")[2] == self.name
            and canonical(game.get("options", {})) == canonical(self.options)
            and (rule == self.success or by_threshold)
        )

    def engine(self) -> dict[str, Any]:
        return {self.package: self.package_version}

    def describe_engine(self, engine: Mapping[str, Any]) -> str:
        return f"{self.package} {self.package_version or '(unversioned)'}"

    def read_route(self, route: str) -> Sequence[str]:
        moves = route.split()
        return moves[1:] if route.startswith(STARTS) else moves

    def write_route(self, moves: Sequence[str]) -> str:
        return " ".join(moves)

    def wrap_route(self, route: str, width: int) -> list[str]:
        return wrap(route, width, break_long_words=False, break_on_hyphens=False)

    def succeeded(
        self, total: float, terminated: bool, over: bool, info: Mapping[str, Any]
    ) -> bool:
        """Whether all that the rule asks holds after a step. A return counts only at the end."""
        rule = self.success
        if "return" in rule and not (over and total >= rule["return"]):
            return False
        if "terminated" in rule and not (over and terminated == rule["terminated"]):
            return False
        if "info" in rule:
            value = info.get(rule["info"])
            if value is None:
                return False
            return bool(value >= rule["at_least"] if "at_least" in rule else value)
        return bool(rule)
