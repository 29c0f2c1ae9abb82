"""One call of `learn`, as a loop of a run whose turns are its rollouts."""

from collections.abc import Callable
from contextlib import suppress
from math import prod
from types import FrameType
from typing import Any

import torch
from stable_baselines3.common import logger
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback

from audit.base.errors import InputError
from audit.runner.external.driver import Driver
from audit.runner.external.loops import Loops
from audit.sb3.model import namespaces_of, things_to_track
from audit.sb3.policy import policy_of
from audit.tracker import encoding
from audit.tracker.media import Encoded


class Learning:
    """It is told what the callback is told.

    Args:
        model: The one that learns.
        driver: That of its run.
        loops: Those of its run.
        others: The call's other callbacks.
        frame: That of `learn`.
        policy: The user's own, if any.
        deterministic: Whether the model takes its best action in exams.
    """

    def __init__(
        self,
        model: BaseAlgorithm,
        driver: Driver,
        loops: Loops,
        others: list[BaseCallback],
        frame: FrameType,
        policy: Any,
        deterministic: bool,
    ) -> None:
        self.going = True
        self._model, self._driver, self._loops, self._others = model, driver, loops, others
        self._training, self._frame, self._deterministic = driver.training, frame, deterministic
        self._policy = driver.exams.policy if policy is None else policy
        normalises = getattr(model.get_vec_normalize_env(), "norm_obs", False)  # soon forgotten
        if policy is not None and not normalises:
            driver.exams.trusts_functions = True
        self._begun = self._was_muted = False
        self._steps_at_end: int | None = None

    def start(self) -> None:
        model, training = self._model, self._training
        with self._driver.failing_the_run():
            training.record(model.get_env(), is_outermost=True)
            if training.tracked is None:
                training.left["the model"] = model
                self._driver.track(things_to_track(model))
            formats = model.logger.output_formats
            formats[:] = [*(e for e in formats if not isinstance(e, _Log)), _Log(self._driver)]
            if training.turns_taken() is None or (training.awaited and training.awaited.over):
                self._begin()  # the checkpoint is not from the start of a rollout

    def start_rollout(self) -> None:
        """The one point of `learn` at which the last update is whole, and no rollout has begun."""
        driver, training = self._driver, self._training
        with driver.failing_the_run():
            self._begin()
            self.going = self._turn()
            if not self.going:
                driver.end_loop(spent=True, steps=self._model.num_timesteps)
                self._was_muted = training.muted
                training.muted = True  # `learn` takes one more step before it can be stopped
        if driver.stopped and driver.recorder.context.stop.reason:
            self.end()

    def end_rollout(self) -> None:
        pass

    def end(self) -> None:
        driver, model = self._driver, self._model
        spent = model.num_timesteps >= model._total_timesteps or not self.going
        with driver.failing_the_run():
            self._begin()
            if not self.going:
                self._training.muted = self._was_muted
            if self._steps_at_end is not None:
                model.num_timesteps = self._steps_at_end
            _Log(driver).write(model.logger.name_to_value, {})
            if not (driver.stopped or self._training.awaited):
                self._find_policy()
        self._loops.leave(self._policy, spent, model.num_timesteps)

    def _begin(self) -> None:
        if self._begun:
            return
        model, training, self._begun = self._model, self._training, True
        if not self._loops.begin("learn", self._frame, namespaces_of(model, self._others)):
            ends = training.position.ends[training.position.loop :] if training.position else []
            self._skip_to_end(ends[0] if ends else model.num_timesteps)
        elif training.resumed_here:
            model._num_timesteps_at_start = model.num_timesteps
            if training.environments.began_anew:
                _begin_new_episodes(model)

    def _turn(self) -> bool:
        self._find_policy()
        return self._loops.turn(self._policy)

    def _find_policy(self) -> None:
        if self._policy is None and self._driver.is_open:
            self._policy = policy_of(self._model, self._deterministic, self._driver.exams)

    def _skip_to_end(self, steps: int) -> None:
        """`learn` returns once its count is full, and is then left with `steps`."""
        self._steps_at_end = steps
        self._model.num_timesteps = max(steps, self._model._total_timesteps)


class RandomSearch(Learning):
    """ARS draws its candidates before its rollout starts, and pays no heed to `on_step`."""

    def start(self) -> None:
        super().start()
        with self._driver.failing_the_run():
            self._begin()
            self.end_rollout()

    def start_rollout(self) -> None:
        with self._driver.failing_the_run(), torch.random.fork_rng(devices=[]):
            torch.set_rng_state(self._before_drawing)
            self._turn()

    def end_rollout(self) -> None:
        self._before_drawing, recorder = torch.get_rng_state(), self._driver.recorder
        self._training.environments.collect()
        if self._steps_at_end is not None or not self._driver.is_open:
            return
        if recorder.schedule.limit_reached(recorder.actions) or recorder.stop_reason():
            self._skip_to_end(self._model.num_timesteps)

    def end(self) -> None:
        if self._steps_at_end is not None and self._driver.recorder.stop_reason():
            self._model.num_timesteps = self._steps_at_end
            with self._driver.failing_the_run():
                self._turn()
        super().end()


class _Log(logger.KVWriter):
    """Takes what the model's logger records, but for its clock."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0
    ) -> None:
        for name, value in key_values.items():
            with suppress(InputError):  # what the logger takes must not fail the program
                if encode := _encoder(value):
                    self._driver.log_media(name, encode, None)
                elif not name.startswith("time/"):
                    self._driver.log({name: value})

    def close(self) -> None:
        pass


def _encoder(value: Any) -> Callable[[], Encoded] | None:
    """None for a number."""
    match value:
        case str():
            return lambda: encoding.text(value)
        case logger.Image():
            return lambda: encoding.image(encoding.from_layout(value.image, value.dataformats))
        case logger.Video():
            return lambda: encoding.from_batch_of_videos(value.frames, value.fps)
        case logger.Figure():
            return lambda: encoding.image(value.figure)
    return (lambda: encoding.histogram(value)) if prod(getattr(value, "shape", ())) > 1 else None


def _begin_new_episodes(model: Any) -> None:
    """The environments are not where its last observations say."""
    env, buffer = model.get_env(), getattr(model, "replay_buffer", None)
    model._last_obs, model._last_episode_starts[:] = env.reset(), True
    if normaliser := model.get_vec_normalize_env():
        model._last_original_obs = normaliser.get_original_obs()
    if buffer is not None and hasattr(buffer, "truncate_last_trajectory"):
        buffer.truncate_last_trajectory()
