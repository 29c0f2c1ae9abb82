import shutil

import pytest

from audit.publish.publish import publish
from audit.record.folder import RunFolder
from tests.evidence.bundles import forge
from tests.runs import declare, execute


@pytest.fixture(scope="session")
def archive_run(tmp_path_factory):
    """A finished run with one sitting, some attempts of which fail."""
    exams = {"every": 10_000, "attempts": 1, "shorten": 600}
    folder = tmp_path_factory.mktemp("archive")
    more = {"exams": exams, "checkpoints": {"every": 10_000}, "seeds": [1, 2]}
    run = execute(declare(folder, "archive", 2500, **more))
    assert "downstairs" in run.summary()["milestones"]
    return run


@pytest.fixture(scope="session")
def sealed_bundle(archive_run, tmp_path_factory):
    return publish([archive_run.path], tmp_path_factory.mktemp("out") / "bundle").path


@pytest.fixture(scope="session")
def resigned_bundle(sealed_bundle, tmp_path_factory):
    """The same evidence under the forger's key, so that `reseal` alone leaves it sound."""
    copy = shutil.copytree(sealed_bundle, tmp_path_factory.mktemp("out") / "bundle")
    forge(copy)
    return copy


@pytest.fixture
def bundle(sealed_bundle, tmp_path):
    return shutil.copytree(sealed_bundle, tmp_path / "bundle")


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (folder := tmp_path / "workspace").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def own_run(archive_run, workspace):
    """A copy of the finished run, in the runs folder of the current workspace."""
    study = archive_run.path.parent
    return RunFolder(shutil.copytree(study, workspace / "runs" / study.name) / "seed-1")
