"""A bundle accounts for every declared seed, and for every run of its experiments."""

import shutil
from pathlib import Path

import pytest

from audit.base.errors import InputError
from audit.publish.publish import publish
from audit.record.writer import RunWriter
from audit.runner.context import Context
from audit.runner.jobs import plan
from audit.runner.lifecycle import fork
from audit.studies.variants import kind_of, load_variants
from tests.evidence.bundles import forge, found
from tests.runs import declare, execute


def run_all(declaration, seeds, stopped=False):
    """Stopped at once, a run has sealed its first checkpoint and nothing more."""
    context = Context(cores=1)
    context.stop.reason = "SIGINT" if stopped else None
    jobs = plan(load_variants(declaration), Path("runs"), seeds)
    assert not any(job.execute(context) for job in jobs)
    return [job.folder for job in jobs]


def standings(published):
    return sorted((each.seed, each.summary) for each in published.accounts)


def test_every_fate_of_a_seed_is_listed(workspace):
    declaration = declare(workspace, actions=5, seeds=list(range(1, 10)))
    chosen, _, altered, wrecked = run_all(declaration, [1, 2, 3, 4])
    _, failed, dead, running = run_all(declaration, [5, 6, 7, 8], stopped=True)
    run_all(declare(workspace / "changed", actions=6, seeds=[20]), [20])
    run_all(declare(workspace / "other", actions=5, name="small-random-2"), [1])
    (altered.checkpoint(0) / "schedule.json").write_text("{}")
    (wrecked.path / "ledger.jsonl").write_text("")
    shutil.copytree(chosen.path, chosen.path.with_name("backup"))
    with RunWriter(failed) as writer:
        writer.append(
            {
                "type": "ended",
                "status": "failed",
                "reason": "an error",
                "detail": "a private traceback",
            }
        )
        writer.seal()
    with RunWriter(dead) as writer:
        writer.go_back(0)
    with RunWriter(running) as writer:
        writer.go_back(0)
        published = publish([chosen.path, failed.path], workspace / "out")
    assert standings(published) == [
        (1, "finished, published"),
        (2, "finished, left out"),
        (3, "damaged, left out"),
        (4, "damaged, left out"),
        (5, "stopped, left out"),
        (6, "failed, published"),
        (7, "dead, left out"),
        (8, "running, left out"),
        (9, "missing"),
        (20, "finished, left out"),
    ]
    report = published.report.read_text()
    assert "7 runs left out, 1 seed missing" in report
    assert "private traceback" not in report
    assert found(published.path) == []


def test_a_running_run_is_listed_but_cannot_be_named(workspace):
    _, running = run_all(declare(workspace, actions=5, seeds=[1, 2]), [1, 2], stopped=True)
    with RunWriter(running) as writer:
        writer.go_back(0)
        with pytest.raises(InputError, match="still running"):
            publish([running.path], workspace / "out")
        published = publish([Path("runs")], workspace / "out")
    assert standings(published) == [(1, "stopped, published"), (2, "running, left out")]


def test_each_variant_owes_each_seed_whatever_an_older_declaration_ran(workspace):
    variants = {"short": {}, "long": {"budget": {"actions": 7}}, "never": {}}
    more = {"seeds": [1, 2], "variants": variants}
    *_, never = run_all(declare(workspace, actions=5, **more), [1], stopped=True)
    shutil.rmtree(never.path)
    execute(declare(workspace / "older", actions=4, **more | {"seeds": [2]}), Path("runs"), 0)
    published = publish([never.path.parent], workspace / "out")
    missing = [(each.variant, each.seed) for each in published.accounts if each.status == "missing"]
    assert missing == [("long", 2), ("never", 1), ("never", 2), ("short", 2)]
    assert found(published.path) == []


def test_a_fork_does_not_stand_in_for_its_parent(workspace):
    (parent,) = run_all(declare(workspace, actions=5), [1])
    child = fork(parent, kind_of, Context(), None, ["budget.actions=9"])
    shutil.rmtree(parent.path)
    published = publish([child.path], workspace / "out")
    assert standings(published) == [(1, "dead, published"), (1, "missing")]
    assert "Forked from run" in published.report.read_text()
    assert found(published.path) == []


def test_a_forger_cannot_drop_a_missing_seed(bundle):
    forge(bundle, lambda tables: tables["accounting"].pop())
    ((name, _, message),) = found(bundle)
    assert (name, "seed 2" in message) == ("accounting.parquet", True)
