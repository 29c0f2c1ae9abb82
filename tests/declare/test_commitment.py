"""A run stores what was declared, whether git held it beforehand, and every deviation."""

import subprocess
from pathlib import Path

import pytest

from audit.exams.run_record import read_record
from audit.record.fingerprints import committed_unchanged
from audit.record.folder import RunFolder

DECLARATION = """\
name: wait
question: Does waiting win?
game: practice
agent: {kind: script, file: route.txt}
assistance: [scripted]
budget: {actions: 1_000}
"""


@pytest.fixture
def git(tmp_path):
    def call(*arguments):
        subprocess.run(["git", "-C", tmp_path, *arguments], check=True, capture_output=True)

    return call


@pytest.fixture
def committed(git, write):
    write("noop\n" * 5, "route.txt")
    path = write(DECLARATION)
    git("init")
    git("add", ".")
    git("commit", "-m", "Declare")
    return path


def test_only_a_commit_commits(git, write):
    path = write(DECLARATION)
    assert not committed_unchanged(path)
    git("init")
    assert not committed_unchanged(path)
    git("add", ".")
    assert not committed_unchanged(path)
    git("commit", "-m", "Declare")
    assert committed_unchanged(path)


def test_an_edit_undoes_it_even_if_git_is_told_not_to_look(git, write, committed):
    git("update-index", "--assume-unchanged", committed.name)
    write(DECLARATION.replace("1_000", "2_000"))
    assert not committed_unchanged(committed)


def test_other_files_do_not_matter(write, committed):
    write("start\n", "route.txt")
    assert committed_unchanged(committed)
    assert not committed_unchanged(write(DECLARATION, "copy.yaml"))


def test_gits_own_line_ends_are_no_edit(git, write, committed):
    git("config", "core.autocrlf", "true")
    assert committed_unchanged(write(DECLARATION.replace("\n", "\r\n")))


def test_a_machine_without_git_commits_nothing(committed, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert not committed_unchanged(committed)


def test_a_run_records_all_three(audit, write, committed, tmp_path):
    def run(*options):
        (summary,) = audit("run", committed, "--runs", tmp_path, "--json", *options).json["runs"]
        return read_record(RunFolder(Path(summary["path"])))

    record = run("--set", "budget.actions=3")
    assert record.committed
    assert record.deviations == ({"key": "budget.actions", "declared": 1000, "used": 3},)
    assert (record.declaration.exams.pass_mark, record.actions) == (8, 3)

    write(DECLARATION + "hypothesis: Written afterwards.\n")
    record = run()
    assert (record.committed, record.deviations) == (False, ())
