import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from audit.base.files import PACKAGE
from tests.guard.samples import commit, git, rom
from tests.guard.test_command import ODD_NAMES, put

HOOK = Path(".git/hooks/pre-commit")


def try_commit():
    git("add", "--all")
    return git("commit", "--message", "Try", check=False)


def pre_commit(*arguments):
    command = [sys.executable, "-m", "pre_commit", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def pre_commit_home(tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def test_the_hook_refuses_a_first_commit_and_passes_a_clean_one(audit, repository):
    assert audit("guard", "--install").code == 0
    put("audit/__init__.py", "raise SystemExit('a folder of the same name was imported')")
    put("notes", rom())
    refused = try_commit()
    assert (refused.returncode, "[rom]" in refused.stderr) == (1, True)
    put("notes", "text")
    assert try_commit().returncode == 0
    put("notes", rom())
    assert git("commit", "--all", "--message", "Try", check=False).returncode == 1


@pytest.mark.parametrize(
    "script",
    [
        '#!/bin/sh\n[ "$(basename "$0")" = pre-commit ] && printf x >> .git/ran\n[ ! -e veto ]\n',
        f"#!{sys.executable}\nimport os\nopen('.git/ran', 'a').write('x')\n"
        "exit(os.path.exists('veto'))\n",
    ],
    ids=["shell", "python"],
)
def test_an_existing_hook_still_runs_once(audit, repository, script):
    put(HOOK, script)
    HOOK.chmod(0o755)
    assert "earlier hook" in audit("guard", "--install").out
    assert audit("guard", "--install").code == 0
    put("notes", "text")
    assert (try_commit().returncode, Path(".git/ran").read_text()) == (0, "x")
    put("notes", rom())
    assert "[rom]" in try_commit().stderr
    put("notes", "more text")
    put("veto", "")
    assert try_commit().returncode == 1


def test_a_committed_hooks_folder_gets_no_local_path(audit, repository):
    git("config", "core.hooksPath", "hooks")
    audit("guard", "--install")
    assert sys.executable not in Path("hooks/pre-commit").read_text()
    put("notes", rom())
    assert "[rom]" in try_commit().stderr


@pytest.mark.parametrize("command", [["merge", "--no-ff", "--no-edit", "side"], ["am", "../patch"]])
def test_a_merge_or_a_patch_is_guarded_too(audit, repository, command):
    put("notes", "text")
    first = commit()
    git("switch", "--create", "side")
    put("game", rom())
    commit()
    put("../patch", git("format-patch", "-1", "--stdout").stdout)
    git("switch", "main")
    audit("guard", "--install")
    refused = git(*command, check=False)
    assert "[rom]" in refused.stdout + refused.stderr
    assert git("rev-parse", "HEAD").stdout.strip() == first


def test_a_global_hooks_folder_guards_only_who_asked(audit, repository, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", shutil.copy(os.environ["GIT_CONFIG_GLOBAL"], tmp_path))
    git("config", "--global", "core.hooksPath", tmp_path / "hooks")
    assert audit("guard", "--install").code == 0
    put("notes", rom())
    assert "[rom]" in try_commit().stderr
    git("init", tmp_path / "other")
    monkeypatch.chdir(tmp_path / "other")
    put("notes", rom())
    assert try_commit().returncode == 0


def test_the_hook_refuses_a_rewritten_decision(audit, repository):
    recorded = audit("decide", "--title", "Use PPO", "--status", "accepted", "--choice", "PPO")
    assert recorded.code == 0, recorded.err
    commit()
    audit("guard", "--install")
    (entry,) = Path("decisions").glob("*ppo*")
    entry.write_text(entry.read_text().replace("PPO", "DQN"))
    assert "[edited-entry]" in try_commit().stderr
    entry.unlink()
    assert "[removed-entry]" in try_commit().stderr


@pytest.mark.usefixtures("pre_commit_home")
def test_the_hook_lives_with_pre_commits_own(audit, repository):
    put(".pre-commit-config.yaml", "repos: []\n")
    pre_commit("install")
    audit("guard", "--install")
    pre_commit("install")
    assert try_commit().returncode == 0
    put("notes", rom())
    assert "[rom]" in try_commit().stderr


@pytest.mark.usefixtures("pre_commit_home")
def test_the_shipped_manifest_through_pre_commit(repository, tmp_path):
    source = tmp_path / "source"
    git("init", "--quiet", source)
    shutil.copy(PACKAGE.parent / ".pre-commit-hooks.yaml", source)
    git("-C", source, "add", "--all")
    git("-C", source, "commit", "--message", "Ship the hook")
    revision = git("-C", source, "rev-parse", "HEAD").stdout.strip()
    # `language: system` uses the package that is installed here, and so needs no network.
    hook = "{id: audit-guard, language: system}"
    put(".pre-commit-config.yaml", f"repos: [{{repo: {source}, rev: {revision}, hooks: [{hook}]}}]")
    assert pre_commit("install").returncode == 0

    for name in ODD_NAMES:
        put(name, rom())
    refused = try_commit()
    assert (refused.returncode, refused.stderr.count("[rom]")) == (1, len(ODD_NAMES))
    for name in ODD_NAMES:
        put(name, "text")
    assert try_commit().returncode == 0

    put("slipped in", rom())
    git("add", "--all")
    git("commit", "--no-verify", "--message", "Skip the hook")
    assert "slipped in" in pre_commit("run", "--all-files").stdout
    put("notes", "text")
    assert try_commit().returncode == 0
