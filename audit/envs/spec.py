"""What a run stores of its environment, and all that can be told from that without playing."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from audit.base.hashing import sha256
from audit.envs.routes import Move


@dataclass(frozen=True)
class Milestone:
    key: str
    label: str
    after: tuple[str, ...]
    when: Mapping[str, Any]


@dataclass(frozen=True)
class EnvironmentSpec(ABC):
    """Stored as a run's `profile`. It imports no emulator, so a recount needs none."""

    name: str
    title: str
    milestones: Mapping[str, Milestone]
    tiers: Mapping[str, Mapping[str, Any]]
    _json: bytes

    schema: ClassVar[str]
    """The name of the schema of `as_json`."""
    identity_name: ClassVar[str]
    """What `identity_sha256` is the hash of, for a reader."""
    origin: ClassVar[str]
    """Where every route begins, for a reader."""
    route_legend: ClassVar[tuple[str, ...]]
    """How to read its routes."""
    max_idle: ClassVar[int] = 0
    """The most idle frames before an attempt."""
    deterministic: ClassVar[bool] = False
    """Whether equal moves are sure to give equal results. If not, attempts are played twice."""
    ends_episodes: ClassVar[bool] = True
    """Whether it can end an attempt itself, before the allowed actions are spent."""
    shows_sights: ClassVar[bool] = False
    """Whether playaudit builds each observation from the declaration's `sees`."""

    @classmethod
    @abstractmethod
    def describes(cls, values: Mapping[str, Any]) -> bool:
        """Whether a stored profile is of this kind."""

    @classmethod
    @abstractmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self: ...

    def as_json(self) -> dict[str, Any]:
        values: dict[str, Any] = json.loads(self._json)
        return values

    @property
    def sha256(self) -> str:
        return sha256(self._json)

    @property
    @abstractmethod
    def identity_sha256(self) -> str:
        """Names the code that is played. A binding stores it as `rom_sha256`."""

    @property
    def options(self) -> Mapping[str, Any]:
        """The settings with which the user made it."""
        return {}

    def with_options(self, options: Mapping[str, Any]) -> Self:
        return self

    @property
    def is_custom(self) -> bool:
        """Whether its author, and not playaudit or a registry, defined its milestones."""
        return False

    @abstractmethod
    def engine(self) -> dict[str, Any]:
        """What plays it, with the versions and settings. A binding stores it as `emulator`."""

    @abstractmethod
    def describe_engine(self, engine: Mapping[str, Any]) -> str:
        """What a reader must install to replay a run that is bound to this `engine`."""

    @abstractmethod
    def read_route(self, route: str) -> Sequence[Move]:
        """Raises ValueError for text that `write_route` cannot have written."""

    @abstractmethod
    def write_route(self, moves: Sequence[Move]) -> str: ...

    @abstractmethod
    def wrap_route(self, route: str, width: int) -> list[str]:
        """The same route in lines of about this width."""

    def count_actions(self, route: str) -> int:
        """The steps of a route that someone chose."""
        return len(self.read_route(route))

    def can_choose(self, moves: Collection[Move], any_button: bool) -> bool:
        """False if it is plain, without playing, that no policy has one of these moves."""
        return True

    def chance(self, seed: int) -> Iterator[Move] | None:
        """Uniform moves, if they can be drawn without making the environment."""
        return None

    def is_declared_by(self, declaration: Mapping[str, Any]) -> bool:
        """False if the declaration is known to ask for another task."""
        return True

    def tiers_reached(self, milestones: Collection[str]) -> list[str]:
        return [
            name
            for name, tier in self.tiers.items()
            if sum(key in milestones for key in tier["milestones"])
            >= tier.get("count", len(tier["milestones"]))
        ]
