import os
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from audit.base.hashing import sha256
from audit.base.schema import load_schema
from audit.guard.exceptions import FILE_NAME
from audit.guard.folders import scan_paths
from tests.guard.samples import commit, git, home, noise, rom, token, zipped

ODD_NAMES = ["with space", "-dash", "new\nline", 'quo"te', ":colon", "pokémon", "[x]*"]


def paths(result):
    return sorted(finding["path"] for finding in result.json["findings"])


def put(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def test_a_clean_folder_and_a_dirty_one(audit, repository):
    put("README", "hello")
    assert (audit("guard").code, audit("guard").out) == (0, "nothing found in 1 file\n")
    put("src/config.py", f"\nKEY = '{token()}'")
    result = audit("guard")
    assert result.code == 1
    assert result.out.startswith("src/config.py:2: a GitHub token (ghp_...) [credential]\n  hint:")


def test_ignored_files_are_left_out_unless_tracked_or_named(audit, repository):
    put(".gitignore", "runs/\n*.gb\n")
    for name in ("runs/one/a", "runs/tracked", "roms/game.gb", "untracked"):
        put(name, rom())
    git("add", "--force", "runs/tracked")
    assert paths(audit("guard", "--json")) == ["runs/tracked", "untracked"]
    assert paths(audit("guard", "--json", "roms/game.gb")) == ["roms/game.gb"]
    assert paths(audit("guard", "--json", "roms")) == []
    assert paths(audit("guard", "--json", "runs/one")) == ["runs/one/a"]
    assert len(scan_paths([Path()])) == 4


def test_folders_above_do_not_matter(audit, repository):
    put(".gitignore", "runs/\n")
    git("init", "--quiet", "runs/.venv/inner")
    put("runs/.venv/inner/.gitignore", "skipped\n")
    put("runs/.venv/inner/skipped", rom())
    put("runs/.venv/inner/game", rom())
    for folder in ("runs/.venv/inner", "runs"):
        assert paths(audit("guard", "--json", folder)) == ["runs/.venv/inner/game"]


def test_links_and_pipes_are_never_opened(audit, repository):
    Path("private").symlink_to(home("", "home"))
    Path("loop").symlink_to(".")
    os.mkfifo("pipe")
    found = {each["path"]: each["rule"] for each in audit("guard", "--json").json["findings"]}
    assert found == {"pipe": "unreadable", "private": "private-symlink"}
    git("add", "private", "loop")
    assert paths(audit("guard", "--staged", "--json")) == ["private"]


def test_staged_bytes_count_not_the_working_copy(audit, repository):
    put("dirty in the index", rom())
    put("dirty on disk", "fine")
    git("add", "--all")
    put("dirty in the index", "fine")
    put("dirty on disk", rom())
    assert paths(audit("guard", "--staged", "--json")) == ["dirty in the index"]


def test_staged_odd_names_and_large_files_from_a_subfolder(audit, repository, monkeypatch):
    for name in ODD_NAMES:
        put(name, rom())
    put("a/large", rom() + noise(3 << 20))
    git("add", "--all")
    monkeypatch.chdir("a")
    assert paths(audit("guard", "--staged", "--json")) == sorted([*ODD_NAMES, "a/large"])


def test_removing_a_rom_is_not_refused(audit, repository):
    put("game", rom())
    commit()
    git("rm", "game")
    assert audit("guard", "--staged").code == 0


def test_large_file_storage_is_followed(audit, repository):
    digest = sha256(rom())
    put("game", f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 32768\n")
    git("add", "game")
    assert "[unreadable]" in audit("guard", "--staged").out
    put(f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}", rom())
    assert "[rom]" in audit("guard", "--staged").out


def test_history_names_the_commit(audit, repository):
    assert audit("guard", "--history").code == 0
    put("game", rom())
    first = commit()
    git("switch", "--create", "side")
    put("key", token(1))
    side = commit()
    git("switch", "main")
    git("rm", "game")
    last = commit(f"Use {token(2)}")
    git("tag", "--annotate", "v1", "--message", token(3))
    assert audit("guard").code == 0
    findings = audit("guard", "--history", "--json").json["findings"]
    assert {each["path"]: each.get("commit") for each in findings} == {
        "game": first,
        "key": side,
        "(commit message)": last,
        "(refs/tags/v1)": None,
    }
    assert first[:12] in audit("guard", "--history").out


def test_history_sees_what_only_a_merge_added(audit, repository):
    put("a", "a")
    commit()
    git("switch", "--create", "side")
    put("b", "b")
    commit()
    git("switch", "main")
    git("merge", "--no-ff", "--no-commit", "side")
    put("game", rom())
    merge = commit()
    (finding,) = audit("guard", "--history", "--json").json["findings"]
    assert finding["commit"] == merge


def test_history_reaches_every_stash_and_whatever_a_ref_leads_to(audit, repository):
    put("a", "a")
    commit()
    for text in (token(1), "harmless"):
        put("a", text)
        git("stash")
    put("game", rom())
    git("add", "game")
    git("tag", "--annotate", "inner", "--message", token(2), git("write-tree").stdout.strip())
    git("tag", "--annotate", "wide\u3000space\u2028", "--message", "harmless", "inner")
    git("tag", "--delete", "inner")
    git("reset", "--hard")
    findings = audit("guard", "--history", "--json").json["findings"]
    assert sorted(each["rule"] for each in findings) == ["credential", "credential", "rom"]


def test_shallow_and_bare_clones(audit, repository):
    put("game", rom())
    commit()
    git("rm", "game")
    commit()
    git("clone", "--depth", "1", repository.as_uri(), "../shallow")
    git("clone", "--bare", repository, "../bare")
    assert "--unshallow" in audit("guard", "--history", "../shallow").out
    assert paths(audit("guard", "--history", "--json", "../bare")) == ["game"]


def test_an_exception_pins_content(audit, repository):
    put("games/ours", rom())
    assert audit("guard", "--allow", "games/ours", "--reason", 'ours: "made" here').code == 0
    put("release.zip", zipped({"ours": rom()}))
    assert audit("guard").out == "nothing found in 3 files (1 allowed by exception)\n"
    assert audit("guard", "games").code == 0
    assert len(scan_paths([Path("games")])) == 1
    assert scan_paths([Path("games")], {sha256(rom())}) == []
    put("games/ours", rom(seed=1))
    assert paths(audit("guard", "--json")) == ["games/ours"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_only_a_staged_exception_counts_for_a_commit(audit, repository, encoding):
    put("game", rom())
    git("add", "game")
    audit("guard", "--allow", "game", "--reason", "ours")
    put(FILE_NAME, Path(FILE_NAME).read_text().encode(encoding))
    assert audit("guard", "--staged").code == 1
    git("add", FILE_NAME)
    assert audit("guard", "--staged").code == 0
    commit()
    assert audit("guard", "--history").code == 0


@pytest.mark.parametrize("start", ["version: 1\nexceptions:\n", '{"version": 1, "exceptions": []}'])
def test_allowing_extends_a_file_of_any_layout(audit, repository, start):
    put(FILE_NAME, start)
    put("one", rom(seed=1))
    put("two", rom(seed=2))
    audit("guard", "--allow", "one", "--reason", "ours")
    put(FILE_NAME, Path(FILE_NAME).read_text() + "# a remark\n")
    assert "one is allowed already" in audit("guard", "--allow", "one", "two", "--reason", "x").out
    assert audit("guard").code == 0
    assert "# a remark" in Path(FILE_NAME).read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version: 2", "expected 1"),
        (f"version: 1\nexceptions: [{{sha256: {sha256(b'')}}}]", "reason: missing"),
        (f"version: 1\nexceptions: [{{sha256: {sha256(b'')}, reason: ' '}}]", "reason"),
        ("version: 1\nexceptions: [{sha256: abc, reason: ours}]", "wrong form"),
        ("version: [", "syntax"),
    ],
)
def test_mistakes_in_the_exceptions_are_refused(audit, repository, text, cause):
    put(FILE_NAME, text)
    git("add", FILE_NAME)
    for mode in ([], ["--staged"], ["--history"]):
        result = audit("guard", *mode)
        assert (result.code, cause in result.err) == (2, True)


def test_the_schema_is_a_schema():
    assert Draft202012Validator.check_schema(load_schema("guard-exceptions")) is None


def test_sarif(audit, repository):
    assert audit("guard", "--sarif").json["runs"][0]["results"] == []
    put("my notes", f"\n{token()}")
    result = audit("guard", "--sarif", repository)
    (run,) = result.json["runs"]
    (found,) = run["results"]
    assert (result.code, result.json["version"]) == (1, "2.1.0")
    assert found["ruleId"] in {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert found["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20notes"},
        "region": {"startLine": 2},
    }
    assert token() not in result.out


@pytest.mark.parametrize(
    "arguments",
    [
        "missing",
        "--staged",
        "--history",
        "--install",
        "--staged --history",
        "--staged file",
        "--json --sarif",
        "--allow file",
        "--allow --reason ours",
        "--allow . --reason ours",
        "--reason ours",
        "--exceptions missing",
    ],
)
def test_bad_usage_gets_a_hint(audit, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    put("file", "text")
    result = audit("guard", *arguments.split())
    assert (result.code, result.out, "\nhint: " in result.err) == (2, "", True)


def test_a_small_commit_imports_nothing_heavy(repository):
    put("notes", "text")
    git("add", "notes")
    command = [sys.executable, "-X", "importtime", "-m", "audit", "guard", "--staged"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert not imported & {"numpy", "PIL", "pyarrow", "jsonschema", "ruamel.yaml", "rich"}
