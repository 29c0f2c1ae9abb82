"""`audit check` lists every mistake at once, each with its file, line, key and a suggestion."""

import pytest

from audit.base.files import shipped

SOUND = """\
name: sound
question: Why?
game: practice
agent: {kind: random}
budget: {actions: 100}
"""
MANY = """\
name: many
question: How many mistakes fit in one file?
game: practise
hypotesis: Ten.
agent:
  kind: ppo
  learning_rate: fast
  gamma: 1.5
sees: [recent_actions, helth]
reward: {tile: 0.1}
budget: {actions: 100}
exams:
  attempts: 5
  pass: 8
name: again
"""


def test_all_mistakes_are_listed_at_once(audit, write):
    path = write(MANY)
    result = audit("check", path, "--json")
    assert (result.code, result.json["ok"]) == (1, False)
    found = result.json["findings"]
    assert {each["path"] for each in found} == {str(path)}
    expected = [
        (3, "game", "unknown-game", "did you mean 'practice'?"),
        (4, "hypotesis", "unknown-key", "did you mean 'hypothesis'?"),
        (7, "agent.learning_rate", "wrong-type", "step size"),
        (8, "agent.gamma", "out-of-range", "discount"),
        (9, "sees[1]", "unknown-value", "did you mean 'health'?"),
        (9, "sees", "undeclared-sight", "pixels]"),
        (10, "reward", "undeclared-assistance", "'assistance'"),
        (14, "exams.pass", "pass-mark", "lower it to 5"),
        (15, "name", "duplicate-key", "keep one"),
    ]
    assert [(each["line"], each["key"], each["rule"]) for each in found] == [
        row[:3] for row in expected
    ]
    assert all(row[3] in each["hint"] for each, row in zip(found, expected, strict=True))


def test_the_text_has_the_place_the_key_and_the_hint(audit, write):
    path = write(SOUND + "seed: 1\n")
    result = audit("check", path)
    assert result.code == 1
    assert result.out.splitlines() == [
        f"{path}:6: seed: unknown key [unknown-key]",
        "  hint: did you mean 'seeds'?",
        "1 finding",
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("question: Why?\n", "", (1, "question", "missing-key")),
        ("sound", "two words", (1, "name", "wrong-form")),
        ("Why?", "Why: this", (2, None, "syntax")),
        ("random", "dqn", (4, "agent.kind", "unknown-value")),
        ("random", "random, gamma: 1", (4, "agent.gamma", "unknown-key")),
        ("random", "archive", (4, "agent.kind", "undeclared-assistance")),
        ("random}", "archive}\nassistance: [restores]", (5, "assistance", "undeclared-assistance")),
        ("random}", "ppo}\nsees: []", (5, "sees", "undeclared-sight")),
        ("random}", "script, file: x}\nassistance: scripted", (4, "agent.file", "missing-file")),
        ("actions: 100", "actions: 0", (5, "budget.actions", "out-of-range")),
        ("actions: 100", "actions: 1.5", (5, "budget.actions", "wrong-type")),
        ("actions: 100", "actions: true", (5, "budget.actions", "wrong-type")),
        ("actions: 100", "actions: 200,000", (5, "budget.000", "unknown-key")),
        ("actions: 100", "disk: 5", (5, "budget", "missing-key")),
        ("actions: 100", "actions: 1, disk: 1e308", (5, "budget.disk", "out-of-range")),
        ("100}", "100}\nseeds: [1, 1]", (6, "seeds", "duplicate-value")),
        ("100}", "100}\nexams: {pass: 11}", (6, "exams.pass", "pass-mark")),
        ("100}", "100}\nsuccess: {milestone: brock}", (6, "success.milestone", "unknown-value")),
        ("100}", "100}\nsource: [src/*.py]", (6, "source[0]", "missing-file")),
        ("100}", "100}\nsource: [/etc/*]", (6, "source[0]", "missing-file")),
        ("100}", "100}\nversion: 2", (6, "version", "unknown-value")),
    ],
)
def test_each_kind_of_mistake_alone(audit, write, old, new, expected):
    (finding,) = audit("check", write(SOUND.replace(old, new)), "--json").json["findings"]
    assert (finding["line"], finding.get("key"), finding["rule"]) == expected
    assert finding["hint"]


def test_mistakes_in_the_files_that_it_names_come_with_its_own(audit, write):
    write("extends: practice\ntiming: {hold: 0}\n", "game.yaml")
    write("start\njump\n", "route.txt")
    text = SOUND.replace("practice", "game.yaml").replace("random", "script, file: route.txt")
    found = audit("check", write(text), "--json").json["findings"]
    assert {(each["path"].rpartition("/")[2], each["line"]) for each in found} == {
        ("experiment.yaml", 4),
        ("game.yaml", 2),
        ("route.txt", 2),
    }


def test_a_sight_needs_its_fields_in_the_profile(audit, write):
    write(
        "extends: practice\nmemory: {started: {at: 1}}\ncell: {started: 1}\nlost: {}\ntiers: {}\n"
        "milestones: [{key: started, label: Started, when: {started: 1}}]\n",
        "game.yaml",
    )
    path = write(SOUND.replace("practice", "game.yaml") + "sees: [position]\n")
    (finding,) = audit("check", path, "--json").json["findings"]
    assert "'position' reads map, x, y" in finding["message"]


def test_a_profile_can_be_checked_by_itself(audit, write):
    assert audit("check", write("extends: practice\n")).code == 0
    assert "timing.hold" in audit("check", write("extends: practice\ntiming: {hold: 0}\n")).out


def test_every_file_is_checked(audit, write):
    paths = write(SOUND + "x: 1\n", "a.yaml"), write(SOUND, "b.yaml"), write("[]", "c.yaml")
    found = audit("check", *paths, "--json").json["findings"]
    assert [each["path"] for each in found] == [str(paths[0]), str(paths[2])]


@pytest.mark.parametrize("name", ["absent.yaml", "."])
def test_nothing_to_check_is_bad_usage(audit, tmp_path, name):
    result = audit("check", tmp_path / name)
    assert (result.code, result.out) == (2, "")
    assert "hint:" in result.err


def test_every_shipped_experiment_is_sound(audit):
    count = len(list(shipped("experiments").glob("*/experiment.yaml")))
    assert count >= 6
    assert audit("check", shipped("experiments")).out == f"ok: {count} files\n"
