"""The run that a user's own training loop holds."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self, SupportsFloat, TypeVar

from audit.base.errors import InputError
from audit.exams.reasons import reasons
from audit.runner.external.checkpoints import OVER_ITEMS
from audit.runner.external.driver import Driver
from audit.runner.external.loops import Loops
from audit.tracker import encoding

T = TypeVar("T")


class Run:
    """Made by `audit.start`. Leaving its `with` block ends it; as failed, after an exception."""

    def __init__(self, driver: Driver, resumed: bool) -> None:
        recorder = driver.recorder
        self.path: Path = recorder.writer.folder.path
        """The run's folder."""
        self.seed: int = recorder.writer.history.start["seed"]
        self.settings: Mapping[str, Any] = recorder.declaration.agent
        """The declaration's `agent`, for the loop to read its hyperparameters from."""
        self.resumed: bool = resumed
        """Whether it goes on from a checkpoint."""
        self._driver, self._loops, self._process = driver, Loops(driver), driver.process
        driver.training.left["the run"] = self

    def __enter__(self) -> Self:
        self._driver.in_block = True
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._driver.in_block = False
        if os.getpid() != self._process:
            return
        if error is None:
            self._driver.finish()
        else:
            self._driver.abort(error)

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker can read the seed and the settings, and is refused all else."""
        public = {"path": self.path, "seed": self.seed, "resumed": self.resumed}
        return public | {"settings": dict(self.settings), "_process": None}

    @property
    def actions(self) -> int:
        """Steps recorded so far, over all environments, those before a resume included."""
        self._require_own_process()
        if self._driver.is_open:
            self._driver.training.environments.collect()
        return self._driver.recorder.actions

    @property
    def finished(self) -> bool:
        """Whether it has had its final sitting, in this program or an earlier one."""
        return self._driver.recorder.writer.history.finished

    @property
    def claims(self) -> dict[str, bool]:
        """Whether activity, discovery, retention and composition hold."""
        return dict(self._driver.recorder.writer.history.sealed.claims)

    @property
    def reasons(self) -> dict[str, str]:
        """Why each claim holds, or does not."""
        return reasons(self._driver.record())

    @property
    def mean_return(self) -> float | None:
        """The policy's in the final sitting, on a Gymnasium environment."""
        return self._driver.record().mean_return

    def record(self, env: T) -> T:
        """Records what the declared environment plays inside this one, and returns this one.

        It may be single or a vector, with wrappers around it and around its members.
        """
        self._require_open("record the vector environment, and not the environments inside it")
        self._driver.training.record(env)
        return env

    def log(
        self,
        metrics: Mapping[str, SupportsFloat] | None = None,
        /,
        step: int | None = None,
        **more: SupportsFloat,
    ) -> None:
        """Logs numbers, or NumPy or torch scalars, at `step`: by default, the count of actions."""
        self._logger.log({**metrics, **more} if metrics else more, step)

    def log_image(self, name: str, image: Any, step: int | None = None) -> None:
        """An array or tensor, a Pillow image, a matplotlib figure or a file. Media are private."""
        self._logger.log_media(name, lambda: encoding.image(image), step)

    def log_video(self, name: str, frames: Any, step: int | None = None, fps: float = 30) -> None:
        """Frames, as `env.render()` gives them, or an MP4, WebM or GIF file."""
        self._logger.log_media(name, lambda: encoding.video(frames, fps), step)

    def log_histogram(self, name: str, values: Any, step: int | None = None) -> None:
        """An array or tensor of any shape."""
        self._logger.log_media(name, lambda: encoding.histogram(values), step)

    def log_text(self, name: str, text: str, step: int | None = None) -> None:
        """It is shown as it is, and never as markup."""
        self._logger.log_media(name, lambda: encoding.text(text), step)

    def track(self, **things: Any) -> None:
        """Names what checkpoints hold, and a resume restores in place. Call it once.

        The claims are about the model: the one called `model`, and every network. With no such
        name it is whatever holds weights, and `model=None` says that there is none. Python's,
        NumPy's and torch's global generators are always held.
        """
        self._require_open()
        self._driver.track(things)

    def checkpoint(self) -> None:
        """Seals the work so far, and again as the next turn begins. Inside `loop`, only then."""
        self._require_open()
        self._loops.checkpoint_asked = self._driver.loop is not None  # only that one is exact
        if self._driver.loop != OVER_ITEMS and self._driver.is_open and not self._driver.stopped:
            self._driver.training.checkpoint()

    def keep_going(self, policy: Any = None) -> bool:
        """The condition of a loop: False once a budget is spent, or a stop is asked for.

        It also writes the checkpoints that are due and, given a policy, holds the sittings. From
        its first call, Ctrl-C, SIGTERM and SIGHUP wait for its next.
        """
        self._require_open()
        return self._loops.keep_going(policy)

    def loop(self, iterable: Iterable[T], policy: Any = None) -> Iterable[T]:
        """The items of a training loop, with `keep_going(policy)` before each.

        A resumed run goes on at the item that it had reached. Given a policy, and outside a `with`
        block, the end of the loop finishes the run.
        """
        self._require_open()
        self._driver.training.require_tracked()
        return self._loops.over(iterable, policy, sys._getframe(1))

    def finish(self, policy: Any = None) -> dict[str, bool]:
        """Writes the final checkpoint, has `policy` sit the final sitting, and returns the claims.

        By default the policy is the one that the loop was given. With none at all, a trained run
        is left to be examined later. After a stop, the run is left to be resumed, and if a signal
        asked for that, the program ends here.
        """
        self._require_own_process()
        too_late = not (self._driver.is_open or self._driver.passed_over)
        if too_late and policy is not None and policy is not self._driver.exams.policy:
            hint = "give the policy once: to the loop, or to finish()"
            raise InputError(f"{self.path} has ended", hint)
        self._driver.finish(policy)
        return self.claims

    @property
    def _logger(self) -> Driver:
        self._require_open()
        if not (self._driver.is_open or self._driver.passed_over):
            hint = "to go on after a loop, put it in `with audit.start(...) as run`"
            raise InputError(f"{self.path} has ended with its loop", hint)
        return self._driver

    def _require_own_process(self, hint: str = "") -> None:
        if os.getpid() != self._process:
            usual = "return the value to the process that called audit.start, and use the run there"
            raise InputError(f"{self.path} is used in a worker process", hint or usual)

    def _require_open(self, hint_for_workers: str = "") -> None:
        self._require_own_process(hint_for_workers)
        if self._driver.ended:
            raise InputError(f"{self.path} has ended", "do this before finish(), inside the block")
