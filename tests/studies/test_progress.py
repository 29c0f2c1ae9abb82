from rich.progress import Progress as Bars

from audit.cli.progress import _Bars, _Lines
from audit.runner.context import Progress, StudyProgress


def study_of_a_hundred(view, at_a_time):
    view.study(StudyProgress("runs", 100, 0, 0))
    for first in range(0, 100, at_a_time):
        runs = range(first, first + at_a_time)
        for actions in range(0, 1000, 100):
            for run in runs:
                view(Progress(f"seed-{run}", "training", actions, 1000, ()))
        yield
        for run in runs:
            for _ in range(2):  # by the run, and by whoever watches it
                view(Progress(f"seed-{run}", "finished", 1000, 1000, ()))
            view.study(StudyProgress("runs", 100, run + 1, 0))


def test_a_terminal_shows_a_few_bars_however_many_runs_there_are():
    for at_a_time, shown in ((2, 3), (50, 9)):
        bars = Bars()
        assert {len(bars.tasks) for _ in study_of_a_hundred(_Bars(bars), at_a_time)} == {shown}
        assert [task.fields["text"] for task in bars.tasks] == ["100 of 100 runs ended"]


def test_a_log_has_one_ending_for_each_run(capsys):
    list(study_of_a_hundred(_Lines(), 4))
    lines = capsys.readouterr().err.splitlines()
    assert sum(line.endswith("finished") for line in lines) == 100
    assert (len(lines), lines[-1]) == (300, "100 of 100 runs ended")
