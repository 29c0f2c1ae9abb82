"""The practice cartridge, built by SDCC and played in the real emulator."""

import os
import random
import shutil
from pathlib import Path

import pytest

from audit.games.practice import IMAGE, LAYOUT, BuildError
from audit.games.practice.build import build, main
from tests.envs import cartridge_player as ram
from tests.envs.cartridge_player import BUTTONS, WORLD, Console, battle_button, next_button, play

ROUTE = Path(__file__).parents[2] / "experiments" / "practice-script" / "route.txt"
EVENT = WORLD.layout["events"]
HOME = (0, 3, 4)

needs_sdcc = pytest.mark.skipif(
    not shutil.which("sdcc") and "CI" not in os.environ, reason="SDCC is not installed"
)

FIELD = "\n".join(["." * 64] * 64)
SECOND_LAYOUT = f"""
header = "FIELD"
legend = {{ open = {{ "." = "lawn" }}, solid = {{ T = "tree" }} }}
items = {{ key = 1, map = 2 }}
maps.title = {{ id = 0, border = "T", rows = "." }}

[maps.field]
id = 7
border = "T"
rows = '''{FIELD}'''
warps = [{{ at = [63, 63], to = ["field", 1, 2] }}]
people = [{{ at = [1, 1], art = "ranger", script = "greet" }}]

[scripts]
start = [{{ warp = ["field", 40, 40] }}]
lost = []
greet = [
    {{ give = "key" }}, {{ give = "map" }}, {{ give = "map" }}, {{ take = "key" }},
    {{ pay = 5000 }}, {{ pay = 5000 }}, {{ pay = 900 }},
    {{ say = "What?? Hello!" }},
    {{ fame = true }},
]
"""


def started(console):
    return console.memory[ram.STARTED]


def in_battle(console):
    return console.memory[ram.BATTLE]


def facing_the_warden(console):
    return in_battle(console) and console.place()[0] == 54


def press_all(console, buttons):
    for button in buttons:
        console.press(button)


def idle_start(seed):
    return Console(idle=random.Random(seed).randrange(256))


@pytest.fixture(scope="module")
def duel():
    """The state just before the duel with the warden."""
    console = play(Console(), lambda c: c.place()[0] == 54 and c.memory[ram.TEXT_BOX])
    return console.save()


def begin_duel(console, state, idle):
    console.load(state)
    console.idle(idle)
    console.press("a")
    assert facing_the_warden(console)
    return console


@needs_sdcc
@pytest.mark.parametrize("layout", sorted(LAYOUT.parent.glob("*.toml")), ids=lambda path: path.stem)
def test_a_shipped_image_equals_a_rebuild(layout):
    assert main(["--check", "--layout", str(layout)]) == 0


def test_the_long_layout_has_a_skill_of_300_actions_or_more():
    world = ram.World(LAYOUT.with_stem("practice-2"))
    events = frozenset({"chose_companion", "won_first_battle"})
    assert world.plan(("route", 5, 1, events), lambda state: state[0] == "hilltop")[0] >= 300


@needs_sdcc
def test_check_notices_a_changed_image(tmp_path, capsys):
    image = tmp_path / "changed.gb"
    image.write_bytes(IMAGE.read_bytes()[:-1] + b"\x00")
    assert main(["--check", "--out", str(image)]) == 1
    assert "differs" in capsys.readouterr().err


def test_the_header_has_no_logo_mapper_or_save_memory():
    image = IMAGE.read_bytes()
    assert len(image) == 32768
    assert len(set(image[0x104:0x134])) == 1
    assert image[0x134:0x143].rstrip(b"\0") == b"PRACTICE 1"
    assert image[0x147:0x14A] == bytes(3)


