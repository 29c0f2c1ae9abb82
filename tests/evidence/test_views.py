"""Reports are views: they may change freely, and `audit report` renders them again."""

import shutil

import pytest

from audit.report import markup, render
from tests.evidence.bundles import PUBLISHED, files_of, reseal


def test_a_bundle_of_this_playaudit_has_its_views_confirmed(audit, bundle):
    verified = audit("verify", bundle, "--json")
    assert (verified.code, verified.json["views"]["standing"]) == (0, "confirmed")


def test_after_a_change_of_style_it_verifies_and_is_not_vouched_for(
    audit, bundle, tmp_path, monkeypatch
):
    templates = shutil.copytree(markup.TEMPLATES, tmp_path / "templates")
    with (templates / "page.css").open("a") as style:
        style.write(" ")
    monkeypatch.setattr(render, "TEMPLATES", templates)
    monkeypatch.setattr("audit.verify.views.renderer_sha256", render.renderer_sha256.__wrapped__)
    verified = audit("verify", bundle)
    assert verified.code == 0
    assert "not vouched for" in verified.out.splitlines()[-1]
    assert "audit report" in verified.out


def test_a_doctored_page_that_names_another_renderer_is_not_vouched_for(audit, bundle, tmp_path):
    honest = (bundle / "report.md").read_text()
    (bundle / "report.md").write_text(honest.replace("not shown", "holds"))
    reseal(bundle, renderer="0" * 64)
    assert audit("verify", bundle, "--json").json["views"]["standing"] == "not vouched for"
    assert audit("report", bundle, "--out", tmp_path / "again").code == 0
    assert (tmp_path / "again/report.md").read_text().count("not shown") == honest.count(
        "not shown"
    )


def test_a_bundle_is_rendered_again_byte_for_byte_and_left_alone(audit, bundle, tmp_path):
    before = files_of(bundle)
    assert audit("report", bundle, "--out", tmp_path / "out").code == 0
    written = files_of(tmp_path / "out")
    del written[".audit-report"]
    assert {"report.md", "report.html"} < written.keys()
    assert written == {name: before[name] for name in written}
    assert files_of(bundle) == before


def test_an_old_bundle_and_a_run_get_todays_report(audit, archive_run, tmp_path):
    for path, title in ((PUBLISHED, "Policy against its controls"), (archive_run.path, "publish")):
        done = audit("report", path, "--out", tmp_path / "out", "--json")
        assert done.code == 0
        assert title in (tmp_path / "out/report.md").read_text()
        assert set(map(str, tmp_path.glob("out/charts/*"))) == set(done.json["charts"])


@pytest.mark.parametrize("out", ["bundle/inside", "notes"])
def test_it_overwrites_nothing_of_the_users(audit, bundle, tmp_path, out):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/report.md").write_text("mine")
    before = files_of(tmp_path)
    assert audit("report", bundle, "--out", tmp_path / out).code == 2
    assert files_of(tmp_path) == before


def test_a_damaged_bundle_gets_no_report(audit, bundle, tmp_path):
    (bundle / "runs.parquet").write_bytes(b"PAR1")
    assert audit("report", bundle, "--out", tmp_path / "out").code == 1
    assert not (tmp_path / "out").exists()
