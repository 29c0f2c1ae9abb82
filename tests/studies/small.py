"""Benchmarks that take a moment, and ways to look at a study's runs."""

from pathlib import Path

from audit.record.folder import find_runs
from tests.runs import ending, until

TINY = [
    f"--set={setting}"
    for setting in (
        *("agent.rollout=8", "agent.epochs=1", "agent.channels=2", "agent.hidden=16"),
        *("agent.memory=8", "exams.attempts=1", "exams.shorten=0"),
    )
] + ["--envs=1"]


def endings(runs):
    return {folder.path.name: ending(folder) for folder in find_runs([Path(runs)])}


def summaries(runs):
    return [each.summary() for each in find_runs([Path(runs)])] if Path(runs).is_dir() else []


def until_running(runs, count, actions=100):
    """Waits until this many runs have sealed some work, and are still being written."""

    def enough():
        going = [each for each in summaries(runs) if each["status"] == "running"]
        return sum(each["actions"] >= actions for each in going) >= count

    until(enough)
