"""Holding the run of a user's loop open, and ending it in each of the ways that a program can."""

import atexit
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from audit.base.errors import InputError
from audit.base.forks import in_forks
from audit.exams.reasons import below_training, cautions, reasons
from audit.exams.run_record import RunRecord
from audit.mirror.background import mirroring
from audit.policies.actors import PolicyError
from audit.runner.external import tensorboard
from audit.runner.external.examining import Exams
from audit.runner.external.first_values import OtherSettingsError
from audit.runner.external.interrupts import Interrupts
from audit.runner.external.tensorboard import Listener
from audit.runner.external.training import Training
from audit.runner.recorder import Recorder
from audit.runner.reopening import how_to_examine
from audit.runner.stopping import NO_POLICY
from audit.tracker import media
from audit.tracker.media import Encoded

_FLUSH_SECONDS = 0.25
_open: list["Driver"] = []


class Driver:
    """A run is open, then *concluded* by its final sitting or a stop, and then *ended*.

    One that a loop has concluded, here or in an earlier program, can be taken up by another loop.
    """

    def __init__(self, recorder: Recorder, training: Training, runs: Path) -> None:
        self.recorder, self.training, self.exams = recorder, training, Exams(recorder, training)
        self.interrupts = Interrupts(recorder.context.stop, training.environments.shield)
        self.process = os.getpid()
        self.loop: str | None = None
        """The kind of loop that it is in."""
        self.stopped: str | None = None
        """The request that its loop has heeded."""
        self.in_block = self.ended = False
        self.passed_over = recorder.writer.history.finished
        self.picks_up_tensorboard = True
        self._runs, self._held, self._told = runs, ExitStack(), False
        self._earlier_error = getattr(sys, "last_value", None)
        if self.passed_over:
            recorder.closed.set()
            recorder.writer.close()
        else:
            self._hold()

    @property
    def is_open(self) -> bool:
        return not self.recorder.closed.is_set()

    def record(self) -> RunRecord:
        return RunRecord.from_history(self.recorder.writer.history, self.is_open, brief=True)

    def log(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        numbers = {}
        for name, value in metrics.items():
            try:
                numbers[str(name)] = float(value.item() if hasattr(value, "item") else value)
            except (TypeError, ValueError, RuntimeError, OverflowError):
                message = f"the metric {name!r} is not a number: {value!r:.60}"
                raise InputError(
                    message, "log one number, or use log_histogram or log_image"
                ) from None
        at = self._step(step)
        if not self.training.muted:
            with self.recorder.lock:
                self.recorder.metrics.add(at, numbers)

    def log_media(self, name: str, encode: Callable[[], Encoded], step: int | None) -> None:
        if not self.training.muted:
            at, encoded = self._step(step), encode()
            with self.recorder.lock:
                media.store(self.recorder.writer.folder.path, str(name), at, encoded)

    def track(self, things: Mapping[str, Any]) -> None:
        tensorboard.listen()
        self.training.track(things)
        self._count_updates()

    def end_loop(self, spent: bool, steps: int = 0) -> None:
        in_loop, self.loop = self.loop, None
        if in_loop and not self.stopped:
            self.training.end_loop(spent, steps)
        if self.recorder.context.stop.reason:
            self.interrupts.heed()
        self.interrupts.stop_listening()

    def take_up_again(self) -> None:
        self.recorder.context.on_notice(
            f"{self.recorder.writer.folder.path} trains on after its final sitting, and its report "
            "will say so. Inside a `with` block, there is one sitting, at the block's end"
        )
        self.recorder.take_up_again()
        self.passed_over = self._told = self.training.muted = False
        self._hold()

    def conclude(self, policy: Any = None) -> None:
        if self.is_open:
            with self.failing_the_run():
                self._close(policy)
            self._held.close()
        elif self.passed_over and not self.ended and self.training.tracked:
            self.training.conclude()
        if not self._told and not self.ended:
            self._told = True
            self._tell_outcome()

    def finish(self, policy: Any = None) -> None:
        self.conclude(policy)
        self._end()
        self.interrupts.pass_on()

    @contextmanager
    def failing_the_run(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.abort(error)
            raise

    def abort(self, error: BaseException) -> None:
        """Keeps what was recorded. The tracked state may be half updated, so it is not stored."""
        recorder = self.recorder
        self.interrupts.heed()
        if self.is_open:
            stop = self.stopped or recorder.context.stop.reason  # a signal may have ended a worker
            if isinstance(error, KeyboardInterrupt):
                stop = stop or "SIGINT"
            elif isinstance(error, SystemExit) and not error.code:
                stop = stop or "sys.exit"
            elif isinstance(error, OtherSettingsError):
                stop = stop or "other settings"
            with recorder.lock, self._held:
                with suppress(Exception):  # it may be what failed
                    self.training.environments.shared.catch_up()
                if stop:
                    with suppress(OSError):
                        recorder.flush()
                    recorder.stop(stop)
                else:
                    recorder.fail(error, ours=False)
            if isinstance(error, PolicyError) and self._trained:
                error.add_note(f"its training is safe: {how_to_examine(recorder.writer.folder)}")
        self._end()

    def abandon(self, at_exit: bool = False) -> None:
        """Ends a run that the program has let go of without a word."""
        error = getattr(sys, "last_value", None)
        if error is not self._earlier_error and error is not None:
            self.abort(error)
        elif self.loop and not at_exit:
            self.abort(RuntimeError("the loop did not come to its end"))
        else:
            if self.training.position and not self.stopped:
                unexamined = self.loop is None and self.exams.policy is None
                self.stopped = NO_POLICY if unexamined else "the program ended before finish()"
            self.abort(SystemExit(0))
            self._tell_outcome()

    @property
    def _trained(self) -> bool:
        return self.recorder.writer.history.sealed.claims["activity"]

    def _step(self, given: int | None) -> int:
        if given is None and not self.training.muted:
            self.training.environments.shared.catch_up()
        step = self.recorder.actions if given is None else int(given)
        if not 0 <= step < 2**63:
            raise InputError(f"step {step} is out of range", "count steps from 0")
        return step

    def _hold(self) -> None:
        recorder, shared = self.recorder, self.training.environments.shared

        def leave_to_parent() -> None:
            shared.forked = shared.muted = True

        def log_scalars(values: Mapping[str, Any], step: int | None) -> None:
            if self.picks_up_tensorboard:
                self.log(values, step)

        def log_media(name: str, encode: Callable[[], Encoded], step: int | None) -> None:
            if self.picks_up_tensorboard and not shared.forked:
                self.log_media(name, encode, step)

        with ExitStack() as held:
            held.enter_context(mirroring(self._runs, [recorder.writer.folder.path]))
            held.callback(recorder.writer.close)
            held.callback(self.exams.close)
            held.callback(setattr, shared, "muted", True)
            held.callback(self.interrupts.stop_listening)
            held.enter_context(in_forks(leave_to_parent))
            held.enter_context(tensorboard.picking_up(Listener(log_scalars, log_media)))
            _open.append(self)
            held.callback(_open.remove, self)
            self._held = held.pop_all()
        self._count_updates()
        recorder.flush_in_background(_FLUSH_SECONDS)

    def _count_updates(self) -> None:
        training = self.training

        def count(*_: object) -> None:
            training.checkpoints.updates += not training.muted

        for optimizer in training.tracked.optimizers() if training.tracked else ():
            self._held.callback(optimizer.register_step_post_hook(count).remove)

    def _close(self, policy: Any) -> None:
        recorder, exams = self.recorder, self.exams
        exams.offer(policy)
        self.end_loop(spent=False)
        if not self.stopped:
            self.training.conclude()
        self.interrupts.listen()
        with recorder.lock:
            recorder.flush()
            if self.stopped:
                recorder.stop(self.stopped)
            elif exams.policy is None and self._trained:
                recorder.stop(NO_POLICY)
            else:
                recorder.forget_stop_file()  # the loop has come to its end in spite of it
                reason = recorder.schedule.limit_reached(recorder.actions) or "end of the loop"
                recorder.examine(exams.sit, closing=reason)

    def _end(self) -> None:
        self.ended = True
        self.training.environments.release()

    def _tell_outcome(self) -> None:
        record, folder, tell = (
            self.record(),
            self.recorder.writer.folder,
            self.recorder.context.on_notice,
        )
        if record.reason == NO_POLICY:
            message = f"{folder.path} is trained and not examined, since {NO_POLICY}"
            warnings.warn(f"{message}; {how_to_examine(folder)}", stacklevel=5)
        elif record.status != "finished":
            tell(f"{folder.path} has stopped ({record.reason}): run the program again to resume it")
        else:
            retention = "yes" if self.recorder.writer.history.sealed.claims["retention"] else "no"
            tell(f"{folder.path}: retention {retention}, {reasons(record)['retention']}")
            for caution in cautions(record):
                tell(f"note: {caution}")
            if gap := below_training(record, self.training.environments.shared.last_returns):
                tell(f"note: {gap}")


def abandon_earlier(name: str, variant: str, seed: int) -> None:
    """A notebook's cell starts a run again, and the one that it left open holds the lock."""
    for driver in list(_open):
        start = driver.recorder.writer.history.start
        same = (start["declaration"]["name"], start["variant"], start["seed"]) == (
            name,
            variant,
            seed,
        )
        if same and not driver.in_block and driver.process == os.getpid():
            driver.abandon()


@atexit.register
def _abandon_all() -> None:
    for driver in list(_open):
        if driver.process == os.getpid():
            driver.abandon(at_exit=True)
