"""The callback, for which each call of `learn` is a loop of one run, and each rollout a turn."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from traceback import walk_stack
from types import FrameType
from typing import Any, Self

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter

from audit.base.errors import InputError
from audit.runner.external.run import Run
from audit.runner.external.settings import read_settings
from audit.runner.external.start import AnyPath, start
from audit.sb3.model import callbacks_in, namespaces_of, settings_of, things_to_track
from audit.sb3.policy import policy_of

_latest: list[tuple[Any, str, Run]] = []
"""The model that learned last, with its callback's arguments and its run. Each call of `learn` may
be given a new callback."""


class AuditCallback(BaseCallback):
    """Records, checkpoints and examines any model's training. Arguments are `audit.start`'s.

    The end of `learn` finishes the run. For several calls, put them inside `with callback:`.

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
        self.run: Run
        self._arguments = declaration, seed, options
        self._policy = self._given_policy = policy
        self._deterministic = deterministic
        self._own: list[tuple[Any, str, Run]] = []
        self._entered = self._begun = self._going = self._was_muted = False
        self._learn: FrameType | None = None
        self._torch_state: torch.Tensor | None = None
        self._steps_at_end: int | None = None

    def __enter__(self) -> Self:
        self._entered = True
        return self

    def __exit__(self, *error: Any) -> None:
        self._entered = False
        if hasattr(self, "run"):
            self.run.__exit__(*error)

    def _on_training_start(self) -> None:
        if self.locals.get("async_eval") is not None:
            message = "ARS plays the episodes of async_eval where they cannot be recorded"
            raise InputError(message, "leave async_eval out")
        self._learn = next(f for f, _ in walk_stack(sys._getframe()) if f.f_code.co_name == "learn")
        self._begun, self._going, self._steps_at_end = False, True, None
        run = self.run = self._run_so_far() or self._start()
        run._entered = self._entered
        with run._failing_the_run():
            run._training.record(self.training_env, is_outermost=True)
            if run._training.tracked is None:
                run._training.left["the model"] = self.model
                run.track(**things_to_track(self.model))
            formats = self.logger.output_formats
            formats[:] = [*(each for each in formats if not isinstance(each, _Log)), _Log(run)]
            awaited = run._training.awaited
            if (
                self._draws_first
                or run._training.turns_taken() is None
                or (awaited and awaited.over)
            ):
                self._begin()  # the checkpoint is not from the start of a rollout
            if self._draws_first:
                self._torch_state = torch.get_rng_state()
                self._end_if_due()

    def _on_rollout_start(self) -> None:
        """The one point of `learn` at which the last update is whole, and no rollout has begun."""
        run = self.run
        with run._failing_the_run():
            if not self._begun:
                self._begin()
            if self._torch_state is None:
                self._going = self._turn()
            else:
                with torch.random.fork_rng(devices=[]):
                    torch.set_rng_state(self._torch_state)
                    self._turn()
            if not self._going:
                run._end_loop(spent=True, steps=self.model.num_timesteps)
                shared = run._training.environments.shared
                self._was_muted, shared.muted = shared.muted, True  # `learn` takes one more step
            if run._recorder.context.stop.reason and run._stopped:
                self._on_training_end()

    def _on_step(self) -> bool:
        return self._going

    def _on_rollout_end(self) -> None:
        if self._draws_first:
            self._torch_state = torch.get_rng_state()
            self._end_if_due()

    def _on_training_end(self) -> None:
        run, model = self.run, self.model
        spent = model.num_timesteps >= model._total_timesteps or not self._going
        with run._failing_the_run():
            if not self._begun:
                self._begin()
            if not self._going:
                run._training.environments.shared.muted = self._was_muted
            if self._steps_at_end is not None:
                model.num_timesteps = self._steps_at_end
                if self._draws_first and run._recorder.stop_reason():
                    self._turn()
            _Log(run).write(self.logger.name_to_value, {}, model.num_timesteps)
            if not (run._recorder.closed.is_set() or run._stopped or run._training.awaited):
                self._policy = self._policy or policy_of(model, self._deterministic, run._exams)
        self._learn = None
        run._leave_loop(self._policy, spent, model.num_timesteps)

    @property
    def _draws_first(self) -> bool:
        """ARS draws its candidates before its rollout starts, and pays no heed to `on_step`."""
        return hasattr(self.model, "evaluate_candidates")

    def _run_so_far(self) -> Run | None:
        """That of this model's last call of `learn`, if that returned."""
        known = (each for each in (*self._own, *_latest) if each[0] is self.model)
        run = next((run for _, given, run in known if given == repr(self._arguments)), None)
        if run is None or run._ended:
            return None
        if run._loop is not None:  # `learn` tells no callback of an exception
            run._abandon()
            return None
        self._policy = self._policy or run._exams.policy
        return run

    def _start(self) -> Run:
        declaration, seed, options = self._arguments
        settings = settings_of(self.model) | read_settings(options.get("settings"))
        run = start(declaration, seed, **{**options, "settings": settings})
        run._picks_up_scalars = False  # they are the logger's
        _latest[:] = self._own[:] = [(self.model, repr(self._arguments), run)]
        self._policy = self._given_policy
        return run

    def _begin(self) -> None:
        run, model, training = self.run, self.model, self.run._training
        callbacks = list(callbacks_in(self.locals["callback"]))
        training.left |= {f"callback {number}": each for number, each in enumerate(callbacks)}
        others = [each for each in callbacks if not isinstance(each, AuditCallback)]
        self._begun = True
        if not run._begin_loop("learn", self._learn, namespaces_of(model, others)):
            assert training.position is not None, "the loop has begun"
            ends = training.position.ends[training.position.loop :]
            self._skip_to_end(ends[0] if ends else model.num_timesteps)
        elif training.resumed_here:
            model._num_timesteps_at_start = model.num_timesteps
            if training.environments.began_anew:
                _begin_new_episodes(model)

    def _turn(self) -> bool:
        run = self.run
        if self._policy is None and not run._recorder.closed.is_set():
            self._policy = policy_of(self.model, self._deterministic, run._exams)
        return run._turn(self._policy)

    def _end_if_due(self) -> None:
        recorder = self.run._recorder
        if self._steps_at_end is not None or recorder.closed.is_set():
            return
        if recorder.schedule.limit_reached(self.run.actions) or recorder.stop_reason():
            self._skip_to_end(self.model.num_timesteps)

    def _skip_to_end(self, steps: int) -> None:
        self._steps_at_end = steps
        self.model.num_timesteps = max(steps, self.model._total_timesteps)


class _Log(KVWriter):
    """Takes the numbers of the model's logger, but for those of its clock."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0
    ) -> None:
        for name, value in key_values.items():
            if not (name.startswith("time/") or isinstance(value, str)):
                with suppress(InputError):  # a figure or a video, or the run has ended
                    self._run.log({name: value})

    def close(self) -> None:
        pass


def _begin_new_episodes(model: Any) -> None:
    """The environments are not where its last observations say."""
    env, buffer = model.get_env(), getattr(model, "replay_buffer", None)
    model._last_obs, model._last_episode_starts[:] = env.reset(), True
    if normaliser := model.get_vec_normalize_env():
        model._last_original_obs = normaliser.get_original_obs()
    if buffer is not None and hasattr(buffer, "truncate_last_trajectory"):
        buffer.truncate_last_trajectory()
