"""Decisions cite runs and bundles, and reports list the decisions."""

import shutil
import subprocess
from pathlib import Path

import pytest

from audit.base.errors import EvidenceError, InputError
from audit.bundle.tables import read_rows
from audit.runner.context import Context
from audit.runner.lifecycle import fork
from audit.studies.variants import kind_of
from audit.verify.citations import check_citation, cite
from tests.evidence.bundles import forge as forge_bundle
from tests.runs import declare, execute, forge


def decide(audit, title, *more):
    flags = ["--title", title, "--status", "accepted", "--choice", "Go on.", "--json"]
    return audit("decide", *flags, *more).json["id"]


def test_from_a_run_to_a_decision_to_a_report_and_back(own_run, audit):
    first = decide(audit, "Keep the archive", "--evidence", own_run.path)
    decide(audit, "Drop the archive", "--supersedes", first, "--evidence", own_run.summary()["run"])
    decide(audit, "Something unrelated")
    assert audit("exam", own_run.path).code == 0
    assert audit("publish", "runs", "--out", "evidence").code == 0
    listed = [(row["title"], row["status"]) for row in read_rows(Path("evidence"), "decisions")]
    assert listed == [("Keep the archive", "superseded"), ("Drop the archive", "accepted")]
    for page in ("report.md", "report.html"):
        text = Path("evidence", page).read_text()
        assert ("Keep the archive" in text, "unrelated" in text) == (True, False)

    decide(audit, "Stand by the bundle", "--evidence", "evidence")
    assert "unchanged" in audit("publish", "runs", "--out", "evidence").out
    for arguments in (["init", "-q"], ["add", "decisions"], ["commit", "-qm", "Decide"]):
        subprocess.run(["git", *arguments], check=True)
    assert audit("verify", "decisions/", "--against", "HEAD").code == 0

    forge_bundle(Path("evidence"))
    (own_run.checkpoint(0) / "schedule.json").write_text("{}")
    findings = audit("verify", "decisions/", "--json").json["findings"]
    assert [finding["rule"] for finding in findings] == ["changed-evidence"] * 2
    assert "schedule.json" in findings[0]["message"]
    assert "it is now bundle" in findings[1]["message"]
    max(Path("decisions").iterdir()).unlink()
    assert "0004" in audit("verify", "decisions/", "--against", "HEAD").out


def test_a_runs_citation_survives_growth_but_not_rewriting(workspace, audit):
    declaration = declare(workspace, actions=300)
    run = execute(declaration, stop_at=100)
    _, early = cite(run.path)
    execute(declaration)
    kind, closed = cite(run.path)
    assert audit("exam", run.path).code == 0
    assert cite(run.path) == (kind, closed) == ("run", closed)
    assert check_citation(run.path, early) is check_citation(run.path, closed) is None
    child = fork(run, kind_of, Context(), None, ["budget.actions=400"])
    assert "no such line" in check_citation(child.path, early)

    forge(run, lambda entries: entries[1].update(time="2000-01-01T00:00:00+00:00"))
    assert audit("verify", run.path).code == 0
    assert "no such line" in check_citation(run.path, closed)


def test_only_sound_evidence_can_be_cited(own_run, bundle):
    for path in (Path("runs"), own_run.checkpoint(0), own_run.path / "seal.json"):
        with pytest.raises(InputError, match="neither a run nor a bundle"):
            cite(path)
    kind, digest = cite(bundle)
    assert (kind, check_citation(bundle, digest)) == ("bundle", None)
    shutil.rmtree(bundle / "charts")
    with pytest.raises(EvidenceError, match="does not verify"):
        cite(bundle)
    assert "does not verify" in check_citation(bundle, digest)
