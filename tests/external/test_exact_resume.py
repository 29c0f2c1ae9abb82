"""Real trainers, killed twice in mid-episode, end as they do unbroken and without playaudit."""

import difflib
import signal

import pytest

from audit.exams.run_record import read_record
from audit.record.folder import find_runs
from scripts.trainers import sb3_models  # noqa: F401  (it registers an environment)
from scripts.trainers.programs import EXAMPLES, PROGRAMS, Program, run, weights


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_killed_trainer_ends_with_the_weights_of_the_plain_script(name, tmp_path, audit):
    program, plain, audited = PROGRAMS[name], tmp_path / "plain", tmp_path / "audited"
    assert run(program.command(plain, audited=False), plain) == 0, output(plain)
    command = program.command(audited, audited=True)
    for share in (0.47, 0.83):
        assert run(command, audited, int(share * program.actions)) == -signal.SIGKILL, output(
            audited
        )
    assert run(command, audited) == 0, output(audited)
    assert weights(audited) == weights(plain), output(audited)
    assert "warm start" not in output(audited)
    assert "before the loop" not in output(audited)
    (folder,) = find_runs([audited / "runs"])
    record = read_record(folder)
    assert (record.status, record.warm_starts) == ("finished", 0)
    assert record.observed_actions < 1.8 * record.actions
    verified = audit(
        "verify", folder.path, "--replay-training", "--import", "ale_py", "--json"
    ).json
    assert (verified["findings"], verified["levels"]["replayed"]["standing"]) == ([], "passed")

    ledger = (folder.path / "ledger.jsonl").read_bytes()
    (audited / "weights.pt").unlink()
    assert run(command, audited) == 0, output(audited)
    assert (weights(audited), (folder.path / "ledger.jsonl").read_bytes()) == (
        weights(plain),
        ledger,
    )


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_each_example_differs_by_five_lines(script, tmp_path):
    Program(script, "", 0).command(tmp_path, audited=True)
    lines = (each.read_text().splitlines() for each in (script, tmp_path / script.name))
    marks = [line[0] for line in difflib.ndiff(*lines)]
    assert (marks.count("+"), marks.count("-")) == (5, 1)


def output(folder):
    return (folder / "output.txt").read_text()
