from pathlib import Path

import pytest

from audit.base.document import parse_document
from audit.base.errors import DocumentError
from audit.base.schema import load_schema
from audit.declare.writer import as_yaml
from audit.envs.gameboy.profile import shipped_profile
from audit.studies.benchmarks.file import read_benchmark
from audit.studies.benchmarks.parameters import AGENT_KEYS, inexact_batch, translate
from audit.studies.benchmarks.trials import DEFAULT_SPACE
from audit.studies.variants import load_variants

KANTO = Path(__file__).with_name("kanto.yaml")
BASE = {"agent": {"lanes": 16, "rollout": 128}, "reward": {"event": 2.0, "tile": 0.0025}}


def read(text):
    return read_benchmark(parse_document(text, "b.yaml"), shipped_profile("practice"))


def mistakes(text):
    with pytest.raises(DocumentError) as caught:
        read(text)
    assert all(each.hint for each in caught.value.findings)
    return [(each.line, each.key, each.rule) for each in caught.value.findings]


def dry_run(audit, *arguments):
    result = audit("benchmark", *arguments, "--dry-run")
    assert result.code == 0, result.err
    assert not Path("runs").exists()
    Path("written.yaml").write_text(result.out)
    return {each.variant: each.declaration for each in load_variants(Path("written.yaml"))}


def test_kantorls_file_becomes_a_declaration(audit):
    found = dry_run(audit, "run", KANTO, "--game", "pokemon-red")
    base = found["baseline"]
    assert list(found) == ["baseline", "high_lr", "high_explore", "long_rollout"]
    assert (base.seeds, base.exams.attempts) == ((42, 123, 456), 10)
    assert (base.budget.actions, base.budget.until) == (2_000_000, "bronze")
    assert [base.agent[key] for key in ("lanes", "rollout", "minibatches")] == [16, 128, 4]
    assert found["high_lr"].agent["learning_rate"] == 0.001
    assert found["high_explore"].reward == base.reward | {"tile": 3 * base.reward["tile"]}
    assert [found["long_rollout"].agent[key] for key in ("rollout", "minibatches")] == [256, 8]


def test_options_really_override_the_file(audit):
    options = (
        "--tier",
        "Gold.",
        "--max-steps",
        500,
        "--envs",
        4,
        "--seed",
        7,
        "--set=agent.clip=0.3",
    )
    for each in dry_run(audit, "run", KANTO, *options).values():
        assert (each.budget.actions, each.budget.until, each.seeds) == (500, "gold", (7,))
        assert (each.agent["lanes"], each.agent["clip"]) == (4, 0.3)
    assert dry_run(audit, "run", KANTO, "--no-early-stop")["baseline"].budget.until is None


def test_the_practice_baseline_is_the_shipped_template(audit):
    from_template = load_variants(Path(__file__).parents[2] / "experiments" / "practice-ppo")[0]
    baseline = dry_run(audit, "single")["default"]
    assert baseline.agent == from_template.declaration.agent
    assert baseline.reward == from_template.declaration.reward


def test_what_is_not_used_is_said(audit):
    Path("b.yaml").write_text(
        "benchmark: {save_state_path: null}\n"
        "configs:\n"
        "  odd: {batch_size: 100, headless: true}\n"
        "search_space: {gamma: {type: float, low: 0.9, high: 1}}\n"
    )
    said = audit("benchmark", "run", "b.yaml", "--dry-run").err
    assert "b.yaml:3: configs.odd.headless is ignored" in said
    assert "odd: batch_size 100 becomes 80 or 96" in said
    assert "'search_space' is not used here" in said
    said = audit("benchmark", "search", "--config", "b.yaml", "--dry-run").err
    assert "a search does not use 'configs'" in said


def test_every_mistake_is_reported_at_once():
    assert mistakes(
        "benchmark:\n"
        "  tier: platinum\n"
        "  max_steps: lots\n"
        "  save_state_path: has_pokedex.state\n"
        "configs:\n"
        "  a b: {}\n"
        "  fast:\n"
        "    learning_rat: 1e-3\n"
        "    gamma: 1.5\n"
        "    target_kl: 0.01\n"
        "search_space:\n"
        "  gamma: {type: float, low: 0.9, high: 2}\n"
        "extra: 1\n"
    ) == [
        (2, "benchmark.tier", "unknown-value"),
        (3, "benchmark.max_steps", "wrong-type"),
        (4, "benchmark.save_state_path", "unsupported"),
        (6, "configs.a b", "wrong-form"),
        (8, "configs.fast.learning_rat", "unknown-key"),
        (9, "configs.fast.gamma", "out-of-range"),
        (10, "configs.fast.target_kl", "unsupported"),
        (12, "search_space.gamma.high", "out-of-range"),
        (13, "extra", "unknown-key"),
    ]


