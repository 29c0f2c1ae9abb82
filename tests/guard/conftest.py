import pytest

from audit.guard.folders import scan_paths
from tests.guard.samples import git


@pytest.fixture(scope="session")
def scan(tmp_path_factory):
    """The findings for some content, saved under a name that says nothing about it."""
    folder = tmp_path_factory.mktemp("scan")

    def findings(content, name="notes"):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return scan_paths([path])

    return findings


@pytest.fixture(scope="session")
def rules(scan):
    return lambda *arguments: [finding.rule for finding in scan(*arguments)]


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """An empty repository, as the current folder."""
    root = tmp_path / "a project"
    git("init", "--quiet", root)
    monkeypatch.chdir(root)
    for name in ("PRE_COMMIT", "GIT_INDEX_FILE", "GIT_DIR"):
        monkeypatch.delenv(name, raising=False)
    return root
