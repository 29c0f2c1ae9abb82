"""The run that a user's own training loop holds."""

import atexit
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from types import FrameType
from typing import Any, Self, SupportsFloat, TypeVar

from audit.base.errors import InputError, StoppedError
from audit.base.forks import in_forks
from audit.exams.reasons import cautions, reasons
from audit.exams.run_record import RunRecord
from audit.mirror.background import mirroring
from audit.policies.actors import PolicyError
from audit.runner.external import frames, scalars
from audit.runner.external.examining import Exams
from audit.runner.external.interrupts import Interrupts
from audit.runner.external.stored import Stored
from audit.runner.external.training import Training
from audit.runner.external.variables import Namespace
from audit.runner.recorder import Recorder
from audit.runner.reopening import how_to_examine
from audit.runner.stopping import NO_POLICY

T = TypeVar("T")

_FLUSH_SECONDS = 0.25
_open_runs: list["Run"] = []


class Run:
    """Made by `audit.start`. Leaving its `with` block ends it; as failed, after an exception."""

    def __init__(
        self, recorder: Recorder, stored: Stored | None, runs: Path, other_program: bool
    ) -> None:
        self.path: Path = recorder.writer.folder.path
        self.seed: int = recorder.writer.history.start["seed"]
        self.settings: Mapping[str, Any] = recorder.declaration.agent
        """The declaration's `agent`, for the loop to read its hyperparameters from."""
        self.resumed: bool = stored is not None
        self._recorder, self._runs, self._process = recorder, runs, os.getpid()
        self._training = Training(recorder, stored, other_program)
        self._training.left["the run"] = self
        self._exams = Exams(recorder, self._training)
        self._interrupts = Interrupts(recorder.context.stop, self._training.environments.shield)
        self._held = ExitStack()
        self._earlier_error = getattr(sys, "last_value", None)
        self._stopped: str | None = None
        self._loop: str | None = None
        """The kind of loop that it is in."""
        self._entered = self._kept_going = self._checkpoint_asked = self._ended = False
        self._goes = self._told = False
        self._picks_up_scalars = True
        self._within: FrameType | None = None
        self._passed_over = self.finished
        if self._passed_over:
            recorder.closed.set()
            recorder.writer.close()
        else:
            self._hold()

    def __enter__(self) -> Self:
        self._entered = True
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._entered = False
        if os.getpid() != self._process:
            return
        if error is None:
            self.finish()
        else:
            self._abort(error)

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker can read the seed and the settings, and is refused all else."""
        public = {"path": self.path, "seed": self.seed, "resumed": self.resumed}
        return public | {"settings": dict(self.settings), "_process": None}

    @property
    def actions(self) -> int:
        """Steps recorded so far, over all environments, those before a resume included."""
        self._require_own_process()
        if not self._recorder.closed.is_set():
            self._training.environments.collect()
        return self._recorder.actions

    @property
    def finished(self) -> bool:
        """Whether it has had its final sitting, in this program or an earlier one."""
        return self._recorder.writer.history.finished

    @property
    def claims(self) -> dict[str, bool]:
        return dict(self._recorder.writer.history.sealed.claims)

    @property
    def reasons(self) -> dict[str, str]:
        """Why each claim holds, or does not."""
        return reasons(self._record())

    @property
    def mean_return(self) -> float | None:
        """The policy's in the final sitting, on a Gymnasium environment."""
        return self._record().mean_return

    def record(self, env: T) -> T:
        """Records what the declared environment plays inside this one, and returns this one.

        It may be single or a vector, with wrappers around it and around its members.
        """
        self._require_open("record the vector environment, and not the environments inside it")
        self._training.record(env)
        return env

    def log(
        self,
        metrics: Mapping[str, SupportsFloat] | None = None,
        /,
        step: int | None = None,
        **more: SupportsFloat,
    ) -> None:
        """Logs numbers, or NumPy or torch scalars, at `step`: by default, the count of actions."""
        self._require_open()
        if self._recorder.closed.is_set() and not self._passed_over:
            hint = "to go on after a loop, put it in `with audit.start(...) as run`"
            raise InputError(f"{self.path} has ended with its loop", hint)
        numbers = {}
        for name, value in ({**metrics, **more} if metrics else more).items():
            try:
                numbers[str(name)] = float(value.item() if hasattr(value, "item") else value)
            except (TypeError, ValueError, RuntimeError, OverflowError):
                hint = "log one number at a time, such as its mean"
                raise InputError(
                    f"the metric {name!r} is not a number: {value!r:.60}", hint
                ) from None
        at = self._recorder.actions if step is None else int(step)
        if not 0 <= at < 2**63:
            raise InputError(f"step {at} is out of range", "count steps from 0")
        if not self._training.environments.shared.muted:  # the ledger has it from before the resume
            with self._recorder.lock:
                self._recorder.metrics.add(at, numbers)

    def track(self, **things: Any) -> None:
        """Names what checkpoints hold and, in a resumed run, restores it in place. Call it once.

        The claims are about the model: the one called `model`, and every network. With no such
        name it is whatever holds weights, and `model=None` says that there is none. Python's,
        NumPy's and torch's global generators are always held.
        """
        self._require_open()
        scalars.listen()
        self._training.left |= {
            name: each for name, each in things.items() if scalars.is_writer(each)
        }
        self._training.track(things)
        self._count_updates()

    def checkpoint(self) -> None:
        """Seals the work so far. Inside `loop`, that happens as the next turn begins."""
        self._require_open()
        if self._loop == "loop":
            self._checkpoint_asked = True
        elif not (self._stopped or self._recorder.closed.is_set()):
            self._training.checkpoint()

    def keep_going(self, policy: Any = None) -> bool:
        """The condition of a loop: False once a budget is spent, or a stop is asked for.

        It also writes the checkpoints that are due and, given a policy, holds the sittings. From
        its first call, Ctrl-C, SIGTERM and SIGHUP wait for its next.
        """
        self._require_open()
        if self._loop == "loop":
            raise InputError("keep_going() is called inside loop()", "use one or the other")
        if not self._kept_going:
            within = None if self._entered else frames.outermost()
            self._begin_loop("keep_going", within)
        if self._turn(policy):
            return True
        self._end_loop(spent=True)
        return False

    def loop(self, iterable: Iterable[T], policy: Any = None) -> Iterator[T]:
        """The items of a training loop, with `keep_going(policy)` before each.

        A resumed run goes on at the item that it had reached. Given a policy, and outside a `with`
        block, the end of the loop finishes the run.
        """
        self._require_open()
        self._training.require_tracked()
        if name := frames.counted_outside(sys._getframe(1)):
            hint = f"put it inside: run.loop({name}(...))"
            raise InputError(f"{name}() around loop() would begin again at every resume", hint)
        if not isinstance(iterable, list):
            self._training.left[f"loop {len(self._training.left)}"] = iterable
        return self._items(iterable, policy)

    def finish(self, policy: Any = None) -> dict[str, bool]:
        """Writes the final checkpoint, has `policy` sit the final sitting, and returns the claims.

        By default the policy is the one that the loop was given. With none at all, a trained run
        is left to be examined later. After a stop, the run is left to be resumed, and if a signal
        asked for that, the program ends here.
        """
        self._require_own_process()
        too_late = self._recorder.closed.is_set() and not self._passed_over
        if too_late and policy is not None and policy is not self._exams.policy:
            hint = "give the policy once: to the loop, or to finish()"
            raise InputError(f"{self.path} has ended", hint)
        self._conclude(policy)
        self._end()
        self._interrupts.pass_on()
        return self.claims

    # Loops

    def _items(self, iterable: Iterable[T], policy: Any) -> Iterator[T]:
        """An item is drawn before the checkpoint of its turn, so also before that is restored."""
        if self._loop == "loop":
            raise InputError("one loop() is inside another", "keep the outer one alone")
        taken, caller = self._training.turns_taken(), frames.innermost() or sys._getframe(1)
        items = iter(()) if taken is None else islice(iterable, taken, None)
        first = list(islice(items, 1))
        with self._failing_the_run():
            self._begin_loop("loop", None)
        try:
            for each in (first, items):
                for item in each:
                    with self._failing_the_run():
                        going = self._turn(policy)
                    if not going:
                        return self._leave_loop(policy, spent=True)
                    yield item
        except GeneratorExit:
            if os.getpid() == self._process and frames.is_breaking(caller):
                return self._leave_loop(policy, spent=False)
            self._loop = self._loop and "left by an exception"
            self._interrupts.stop_listening()
            raise
        return self._leave_loop(policy, spent=True)

    def _begin_loop(
        self, kind: str, within: FrameType | None, namespaces: Mapping[str, Namespace] = {}
    ) -> bool:
        """False if an earlier program has come to this loop's end."""
        self._end_loop(spent=False)
        scalars.listen()
        self._goes = self._training.begin_loop(namespaces)
        self._loop, self._within, self._kept_going = kind, within, kind == "keep_going"
        return self._goes

    def _turn(self, policy: Any) -> bool:
        """What happens between two turns of a loop. False if there is to be no next."""
        recorder, training = self._recorder, self._training
        if self._loop is None or self._stopped or self._ended:
            return False
        training.environments.collect()
        if not self._goes or recorder.schedule.limit_reached(recorder.actions):
            self._exams.policy = policy or self._exams.policy
            return False
        if recorder.closed.is_set():
            self._take_up_again()
        self._interrupts.listen(self._within)
        if policy is not None and policy is not self._exams.policy:
            self._adopt(policy)
        training.go_on()
        self._stopped = recorder.stop_reason()
        if self._stopped:
            self._interrupts.heed()
        if self._stopped or self._checkpoint_asked:
            self._checkpoint_asked = False
            training.checkpoint(at_turn=True)
        if not self._stopped:
            self._keep_schedule()
        if not self._stopped and training.position:
            training.position.turns += 1
        return not self._stopped

    def _adopt(self, policy: Any) -> None:
        try:
            self._exams.adopt(policy)
        except InputError:
            self._training.checkpoint(at_turn=True)
            raise

    def _keep_schedule(self) -> None:
        recorder, training = self._recorder, self._training
        if self._exams.policy is not None and recorder.schedule.sitting_due(recorder.actions):
            try:
                recorder.keep_schedule(lambda: training.checkpoint(at_turn=True), self._exams.sit)
            except StoppedError as stopped:
                self._stopped = str(stopped)
        elif recorder.schedule.checkpoint_due(recorder.actions):
            training.checkpoint_if_affordable()

    def _end_loop(self, spent: bool, steps: int = 0) -> None:
        in_loop, self._loop = self._loop, None
        if in_loop and not self._stopped:
            self._training.end_loop(spent, steps)
        if self._recorder.context.stop.reason:
            self._interrupts.heed()
        self._interrupts.stop_listening()

    def _leave_loop(self, policy: Any, spent: bool, steps: int = 0) -> None:
        """With no `with` block, nothing else would finish the run. A further loop takes it up."""
        if self._ended:
            return
        with self._failing_the_run():
            self._exams.policy = policy or self._exams.policy
            self._end_loop(spent, steps)
        self._stopped = self._stopped or self._recorder.context.stop.reason
        if self._stopped:
            self.finish()
        elif self._exams.policy is not None and not (self._entered or self._training.awaited):
            self._conclude(None)
            self._interrupts.pass_on()

    # Opening and ending

    def _hold(self) -> None:
        recorder, shared = self._recorder, self._training.environments.shared

        def leave_to_parent() -> None:
            shared.forked = shared.muted = True

        with ExitStack() as held:
            held.enter_context(mirroring(self._runs, [self.path]))
            held.callback(recorder.writer.close)
            held.callback(self._exams.close)
            held.callback(setattr, shared, "muted", True)
            held.callback(self._interrupts.stop_listening)
            held.enter_context(in_forks(leave_to_parent))
            held.enter_context(scalars.picking_up(self._log_scalars))
            _open_runs.append(self)
            held.callback(_open_runs.remove, self)
            self._held = held.pop_all()
        self._count_updates()
        recorder.flush_in_background(_FLUSH_SECONDS)

    def _take_up_again(self) -> None:
        self._recorder.context.on_notice(
            f"{self.path} trains on after its final sitting, and its report will say so. "
            "Inside a `with` block, there is one sitting, at the block's end"
        )
        self._recorder.take_up_again()
        self._passed_over = self._told = self._training.environments.shared.muted = False
        self._hold()

    def _conclude(self, policy: Any) -> None:
        recorder = self._recorder
        if not recorder.closed.is_set():
            with self._failing_the_run():
                self._close(policy)
            self._held.close()
        elif self._passed_over and not self._ended and self._training.tracked:
            self._training.conclude()
        if not self._told and not self._ended:
            self._told = True
            self._tell_outcome()

    def _close(self, policy: Any) -> None:
        recorder, exams = self._recorder, self._exams
        exams.policy = exams.policy if policy is None else policy
        self._end_loop(spent=False)
        if not self._stopped:
            self._training.conclude()
        self._interrupts.listen()
        with recorder.lock:
            recorder.flush()
            if self._stopped:
                recorder.stop(self._stopped)
            elif exams.policy is None and self.claims["activity"]:
                recorder.stop(NO_POLICY)
            else:
                recorder.forget_stop_file()  # the loop has come to its end in spite of it
                reason = recorder.schedule.limit_reached(recorder.actions) or "end of the loop"
                recorder.examine(exams.sit, closing=reason)

    def _end(self) -> None:
        self._ended = True
        self._training.environments.release()

    @contextmanager
    def _failing_the_run(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._abort(error)
            raise

    def _abort(self, error: BaseException) -> None:
        """Keeps what was recorded. The tracked state may be half updated, so it is not stored."""
        recorder = self._recorder
        self._interrupts.heed()
        if not recorder.closed.is_set():
            stop = self._stopped or recorder.context.stop.reason  # a signal may have ended a worker
            if isinstance(error, KeyboardInterrupt):
                stop = stop or "SIGINT"
            elif isinstance(error, SystemExit) and not error.code:
                stop = stop or "sys.exit"
            with recorder.lock, self._held:
                if stop:
                    with suppress(OSError):
                        recorder.flush()
                    recorder.stop(stop)
                else:
                    recorder.fail(error, ours=False)
            if isinstance(error, PolicyError) and self.claims["activity"]:
                error.add_note(f"its training is safe: {how_to_examine(recorder.writer.folder)}")
        self._end()

    def _abandon(self, at_exit: bool = False) -> None:
        """Ends a run that the program has let go of without a word."""
        error = getattr(sys, "last_value", None)
        if error is not self._earlier_error and error is not None:
            return self._abort(error)
        if self._loop and not at_exit:
            return self._abort(RuntimeError("the loop did not come to its end"))
        if self._training.position and self._loop is None and not self._stopped:
            self._stopped = NO_POLICY if self._exams.policy is None else "finish() was not called"
        self._abort(SystemExit(0))
        return self._tell_outcome() if self._stopped else None

    def _tell_outcome(self) -> None:
        record, folder = self._record(), self._recorder.writer.folder
        tell = self._recorder.context.on_notice
        if record.reason == NO_POLICY:
            message = f"{self.path} is trained and not examined, since {NO_POLICY}"
            warnings.warn(f"{message}; {how_to_examine(folder)}", stacklevel=4)
        elif not self.finished:
            tell(f"{self.path} has stopped ({record.reason}): run the program again to resume it")
        else:
            retention = "yes" if self.claims["retention"] else "no"
            tell(f"{self.path}: retention {retention}, {reasons(record)['retention']}")
            for caution in cautions(record):
                tell(f"note: {caution}")

    def _record(self) -> RunRecord:
        alive = not self._recorder.closed.is_set()
        return RunRecord.from_history(self._recorder.writer.history, alive, brief=True)

    def _count_updates(self) -> None:
        training = self._training

        def count(*_: object) -> None:
            training.updates += not training.environments.shared.muted

        for optimizer in training.tracked.optimizers() if training.tracked else ():
            self._held.callback(optimizer.register_step_post_hook(count).remove)

    def _log_scalars(self, scalars: Mapping[str, Any], step: int | None) -> None:
        if self._picks_up_scalars:
            self.log(scalars, step=step)

    def _require_own_process(self, hint: str = "") -> None:
        if os.getpid() != self._process:
            usual = "return the value to the process that called audit.start, and use the run there"
            raise InputError(f"{self.path} is used in a worker process", hint or usual)

    def _require_open(self, hint_for_workers: str = "") -> None:
        self._require_own_process(hint_for_workers)
        if self._ended:
            raise InputError(f"{self.path} has ended", "do this before finish(), inside the block")


def abandon_earlier(name: str, folder: str) -> None:
    """A notebook's cell starts a run again, and the one that it left open holds the lock."""
    for run in list(_open_runs):
        same = run._recorder.declaration.name == name and run.path.name.startswith(folder)
        if same and run.path.name[len(folder) :][:1] in ("", "-") and not run._entered:
            run._abandon()


@atexit.register
def _abandon_all() -> None:
    for run in list(_open_runs):
        if run._process == os.getpid():
            run._abandon(at_exit=True)
