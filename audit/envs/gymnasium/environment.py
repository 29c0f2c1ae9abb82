"""A Gymnasium environment in the place of a Game Boy game.

Its id and its package's version stand in for the ROM's hash, a seeded reset for power-on, and it
has one milestone, `success`. Its routes are written `seed=7 =0 =1 =[[0.25]]`: the seed of the
reset, then each action as JSON.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from typing import Any

import gymnasium
import numpy as np

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.envs.gameboy.profile import SUCCESS_KEYS, Profile

Env = gymnasium.Env[Any, Any]
Space = gymnasium.Space[Any]


def environment_profile(game: Mapping[str, Any], success: Mapping[str, Any]) -> Profile:
    """The profile of a declaration's `game: {gymnasium: ID}`. `MODULE:ID` imports the module."""
    module, _, name = game["gymnasium"].rpartition(":")
    try:
        if module:
            import_module(module)
        spec = gymnasium.spec(name)
    except (gymnasium.error.Error, ImportError) as error:
        hint = f"{suggest(name, gymnasium.registry)[:80]} Write MODULE:ID if a module registers it."
        raise InputError(f"no Gymnasium environment is called {name!r}: {error}", hint) from None
    rule = {key: success[key] for key in SUCCESS_KEYS if key in success}
    if not rule and spec.reward_threshold is not None:
        rule = {"return": float(spec.reward_threshold)}
    facts = {
        "id": spec.id,
        "options": game.get("options", {}),
        "success": rule,
        **_package_of(spec),
    }
    profile = Profile.from_json({"version": 1, "gymnasium": facts})
    try:
        World(profile).make().close()
    except Exception as error:  # an environment's constructor may raise anything
        hint = "check game.options, and that its package is installed"
        raise InputError(f"{spec.id} cannot be made: {error!s:.200}", hint) from None
    return profile


@dataclass(frozen=True)
class World:
    """An environment to play on. It is made by its registered id, so a record imports nothing."""

    profile: Profile

    @property
    def facts(self) -> Mapping[str, Any]:
        assert self.profile.gymnasium is not None
        return self.profile.gymnasium

    def make(self) -> Env:
        return gymnasium.make(self.facts["id"], **self.facts["options"])

    def unavailable(self) -> str | None:
        """Why the environment here is not the recorded one, and what to do about it."""
        name = self.facts["id"]
        if name not in gymnasium.registry:
            return f"{name} is not registered here: name its module with --import, if you trust it"
        here = _package_of(gymnasium.spec(name))
        if here.items() <= self.facts.items():
            return None
        package, was = self.facts["package"], self.facts["package_version"]
        return f"{name} was played on {package} {was}, and this is {here['package_version']}"

    def succeeded(
        self, total: float, terminated: bool, over: bool, info: Mapping[str, Any]
    ) -> bool:
        """Whether all that the rule asks holds after a step. A return counts only at the end."""
        rule = self.facts["success"]
        if "return" in rule and not (over and total >= rule["return"]):
            return False
        if "terminated" in rule and not (over and terminated == rule["terminated"]):
            return False
        if "info" in rule:
            value = info.get(rule["info"])
            return value is not None and bool(
                value >= rule["at_least"] if "at_least" in rule else value
            )
        return bool(rule)


class Life:
    """One episode from a seeded reset, judged as it goes."""

    def __init__(self, world: World, env: Env, seed: int) -> None:
        self._world, self._env, self.total = world, env, 0.0
        self.observation = env.reset(seed=seed)[0]
        self.over = self.succeeded = False

    def play(self, move: str) -> None:
        action = read_action(self._env.action_space, move)
        self.observation, reward, terminated, truncated, info = self._env.step(action)
        self.total += float(reward)
        self.over = bool(terminated or truncated)
        self.succeeded = self._world.succeeded(self.total, bool(terminated), self.over, info)

    def follow(self, moves: Iterable[str]) -> int:
        """Plays until the moves, the episode or the task end. Returns how many were played."""
        taken = 0
        for move in moves:
            if self.over or self.succeeded:
                break
            self.play(move)
            taken += 1
        return taken


def write_action(space: Space, action: Any) -> str:
    action = _as_sample(space, action)
    if isinstance(space, gymnasium.spaces.Discrete):
        return f"={action:d}"
    text = json.dumps(space.to_jsonable([action]), separators=(",", ":"))
    return "=" + text.replace(" ", "\\u0020")  # only text has spaces, and routes split on them


def _as_sample(space: Space, action: Any) -> Any:
    """Lists and tensors in the form that the space itself would have drawn."""
    if isinstance(space, gymnasium.spaces.Dict):
        return {key: _as_sample(each, action[key]) for key, each in space.spaces.items()}
    if isinstance(space, gymnasium.spaces.Tuple):
        return tuple(map(_as_sample, space.spaces, action))
    if hasattr(action, "detach"):  # a torch tensor
        action = action.detach().cpu().numpy()
    if isinstance(space, gymnasium.spaces.Discrete):
        return int(np.asarray(action).item())
    return action if space.shape is None else np.asarray(action, space.dtype).reshape(space.shape)


def read_action(space: Space, move: str) -> Any:
    if isinstance(space, gymnasium.spaces.Discrete):
        return int(move[1:])
    return space.from_jsonable(json.loads(move[1:]))[0]


def _package_of(spec: gymnasium.envs.registration.EnvSpec) -> dict[str, str | None]:
    """The distribution that holds the environment's code; no version if it is the user's own."""
    entry = spec.entry_point
    module = entry if isinstance(entry, str) else getattr(entry, "__module__", "")
    top = module.partition(":")[0].partition(".")[0]
    package = top if top == "gymnasium" else packages_distributions().get(top, [top])[0]
    try:
        return {"package": package, "package_version": version(package)}
    except (PackageNotFoundError, ValueError):
        return {"package": package, "package_version": None}
