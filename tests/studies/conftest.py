import pytest

from tests.runs import launch


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def background():
    """Starts `audit` as a process, which does not outlive the test."""
    started = []

    def start(*arguments, **options):
        started.append(launch(*arguments, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
