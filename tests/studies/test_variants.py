from pathlib import Path

import pytest

from audit.base.errors import DocumentError
from audit.runner.jobs import plan, twins
from audit.studies.variants import load_variants

HEAD = """\
name: study
question: Which is better?
game: practice
agent: {kind: ppo, gamma: 0.9}
budget: {actions: 100}
exams: {attempts: 10, pass: 8}
seeds: [1, 2]
"""


def load(variants, *overrides, head=HEAD):
    Path("experiment.yaml").write_text(f"{head}variants:\n{variants}")
    return {each.variant: each for each in load_variants(Path("experiment.yaml"), overrides)}


def mistakes(variants, head=HEAD):
    with pytest.raises(DocumentError) as caught:
        load(variants, head=head)
    return caught.value.findings


def test_mappings_merge_and_lists_are_replaced():
    found = load("  plain:\n  other: {agent: {clip: 0.1}, sees: [pixels], exams.pass: 9}\n")
    plain, other = found["plain"].declaration, found["other"].declaration
    assert (other.agent["gamma"], other.agent["clip"], plain.agent["clip"]) == (0.9, 0.1, 0.2)
    assert (other.sees, other.exams.pass_mark, other.exams.attempts) == (("pixels",), 9, 10)


def test_an_agent_of_another_kind_starts_afresh_whatever_the_order_of_its_keys():
    text = "  a: {agent.explore: 7, agent.kind: archive, assistance: [restores, memory_cells]}\n"
    agent = load(text)["a"].declaration.agent
    assert (agent["kind"], agent["explore"], "gamma" in agent) == ("archive", 7, False)


def test_a_listed_name_stays_as_it_was_typed():
    assert list(load("  - {name: 1e-3}\n  - {name: 0.10}\n  - {name: 'x'}\n")) == [
        "1e-3",
        "0.10",
        "x",
    ]


def test_every_mistake_has_its_own_line_and_names_its_variant():
    found = mistakes(
        "  fine: {}\n"
        "  first:\n"
        "    agent:\n"
        "      gamma: 2\n"
        "      gama: 0.5\n"
        "  second:\n"
        "    budget.actions: many\n"
        "    sees:\n"
        "      - pixels\n"
        "      - smell\n"
    )
    assert [(each.line, each.key, each.message.rpartition(" (")[2]) for each in found] == [
        (12, "agent.gamma", "in variant first)"),
        (13, "agent.gama", "in variant first)"),
        (15, "budget.actions", "in variant second)"),
        (18, "sees[1]", "in variant second)"),
    ]


def test_a_variant_that_breaks_a_shared_setting_is_named():
    (found,) = mistakes("  fine: {}\n  brief: {exams: {attempts: 2}}\n")
    assert (found.line, found.rule) == (6, "pass-mark")
    assert found.message.endswith("(in variant brief)")


def test_a_shared_mistake_is_reported_once():
    (found,) = mistakes("  a: {}\n  b: {}\n", head=HEAD.replace("0.9", "7"))
    assert (found.line, "variant" in found.message) == (4, False)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("  a: {seeds: [3]}\n", "unknown-key"),
        ("  a: {variants: {b: {}}}\n", "unknown-key"),
        ("  a: 3\n", "wrong-type"),
        ("  ../up: {}\n", "wrong-form"),
        ("  - {agent: {gamma: 0.5}}\n", "wrong-form"),
        ("  - {name: }\n", "wrong-form"),
        ("  a: {}\n  A: {}\n", "duplicate-value"),
        ("  a: {budget: {until: platinum}}\n", "unknown-value"),
        ("  a: {budget: {actions: null, until: gold}}\n", "missing-key"),
        ("  a: {budget.actions.more: 1}\n", "wrong-type"),
        ("".join(f"  v{n}: 1\n" for n in range(2)), "wrong-type"),
    ],
)
def test_a_bad_variant_is_refused(text, rule):
    assert {each.rule for each in mistakes(text)} == {rule}


def test_variants_that_come_to_the_same_are_found():
    text = "  a: {}\n  b: {agent: {gamma: 0.9}}\n  c: {agent: {gamma: 0.5}}\n"
    assert twins(list(load(text).values())) == [["a", "b"]]
    assert twins(list(load(text, "agent.gamma=0.1").values())) == [["a", "b", "c"]]


def test_a_plan_goes_seed_by_seed_in_a_folder_named_by_content():
    def paths(text):
        return [job.folder.path for job in plan(list(load(text).values()), Path("runs"))]

    first = paths("  a: {}\n  b: {agent: {clip: 0.1}}\n")
    assert [path.name for path in first] == ["a-seed-1", "b-seed-1", "a-seed-2", "b-seed-2"]
    assert paths("  a: {} # reworded\n  b: {agent.clip: 0.10}\n") == first
    assert paths("  a: {}\n  b: {agent: {clip: 0.3}}\n")[0].parent != first[0].parent
