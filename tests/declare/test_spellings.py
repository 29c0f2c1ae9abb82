"""Numbers, lists and names as people type them, and where a mistake in an override is placed."""

import pytest

from audit.base.errors import DocumentError
from audit.envs.gameboy.profile import shipped_profile
from audit.envs.gameboy.script import read_script
from audit.server.agent_registry import SHIPPED, AgentRegistry
from audit.studies.variants import load_variants


@pytest.fixture
def load(tmp_path):
    def declaration(line="", *overrides):
        lines = ["name: x", "question: Why?", "game: practice", "agent: {kind: random}"]
        lines += ["budget: {actions: 9}"] * (not line.startswith("budget"))
        (tmp_path / "experiment.yaml").write_text("\n".join([*lines, line]), "utf-8")
        return load_variants(tmp_path, overrides)[0].declaration

    return declaration


def only_finding(read, *arguments):
    with pytest.raises(DocumentError) as refusal:
        read(*arguments)
    (finding,) = refusal.value.findings
    return finding


@pytest.mark.parametrize(
    ("typed", "name", "meant"),
    [
        ("actions: 60 000", "actions", 60_000),
        ("actions: 60,000", "actions", 60_000),
        ("actions: 60.0", "actions", 60),
        ("minutes: 60.000", "minutes", 60.0),
        ("cost: 5e-2", "cost", 0.05),
        ("disk: 2 GB", "disk_bytes", 2_000_000_000),
        ("disk: '500'", "disk_bytes", 500_000_000),
        ("until: Bronze", "until", "bronze"),
        ("until: Met Postie", "until", "met_postie"),
    ],
)
def test_a_budget_is_read_as_meant(load, typed, name, meant):
    assert getattr(load(f"budget:\n  work: 9\n  {typed}").budget, name) == meant


def test_a_list_may_lack_its_brackets(load):
    assert load("seeds: 1, 2, 3").seeds == (1, 2, 3)
    assert load("", "seeds=4,5").seeds == (4, 5)
    assert load("sees: Pixels, recent actions").sees == ("pixels", "recent_actions")


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("budget: {actions: 60.000}", "write 60 or 60_000"),
        ("variants: {long: {budget.actions: 60.000}}", "write 60 or 60_000"),
        ("variants: {long: {exams.every: 60.000}}", "write 60 or 60_000"),
        ("budget: {minutes: &n 60.000, actions: *n}", "write 60 or 60_000"),
        ("budget: {<<: {actions: 60.000}}", "write 60 or 60_000"),
        ("budget: {actions: '60.000'}", "in digits"),
        ("budget: {actions: 60k}", "in digits"),
        ("budget: {actions: 60\u2009000}", "in digits"),
        ("budget: {actions: \uff16\uff10\uff10}", "in digits"),
        ("budget:\n  minutes: 1,5", "a point for decimals"),
        ("seeds: 101,102,103", "in brackets"),
        ("seeds: 101 102", "in brackets"),
    ],
)
def test_a_number_that_could_be_another_is_refused(load, typed, hint):
    assert hint in only_finding(load, typed).hint


def test_an_override_replaces_the_files_spelling(load):
    assert load("budget: {actions: 60.000}", "budget.actions=5").budget.actions == 5


@pytest.mark.parametrize(
    "override",
    [
        *("game=practise", "budget.until=nowhere", "success.milestone=nowhere", "source=none.py"),
        *("budget.actions=60.000", "budgte.actions=5", "seeds=" + "[" * 30),
    ],
)
def test_a_mistake_in_an_override_is_not_the_files(load, override):
    assert only_finding(load, "", override).path == "--set"


def test_a_refusal_names_each_place_that_has_a_mistake(load):
    with pytest.raises(DocumentError, match=r"^2 mistakes in --set and \S+experiment.yaml\n"):
        load("seeds: none", "budget.actions=many")


@pytest.mark.parametrize("change", [{"budget": {"actions": "many"}}, {"budget": {"until": "x"}}])
def test_a_mistake_in_a_request_is_the_requests(change):
    registry = AgentRegistry(SHIPPED, "practice", shipped_profile("practice"))
    with pytest.raises(DocumentError, match=r"^1 mistake in the request\nthe request: budget"):
        registry.declare(registry.find("minimal"), change)


def test_buttons_in_any_letter_case(tmp_path):
    path = tmp_path / "buttons.txt"
    path.write_text("Up.\nA\nno-op\n", "utf-8")
    assert read_script(path) == "UA."
    path.write_text("up\n\njump\n")
    assert only_finding(read_script, path).line == 3
