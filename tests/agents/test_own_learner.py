"""A user's own learner gets the treatment of a built-in one."""

import shutil
from pathlib import Path

import pytest

from audit.bundle.tables import read_rows
from audit.learner import check_learner
from audit.record.folder import RunFolder, find_runs
from tests.runs import declare, ending, execute

EXAMPLE = Path(__file__).parents[2] / "examples" / "learner"
AGENT = {"kind": "custom", "class": "q_table:QTable", "lanes": 2, "episode": 40}
SMALL = {"agent": AGENT, "exams": {"every": 10_000, "attempts": 1, "shorten": 0}}


def example(folder, old="", new="", **more):
    """The example's learner, with one edit, in a declaration for 200 actions."""
    declaration = declare(folder, "custom", 200, **SMALL | more)
    text = (EXAMPLE / "q_table.py").read_text()
    assert old in text
    (folder / "q_table.py").write_text(text.replace(old, new, 1))
    return declaration


def line_of(words):
    return (EXAMPLE / "q_table.py").read_text().partition(words)[0].count("\n") + 1


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return execute(example(tmp_path_factory.mktemp("own")))


def test_the_example_conforms():
    assert check_learner(EXAMPLE, 101, ["agent.episode=20"]) == []


def test_it_is_examined_evaluated_published_and_replayed(finished, tmp_path, audit):
    assert "./q_table.py" in finished.read_history().start["binding"]["source"]["files"]
    run = audit("show", finished.path, "--json").json["runs"][0]
    assert (run["actions"], run["claims"]["activity"]) == (200, True)
    assert ending(finished)["sittings"][-1]["attempts"]
    assert audit("eval", finished.path, "--episodes", 1, "--steps", 20).code == 0
    assert audit("publish", finished.path, "--out", tmp_path / "out", "--weights").code == 0
    verified = audit("verify", tmp_path / "out", "--replay", "--reexamine")
    assert "its author's code, which verification never runs" in verified.out + verified.err
    assert audit("verify", tmp_path / "out", "--replay").code == 0


AS_NETWORK = """        import audit, torch

        rows = torch.from_numpy(table)
        return audit.Network(lambda s: rows[s["pixels"].long().sum()[None] % ROWS], sample=True)

"""


def test_a_network_as_its_frozen_policy_is_re_examined_by_a_stranger(tmp_path, audit):
    old = "        def begin_attempt"
    run = execute(example(tmp_path, old, AS_NETWORK + old))
    (tmp_path / "q_table.py").unlink()
    assert audit("publish", run.path, "--out", tmp_path / "out", "--weights").code == 0
    verified = audit("verify", tmp_path / "out", "--json").json
    assert (verified["ok"], verified["levels"]["re-examined"]["standing"]) == (True, "passed")
    labels = {(row["label"], row["phase"]): row for row in read_rows(tmp_path / "out", "labels")}
    assert labels["pixels_only", "exams"]["standing"] == "supported"
    assert labels["pixels_only", "training"]["standing"] == "declared only"


def test_it_resumes_exactly_after_a_move_but_not_after_an_edit(finished, tmp_path, audit):
    stopped = execute(example(tmp_path / "here"), stop_at=80)
    home = Path(shutil.move(tmp_path / "here", tmp_path / "there"))
    moved = RunFolder(home / stopped.path.relative_to(tmp_path / "here"))
    source = (home / "q_table.py").read_text()
    (home / "q_table.py").write_text(source + "# an edit\n")
    assert "./q_table.py was changed" in audit("resume", moved.path).err
    assert "not as the run bound them" in audit("eval", moved.path).err
    (home / "q_table.py").write_text(source)
    assert audit("resume", moved.path).code == 0
    assert ending(moved) == ending(finished)
    assert audit("exam", moved.path).code == 0


def test_one_that_declares_imported_play_is_examined_and_verifies(tmp_path, audit):
    run = execute(example(tmp_path, assistance=["scripted"], budget={"actions": 10}))
    assert [sitting["kind"] for sitting in ending(run)["sittings"]] == ["final"]
    assert audit("verify", run.path).code == 0


def test_verification_never_imports_it(tmp_path, audit):
    mark = tmp_path / "imported"
    run = execute(example(tmp_path, "ROWS, RATE", f"Path({str(mark)!r}).touch()\nROWS, RATE"))
    mark.unlink()
    verified = audit("verify", run.path, "--reexamine")
    assert "inconclusive" in verified.out + verified.err
    assert not mark.exists()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('sees=("pixels",)', 'sees=("map",)', "needs the sight 'map'"),
        ('sees=("pixels",)', 'assistance=("restores",)', "write assistance: [restores]"),
        ('sees=("pixels",)', 'only_sees=("pixels",)', "may not see recent_actions"),
        ('sees=("pixels",)', 'sees=("pixels")', "with tuples"),
        ("4096", "1 // 0", f"q_table.py:{line_of('4096')}: it raised ZeroDivisionError"),
        ("self.episode =", "self.episode", "not valid Python"),
        ("settings.get(", "settings.got(", f"q_table.py:{line_of('settings.get')}: it raised"),
        ("super().__init__(setup)", "pass", "super().__init__(setup)"),
        ("def load", "def read", "has no load"),
        ("def frozen", "def thawed", "has no frozen"),
        ("QTable(Agent)", "QTable", "is not a learner"),
        ("class QTable", "class Table", "Table"),
        ("    needs =", "    libraries = ('no-such-library',)\n    needs =", "no-such-library"),
    ],
)
def test_a_learner_that_cannot_run_is_refused_before_it_has_a_run(old, new, words, tmp_path, audit):
    refused = audit("run", example(tmp_path, old, new), "--runs", tmp_path / "runs")
    assert (refused.code, (tmp_path / "runs").exists()) == (2, False)
    assert words in refused.err
    assert "hint:" in refused.err


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("self.updates += 1", "print(1); {}[0]", f"q_table.py:{line_of('self.updates +=')}: it"),
        ("        idles =", "        return\n        idles =", "played no action"),
        (
            "    def advance",
            "    def begin(self, a): a.step([0])\n    def advance",
            "lane 0 before",
        ),
        (
            "    def advance",
            "    def begin(self, a): a.observe()\n    def advance",
            "lane 0 before",
        ),
    ],
)
def test_a_mistake_in_training_fails_the_run_and_is_named(old, new, words, tmp_path, audit):
    failed = audit("run", example(tmp_path, old, new), "--runs", tmp_path / "runs", "--json")
    assert (failed.code, failed.json["runs"][0]["status"]) == (1, "failed")
    assert words in failed.err
    assert "Traceback" not in failed.err
    assert audit("verify", find_runs([tmp_path / "runs"])[0].path).code == 0


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("arena.restart({0: Start((0, 1))})", "Place(episode=0, steps=1), which `mark` never"),
        ("arena.restart({0: Start((arena.mark(0).episode, 2))})", "steps=2), which `mark` never"),
        ("arena.retrace(Discovery('badge', None, 1))", "'badge', which is no discovery"),
    ],
)
def test_it_cannot_return_to_a_place_that_it_made_up(statement, words, tmp_path, audit):
    begin = f"""Needs(assistance=("restores",))

    def begin(self, arena):
        from audit.learner import Discovery
        super().begin(arena)
        arena.step([0])
        {statement}"""
    path = example(tmp_path, 'Needs(sees=("pixels",))', begin, assistance=["restores"])
    failed = audit("run", path, "--runs", tmp_path / "runs")
    assert failed.code == 1
    assert f"q_table.py:{line_of('needs =') + 6}: " in failed.err
    assert words in failed.err
