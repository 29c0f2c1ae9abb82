"""`audit doctor`, `audit smoke-test` and `audit bootstrap-test`, and that each check can fail."""

import itertools
import json
import os
import subprocess
import sys
from importlib import metadata

import pytest

from audit.base import extras
from audit.envs.gameboy.emulator import Emulator
from tests.envs import samples
from tests.runs import command

COMMANDS = ("doctor", "smoke-test", "bootstrap-test")
OWN_PROFILE = """\
name: other
title: Another game
{block}
timing: {{hold: 2, release: 2}}
memory:
  playing: {{at: 0xD732, bit: 0}}
  room: {{at: 0xD35E}}
ready: playing
cell: {{room: 1}}
milestones:
  - {{key: kitchen, label: Found the kitchen, when: {{room: 37}}}}
"""


@pytest.fixture(autouse=True)
def no_roms(monkeypatch):
    monkeypatch.delenv("POKEMON_RED_ROM", raising=False)
    monkeypatch.delenv("POKEMON_BLUE_ROM", raising=False)


@pytest.fixture(scope="module")
def image():
    return samples.practice().rom


@pytest.fixture
def failures(audit):
    """The names of the checks that failed."""

    def call(*arguments):
        result = audit(*arguments, "--json")
        found = result.json["findings"]
        assert (result.code, result.json["ok"]) == (1, False)
        assert all(each["hint"] for each in found)
        return [each["rule"] for each in found]

    return call


def check_named(result, name):
    return next(each for each in result.json["checks"] if each["name"] == name)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_practice_cartridge_is_the_default_and_passes(audit, command):
    result = audit(command, "--json")
    assert (result.code, result.json["game"], result.json["findings"]) == (0, "practice", [])
    assert len(result.json["checks"]) >= 4


def test_a_rom_alone_picks_its_game(audit, tmp_path, image):
    (tmp_path / "renamed.bin").write_bytes(image)
    result = audit("bootstrap-test", "--rom", tmp_path / "renamed.bin")
    assert (result.code, result.out.splitlines()[-1]) == (0, "ok: practice passes 6 checks")


def test_a_rom_can_come_through_a_pipe(image):
    command = [sys.executable, "-m", "audit", "doctor", "--rom", "/dev/stdin"]
    done = subprocess.run(command, input=image, capture_output=True)
    assert done.stdout.splitlines()[-1].startswith(b"ok: practice")


@pytest.mark.parametrize(("command", "code"), list(zip(COMMANDS, (1, 2, 2), strict=True)))
def test_a_wrong_rom_is_named(audit, tmp_path, image, command, code):
    (tmp_path / "red.gb").write_bytes(image)
    result = audit(command, "--game", "pokemon-red", "--rom", tmp_path / "red.gb")
    assert result.code == code
    assert "not the ROM of Pokémon Red: it is Glowmoss" in result.out + result.err

    (tmp_path / "red.gb").write_bytes(image[:1000])
    result = audit(command, "--rom", tmp_path / "red.gb")
    assert result.code == code
    assert "it is a truncated image" in result.out + result.err
    assert "rom:" not in result.out


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("option", ["--game", "--rom"])
def test_what_does_not_exist_is_bad_input(audit, command, option):
    result = audit(command, option, "absent")
    assert (result.code, result.out) == (2, "")
    assert "hint:" in result.err


def test_a_new_game_needs_only_the_block_that_doctor_prints(audit, tmp_path, image):
    rom, profile = tmp_path / "other.gb", tmp_path / "other.yaml"
    rom.write_bytes(samples.retitled(image, "1942: #2"))
    result = audit("doctor", "--rom", rom)
    assert result.code == 1
    assert "hint: write a profile with the `rom:` block below" in result.out
    profile.write_text(OWN_PROFILE.format(block=result.out.split("\n\n")[2]))
    assert audit("doctor", "--game", profile, "--rom", rom).code == 0
    assert audit("smoke-test", "--game", profile, "--rom", rom).code == 0
    assert "has no opening" in audit("bootstrap-test", "--game", profile, "--rom", rom).err

    (tmp_path / "route.txt").write_bytes(samples.ROUTE_FILE.read_bytes())
    (tmp_path / "experiment.yaml").write_text(
        "name: other\nquestion: Does it run?\ngame: other.yaml\nbudget: {actions: 60}\n"
        "agent: {kind: script, file: route.txt}\nassistance: [scripted]\n"
    )
    (run,) = audit("run", tmp_path, "--runs", tmp_path, "--rom", rom, "--json").json["runs"]
    assert run["milestones"] == ["kitchen"]
    assert audit("verify", run["path"], "--replay", "--rom", rom).code == 0
    assert "pass --rom FILE" in audit("replay", run["path"]).err
    assert audit("replay", run["path"], "--rom", rom).code == 0


