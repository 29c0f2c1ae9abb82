"""Playing a Gymnasium environment. Each episode begins at a reset."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from math import isclose
from typing import Any, Self

import gymnasium
from gymnasium.envs.registration import EnvSpec

from audit.envs.environment import (
    DeclaredEnv,
    Environment,
    Episode,
    Info,
    RecordedEpisode,
    Start,
    UnavailableError,
    UserEpisode,
)
from audit.envs.gymnasium.actions import (
    Space,
    is_near,
    read_action,
    within,
    write_action,
    write_played,
)
from audit.envs.gymnasium.agreement import DeclaredGymnasiumEnv
from audit.envs.gymnasium.spec import STARTS, SUCCESS, GymnasiumSpec
from audit.envs.gymnasium.starts import reset_at
from audit.envs.routes import Place
from audit.record.entry_types import Digests, Piece

Env = gymnasium.Env[Any, Any]


class GymnasiumEpisode(Episode):
    def __init__(self, spec: GymnasiumSpec, env: Env) -> None:
        super().__init__()
        self._spec, self._env, self._actions = spec, env, env.action_space
        self.gymnasium_env = env

    def begin(self, start: Start = "", seed: int | None = None, idle: int = 0) -> None:
        self._observation = reset_at(self._env, str(start) if seed is None else f"seed={seed}")
        self.taken, self.reached, self.over, self.total = 0, {}, False, 0.0

    def observe(self) -> Any:
        return self._observation

    def spaces(self) -> tuple[Space, Space]:
        return self._env.observation_space, self._actions

    def action(self, move: str) -> Any:
        return read_action(self._actions, move)

    def is_near(self, move: str, other: str, tolerance: float) -> bool:
        return is_near(self._actions, self.action(move), self.action(other), tolerance)

    def move(self, choice: Any) -> str:
        return write_action(self._actions, within(self._actions, choice), self._spec.short_floats)

    def chance(self, seed: int) -> Iterator[str]:
        space = deepcopy(self._actions)
        space.seed(seed)
        while True:
            yield write_action(space, space.sample(), self._spec.short_floats)

    def _play(self, move: str, watched: bool) -> Iterable[str]:
        action = read_action(self._actions, move)
        self._observation, reward, terminated, truncated, info = self._env.step(action)
        self.total += float(reward)
        self.over = bool(terminated or truncated)
        succeeded = self._spec.succeeded(self.total, bool(terminated), self.over, info)
        return (SUCCESS,) if succeeded else ()

    def follow_piece(self, moves: Sequence[str], digests: Digests) -> str | None:
        for move in moves:  # a user's loop may have gone on after the end
            self.play(move)
        recorded = float(digests.get("return", self.total))
        return None if isclose(self.total, recorded, rel_tol=1e-5, abs_tol=1e-6) else "return"

    def close(self) -> None:
        self._env.close()


@dataclass(kw_only=True)
class _UserEpisode(UserEpisode):
    spec: GymnasiumSpec
    actions: Space

    @property
    def reads_every_step(self) -> bool:
        return "info" in self.spec.success

    def step(self, action: Any, reward: float, terminated: bool, over: bool, info: Info) -> None:
        self.moves.append(write_played(self.actions, action, self.spec.short_floats))
        self.total += reward
        if self.start and self.spec.succeeded(self.total, terminated, over, info):
            self.latched = (SUCCESS,)

    def digests(self, info: Info) -> Digests:
        return {"return": repr(self.total)}


class GymnasiumEnvironment(Environment):
    def __init__(self, spec: GymnasiumSpec) -> None:
        self._spec = spec

    @classmethod
    def open(cls, spec: GymnasiumSpec) -> Self:
        if spec.name not in gymnasium.registry:
            remedy = "name its module with --import, if you trust it"
            raise UnavailableError(f"{spec.name} is not registered here: {remedy}")
        return cls(spec)

    def engine_change(self, engine: Mapping[str, Any]) -> str | None:
        spec, registered = self._spec, gymnasium.spec(self._spec.name)
        here, changes = package_of(registered), []
        if {here["package"]: here["package_version"]} != spec.engine():
            there = f"{spec.package} {spec.package_version}"
            changes.append(f"was played on {there}, and this is {here['package_version']}")
        limit = spec.options.get("max_episode_steps", registered.max_episode_steps)
        facts = {
            "reward threshold": (spec.reward_threshold, registered.reward_threshold),
            "time limit": (spec.time_limit, limit),
        }
        if spec.as_json()["version"] > 1:
            changes += (
                f"had the {k} {a}, and here it is {b}" for k, (a, b) in facts.items() if a != b
            )
        return f"{spec.name} {'; it '.join(changes)}" if changes else None

    @property
    def spec(self) -> GymnasiumSpec:
        return self._spec

    def make(self) -> Env:
        return gymnasium.make(self._spec.name, **self._spec.options)

    def episode(self, sees: Sequence[str] = (), own_loop: bool = False) -> GymnasiumEpisode:
        return GymnasiumEpisode(self._spec, self.make())

    def read_training(
        self, pieces: Iterable[Piece], discoveries: Mapping[Place, str]
    ) -> Iterator[RecordedEpisode]:
        """Those whose start is known, and that came to their end.

        A discovery need not be among them, since the frozen policy may have made it.
        """
        begun: dict[int, list[str]] = {}
        for piece in pieces:
            begun.setdefault(piece["episode"], []).append(piece["steps"])
            if "return" in piece:
                start, _, route = " ".join(begun.pop(piece["episode"])).partition(" ")
                if start.startswith(STARTS):
                    digests: Digests = {"return": piece["return"]}
                    yield RecordedEpisode(piece["episode"], start, [(route, digests)])

    def declared_env(self, sees: Sequence[str]) -> DeclaredEnv:
        return DeclaredGymnasiumEnv(self._spec.name, dict(self._spec.options))

    def user_episode(self, actions: Space, start: str | None, info: Info) -> UserEpisode:
        return _UserEpisode(start, {}, spec=self._spec, actions=actions)


def package_of(spec: EnvSpec) -> dict[str, str | None]:
    """The distribution that holds the environment's code; no version if it is the user's own."""
    entry = spec.entry_point
    module = entry if isinstance(entry, str) else getattr(entry, "__module__", "")
    top = module.partition(":")[0].partition(".")[0]
    package = top if top == "gymnasium" else packages_distributions().get(top, [top])[0]
    try:
        return {"package": package, "package_version": version(package)}
    except (PackageNotFoundError, ValueError):
        return {"package": package, "package_version": None}
