import os
import re
import subprocess

import pytest

from audit.envs.routes import length
from audit.exams.claims import verdict
from audit.exams.run_record import read_record
from audit.record.folder import find_runs
from tests.manual.pages import PAGES
from tests.privacy.connections import beyond_loopback, needs_strace, watch
from tests.runs import command


def steady_rows(verdicts):
    """A learner's figures depend on the processor, so only its answers are kept."""
    rows = [
        re.split("  +", row)
        for row in verdicts.splitlines()
        if re.match(r"experiment|practice-|cartpole-", row)
    ]
    answers = {row[0]: [cell.partition(":")[0] for cell in row] for row in rows}
    return [answers[row[0]] if row[0].endswith(("ppo", "cem")) else row for row in rows]


@pytest.mark.demo
@needs_strace
def test_the_demo_teaches_its_point_and_stays_on_loopback(tmp_path):
    done, tried = watch(command("demo"), tmp_path)
    assert beyond_loopback(tried) == set()
    runs = {each.declaration.name: each for each in map(read_record, find_runs([tmp_path]))}
    archive, ppo = verdict(runs["practice-archive"]), runs["practice-ppo"]
    assert "hall_of_fame" in archive.discovered
    assert archive.retained == verdict(runs["practice-random"]).retained == ()
    composed = verdict(ppo).composed
    assert len(composed) >= 3
    assert sum(length(s.shortened) >= 9 for s in ppo.skills if s.key in composed) >= 3
    grades = [g for g in ppo.grades(ppo.final) if g.kind == "skill" and g.skill in composed]
    assert any(grade.passes["rote"] < grade.pass_mark for grade in grades)
    (shown,) = (
        each.text for each in PAGES["README.md"].blocks if each.text.startswith("experiment")
    )
    assert steady_rows(shown) == steady_rows(done.stdout)
    assert "Verified: intact, signed, replayed" in done.stdout
    assert (tmp_path / done.stdout.split("Report:")[1].strip()).is_file()


@pytest.mark.demo
def test_without_torch_the_demo_has_a_policy_to_reexamine_and_says_how_to_add_ppo(tmp_path, audit):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['torch'] = None\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        command("demo"), cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
    )
    assert len(find_runs([tmp_path])) == 3
    checked = audit("verify", tmp_path / "audit-demo/bundle", "--reexamine")
    assert checked.code == 0
    assert re.search("retention.*checked here", checked.out)
    assert "practice-ppo needs torch" in done.stdout
    assert "[learn]" in done.stdout


def test_the_demo_clears_no_folder_but_its_own(tmp_path, audit):
    (tmp_path / "runs").mkdir()
    refused = audit("demo", "--out", tmp_path)
    assert (refused.code, (tmp_path / "runs").is_dir()) == (2, True)