@pytest.mark.parametrize(
    ("text", "key", "rule"),
    [
        ("gamma: {type: float, low: 0.9, high: 0.5}", "gamma.low", "out-of-range"),
        ("gamma: {type: float, low: 0, high: 1, log: true}", "gamma.low", "out-of-range"),
        ("gamma: {type: float, low: 0.9}", "gamma.high", "missing-key"),
        ("gamma: {type: float, low: a, high: 1}", "gamma.low", "wrong-type"),
        ("gamma: {type: int, low: 0.5, high: 1}", "gamma.type", "wrong-type"),
        ("gamma: {type: normal}", "gamma.type", "unknown-value"),
        ("gamma: {type: categorical, choices: [1], low: 0}", "gamma.low", "unknown-key"),
        ("gamma: {type: categorical, choices: [1, null]}", "gamma.choices[1]", "wrong-type"),
        ("gamma: 0.9", "gamma", "wrong-type"),
        ("n_steps: {type: float, low: 8, high: 64}", "n_steps.type", "wrong-type"),
        ("n_steps: {type: categorical, choices: [8, 0]}", "n_steps.choices[1]", "out-of-range"),
        ("frame_stacks: {type: int, low: 1, high: 4}", "frame_stacks", "unknown-key"),
    ],
)
def test_a_bad_range_is_refused(text, key, rule):
    assert mistakes(f"search_space:\n  {text}\n") == [(2, f"search_space.{key}", rule)]


@pytest.mark.parametrize("text", ["", "[]", "words", "configs: [a]", "configs: {a: 1}"])
def test_a_file_of_another_shape_is_refused(text):
    assert [rule for _, _, rule in mistakes(text)] == ["wrong-type"]


def test_numbers_in_quotes_and_empty_configurations_are_read_as_meant():
    found = read(
        "configs: {plain: , fast: {learning_rate: '1e-3'}}\n"
        "search_space: {n_steps: {type: Categorical, choices: ['32', 64.0]}}\n"
    )
    assert found.configs == {"plain": {}, "fast": {"learning_rate": 0.001}}
    assert [type(each) for each in found.space["n_steps"]["choices"]] == [int, int]


def test_check_knows_the_file(audit):
    Path("b.yaml").write_text("configs: {a: {gama: 0.9}}\n")
    assert audit("check", KANTO).code == 0
    assert "did you mean 'gamma'?" in audit("check", "b.yaml").out


def test_every_parameter_changes_the_declaration_and_has_our_bounds():
    theirs = load_schema("benchmark")["$defs"]["config"]["properties"]
    branches = load_schema("experiment")["properties"]["agent"]["allOf"]
    ours = next(each["then"]["properties"] for each in branches if "ppo" in str(each["if"]))
    assert all(translate({name: 1}, BASE) for name in theirs)
    for name, key in AGENT_KEYS.items():
        rules = {rule: ours[key][rule] for rule in ours[key].keys() - {"description", "default"}}
        assert theirs[name] == rules | {"description": theirs[name]["description"]}
    assert read(as_yaml({"search_space": DEFAULT_SPACE})).space == DEFAULT_SPACE


@pytest.mark.parametrize(
    ("size", "parts", "exact"), [(512, 4, True), (2048, 1, True), (64, 16, False), (9999, 1, False)]
)
def test_a_batch_is_made_of_whole_lanes(size, parts, exact):
    assert translate({"batch_size": size}, BASE) == {"agent": {"minibatches": parts}}
    assert (inexact_batch({"batch_size": size}, BASE) is None) == exact


def test_the_scale_multiplies_every_term():
    assert translate({"reward_scale": 1.0, "explore_weight": 0.3}, BASE) == {
        "reward": {"event": 4.0, "tile": 0.015}
    }


def test_what_is_written_reads_back():
    values = {"a": {"12e45678": "12e45678", "b": ["no", "null", 'x: #"y', 1e-5, 10**6, True]}}
    assert parse_document(as_yaml(values), "written").value == values
