"""A declaration reads as it was meant, however it was saved, and `--set` is never silent."""

import json
from dataclasses import FrozenInstanceError

import pytest

from audit.base.errors import DocumentError, InputError
from audit.declare.reader import Deviation

LEAST = """\
name: least
question: Can it learn Pokémon?
game: practice
agent: {kind: ppo, learning_rate: 3e-4}
budget: {actions: 200_000}
"""
AS_JSON = {
    "$schema": "../../schemas/experiment.schema.json",
    "name": "least",
    "question": "Can it learn Pokémon?",
    "game": "practice",
    "agent": {"kind": "ppo", "learning_rate": 0.0003},
    "budget": {"actions": 200000},
}


def test_numbers_are_numbers_and_defaults_are_filled_in(load):
    declaration = load(LEAST).declaration
    assert declaration.agent["learning_rate"] == 0.0003
    assert declaration.budget.actions == 200000
    assert declaration.sees == ("pixels", "recent_actions")
    assert (declaration.assistance, declaration.seeds) == ((), (1,))
    assert (declaration.exams.attempts, declaration.exams.pass_mark) == (10, 8)
    assert declaration.reward == {"milestone": 1.0}


@pytest.mark.parametrize(
    ("text", "saved_as"),
    [
        (LEAST, {"encoding": "utf-8-sig"}),
        (LEAST.replace("\n", "\r\n"), {}),
        (LEAST.replace("\n", "\r\n"), {"encoding": "utf-16"}),
        (LEAST, {"encoding": "utf-16-be"}),
        (LEAST, {"encoding": "utf-32"}),
        (LEAST.replace("200_000", "2e5"), {}),
        (LEAST.replace("200_000", '"200,000"'), {}),
        (LEAST.replace("ppo", "PPO").replace("practice", "Practice"), {}),
        (LEAST + "hypothesis:\nexams:\nseeds: 1\n", {}),
        (json.dumps(AS_JSON), {"name": "experiment.json"}),
        (json.dumps(AS_JSON, indent="\t"), {"name": "experiment.json", "encoding": "utf-16"}),
    ],
)
def test_every_way_of_saving_gives_one_declaration(load, text, saved_as):
    assert load(text, **saved_as).declaration.sha256 == load(LEAST).declaration.sha256


def test_a_resolved_declaration_resolves_to_itself(load):
    declaration = load(LEAST).declaration
    assert load(json.dumps(declaration.as_json())).declaration == declaration


def test_it_is_yaml_1_2(load):
    values = load(LEAST + "hypothesis: no\nwould_change_mind: 2026-01-31\n").declaration.as_json()
    assert (values["hypothesis"], values["would_change_mind"]) == ("no", "2026-01-31")


def test_it_has_room_for_a_card_a_success_rule_and_reward_terms(load):
    more = {
        "card": {"description": "A small network."},
        "success": {"claims": ["retention"], "milestone": "outside"},
        "assistance": ["shaped_reward"],
        "reward": {"tile": 0.5, "step": -0.01},
    }
    values = load(json.dumps(AS_JSON | more)).declaration.as_json()
    assert {key: values[key] for key in more} == more


def test_it_cannot_be_changed(load):
    declaration = load(LEAST).declaration
    with pytest.raises(FrozenInstanceError):
        declaration.name = "other"
    with pytest.raises(TypeError):
        declaration.agent["kind"] = "random"


@pytest.mark.parametrize(("attempts", "mark"), [(1, 1), (4, 4), (5, 4), (12, 10), (20, 16)])
def test_the_default_pass_mark_is_four_fifths_rounded_up(load, attempts, mark):
    assert load(LEAST + f"exams: {{attempts: {attempts}}}").declaration.exams.pass_mark == mark


@pytest.mark.parametrize(
    ("written", "size"),
    [("500", 500_000_000), ("1.5 GB", 1_500_000_000), ("2GiB", 2**31), ("10 kb", 10_000)],
)
def test_sizes_have_units(load, written, size):
    assert load(LEAST, f"budget.disk={written}").declaration.budget.disk_bytes == size


def test_each_override_is_a_deviation(load):
    experiment = load(LEAST, "budget.actions=5_000", "agent.gamma=9e-1", "seeds=[3, 4]")
    assert experiment.deviations == (
        Deviation("budget.actions", 200000, 5000),
        Deviation("agent.gamma", None, 0.9),
        Deviation("seeds", None, [3, 4]),
    )
    assert experiment.declaration.budget.actions == 5000


def test_a_key_set_twice_deviates_once_from_the_file(load):
    experiment = load(LEAST, "budget.actions=1", "budget.actions=2")
    assert experiment.deviations == (Deviation("budget.actions", 200000, 2),)


@pytest.mark.parametrize(
    "words", ["It works: twice", "Run #2 is better", "'Best' of three", "- or not", "a = b"]
)
def test_a_sentence_can_be_set_as_it_is_typed(load, words):
    assert load(LEAST, f"hypothesis={words}").declaration.as_json()["hypothesis"] == words


@pytest.mark.parametrize("text", ["budget.actions", "=5", "budget..actions=5", "name.first=x"])
def test_a_malformed_override_is_refused(load, text):
    with pytest.raises(InputError, match="--set"):
        load(LEAST, text)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("budget.actoins=5", "budget.actoins"),
        ("budget.actions=many", "budget.actions"),
        ("exam.every=5", "exam"),
        ("seeds=[1, x]", "seeds[1]"),
    ],
)
def test_a_mistake_in_an_override_is_not_blamed_on_the_file(load, text, key):
    with pytest.raises(DocumentError) as refusal:
        load(LEAST, text)
    assert [(each.path, each.line, each.key) for each in refusal.value.findings] == [
        ("--set", None, key)
    ]
