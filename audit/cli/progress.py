"""Progress on stderr: a bar in a terminal, and elsewhere a line every few seconds."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, TaskID, TextColumn
from rich.progress import Progress as Bars
from rich.table import Column

from audit.base.wording import count
from audit.cli.output import note, printable, silence
from audit.runner.context import Progress, StudyProgress

_LINE_SECONDS = 10.0
_ENDS = ("finished", "stopped", "failed", "dead", "pruned")
_NOT_TRAINING = ("examining", *_ENDS)
_MAX_BARS = 8


@contextmanager
def showing_progress() -> Iterator["_Lines | _Bars"]:
    """The view is called with a run's progress, and also takes a study's progress and notices."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield _Lines()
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
        yield _Bars(bars)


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
        parts = [f"{actions:,}/{budget:,} actions" if budget else count(actions, "action")]
        if actions > base and now > since:
            rate = (actions - base) / (now - since)
            parts.append(f"{rate:,.0f}/s")
            if budget and actions < budget and not progress.phase.startswith(_NOT_TRAINING):
                with suppress(OverflowError):
                    parts.append(f"{timedelta(seconds=round((budget - actions) / rate))} left")
        if found := progress.milestones:
            parts.append(f"{count(len(found), 'milestone')} ({found[-1]})")
        if progress.phase != "training":
            parts.append(progress.phase)
        return ", ".join(parts)


def _counted(study: StudyProgress) -> str:
    return f"{study.done:,} of {study.total:,} {study.noun} ended" + (
        f", {study.failed:,} failed" if study.failed else ""
    )


class _Lines:
    """However many runs are under way, they take turns at about one line every few seconds."""

    def __init__(self) -> None:
        self._pace = _Pace()
        self._said: dict[str, float] = {}
        self._ended: set[str] = set()

    def __call__(self, progress: Progress) -> None:
        now, run = time.monotonic(), progress.run
        if progress.phase in _ENDS:
            due = run not in self._ended
            self._ended.add(run)
            self._said.pop(run, None)
        else:
            last = self._said.get(run)
            due = last is None or now - last >= _LINE_SECONDS * len(self._said)
            self._ended.discard(run)
            if due:
                self._said[run] = now
        if due:
            note(f"{run}: {self._pace.describe(progress)}")

    def study(self, study: StudyProgress) -> None:
        if study.done:
            note(_counted(study))

    def notice(self, text: str) -> None:
        note(f"note: {text}")


class _Bars:
    """A study has a bar of its own, and below it one for each of the first few runs under way."""

    def __init__(self, bars: Bars) -> None:
        self._bars, self._pace = bars, _Pace()
        self._tasks: dict[str, TaskID] = {}
        self._study: TaskID | None = None

    def __call__(self, progress: Progress) -> None:
        run, text = progress.run, printable(self._pace.describe(progress))
        if self._study is not None and progress.phase in _ENDS:
            if run in self._tasks:
                self._bars.remove_task(self._tasks.pop(run))
            return
        if run not in self._tasks and len(self._tasks) < _MAX_BARS:
            self._tasks[run] = self._bars.add_task(printable(run), total=progress.budget, text="")
        if run in self._tasks:
            self._bars.update(self._tasks[run], completed=progress.actions, text=text)

    def study(self, study: StudyProgress) -> None:
        if self._study is None:
            self._study = self._bars.add_task("study", text="")
        self._bars.update(
            self._study, total=study.total, completed=study.done, text=_counted(study)
        )

    def notice(self, text: str) -> None:
        self._bars.console.print(f"note: {printable(text)}", markup=False, highlight=False)
