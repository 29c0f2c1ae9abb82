import json
import shlex
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

from audit.decisions.entry import STATUSES
from audit.decisions.register import read_register

REGISTER = Path("decisions")
LEAST = ("--title", "Use PPO", "--status", "accepted", "--choice", "PPO.")
DRAFT = {
    "title": "Use PPO for Pokémon",
    "status": "Failed to Qualify",
    "choice": "PPO,\nwith memory.",
    "alternatives": ["DQN: too slow", "A2C"],
    "observed": "8 of 10",
    "inferred": ["Memory helps."],
    "consequence": "Needs torch.",
    "revisit": "2027",
    "date": "31 March 2026",
    "evidence": ["1" * 64],
}
YAML = f"""\
Title: Use PPO for Pokémon
status: FAILED_TO_QUALIFY
choice: |
  PPO,
  with memory.
alternatives:
  - DQN: too slow
  - A2C
  -
observed: 8 of 10
inferred: [Memory helps.]
consequence: Needs torch.
revisit: 2027
date: 2026-03-31
evidence: {"1" * 64}
builds-on:
"""
MEANT = DRAFT | {
    "status": "failed-to-qualify",
    "observed": ["8 of 10"],
    "date": "2026-03-31",
    "evidence": [{"sha256": "1" * 64, "kind": None, "path": None}],
}


def content(result):
    assert result.code == 0, result.err
    return {key: result.json[key] for key in MEANT}


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """Makes the editor a program that replaces each key with its value, and then exits."""

    def choose(replacements, status=0):
        script = tmp_path / "my editor.py"
        script.write_text(
            "import sys\n"
            "text = open(sys.argv[1]).read()\n"
            f"for old, new in {replacements!r}.items(): text = text.replace(old, new)\n"
            "open(sys.argv[1], 'w').write(text)\n"
            "print('editing')\n"
            f"sys.exit({status})\n"
        )
        monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-S", str(script)]))

    return choose


def drafts():
    return list(Path().glob("decision-draft-*"))


def test_from_flags(audit):
    flags = [
        part
        for key, given in DRAFT.items()
        for value in (given if isinstance(given, list) else [given])
        for part in (f"--{key.replace('alternatives', 'alternative')}", value)
    ]
    result = audit("decide", *flags, "--json")
    assert content(result) == MEANT
    assert Path(result.json["path"]) == REGISTER / read_register(REGISTER)[0].file


@pytest.mark.parametrize("text", [YAML, json.dumps(DRAFT, indent="\t", ensure_ascii=False)])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_from_a_file(audit, text, encoding):
    Path("draft").write_text(text, encoding, newline="\r\n")
    assert content(audit("decide", "--file", "draft", "--json")) == MEANT


def test_flags_take_the_place_of_a_files_keys(audit):
    Path("draft").write_text(YAML)
    result = audit("decide", "-f", "draft", "--status", "deferred", "--json")
    assert content(result) == MEANT | {"status": "deferred"}


def test_every_status_is_accepted_and_the_date_is_today(decide):
    days = {date.today().isoformat()}
    decisions = [decide("One", status=status.upper()) for status in STATUSES]
    assert tuple(each.status for each in decisions) == STATUSES
    assert decisions[0].date in days | {date.today().isoformat()}


def test_two_processes_read_stdin_and_both_land():
    command = [sys.executable, "-m", "audit", "decide", "--file", "-", "--register", "a/b"]
    Path("draft").write_text(YAML)
    with Path("draft").open() as one, Path("draft").open() as other:
        writers = [subprocess.Popen(command, stdin=file) for file in (one, other)]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert [each.number for each in read_register(Path("a/b"))] == [1, 2]


def test_an_id_that_looks_like_a_number_is_read_as_typed(audit):
    Path("draft").write_text("supersedes: 0012e4")
    assert "no decision is called '0012e4'" in audit("decide", *LEAST, "-f", "draft").err


