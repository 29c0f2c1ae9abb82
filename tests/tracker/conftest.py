import shutil

import pytest

from tests.tracker.loops import train


@pytest.fixture(scope="session")
def prepared_runs(tmp_path_factory):
    runs = tmp_path_factory.mktemp("tracker") / "runs"
    for rate, seed in ((0.1, 7), (0.1, 8), (0.5, 7)):
        train(runs, seed, rate=rate)
    return runs


@pytest.fixture
def workspace(prepared_runs, tmp_path, monkeypatch):
    """In a folder whose `runs` has seeds 7 and 8 at the rate 0.1, and seed 7 at 0.5."""
    shutil.copytree(prepared_runs, tmp_path / "runs")
    monkeypatch.chdir(tmp_path)
    return tmp_path
