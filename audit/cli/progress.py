"""Progress on stderr: a bar in a terminal, and elsewhere a line every few seconds."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, TaskID, TextColumn
from rich.progress import Progress as Bars
from rich.table import Column

from audit.cli.output import note, printable, silence
from audit.running.context import Progress

_LINE_SECONDS = 10.0
_ENDS = ("finished", "stopped")


@contextmanager
def showing_progress() -> Iterator[Callable[[Progress], None]]:
    if sys.stderr is None or not sys.stderr.isatty():
        yield _Lines().show
        return
    bars = Bars(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=16),
        TextColumn("{task.fields[text]}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
        console=_Terminal(stderr=True),
        expand=True,
        refresh_per_second=4,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    with bars:
        yield _Bars(bars).show


class _Terminal(Console):
    def _check_buffer(self) -> None:
        try:
            super()._check_buffer()
        except OSError:  # the terminal hung up; the run has yet to write its checkpoint
            silence(sys.stderr)

    def on_broken_pipe(self) -> None:
        silence(sys.stderr)


class _Pace:
    """Words a run's progress, with its rate since it was first seen."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[float, int]] = {}

    def describe(self, progress: Progress) -> str:
        now, actions, budget = time.monotonic(), progress.actions, progress.budget
        since, base = self._first.setdefault(progress.run, (now, actions))
        parts = [f"{actions:,}/{budget:,} actions" if budget else f"{actions:,} actions"]
        if actions > base and now > since:
            rate = (actions - base) / (now - since)
            parts.append(f"{rate:,.0f}/s")
            if budget and actions < budget and progress.phase not in _ENDS:
                with suppress(OverflowError):
                    parts.append(f"{timedelta(seconds=round((budget - actions) / rate))} left")
        if found := progress.milestones:
            parts.append(f"{len(found)} milestone{'s' * (len(found) > 1)} ({found[-1]})")
        if progress.phase != "training":
            parts.append(progress.phase)
        return ", ".join(parts)


class _Lines:
    def __init__(self) -> None:
        self._pace = _Pace()
        self._said: dict[str, float] = {}

    def show(self, progress: Progress) -> None:
        now, last = time.monotonic(), self._said.get(progress.run)
        if last is None or now - last >= _LINE_SECONDS or progress.phase in _ENDS:
            self._said[progress.run] = now
            note(f"{progress.run}: {self._pace.describe(progress)}")


class _Bars:
    def __init__(self, bars: Bars) -> None:
        self._bars, self._pace = bars, _Pace()
        self._tasks: dict[str, TaskID] = {}

    def show(self, progress: Progress) -> None:
        if progress.run not in self._tasks:
            name = printable(progress.run)
            self._tasks[progress.run] = self._bars.add_task(name, total=progress.budget, text="")
        text = printable(self._pace.describe(progress))
        self._bars.update(self._tasks[progress.run], completed=progress.actions, text=text)
