"""What happens between the turns of a user's loop: checkpoints, sittings, budgets and stops."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from types import FrameType
from typing import Any, Generic, TypeVar

from audit.base.errors import InputError, StoppedError
from audit.runner.external import bytecode, frames, tensorboard
from audit.runner.external.checkpoints import ITEM, KEEP_GOING, OVER_ITEMS
from audit.runner.external.driver import Driver
from audit.runner.external.variables import Namespace

T = TypeVar("T")

_GENERATOR = "the loop's generator"


class Items(Generic[T]):
    """What `run.loop` returns. A `for` alone holds its iterator, so leaving one is noticed."""

    def __init__(self, iterate: Callable[[], Iterator[T]]) -> None:
        self._iterate = iterate

    def __iter__(self) -> Iterator[T]:
        return self._iterate()


class SizedItems(Items[T]):
    """For a progress bar. A schedule may read its length, so that is the same after a resume."""

    def __init__(self, iterate: Callable[[], Iterator[T]], size: int) -> None:
        super().__init__(iterate)
        self._size = size

    def __len__(self) -> int:
        return self._size


class Loops:
    def __init__(self, driver: Driver) -> None:
        self.checkpoint_asked = False
        self._driver, self._recorder, self._training = driver, driver.recorder, driver.training
        self._latest: str | None = None
        self._has_turns = False
        self._within: FrameType | None = None

    def keep_going(self, policy: Any) -> bool:
        if self._driver.loop == OVER_ITEMS:
            raise InputError("keep_going() is called inside loop()", "use one or the other")
        if self._latest != KEEP_GOING:
            self.begin(KEEP_GOING, None if self._driver.in_block else frames.outermost())
        if not (going := self.turn(policy)):
            self._driver.end_loop(spent=True)
        return going

    def over(self, iterable: Iterable[T], policy: Any, caller: FrameType) -> Items[T]:
        _refuse_counting(bytecode.counted_outside(caller))
        if not isinstance(iterable, list):
            self._training.left[f"loop {len(self._training.left)}"] = iterable
        iterate = partial(self._items, iterable, policy)
        with suppress(TypeError, OverflowError):
            return SizedItems(iterate, len(iterable))  # type: ignore[arg-type]
        return Items(iterate)

    def _items(self, iterable: Iterable[T], policy: Any) -> Iterator[T]:
        """An item is drawn before the checkpoint of its turn, and is restored with that."""
        driver = self._driver
        if driver.loop == OVER_ITEMS:
            raise InputError("one loop() is inside another", "keep the outer one alone")
        taken, caller = self._training.turns_taken(), frames.innermost() or sys._getframe(1)
        items = iter(()) if taken is None else islice(iterable, taken, None)
        _refuse_counting(bytecode.counting_loop(caller))
        drawn = dict(zip(["item"], items, strict=False))
        has_first = bool(drawn)
        self._training.variables.follow(ITEM, Namespace(drawn.copy, drawn.__setitem__))
        self._training.variables.follow(_GENERATOR, frames.variables_of_generator(iterable))
        with driver.failing_the_run():
            self.begin(OVER_ITEMS, None)
        try:
            for item in chain(list(drawn.values()) * has_first, items):
                drawn["item"] = item
                try:
                    if not self.turn(policy):
                        break
                except BaseException as error:  # a context manager would slow a quick loop
                    driver.abort(error)
                    raise
                yield item
        except GeneratorExit:
            if os.getpid() == driver.process and bytecode.is_breaking(caller):
                self.leave(policy, spent=False)
            elif driver.loop:
                driver.loop = "left by an exception"
                driver.interrupts.stop_listening()
            raise
        if not self._recorder.schedule.limit_reached(self._recorder.actions):
            drawn.clear()
        self.leave(policy, spent=True)

    def begin(
        self, kind: str, within: FrameType | None, namespaces: Mapping[str, Namespace] = {}
    ) -> bool:
        """False if an earlier program has come to this loop's end.

        Args:
            kind: Of the loop.
            within: A frame that lasts as long as the loop, unless its end is made known otherwise.
            namespaces: What training changes, beside the variables of the user's own code.
        """
        self._driver.end_loop(spent=False)
        tensorboard.listen()
        self._has_turns = self._training.begin_loop(kind, namespaces)
        self._driver.loop = self._latest = kind
        self._within = within
        return self._has_turns

    def turn(self, policy: Any) -> bool:
        """False if there is to be no next turn."""
        driver, recorder, training = self._driver, self._recorder, self._training
        if driver.loop is None or driver.stopped or driver.ended:
            return False
        training.environments.collect()
        if not self._has_turns or recorder.schedule.limit_reached(recorder.actions):
            driver.exams.offer(policy)
            return False
        if not driver.is_open:
            driver.take_up_again()
        driver.interrupts.listen(self._within)
        if policy is not None and policy is not driver.exams.policy:
            self._adopt(policy)
        training.go_on()
        driver.stopped = recorder.stop_reason()
        if driver.stopped:
            driver.interrupts.heed()
        if driver.stopped or self.checkpoint_asked:
            self.checkpoint_asked = False
            training.checkpoint(at_turn=True)
        if not driver.stopped:
            self._keep_schedule()
        if not driver.stopped and training.position:
            training.position.turns += 1
        return not driver.stopped

    def leave(self, policy: Any, spent: bool, steps: int = 0) -> None:
        """With no `with` block, nothing else would conclude the run."""
        driver = self._driver
        if driver.ended:
            return
        with driver.failing_the_run():
            driver.exams.offer(policy)
            driver.end_loop(spent, steps)
        driver.stopped = driver.stopped or self._recorder.context.stop.reason
        if driver.stopped:
            driver.finish()
        elif driver.exams.policy is not None and not (driver.in_block or self._training.awaited):
            driver.conclude()
            driver.interrupts.pass_on()

    def _adopt(self, policy: Any) -> None:
        try:
            self._driver.exams.adopt(policy)
        except InputError:
            self._training.checkpoint(at_turn=True)
            raise

    def _keep_schedule(self) -> None:
        recorder, training, exams = self._recorder, self._training, self._driver.exams
        if exams.policy is not None and recorder.schedule.sitting_due(recorder.actions):
            try:
                recorder.keep_schedule(lambda: training.checkpoint(at_turn=True), exams.sit)
            except StoppedError as stopped:
                self._driver.stopped = str(stopped)
        elif recorder.schedule.checkpoint_due(recorder.actions) and training.checkpoints.affordable:
            training.checkpoint(at_turn=True)


def _refuse_counting(name: str | None) -> None:
    if name:
        hint = f"put it inside: run.loop({name}(...))"
        raise InputError(f"{name}() around loop() would begin again at every resume", hint)