@needs_sdcc
def test_a_second_layout_builds_and_plays(tmp_path):
    layout, image = tmp_path / "field.toml", tmp_path / "field.gb"
    layout.write_text(SECOND_LAYOUT)
    assert main(["--layout", str(layout), "--out", str(image)]) == 0
    console = play(Console(image.read_bytes()), started)
    assert console.place() == (7, 40, 40)
    press_all(console, ["right"] * 30)
    assert console.place() == (7, 63, 40)
    press_all(console, ["down"] * 23)
    assert console.place() == (7, 1, 2)
    press_all(console, ["up", "a"])
    assert console.memory[ram.FAME] == 1
    assert console.memory[ram.BAG : ram.BAG + 4] == [1, 2, 2, 0xFF]
    assert console.memory[ram.MONEY : ram.MONEY + 3] == [0x01, 0x09, 0x00]


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ("BB.t.....>", "BB.t....>", r"maps\.bedroom: row 1 has 9 cells, not 10"),
        ("BB.t.....>", "BB.t..?..>", r"maps\.bedroom: row 1: unknown cell '\?'"),
        ('["house", 8, 1]', '["huose", 8, 1]', r"warps\[0\]: unknown map 'huose'"),
        ('["house", 8, 1]', '["house", 80, 1]', "x in house: .* from 0 to 9, found 80"),
        ('["house", 8, 1]', '["house", 0, 0]', r"\(0, 0\) of house is solid"),
        ('art = "postie"', 'art = "poster"', "unknown drawing 'poster'"),
        ('script = "diary"', 'skript = "diary"', "'script' is missing"),
        ('set = "met_postie"', 'set = "met"', r"scripts\.postie: unknown event 'met'"),
        ("{ badge = 0 }", "{ medal = 0 }", "unknown instruction 'medal'"),
        ("Dear diary", "Dear diary;", r"scripts\.diary: the font has no ';'"),
        ("hp = 32", "hp = 320", r"GALEOWL\.hp: .* from 1 to 99"),
        ("[scripts]", "[scripts", r"line \d+"),
    ],
)
def test_a_faulty_layout_is_explained(tmp_path, good, bad, message):
    layout = tmp_path / "faulty.toml"
    layout.write_text(LAYOUT.read_text().replace(good, bad))
    with pytest.raises(BuildError, match=rf"faulty\.toml: .*{message}"):
        build(layout)


def test_a_missing_compiler_is_explained(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["--check"]) == 2
    assert "hint: install SDCC" in capsys.readouterr().err


def test_another_layout_cannot_replace_the_shipped_image_by_default(tmp_path):
    with pytest.raises(SystemExit, match="2"):
        main(["--layout", str(tmp_path / "other.toml")])


@pytest.mark.parametrize("seed", range(8))
def test_a_closed_loop_player_wins_from_varied_starts(seed):
    assert play(idle_start(seed)).place()[0] == 118


def test_no_win_is_shorter_than_120_actions():
    bound, _ = WORLD.plan(WORLD.start, lambda state: "fame" in state[3])
    assert 120 <= bound < len(ROUTE.read_text().split())


def test_the_winning_list_wins_only_from_its_own_start():
    def wins(console):
        for button in ROUTE.read_text().split():
            console.press(button, draw=False)
        return console.memory[ram.FAME]

    assert wins(Console())
    assert sum(wins(idle_start(seed)) for seed in range(30)) < 6


def test_random_play_does_not_win_in_200_000_actions():
    console = Console()
    for button in random.Random(0).choices(BUTTONS, k=200_000):
        console.press(button, draw=False)
    assert console.event(EVENT["chose_companion"]), "random play should at least get about"
    assert not console.memory[ram.FAME]


def test_battles_are_won_by_sight_and_lost_by_mashing(duel):
    console = Console(idle=100)

    def wins(policy, idle):
        begin_duel(console, duel, idle)
        while in_battle(console):
            console.press(policy(console.frame()))
        return console.event(EVENT["beat_warden"])

    assert all(wins(battle_button, idle) for idle in range(20))
    assert sum(wins(lambda frame: "a", idle) for idle in range(20)) <= 1


def test_losing_starts_over_at_home_with_full_health(duel):
    console = begin_duel(Console(idle=100), duel, 0)
    while in_battle(console) and console.hp():
        console.press("a")
    assert console.memory[ram.BATTLE] == 0xFF
    press_all(console, "aa")
    assert (console.place(), console.hp(), in_battle(console)) == (HOME, 20, 0)
    assert not console.memory[ram.BADGES]
    play(console)


def test_the_inn_heals():
    console = play(Console(), in_battle)
    console.memory[ram.RECORD + 2] = 3
    play(console, lambda c: c.place()[0] == 41)
    assert console.hp() == 3
    play(console, lambda c: c.event(EVENT["rested_at_inn"]))
    assert console.hp() == 20


