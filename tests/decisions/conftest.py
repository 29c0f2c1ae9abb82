import subprocess
from pathlib import Path

import pytest

from audit.base.errors import InputError
from audit.base.hashing import file_sha256
from audit.decisions.append import append_decision
from audit.decisions.verify import verify_register


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An empty working folder, with no editor chosen."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.delenv("EDITOR", raising=False)
    return folder


@pytest.fixture
def git(project):
    def call(*arguments):
        return subprocess.run(["git", *arguments], check=True, capture_output=True).stdout

    call("init")
    return call


@pytest.fixture
def commit(git):
    def call():
        git("add", "--all")
        git("commit", "--allow-empty", "--message", "Decide")

    return call


def cite(path):
    """Evidence in these tests is a folder with one file, named after its kind."""
    for kind in ("run", "bundle"):
        if (path / kind).is_file():
            return kind, file_sha256(path / kind)
    raise InputError(f"{path} is neither a run nor a bundle", "name one")


@pytest.fixture
def decide():
    def call(title, register="decisions", document=None, **flags):
        flags = {"title": title, "status": "accepted", "choice": "Do it."} | flags
        return append_decision(Path(register), document, flags, cite)

    return call


@pytest.fixture
def verify():
    def check(path, sha256):
        return None if cite(path)[1] == sha256 else "its hash differs"

    return lambda against=None, register="decisions": verify_register(
        Path(register), check, against
    )


@pytest.fixture
def found(verify):
    """The file and the rule of each finding."""
    return lambda *a, **k: [(Path(each.path).name, each.rule) for each in verify(*a, **k).findings]


@pytest.fixture
def three(decide):
    """The files of a register of three entries."""
    return [Path("decisions", decide(title).file) for title in ("First", "Second", "Third")]