def test_doctor_checks_the_roms_that_the_variables_name(audit, tmp_path, monkeypatch):
    (tmp_path / "red.zip").write_bytes(b"PK\x03\x04" + bytes(100))
    monkeypatch.setenv("POKEMON_RED_ROM", str(tmp_path / "red.zip"))
    result = audit("doctor", "--json")
    assert result.code == 1
    assert "it is a zip archive" in check_named(result, "POKEMON_RED_ROM")["detail"]
    assert check_named(result, "POKEMON_BLUE_ROM")["status"] == "absent"


def test_doctor_gives_the_command_for_a_missing_extra(audit, monkeypatch):
    monkeypatch.setattr(extras, "installed", lambda extra: False)
    result = audit("doctor", "--json")
    assert result.code == 0
    assert check_named(result, "extra learn")["hint"].endswith(extras.install_command("learn"))


def test_doctor_finds_another_pyboy_and_a_missing_library(audit, monkeypatch):
    real = metadata.version

    def version(name):
        if name == "pandas":
            raise metadata.PackageNotFoundError(name)
        return "2.4.0" if name == "pyboy" else real(name)

    monkeypatch.setattr(metadata, "version", version)
    result = audit("doctor")
    assert result.code == 1
    assert "-m pip install pyboy==2.8.1" in result.out
    assert result.out.splitlines()[-1].startswith("failed: 2 of")


def test_doctor_finds_a_cartridge_that_cannot_be_emulated(failures, tmp_path):
    profile, rom = samples.write_game(tmp_path, samples.cartridge(samples.HANG, kind=0xFC))
    assert failures("doctor", "--game", profile, "--rom", rom) == ["emulator"]


def test_a_game_that_hangs_neither_boots_nor_obeys(failures, tmp_path):
    profile, rom = samples.write_game(tmp_path, samples.cartridge(b"\xf3\x76\x18\xfd"))
    assert failures("smoke-test", "--game", profile, "--rom", rom) == ["boot", "input"]


def test_a_restore_that_does_nothing_is_found(failures, monkeypatch):
    monkeypatch.setattr(Emulator, "load", lambda self, state: None)
    assert {"restore", "transfer"} <= set(failures("smoke-test"))


def test_an_emulator_that_drifts_is_found(audit, monkeypatch):
    play, calls = Emulator.play, itertools.count()

    def drifting(self, step, draw=True):
        play(self, step._replace(release=step.release + (next(calls) == 5)), draw)

    monkeypatch.setattr(Emulator, "play", drifting)
    result = audit("bootstrap-test", "--json")
    assert [each["rule"] for each in result.json["findings"]] == ["repeat", "undrawn"]
    assert "after action" in check_named(result, "repeat")["detail"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [({"reaches": "badge"}, ["milestone"]), ({"then": "select"}, ["control"])],
)
def test_a_wrong_opening_is_found(failures, tmp_path, image, change, expected):
    opening = samples.practice().profile.as_json()["opening"] | change
    profile, _ = samples.write_game(tmp_path, image, opening=opening)
    assert failures("bootstrap-test", "--game", profile) == expected


@pytest.mark.parametrize("arguments", [["--help"], ["check", str(samples.ROUTE_FILE.parent)]])
def test_quick_commands_load_nothing_heavy(arguments):
    program = (
        f"import sys; from audit.cli import invoke; assert invoke({arguments}) == 0; "
        "print(sys.modules.keys() & {'PIL', 'numpy', 'pandas', 'pyboy', 'torch'})"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "set()"


def test_no_printing_of_a_library_reaches_the_json(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        """import atexit, os, sys
def chatter(event, arguments):
    if event == "import" and arguments[0] == "pyboy":
        print("from Python"), os.write(1, b"from C"), os.system("echo from a child")
        atexit.register(print, "at exit")
sys.addaudithook(chatter)"""
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        command("smoke-test", "--json"), env=environment, capture_output=True, text=True
    )
    assert json.loads(done.stdout)
    assert all(each in done.stderr for each in ("from Python", "from C", "a child", "at exit"))
