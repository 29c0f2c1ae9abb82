"""Pokémon Red itself, for those who own it and name their ROM in POKEMON_RED_ROM."""

import os

import pytest

from audit.envs.gameboy.choice import choose_game
from audit.envs.gameboy.console import Console
from audit.envs.gameboy.steps import BUTTONS
from tests.envs import samples
from tests.envs.test_referee import RECORDED

pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif(not os.environ.get("POKEMON_RED_ROM"), reason="POKEMON_RED_ROM is not set"),
]

FINAL_RAM = "7b553d44bb10d3f32cec3627b2a19538e4f53d98151d0e1b0534c9d935b9da7d"


def test_the_recording_replays_to_its_ram():
    console = Console(choose_game("pokemon-red", None))
    steps = dict(zip(BUTTONS, console.profile.timing.steps, strict=True))
    assert console.follow([steps[action["press"]] for action in samples.recording()]) == RECORDED
    assert console.emulator.ram_sha256() == FINAL_RAM


@pytest.mark.parametrize("command", ["doctor", "smoke-test", "bootstrap-test"])
def test_the_harness_checks_pass(audit, command):
    result = audit(command, "--rom", os.environ["POKEMON_RED_ROM"], "--json")
    assert (result.code, result.json["game"], result.json["findings"]) == (0, "pokemon-red", [])
