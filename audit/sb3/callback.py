"""The callback, which finds the run that each call of `learn` belongs to."""

import sys
from collections.abc import Mapping
from traceback import walk_stack
from typing import Any, Self

from stable_baselines3.common.callbacks import BaseCallback

from audit.base.errors import InputError
from audit.runner.external.run import Run
from audit.runner.external.settings import ModelSettings, read_settings
from audit.runner.external.start import AnyPath, start
from audit.sb3.learning import Learning, RandomSearch
from audit.sb3.model import callbacks_in, settings_of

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
        """The run, once `learn` has begun."""
        self._arguments = declaration, seed, options
        self._policy, self._deterministic, self._entered = policy, deterministic, False
        self._own: list[tuple[Any, str, Run]] = []
        self._learning: Learning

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
        run = self.run = self._run_so_far() or self._start()
        run._driver.in_block = self._entered
        callbacks = list(callbacks_in(self.locals["callback"]))
        run._driver.training.left |= {f"callback {n}": each for n, each in enumerate(callbacks)}
        kind = RandomSearch if hasattr(self.model, "evaluate_candidates") else Learning
        self._learning = kind(
            self.model,
            run._driver,
            run._loops,
            others=[each for each in callbacks if not isinstance(each, AuditCallback)],
            frame=next(f for f, _ in walk_stack(sys._getframe()) if f.f_code.co_name == "learn"),
            policy=self._policy,
            deterministic=self._deterministic,
        )
        self._learning.start()

    def _on_rollout_start(self) -> None:
        self._learning.start_rollout()

    def _on_step(self) -> bool:
        return self._learning.going

    def _on_rollout_end(self) -> None:
        self._learning.end_rollout()

    def _on_training_end(self) -> None:
        self._learning.end()

    def _run_so_far(self) -> Run | None:
        """That of this model's last call of `learn`, if that returned."""
        known = (each for each in (*self._own, *_latest) if each[0] is self.model)
        run = next((run for _, given, run in known if given == repr(self._arguments)), None)
        if run is not None and run._driver.loop and not run._driver.ended:
            run._driver.abandon()  # `learn` tells no callback of an exception
        return None if run is None or run._driver.ended else run

    def _start(self) -> Run:
        if self._entered and self._own and not self.run._driver.ended:
            self.run.finish()  # that of another model
        declaration, seed, options = self._arguments
        settings, own = settings_of(self.model), options.get("settings")
        settings = ModelSettings(settings) if own is None else settings | read_settings(own)
        run = start(declaration, seed, **{**options, "settings": settings})
        run._driver.picks_up_tensorboard = False  # it is the logger's
        _latest[:] = self._own[:] = [(self.model, repr(self._arguments), run)]
        return run
