"""The harness on the real emulator: equal buttons give equal RAM and equal pixels."""

import random
import time

import pytest

from audit.base.errors import InputError
from audit.envs.gameboy import emulator
from audit.envs.gameboy.console import Console
from audit.envs.gameboy.episodes import Episodes
from audit.envs.gameboy.selftest import divergence, trace, view
from audit.envs.gameboy.snapshots import SnapshotCache
from audit.envs.gameboy.steps import Step, Timing, encode, idle
from audit.envs.routes import Place
from tests.envs import samples

AHEAD = 3
"""Actions compared after each restore."""


@pytest.fixture(scope="module")
def game():
    return samples.practice()


@pytest.fixture(scope="module")
def route():
    return samples.winning_route()


@pytest.fixture(scope="module")
def views(game, route):
    return trace(Console(game), route)


@pytest.fixture(scope="module")
def snapshots(game, route):
    """By the number of actions played: every fifth, and power-on."""
    console, taken = Console(game), {}
    for played in range(0, len(route), 5):
        taken[played] = console.snapshot()
        console.follow(route[played : played + 5])
    return taken


def fault_after_restore(console, snapshot, route, views, played):
    console.restore(snapshot)
    seen = trace(console, route[played : played + AHEAD])
    return divergence(views[played : played + AHEAD + 1], seen)


def test_the_route_reaches_every_milestone_in_order(game, views):
    assert views[-1].milestones == tuple(game.profile.milestones)


def test_two_emulators_agree_in_lockstep(game, route):
    steps = route[:120] + tuple(random.Random(1).choices(game.profile.timing.steps, k=200))
    first, second = Console(game), Console(game)
    for action, step in enumerate(steps, 1):
        assert first.play(step) == second.play(step)
        assert view(first) == view(second), f"they diverge at action {action}"


def test_one_other_button_is_located(game, route, views):
    changed = (*route[:18], game.profile.timing.steps[0], *route[19:25])
    assert divergence(views[:26], trace(Console(game), changed)).endswith("after action 19")


def test_restore_is_exact_in_a_used_emulator(game, route, views, snapshots):
    console = Console(game)
    for played in random.Random(2).sample(sorted(snapshots), len(snapshots)):
        assert fault_after_restore(console, snapshots[played], route, views, played) is None


def test_restore_is_exact_in_a_new_emulator(game, route, views, snapshots):
    for played, snapshot in snapshots.items():
        assert fault_after_restore(Console(game), snapshot, route, views, played) is None


def first_frame_faults(game, route, snapshots, priming=lambda: None):
    """The snapshots whose very next frame, drawn in a new emulator, is not the original's."""
    original, expected = Console(game), {}
    original.follow(route[:30])
    for played, snapshot in snapshots.items():
        original.restore(snapshot)
        original.follow(idle(1))
        expected[played] = view(original)
    priming()
    faults = {}
    for played, snapshot in snapshots.items():
        console = Console(game)
        console.restore(snapshot)
        console.follow(idle(1))
        if differences := view(console).differences(expected[played]):
            faults[played] = differences
    return faults


def test_the_first_frame_in_a_new_emulator_is_exact(game, route, snapshots):
    assert first_frame_faults(game, route, snapshots) == {}


def test_without_priming_the_window_layer_is_misdrawn(game, route, snapshots, monkeypatch):
    """Shows that the test above can fail, and tells us when PyBoy no longer needs priming."""
    some = dict(list(snapshots.items())[::3])
    faults = first_frame_faults(
        game, route, some, lambda: monkeypatch.setattr(emulator, "_LIT_FRAMES", 0)
    )
    assert set(faults.values()) == {"pixels"}


def test_drawing_never_changes_memory(game, route, views):
    console = Console(game)
    for step, drawn in zip(route, views[1:], strict=True):
        console.play(step, draw=False)
        assert (view(console).ram, console.referee.latched) == (drawn.ram, drawn.milestones)


def test_a_route_drawn_only_at_its_end_shows_the_same_screen(game, route, views):
    for end in range(10, len(route), 23):
        console = Console(game)
        console.follow(route[:end])
        assert view(console) == views[end]


def test_a_snapshot_carries_the_referee_back(game, route, snapshots):
    console = Console(game)
    reached = console.follow(route)
    console.restore(snapshots[0])
    assert console.referee.latched == ()
    assert console.follow(route) == reached


