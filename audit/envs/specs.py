"""From a run's stored `profile` to the spec of its kind of environment."""

from collections.abc import Mapping
from typing import Any

from audit.envs.gameboy.profile import Profile
from audit.envs.gymnasium.spec import GymnasiumSpec
from audit.envs.spec import EnvironmentSpec

_KINDS: tuple[type[EnvironmentSpec], ...] = (GymnasiumSpec, Profile)


def spec_class(values: Mapping[str, Any]) -> type[EnvironmentSpec]:
    return next(kind for kind in _KINDS if kind.describes(values))


def read_spec(values: Mapping[str, Any]) -> EnvironmentSpec:
    return spec_class(values).from_json(values)
