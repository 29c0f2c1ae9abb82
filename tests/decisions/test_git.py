import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from audit.base.errors import InputError
from audit.decisions.register import is_register, read_register
from audit.decisions.rewrites import staged_rewrites

REGISTER = Path("decisions")


@pytest.fixture
def staged(git, project):
    def call():
        git("add", "--all")
        return [(finding.path, finding.rule) for finding in staged_rewrites(project)]

    return call


@pytest.fixture
def branches(decide, git, commit):
    """On main, with a branch `side`; each has its own entry that supersedes the first."""
    decide("First")
    commit()
    git("switch", "--create", "side")
    theirs = decide("Second", supersedes=["1"])
    commit()
    git("switch", "main")
    ours = decide("Second", supersedes=["1"])
    commit()
    return ours, theirs


def edit(path):
    path.write_text(path.read_text() + "More.\n")


@pytest.mark.parametrize("join", ["merge", "rebase"])
def test_two_branches_join_without_conflict(branches, git, decide, verify, join):
    git(join, "side")
    findings, [note], entries = verify("side")
    assert (findings, entries) == ([], 3)
    assert "changed its status on separate branches" in note
    third = decide("Third", supersedes=[branches[1].id])
    assert (third.number, set(third.follows)) == (3, {each.id for each in branches})
    assert verify() == ([], [], 4)


def test_a_crlf_checkout_verifies_and_can_be_added_to(three, git, commit, decide, found, staged):
    commit()
    before = read_register(REGISTER)
    shutil.rmtree(REGISTER)
    git("-c", "core.autocrlf=true", "checkout", "--", ".")
    assert b"\r\n" in three[0].read_bytes()
    assert read_register(REGISTER) == before
    decide("Fourth")
    git("add", "--renormalize", ".")
    assert found("HEAD") == staged() == []


def test_the_newest_is_missed_through_head_and_then_through_a_revision(three, commit, found):
    commit()
    three[2].unlink()
    assert found() == [(three[2].name, "removed-entry")]
    commit()
    assert found() == []
    assert found("HEAD~") == [(three[2].name, "removed-entry")]


def test_a_replaced_newest_entry_is_found_against_a_revision(three, commit, decide, found):
    commit()
    three[2].unlink()
    commit()
    decide("Third", choice="Something else.")
    assert found("HEAD~") == [(three[2].name, "removed-entry")]


@pytest.mark.parametrize("register", ["decisions", "a [b]/é *"])
def test_a_register_removed_whole_is_found(decide, commit, found, register):
    entry = decide("First", register)
    commit()
    shutil.rmtree(Path(register).parts[0])
    assert is_register(Path(register))
    commit()
    assert found("HEAD~", register) == [(entry.file, "removed-entry")]


def test_a_revision_from_before_the_register_is_noted(commit, decide, verify):
    commit()
    decide("First")
    assert verify("HEAD") == ([], ["HEAD has no entries here to compare with"], 1)


@pytest.mark.parametrize("revision", ["absent", "", "--all", "0" * 40])
def test_an_unknown_revision_is_refused(three, commit, verify, revision):
    commit()
    with pytest.raises(InputError, match="git knows no revision"):
        verify(revision)


def test_the_hook_passes_a_first_commit_unless_an_entry_was_edited(three, staged):
    assert staged() == []
    edit(three[1])
    assert staged() == [(str(three[1]), "edited-entry")]


@pytest.mark.parametrize(
    ("damage", "rule"),
    [
        (edit, "edited-entry"),
        (Path.unlink, "removed-entry"),
        (lambda path: path.rename("notes.txt"), "renamed-entry"),
    ],
)
def test_the_hook_refuses_a_rewrite_in_any_register(decide, commit, staged, damage, rule):
    path = Path("docs/é choices", decide("First", "docs/é choices").file)
    commit()
    damage(path)
    assert staged() == [(str(path), rule)]


def test_the_hook_judges_the_index_from_any_folder(three, git, commit, project):
    commit()
    original = three[0].read_bytes()
    edit(three[0])
    assert staged_rewrites(project) == []
    git("add", "--all")
    three[0].write_bytes(original)
    assert [finding.path for finding in staged_rewrites(REGISTER)] == [str(three[0])]


def test_damage_that_was_committed_can_be_repaired(three, commit, staged, found):
    original = three[0].read_bytes()
    edit(three[0])
    commit()
    three[0].write_bytes(original)
    assert staged() == found("HEAD") == []


@pytest.mark.parametrize("side", range(2))
def test_the_hook_protects_both_sides_of_a_merge(branches, git, staged, side):
    git("merge", "--no-commit", "side")
    assert staged() == []
    path = REGISTER / branches[side].file
    path.unlink()
    assert staged() == [(str(path), "removed-entry")]


def test_the_hook_loads_nothing_heavy():
    code = "import sys, audit.decisions.rewrites; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"jsonschema", "ruamel", "typer", "rich"} & set(loaded)
