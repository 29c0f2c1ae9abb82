from dataclasses import replace

import pytest

from audit.base.errors import InputError
from audit.decisions.query import find


@pytest.fixture
def entries(decide):
    return [
        decide("Try DQN", status="trialing", date="2026-01-10", observed=["Slow re\u0301play"]),
        decide("Use PPO", supersedes=["1"], date="2026-02-10", evidence=["ab" * 32]),
        decide("Wrong seed", corrects=["1"], builds_on=["2"], date="2026-03-10"),
        decide("No cluster", status="rejected", date="2026-04-10"),
    ]


def test_the_list_shows_current_statuses(audit, entries):
    rows = [" ".join(line.split()) for line in audit("decisions").out.splitlines()[2:]]
    assert rows[:2] == [
        f"1 {entries[0].short_id} 2026-01-10 superseded (was trialing, corrected) Try DQN",
        f"2 {entries[1].short_id} 2026-02-10 accepted Use PPO",
    ]


@pytest.mark.parametrize(
    ("arguments", "numbers"),
    [
        ("", [1, 2, 3, 4]),
        ("--status trialing", []),
        ("--status SUPERSEDED,rejected", [1, 4]),
        ("--status accepted --status rejected --since 2026/03/10", [3, 4]),
        ("--until 10-Feb-2026", [1, 2]),
        ("--search RÉPLAY", [1]),
        ("--evidence ABAB", [2]),
        ("0002", [2]),
        ("2 --lineage", [1, 2, 3]),
    ],
)
def test_filters(audit, entries, arguments, numbers):
    listed = audit("decisions", *arguments.split(), "--json").json["decisions"]
    assert [each["number"] for each in listed] == numbers


def test_one_entry_is_shown_with_what_later_ones_say(audit, entries):
    first, second, *_ = entries
    out = audit("decisions", first.id[:6].upper()).out
    assert f"superseded by  {second.short_id} Use PPO" in out
    assert "Observed\n  - Slow re\u0301play\n\nInferred\n  none recorded" in out
    assert audit("decisions", f"decisions/{first.file}").out == out


def test_an_ambiguous_id_lists_the_candidates(entries):
    twins = [replace(entries[0], id="abcd0"), replace(entries[1], id="abcd1")]
    with pytest.raises(InputError) as refusal:
        find(twins, "abcd")
    assert refusal.value.hint == "choose from: abcd0 (Try DQN), abcd1 (Use PPO)"


def test_lineage_as_text(audit, entries):
    one, two, three, four = (each.short_id for each in entries)
    assert audit("decisions", "--lineage").out.splitlines() == [
        f"{one} [superseded] Try DQN",
        f"├─ superseded by {two} [accepted] Use PPO",
        f"│  └─ built on by {three} [accepted] Wrong seed",
        f"└─ corrected by {three} (see above)",
        f"{four} [rejected] No cluster",
    ]


def test_lineage_as_mermaid(audit, decide):
    one = decide('"] --> <b>`x`</b> #1; %%').short_id
    two = decide("Café", supersedes=["1"]).short_id
    title = "#34;#93; #45;#45;#62; #60;b#62;#96;x#96;#60;#47;b#62; #35;1#59; #37;#37;"
    assert audit("decisions", "--mermaid").out.splitlines() == [
        "flowchart TD",
        f'    d{one}["{title}<br>{one}, superseded"]',
        f'    d{two}["Café<br>{two}, accepted"]',
        f"    d{one} -->|superseded by| d{two}",
    ]


@pytest.mark.parametrize("view", [(), ("1",), ("--lineage",)])
def test_text_cannot_command_the_terminal(audit, decide, view):
    decide("[red]a\x1b[2J\u202e\udcff\nb")
    assert "[red]a\\x1b[2J\\u202e\\udcff b" in audit("decisions", *view).out


def test_no_register_yet_is_not_an_error(audit):
    result = audit("decisions")
    assert (result.code, result.out, "No decisions yet" in result.err) == (0, "", True)
    assert audit("decisions", "--json").json == {"decisions": []}


@pytest.mark.parametrize("arguments", ["ffffff", "--status open", "--since soon", "--register no"])
def test_bad_input_is_refused_with_a_hint(audit, arguments):
    result = audit("decisions", *arguments.split())
    assert (result.code, "\nhint: " in result.err) == (2, True)


def test_a_damaged_register_is_not_listed(audit, three):
    three[0].unlink()
    result = audit("decisions")
    assert (result.code, result.out, "removed-entry" in result.err) == (1, "", True)
