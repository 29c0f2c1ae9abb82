"""What a Stable-Baselines3 model was made with, and what it changes as it learns."""

import inspect
from collections.abc import Iterator
from typing import Any

import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback

from audit.runner.external.variables import Namespace, attributes_of

_NO_SETTINGS = {"self", "env", "policy", "verbose", "tensorboard_log", "device", "kwargs", "args"}
_OF_NORMALISATION = ("norm_obs", "norm_reward", "clip_obs", "clip_reward", "gamma")
_MADE_BY_LEARN = ("start_time", "_total_timesteps", "_num_timesteps_at_start", "_logger")
_HELD_ELSEWHERE = ("env", "_vec_normalize_env", "rollout_buffer")
"""The last is empty whenever a rollout begins."""
_OF_CALLBACKS = ("model", "locals", "globals", "parent")


def settings_of(model: BaseAlgorithm) -> dict[str, Any]:
    """Each argument of its class that it has kept, and the length of its first call of `learn`."""
    kinds = (kind for kind in type(model).__mro__ if issubclass(kind, BaseAlgorithm))
    names = {name for kind in kinds for name in inspect.signature(kind.__init__).parameters}
    settings = {
        name: _unwrapped(getattr(model, name))
        for name in sorted(names - _NO_SETTINGS)
        if hasattr(model, name) and not name.startswith("_")
    }
    settings |= {
        "algorithm": type(model),
        "policy": type(model.policy),
        "n_envs": model.n_envs,
        "total_timesteps": model._total_timesteps - model.num_timesteps,
    }
    if model._n_updates:
        settings["earlier_updates"] = model._n_updates
    if normaliser := model.get_vec_normalize_env():
        settings["normalize"] = {name: getattr(normaliser, name) for name in _OF_NORMALISATION}
    return settings


def things_to_track(model: BaseAlgorithm) -> dict[str, Any]:
    """Its policy and optimizers. The rest comes back as its attributes."""
    owners = {"": model} | {f"{name}.": each for name, each in model.policy.named_modules()}
    found = {
        id(each): (f"{prefix}{name}".lstrip("."), each)
        for prefix, owner in owners.items()
        for name, each in vars(owner).items()
        if isinstance(each, torch.optim.Optimizer)
    }
    optimizers = dict(found.values())
    if len(optimizers) == 1:
        return {"model": model.policy, "optimizer": optimizers.popitem()[1]}
    return {"model": model.policy} | ({"optimizer": optimizers} if optimizers else {})


def namespaces_of(model: BaseAlgorithm, callbacks: list[BaseCallback]) -> dict[str, Namespace]:
    found = {type(model).__name__: attributes_of(model, but=_MADE_BY_LEARN + _HELD_ELSEWHERE)}
    for number, each in enumerate(callbacks):
        found[f"callback {number} {type(each).__name__}"] = attributes_of(each, but=_OF_CALLBACKS)
    return found


def callbacks_in(callback: BaseCallback) -> Iterator[BaseCallback]:
    """Itself, and those that it lists or calls on an event."""
    yield callback
    for name, value in vars(callback).items():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, BaseCallback) and name != "parent":
                yield from callbacks_in(each)


def _unwrapped(value: Any) -> Any:
    """A number or a function, out of the classes that make a schedule of it."""
    value = getattr(value, "value_schedule", value)
    if type(value).__name__ == "TrainFreq":
        return [value.frequency, value.unit.value]
    return value.val if type(value).__name__ == "ConstantSchedule" else value
