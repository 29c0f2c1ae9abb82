"""A later version of the rules, with a control of its own, leaves earlier runs as they were."""

from itertools import repeat

import pytest

from audit.envs.gameboy.environment import GameBoyEnvironment
from audit.exams import controls, rules
from audit.exams.run_record import read_record
from tests.runs import declare, execute, forge

LATER = rules.current_version() + 1


class Still(controls.Control):
    name = "still"
    description = "No button at all"
    since = LATER

    @classmethod
    def fixed_moves(cls, task, seed, spec, episode):
        return repeat(spec.timing.steps[0])


class Later(type(rules.rules_of(LATER - 1))):
    version = LATER


def players(folder):
    return {attempt.player for attempt in read_record(folder).final.attempts}


@pytest.fixture
def runs(tmp_path, monkeypatch):
    earlier = execute(declare(tmp_path / "earlier", "random", 100))
    monkeypatch.setattr(GameBoyEnvironment, "portable", False)  # a worker would not know these
    monkeypatch.setitem(controls.PLAYERS, Still.name, Still)
    monkeypatch.setitem(rules.VERSIONS, LATER, Later())
    return earlier, execute(declare(tmp_path / "later", "random", 100))


def test_each_run_is_held_and_recounted_under_its_own_rules(runs, audit):
    earlier, later = runs
    assert players(later) - players(earlier) == {"still"}
    assert [read_record(run).rules for run in runs] == [LATER - 1, LATER]
    assert audit("exam", earlier.path).code == 0
    assert [audit("verify", r.path, "--reexamine", "--json").json["findings"] for r in runs] == [
        [],
        [],
    ]
    assert "still" in audit("show", later.path).out


def test_a_run_cannot_name_rules_that_it_did_not_sit_under(runs, audit):
    for run, version, fault in zip(
        runs, (LATER, LATER - 1), ("is missing", "no place"), strict=True
    ):
        forge(run, lambda entries, version=version: entries[0].update(rules=version))
        verified = audit("verify", run.path)
        assert (verified.code, fault in verified.out) == (1, True)


def test_unknown_rules_are_refused_with_the_advice_to_upgrade(runs, audit, monkeypatch):
    monkeypatch.delitem(rules.VERSIONS, LATER)
    for command in ("verify", "show"):
        refused = audit(command, runs[1].path)
        assert (refused.code, "newer playaudit" in refused.out + refused.err) == (1, True)
