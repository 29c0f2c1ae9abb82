"""Game profiles: the shipped ones, and the mistakes of one's own."""

import pytest

from audit.base.errors import DocumentError, InputError
from audit.envs.gameboy.profile import SHIPPED, Profile, load_profile, read_profile, shipped_profile

PROFILE = f"""\
name: mine
title: My game
rom: {{title: MINE, bytes: 32_768, sha256: {"ab" * 32}}}
memory:
  room: {{at: 0xC000}}
  doors: {{kind: flags, at: 0xC001}}
cell: {{room: 1}}
milestones:
  - {{key: hall, label: Hall, when: {{room: 1}}}}
  - {{key: door, label: Door, after: hall, when: {{doors: {{has: 7}}}}}}
"""


@pytest.fixture
def read(tmp_path):
    def call(text):
        (tmp_path / "mine.yaml").write_text(text)
        return read_profile(tmp_path / "mine.yaml")

    return call


def mistakes(read, text):
    with pytest.raises(DocumentError) as refusal:
        read(text)
    assert all(each.hint for each in refusal.value.findings)
    return [(each.line, each.key, each.rule) for each in refusal.value.findings]


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_profile_survives_being_stored(name):
    stored = Profile.from_json(shipped_profile(name).as_json())
    assert stored == shipped_profile(name)
    assert stored.is_shipped
    assert list(stored.milestones)[-1] == "hall_of_fame"


def test_blue_differs_from_red_only_in_its_rom():
    red, blue = (shipped_profile(name).as_json() for name in ("pokemon-red", "pokemon-blue"))
    assert {key for key in red if red[key] != blue[key]} == {"name", "title", "rom"}


@pytest.mark.parametrize("name", ["Pokémon Red", "POKEMON_RED", "pokemon-red."])
def test_a_game_is_found_however_it_is_spelled(name):
    assert load_profile(name).name == "pokemon-red"


@pytest.mark.parametrize("name", ["pokemon-rde", "", "~no-such-user/x.yaml", "x" * 999, "a\0b"])
def test_an_unknown_game_is_refused(name):
    with pytest.raises(InputError, match="neither a shipped game nor a profile"):
        load_profile(name)


def test_defaults_are_filled_in(read):
    profile = read(PROFILE)
    assert (profile.timing, profile.cgb, profile.sound) == ((8, 16), False, False)
    assert profile.milestones["door"].after == ("hall",)
    assert not profile.is_shipped


@pytest.mark.parametrize("base", ["pokemon-red", "Pokemon_Red", "Pokémon Red"])
def test_an_extension_replaces_whole_keys(read, base):
    profile = read(f"extends: {base}\ntiming: {{hold: 4}}\n")
    assert profile.timing == (4, 16)
    assert profile.milestones == shipped_profile("pokemon-red").milestones
    assert not profile.is_shipped


def test_another_game_is_not_called_by_its_bases_name(read):
    assert read("extends: pokemon-red\nname: mine\n").title == "mine"
    assert read("extends: pokemon-red\ntiming: {hold: 4}\n").title == "Pokémon Red"
    rom = PROFILE.splitlines()[2]
    assert mistakes(read, f"extends: pokemon-red\n{rom}\n") == [(1, "name", "missing-key")]


def test_a_milestone_is_named_in_any_letter_case(read):
    more = "tiers: {{easy: {{milestones: [{0}]}}}}\nopening: {{buttons: A, reaches: {0}}}\n"
    typed = read(PROFILE.replace("after: hall", "after: Hall.") + more.format("DOOR"))
    assert typed == read(PROFILE + more.format("door"))


def test_an_empty_file_is_called_empty(read):
    with pytest.raises(DocumentError, match=r"mine\.yaml:1: it is empty"):
        read("# nothing yet\n")


def test_a_misspelt_base_is_the_only_mistake(read):
    assert mistakes(read, "extends: pokemon-rde\n") == [(1, "extends", "unknown-value")]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("at: 0xC000", "at: 0x10000", (5, "memory.room.at", "out-of-range")),
        ("at: 0xC000", "at: 0xFFFF, bytes: 2", (5, "memory.room", "out-of-range")),
        ("at: 0xC000", "at: 0xC000, bytes: 5", (5, "memory.room", "out-of-range")),
        ("at: 0xC000", "at: 0xC000, bit: 8", (5, "memory.room.bit", "out-of-range")),
        ("at: 0xC000", "at: 0xC000, kind: list", (5, "memory.room", "missing-key")),
        ("at: 0xC000", "at: 0xC000, capacity: 4", (5, "memory.room.capacity", "unknown-key")),
        ("at: 0xC001", "at: 0xC001, bit: 1", (6, "memory.doors.bit", "unknown-key")),
        ("  doors:", "  map: {kind: flags, at: 1}\n  doors:", (6, "memory.map", "wrong-type")),
        ("  doors:", "  party_hp: {at: 1}\n  doors:", (6, "memory.party_hp", "wrong-type")),
        ("cell: {room", "cell: {rom", (7, "cell.rom", "unknown-value")),
        ("cell:", "ready: begun\ncell:", (7, "ready", "unknown-value")),
        ("when: {room: 1}", "when: {rooms: 1}", (9, "milestones[0].when.rooms", "unknown-value")),
        ("when: {room: 1}", "when: {room: {has: 1}}", (9, "milestones[0].when.room", "wrong-type")),
        ("has: 7", "has: 8", (10, "milestones[1].when.doors", "out-of-range")),
        ("after: hall", "after: door", (10, "milestones[1].after", "unknown-value")),
        ("key: door", "key: hall", (10, "milestones[1].key", "duplicate-value")),
        ("cell:", "tiers: {a: {milestones: [roof]}}\ncell:", (7, "tiers.a", "unknown-value")),
        (
            "cell:",
            "tiers: {a: {milestones: hall, count: 2}}\ncell:",
            (7, "tiers.a", "out-of-range"),
        ),
        (
            "cell:",
            "opening: {buttons: S, reaches: a}\ncell:",
            (7, "opening.reaches", "unknown-value"),
        ),
        (
            "cell:",
            "opening: {buttons: X, reaches: hall}\ncell:",
            (7, "opening.buttons", "wrong-form"),
        ),
    ],
)
def test_each_mistake_is_located(read, old, new, expected):
    assert mistakes(read, PROFILE.replace(old, new)) == [expected]


@pytest.mark.parametrize("address", ["D35E", "$D35E", "d35eh"])
def test_an_address_from_a_memory_map_is_told_how_to_be_written(read, address):
    with pytest.raises(DocumentError) as refusal:
        read(PROFILE.replace("0xC000", address))
    assert "0xD35E" in refusal.value.findings[0].hint