def test_a_step_lasts_its_hold_and_release_frames(game, route):
    stepped, waited = Console(game), Console(game)
    stepped.follow(route[:60] + Timing(5, 7).spell("..."))
    waited.follow(route[:60] + idle(36))
    assert view(stepped) == view(waited)


def test_a_button_held_for_no_frames_is_not_pressed(game):
    pressed, waited = Console(game), Console(game)
    pressed.follow((*idle(200), Step(7, 0, 8)))
    waited.follow(idle(208))
    assert view(pressed) == view(waited)


def test_returning_to_a_place_equals_playing_its_route(game, route, views):
    episodes = Episodes()
    episodes.add_piece({"episode": 0, "steps": encode(route[:100] + idle(2000))})
    episodes.add_piece({"episode": 1, "from": [0, 80], "steps": encode(route[80:])})
    console = Console(game)
    returns = SnapshotCache()
    returns.go(console, episodes.legs(Place(0, 101)))
    waited = view(console)
    returns.go(console, episodes.legs(Place(1, 40)))
    assert view(console) == views[120]
    returns.go(console, episodes.legs(Place(0, 101)))  # now from a kept snapshot
    assert view(console) == waited


def test_a_save_beside_the_rom_is_neither_read_nor_written(tmp_path):
    from pyboy import PyBoy

    image = samples.cartridge(samples.READ_SAVE, kind=samples.WITH_BATTERY)
    save = tmp_path / "mine.gb.ram"
    save.write_bytes(b"\x99" * 0x2000)
    console = Console(samples.own_game(tmp_path, image))
    console.follow(idle(200))
    assert console.emulator.read(0xA000) == 0x55
    assert console.emulator.read(0xC000) == 0
    del console
    assert save.read_bytes() == b"\x99" * 0x2000

    unguarded = PyBoy(str(tmp_path / "mine.gb"), window="null", sound_emulated=False)
    unguarded.set_emulation_speed(0)
    unguarded.tick(200, False, False)
    assert unguarded.memory[0xC000] == 0x99
    unguarded.stop(save=False)


def test_a_cartridge_clock_ignores_the_host(tmp_path):
    # Latches the clock and copies its seconds to C000, for ever.
    program = bytes.fromhex("f3 3e0a ea0000 3e08 ea0040 af ea0060 3c ea0060 fa00a0 ea00c0 18f0")
    console = Console(samples.own_game(tmp_path, samples.cartridge(program, kind=0x0F)))
    console.follow(idle(100))
    snapshot, wait = console.snapshot(), idle(30) * 6
    expected = trace(console, wait)
    time.sleep(1.1)
    console.restore(snapshot)
    assert divergence(expected, trace(console, wait)) is None


@pytest.mark.parametrize(
    "image", [samples.cartridge(samples.HANG, kind=0xFC), bytes(0x8000)], ids=["camera", "blank"]
)
def test_a_cartridge_that_pyboy_cannot_run_is_refused(tmp_path, image):
    with pytest.raises(InputError, match="PyBoy cannot run Mine"):
        Console(samples.own_game(tmp_path, image))


def test_settings_are_fixed_and_recorded(game):
    recorded = game.profile.engine()
    assert recorded == {
        "pyboy": "2.8.1",
        "cgb": False,
        "sound": False,
        "boot_rom": "pyboy",
        "cartridge_ram": "blank",
        "clock": "locked",
    }
    assert emulator.version_change(recorded) is None
    assert "pip install pyboy==2.4.0" in emulator.version_change(recorded | {"pyboy": "2.4.0"})


def test_equal_play_gives_equal_states_on_a_cartridge_with_a_clock(game, route, capfd):
    rom = bytearray(game.rom)
    rom[0x147], rom[0x149] = 0x10, 2  # a mapper with a clock, and 8 KiB of RAM
    rom[0x14D] = -sum(byte + 1 for byte in rom[0x134:0x14D]) % 256
    first, second = (emulator.Emulator(bytes(rom), game.profile) for _ in range(2))
    for each in (first, second):
        for step in route[:20]:
            each.play(step)
    assert first.save() == second.save()
    second.load(first.save())
    for each in (first, second):
        for step in route[20:40]:
            each.play(step)
    assert first.save() == second.save()
    assert capfd.readouterr().out == ""
