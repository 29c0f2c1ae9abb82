"""Stable-Baselines3 in one line: `model.learn(steps, callback=AuditCallback(declaration))`."""

import atexit
import sys
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FrameType
from typing import Any

from audit.agents.contract import Actor
from audit.base.errors import InputError
from audit.base.extras import require
from audit.policies.actors import ExportError
from audit.policies.network import Network
from audit.policies.preprocessing import Stack
from audit.policies.training_env import read_pipeline
from audit.runner.external.run import Run
from audit.runner.external.start import AnyPath, start

require("sb3", "audit.sb3")

from stable_baselines3.common.callbacks import BaseCallback  # noqa: E402
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm  # noqa: E402

__all__ = ["AuditCallback"]

_COUNTERS = ("num_timesteps", "_n_updates")

# `learn` tells no callback of an exception. A run that it leaves open is failed when the program
# exits, or when the same run is started again.
_open_runs: dict[str, Run] = {}


class AuditCallback(BaseCallback):
    """Records, checkpoints and examines PPO, RecurrentPPO or A2C. Arguments are `audit.start`'s.

    Repeating the program is a warm start: weights, optimizer, counters, normalisation and
    generators come back, and the environments begin new episodes.

    Args:
        policy: What sits the exams, if not the model as a policy file: for instance because a
            wrapper of your own changes what the model sees.
        deterministic: Whether the model takes its most likely action, rather than sampling.
    """

    def __init__(
        self,
        declaration: AnyPath | Mapping[str, Any],
        seed: int | None = None,
        *,
        policy: Any = None,
        deterministic: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        self._arguments = declaration, seed, options
        self._policy, self._deterministic = policy, deterministic
        self._going = True
        self.run: Run

    def _on_training_start(self) -> None:
        if not isinstance(self.model, OnPolicyAlgorithm):
            hint = "use `audit.start`, and track its replay buffer too"
            raise InputError(f"AuditCallback does not know {type(self.model).__name__}", hint)
        declaration, seed, options = self._arguments
        _fail_if_open(repr(self._arguments))
        self.run = _open_runs[repr(self._arguments)] = start(declaration, seed, **options)
        self.run._attended = _in_learn
        with self._failing_the_run():
            self._attach()
            self._examined = self._policy or self._exported()

    def _attach(self) -> None:
        env = self.training_env.unwrapped
        spaces = env.get_attr("spec")[0], env.observation_space, env.action_space
        normaliser = self.model.get_vec_normalize_env()
        changes = ["scaled by VecNormalize"] if normaliser and normaliser.norm_reward else []
        self._lanes = [self.run._lane(*spaces, changes) for _ in range(env.num_envs)]
        model = self.model.policy
        self.run.track(model=model, optimizer=model.optimizer, sb3=_Bookkeeping(self))
        for lane, info in zip(self._lanes, env.reset_infos, strict=True):
            lane.begin(None, info)

    def _exported(self) -> Any:
        """The model as a policy file or, if its network alone stands in the way, as code."""
        network = Network(self.model, sample=not self._deterministic)
        try:
            self.run._adopt(network)
        except ExportError as error:
            if not self._predict_sees_as_trained():
                raise
            consequence = "so `predict` sits the exams, and a stranger cannot check them"
            warnings.warn(f"{error.message}; {consequence}", stacklevel=4)
            return _Predictor(self, self._deterministic)
        return network

    def _predict_sees_as_trained(self) -> bool:
        """Whether nothing stands before the model but what `_Predictor` does itself."""
        with self.run._episode() as episode:
            pipeline = read_pipeline(self.model.get_env(), episode.gymnasium_env)
        return not pipeline.wrappers and not any(isinstance(each, Stack) for each in pipeline.steps)

    def _on_rollout_start(self) -> None:
        """The one point of the loop at which the last update is whole and no rollout has begun."""
        with self._failing_the_run():
            self._log_update()
            self._going = self.run.keep_going(self._examined)

    def _on_step(self) -> bool:
        step, normaliser = self.locals, self.model.get_vec_normalize_env()
        rewards = normaliser.get_original_reward() if normaliser else step["rewards"]
        for index, lane in enumerate(self._lanes):
            info, over = step["infos"][index], bool(step["dones"][index])
            truncated = over and bool(info.get("TimeLimit.truncated"))
            lane.step(
                step["clipped_actions"][index],
                rewards[index],
                over and not truncated,
                truncated,
                info,
            )
            if over:
                lane.begin(None, self.training_env.unwrapped.reset_infos[index])
        return self._going

    def _on_training_end(self) -> None:
        if self._going:
            self._log_update()
        del _open_runs[repr(self._arguments)]
        self.run.finish(self._examined)

    @contextmanager
    def _failing_the_run(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            _open_runs.pop(repr(self._arguments)).__exit__(type(error), error, None)
            raise

    def _log_update(self) -> None:
        values = self.logger.name_to_value.items()
        self.run.log({name: value for name, value in values if name.startswith("train/")})


class _Predictor:
    def __init__(self, callback: BaseCallback, deterministic: bool) -> None:
        self._callback, self._deterministic = callback, deterministic

    def begin(self, seed: int) -> Actor:
        model, memory = self._callback.model, None
        normaliser = model.get_vec_normalize_env()

        def act(observation: Any) -> Any:
            nonlocal memory
            seen = normaliser.normalize_obs(observation) if normaliser else observation
            try:
                action, memory = model.predict(seen, memory, deterministic=self._deterministic)
            except ValueError as error:
                hint = "if wrappers change what the model sees, pass policy= to AuditCallback"
                raise InputError(f"the model cannot read the environment: {error}", hint) from error
            return action

        return act


class _Bookkeeping:
    """What a model keeps outside its policy: counters, and the statistics of `VecNormalize`."""

    def __init__(self, callback: BaseCallback) -> None:
        self._model = callback.model

    def state_dict(self) -> dict[str, Any]:
        counters = {name: getattr(self._model, name) for name in _COUNTERS}
        return counters | {name: vars(each) for name, each in self._statistics().items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name in _COUNTERS:
            setattr(self._model, name, state[name])
        for name, each in self._statistics().items():
            vars(each).update(state[name])

    def _statistics(self) -> dict[str, Any]:
        if (normaliser := self._model.get_vec_normalize_env()) is None:
            return {}
        seen = getattr(normaliser, "obs_rms", {})
        by_key = seen if isinstance(seen, dict) else {"": seen}
        return {"returns": normaliser.ret_rms} | {f"seen {k}": each for k, each in by_key.items()}


def _in_learn(frame: FrameType | None) -> bool:
    """After `learn` has raised, nobody would act on a request to stop."""
    return any(each.f_code.co_name == "learn" for each, _ in traceback.walk_stack(frame))


def _fail_if_open(key: str) -> None:
    if run := _open_runs.pop(key, None):
        error = getattr(sys, "last_value", None) or RuntimeError("learn() did not come to its end")
        run.__exit__(type(error), error, None)


@atexit.register
def _fail_all_open() -> None:
    for key in list(_open_runs):
        _fail_if_open(key)