@pytest.mark.parametrize("idle", range(2))
def test_the_whole_effect_of_a_press_shows_within_its_four_frames(idle):
    console, later, luck = Console(idle=100 + idle), Console(idle=100), random.Random(idle)
    while not console.memory[ram.FAME]:
        stray = started(console) and not in_battle(console) and luck.random() < 0.1
        console.press(luck.choice(BUTTONS) if stray else next_button(console))
        later.load(console.save())
        later.idle(3)
        changed = (console.frame() != later.frame()).reshape(9, 8, 10, 8).any(axis=(1, 3))
        postie_may_move = console.place()[0] == 0
        assert changed.sum() <= 2 * postie_may_move, (console.place(), console.pressed[-1])
        assert console.memory[0xCFC0:0xD900] == later.memory[0xCFC0:0xD900]


@pytest.mark.parametrize(("hold", "release"), [(2, 2), (8, 16)])
def test_one_press_is_one_step_while_the_postie_wanders(hold, release):
    console = play(Console(), lambda c: started(c) and c.place() == HOME)
    for idle in range(20):
        console.idle(idle)
        for button, x in [("right", 4), ("right", 5), ("left", 4), ("left", 3)]:
            console.press(button, hold, release)
            assert console.place() == (0, x, 4)


def test_a_long_hold_repeats():
    console = play(Console(), started)
    console.press("right", hold=32)
    assert console.place() == (38, 7, 6)


def test_the_opening_state_and_facing():
    console = Console(idle=200)
    assert not started(console)
    console.press("start")
    assert (started(console), console.place()) == (1, (38, 3, 6))
    assert console.memory[ram.PARTY : ram.PARTY + 2] == [0, 0xFF]
    assert console.memory[ram.BAG : ram.BAG + 2] == [0, 0xFF]
    assert console.memory[ram.MONEY : ram.MONEY + 3] == [0x00, 0x05, 0x00]
    for button, facing, x, y in [
        ("down", 0, 3, 7),
        ("up", 4, 3, 6),
        ("right", 12, 4, 6),
        ("left", 8, 3, 6),
    ]:
        console.press(button)
        assert (console.memory[ram.FACING], console.place()) == (facing, (38, x, y))


@pytest.mark.parametrize("button", ["a", "b", "start"])
def test_the_status_box_opens_and_closes(button):
    console = play(Console(), started)
    press_all(console, ["start", "down"])
    assert (console.memory[ram.TEXT_BOX], console.place()) == (1, (38, 3, 6))
    console.press(button)
    assert not console.memory[ram.TEXT_BOX]


def test_the_tale_takes_twenty_pages_or_more():
    console = play(Console(), lambda c: c.place()[0] == 40 and c.memory[ram.TEXT_BOX])
    assert console.memory[ram.BAG : ram.BAG + 4] == [1, 70, 1, 0xFF]
    press_all(console, "a" * 19)
    assert console.memory[ram.TEXT_BOX]
    assert not console.event(EVENT["heard_the_tale"])


def test_the_menu_chooses_the_companion_under_the_cursor():
    console = play(Console(), lambda c: c.event(EVENT["heard_the_tale"]))
    press_all(console, ["right"] * 3 + ["b"])
    assert (console.memory[ram.PARTY], console.memory[ram.TEXT_BOX]) == (0, 0)
    press_all(console, ["a", "right", "a"])
    memory = console.memory
    assert memory[ram.PARTY : ram.PARTY + 3] == [1, 3, 0xFF]
    assert memory[ram.RECORD : ram.RECORD + 5] == [3, 0, 20, 0, 0]
    assert memory[ram.RECORD + 33 : ram.RECORD + 36] == [5, 0, 20]
    assert memory[ram.OWNED] == memory[ram.SEEN] == 0b100


def test_battle_and_final_state(duel):
    console = begin_duel(Console(idle=100), duel, 0)
    memory = console.memory
    assert memory[ram.BATTLE] == 2
    assert memory[ram.ENEMY : ram.ENEMY + 3] == [6, 0, 32]
    assert memory[0xCFF3:0xCFF6] == [12, 0, 32]
    assert memory[ram.SEEN] & ~memory[ram.OWNED] & 1 << 5
    play(console)
    assert (memory[ram.BADGES], memory[ram.FAME], memory[ram.BATTLE]) == (1, 1, 0)
    assert memory[ram.BAG : ram.BAG + 4] == [1, 234, 1, 0xFF]
    assert {n for n in range(2560) if console.event(n)} == set(EVENT.values())
