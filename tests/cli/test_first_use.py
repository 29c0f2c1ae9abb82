"""What someone who has read only the README is told."""

import json
import re
import shlex
import subprocess
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import pytest
import typer
from typer.core import TyperCommand

import audit as toolkit
from audit.base.extras import install_command
from audit.cli import COMMANDS
from audit.cli.conversion import LightCommand
from tests.runs import declare

OWN_LOOP = """\
name: pole
question: Does it hold?
game: {gymnasium: CartPole-v1}
agent: {kind: external}
budget: {actions: 100}
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_help_has_a_whole_sentence_for_each_command(audit, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    listed = dict(re.findall(r"(?m)^  ([a-z-]+)  +(.+)$", audit("--help").out))
    assert [name for name in COMMANDS if not re.search(r"\w\.$", listed[name])] == []


def test_templates_are_offered_once_each(audit):
    audit("init")
    offered = audit("new", "mine", "--template", "zzz").err.partition("choose from: ")[2].split()
    assert "ppo," in offered
    assert "practice-ppo," not in offered


def test_running_a_declaration_for_an_own_loop_asks_for_the_script_and_not_for_a_rom(audit):
    Path("pole.yaml").write_text(OWN_LOOP)
    result = audit("run", "pole.yaml")
    assert (result.code, "run your script" in result.err, "ROM" in result.err) == (2, True, False)


def test_a_traceback_has_the_hint():
    with pytest.raises(toolkit.AuditError) as refusal:
        toolkit.start("absent.yaml")
    assert f"hint: {refusal.value.hint}\n" in traceback.format_exception_only(refusal.value)


def test_a_profile_that_is_not_found_says_where_it_was_looked_for(audit):
    audit("init")
    starter = Path("experiments/starter/experiment.yaml")
    starter.write_text(starter.read_text().replace("game: practice", "game: mine.yaml"))
    assert "a profile's path, from experiments/starter)" in audit("check").out


@pytest.mark.parametrize("folder", ["mon dépôt", "mon%20d%C3%A9p%C3%B4t"])
def test_the_command_that_adds_an_extra_spells_a_git_url_as_pip_needs(monkeypatch, folder):
    origin = {"url": f"file:///srv/{folder}", "vcs_info": {"vcs": "git", "commit_id": "79a4e23"}}
    installed = SimpleNamespace(read_text=lambda _: json.dumps(origin))
    monkeypatch.setattr("importlib.metadata.distribution", lambda _: installed)
    wanted = "playaudit[learn] @ git+file://localhost/srv/mon%20d%C3%A9p%C3%B4t@79a4e23"
    assert shlex.split(install_command("learn"))[-1] == wanted


def test_one_of_anything_is_singular(audit):
    audit("init")
    settings = "--set=budget.actions=60", "--set=exams.attempts=1", "--set=exams.shorten=50"
    said = [
        audit("run", "experiments/starter", *settings),
        audit("show", "runs"),
        audit("verify", "runs", "--reexamine", "--replay-training"),
        audit("check", "--set=exams.attempts=1", "--set=exams.pass=2"),
    ]
    text = "".join(result.out + result.err for result in said)
    assert "1 training episode," in text
    assert "of 1 sitting\n" in text
    assert re.findall(r"(?<![\d,/-])(?<!seed )1 (?:[a-z]+ )?[a-z]{2,}[^s ]s\b", text) == []


def test_check_reads_agents_yaml_as_the_server_does(audit):
    entry = "agents:\n  - name: a\n    module: audit.live.agents.minimal\n"
    Path("agents.yaml").write_text(entry)
    assert audit("check", "agents.yaml").code == 0
    Path("agents.yaml").write_text(entry + "    budgit: {actions: 5}\n")
    (finding,) = audit("check", "agents.yaml", "--json").json["findings"]
    assert (finding["line"], "'budget'" in finding["hint"]) == (4, True)
    Path("team.yaml").write_text(entry)
    assert audit("check", "team.yaml").code == 0
    assert audit("check", "team.yaml", "--set", "budget.actions=3").code == 2
    Path("agents.yaml").write_text(entry.replace("agents:", "agent:"))
    assert "did you mean 'agents'" in audit("check", "agents.yaml").out
    Path("plural.yaml").write_text("name: a\nquestion: Why?\nagents: {kind: random}\n")
    assert "did you mean 'agent'" in audit("check", "plural.yaml").out


@pytest.mark.parametrize("line", ["verify loop", "decisions --register loop", "run e --runs loop"])
def test_a_link_to_itself_is_refused(audit, line):
    Path("loop").symlink_to("loop")
    declare(Path(), actions=1).rename("e")
    refused = audit(*line.split())
    assert (refused.code, "loop" in refused.err, "hint:" in refused.err) == (2, True, True)


def test_text_and_paths_reach_a_command_as_typer_would_give_them():
    def parsed(command_class, line):
        app = typer.Typer(add_completion=False)
        app.command(cls=command_class)(command)
        return typer.main.get_command(app).main(shlex.split(line), standalone_mode=False)

    def command(
        first: Path,
        rest: Annotated[list[Path] | None, typer.Argument()] = None,
        out: Path = Path("runs"),
        key: Path | None = None,
        name: str | None = None,
        tag: list[str] | None = None,
        seed: int = 0,
    ):
        return first, rest, out, key, name, tag, seed

    for line in ("é", "a b/ '' --out=~/x --key ./k --name '' --tag 1 --tag ' b' --seed 3", "-- -a"):
        assert parsed(LightCommand, line) == parsed(TyperCommand, line)


@pytest.mark.parametrize("line", ["--help", "guard --staged", "show é", "verify a/b", "check a b"])
def test_a_short_command_starts_without_pydantic(line):
    command = [sys.executable, "-X", "importtime", "-m", "audit", *line.split()]
    imports = subprocess.run(command, capture_output=True, text=True).stderr
    assert "typer" in imports
    assert "pydantic" not in imports
    assert "Traceback" not in imports
