import shutil
from pathlib import Path

import pytest

from audit.base.document import parse_document
from audit.base.errors import DocumentError
from audit.base.hashing import sha256
from audit.decisions.entry import Citation


@pytest.fixture(autouse=True)
def evidence(project):
    for path in map(Path, ("runs/one/run", "study/evidence/bundle", "../away/run")):
        path.parent.mkdir(parents=True)
        path.write_text(path.name)


def test_a_citation_has_kind_hash_and_a_relative_path(decide, project, found):
    decision = decide(
        "Cite", evidence=[str(project / "runs/one"), "./study\\evidence", "runs/one/"]
    )
    assert decision.evidence == (
        Citation(sha256(b"run"), "run", "runs/one"),
        Citation(sha256(b"bundle"), "bundle", "study/evidence"),
    )
    assert decision.cited_hashes == (sha256(b"run"), sha256(b"bundle"))
    assert found() == []


def test_paths_start_from_the_registers_parent(decide, found, monkeypatch):
    decision = decide("Cite", "study/decisions", evidence=["study/evidence"])
    assert decision.evidence[0].path == "evidence"
    monkeypatch.chdir("study/decisions")
    assert found(register=".") == []


def test_a_path_in_a_draft_starts_beside_it(decide):
    document = parse_document("evidence: evidence", "study/draft.yaml")
    assert decide("Cite", document=document).evidence[0].path == "study/evidence"


def test_a_linked_runs_folder_keeps_its_spelling(decide):
    Path("linked").symlink_to("../away")
    assert decide("Cite", evidence=["linked"]).evidence[0].path == "linked"


def test_evidence_elsewhere_and_bare_hashes_are_stored_without_a_path(decide, verify):
    decision = decide("Cite", evidence=["../away", "AB" * 32])
    assert decision.evidence == (Citation(sha256(b"run"), "run"), Citation("ab" * 32))
    findings, notes, _ = verify()
    assert (findings, sum("by its hash alone" in note for note in notes)) == ([], 2)


@pytest.mark.parametrize(("text", "words"), [("abc123", "nothing at"), ("runs", "neither")])
def test_what_is_not_evidence_is_refused(decide, text, words):
    with pytest.raises(DocumentError, match=words):
        decide("Cite", evidence=[text])
    assert not Path("decisions").exists()


def test_an_absent_run_is_a_note_and_an_absent_bundle_a_finding(decide, verify, found):
    decision = decide("Cite", evidence=["runs/one", "study/evidence"])
    shutil.rmtree("runs")
    assert found() == []
    assert "runs/one is not here" in verify().notes[-1]
    shutil.rmtree("study")
    assert found() == [(decision.file, "missing-evidence")]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("other")])
@pytest.mark.parametrize("path", [Path("runs/one/run"), Path("study/evidence/bundle")])
def test_changed_evidence_is_a_finding(decide, found, path, damage):
    decision = decide("Cite", evidence=[str(path.parent)])
    damage(path)
    assert found() == [(decision.file, "changed-evidence")]


def test_only_a_correction_that_cites_evidence_settles_a_moved_bundle(decide, verify, found):
    decision = decide("Cite", evidence=["study/evidence"])
    Path("study").rename("moved")
    decide("A typo", corrects=["1"])
    assert found() == [(decision.file, "missing-evidence")]
    decide("It moved", corrects=["1"], evidence=["moved/evidence"])
    assert found() == []
    assert "a correction replaces it" in verify().notes[-1]