def test_all_mistakes_in_a_file_are_listed_by_line(audit):
    Path("draft").write_text(
        "title: A\nstatus: acepted\nchoise: B\ndate: 1/2/2026\nupdates: ffff\n"
    )
    result = audit("decide", "--file", "draft")
    places = [line.split(": ")[:2] for line in result.err.splitlines() if line.startswith("draft:")]
    keys = ["choice", "status", "choise", "date", "updates[0]"]
    assert places == [[f"draft:{line}", key] for line, key in enumerate(keys, 1)]
    assert (result.code, REGISTER.exists()) == (2, False)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (LEAST[:4], "--choice: missing"),
        ((*LEAST, "--title", " "), "--title: expected text of 1 or more"),
        ((*LEAST, "--alternative", ""), "--alternative: expected text"),
        ((*LEAST, "--status", "trial"), "did you mean 'trialing'?"),
        ((*LEAST, "--supersedes", "1", "--updates", "1"), "both superseded and updated"),
        ((*LEAST, "--register", "list"), "not a folder"),
        ((*LEAST, "--register", "list/below"), "list/below"),
        ((*LEAST, *["--observed", "*" * 20_000] * 20), "would be larger than"),
        (("--file", "absent"), "cannot read absent"),
        (("--file", "list"), "expected a mapping"),
        (("--file", "empty"), "title: missing"),
        (("--file", "-", "--edit"), "cannot be edited"),
        ((), "no terminal"),
    ],
)
def test_bad_input_is_refused_with_a_hint(audit, decide, arguments, words):
    first = decide("First")
    Path("list").write_text("- a")
    Path("empty").touch()
    result = audit("decide", *arguments)
    assert (result.code, result.out) == (2, "")
    assert words in result.err
    assert "\nhint: " in result.err
    assert read_register(REGISTER) == [first]


def test_from_the_editor_with_clean_json(editor):
    editor({"title: ": "title: A", "status: ": "status: Retired", "choice: ": "choice: B"})
    done = subprocess.run([sys.executable, "-m", "audit", "decide", "--json"], capture_output=True)
    assert [json.loads(done.stdout)[key] for key in ("title", "status")] == ["A", "retired"]
    assert drafts() == []


def test_flags_fill_in_the_editors_form(audit, editor):
    editor({"PPO.": "DQN."})
    odd = 'a: #b "c" \\ 😀\n\x85d'
    result = audit("decide", *LEAST, "--observed", odd, "--edit", "--json")
    assert (result.json["choice"], result.json["observed"]) == ("DQN.", [odd])


@pytest.mark.parametrize(("mistake", "status"), [("status: wrong", 0), ("status: [", 0), ("#.", 1)])
def test_a_draft_outlives_a_mistake_and_the_hint_resumes_it(audit, editor, mistake, status):
    editor({"title: ": "title: A", "choice: ": "choice: Long thought", "status: ": mistake}, status)
    result = audit("decide")
    [draft] = drafts()
    assert (result.code, REGISTER.exists()) == (2, False)
    assert "Long thought" in draft.read_text()
    editor({mistake: "status: accepted"})
    assert audit(*shlex.split(result.err.split("`")[-2])[1:]).code == 0
    assert read_register(REGISTER)[0].choice == "Long thought"


def test_a_draft_outlives_a_register_that_cannot_be_written(audit, editor):
    editor({"PPO.": "Long thought"})
    Path("file").touch()
    result = audit("decide", *LEAST, "--edit", "--register", "file/below")
    [draft] = drafts()
    assert (result.code, str(draft) in result.err) == (2, True)


def test_an_untouched_form_records_nothing(audit, editor):
    editor({})
    assert "nothing was recorded" in audit("decide").err
    assert list(Path().iterdir()) == []


def test_an_editor_that_is_not_installed_is_named(audit, monkeypatch):
    monkeypatch.setenv("VISUAL", "./absent-editor")
    result = audit("decide")
    assert (result.code, "./absent-editor" in result.err, drafts()) == (2, True, [])
