"""Only the ROM that a profile pins is played, and a refusal says what was given instead."""

import gzip
import io
import zipfile

import pytest

from audit.base.errors import InputError
from audit.envs.gameboy import rom as roms
from audit.envs.gameboy.profile import read_profile, shipped_profile
from audit.envs.gameboy.rom import fingerprint, load_rom
from tests.envs import samples


@pytest.fixture(scope="module")
def image():
    return samples.practice().rom


def zipped(data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("game.gb", data)
    return file.getvalue()


def refusal(profile, path=None):
    with pytest.raises(InputError) as caught:
        load_rom(profile, path)
    return caught.value


def test_the_embedded_cartridge_is_what_its_profile_pins(image):
    assert fingerprint(image) == shipped_profile("practice").rom


@pytest.mark.parametrize(
    ("spoil", "said", "hint"),
    [
        (zipped, "it is a zip archive", "unpack it"),
        (gzip.compress, "it is a gzip archive", "unpack it"),
        (lambda data: data[:20_000], "truncated image of 'PRACTICE 1', 20,000 of 32,768", "again"),
        (lambda data: data[:100], "100 bytes with no Game Boy header", "32,768 bytes"),
        (lambda data: b"", "it is empty", "again"),
        (lambda data: data + bytes(512), "with 512 more bytes", "keep its first 32,768"),
        (lambda data: samples.retitled(data, "OTHER"), "another image, titled 'OTHER'", "SHA-256"),
        (lambda data: data[:-1] + b"\x01", "another image, titled 'PRACTICE 1'", "SHA-256"),
    ],
)
def test_a_refusal_says_what_the_file_is(tmp_path, image, spoil, said, hint):
    (tmp_path / "game.gb").write_bytes(spoil(image))
    error = refusal(shipped_profile("practice"), tmp_path / "game.gb")
    assert said in error.message
    assert hint in error.hint


def test_blue_for_red_is_named(tmp_path, monkeypatch):
    """Two cartridges of our own stand in for the real ones, under the shipped profiles' names."""
    profiles, paths = {name: shipped_profile(name) for name in roms.SHIPPED}, {}
    for name in ("pokemon-red", "pokemon-blue"):
        image = samples.cartridge(samples.HANG, name.upper())
        title = shipped_profile(name).title
        path, paths[name] = samples.write_game(tmp_path, image, name, title=title)
        profiles[name] = read_profile(path)
    monkeypatch.setattr(roms, "shipped_profile", profiles.__getitem__)
    error = refusal(profiles["pokemon-red"], paths["pokemon-blue"])
    assert error.message.endswith("is not the ROM of Pokémon Red: it is Pokémon Blue")
    assert "game: pokemon-blue" in error.hint


@pytest.mark.parametrize("colour", ["red", "blue"])
def test_a_commercial_game_needs_the_users_own_copy(monkeypatch, colour):
    variable = f"POKEMON_{colour.upper()}_ROM"
    monkeypatch.delenv(variable, raising=False)
    assert refusal(shipped_profile(f"pokemon-{colour}")).hint.endswith(f"or set {variable}")


def test_a_refusal_names_the_variable_that_named_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("POKEMON_RED_ROM", str(tmp_path / "gone.gb"))
    assert refusal(shipped_profile("pokemon-red")).message.startswith("POKEMON_RED_ROM: cannot")


def test_the_flag_comes_before_the_variable(tmp_path, monkeypatch):
    image = samples.cartridge(samples.HANG)
    pinned = {"title": "TINY", "bytes": len(image), "sha256": fingerprint(image).sha256.upper()}
    path, rom = samples.write_game(tmp_path, image, rom=pinned | {"variable": "MY_ROM"})
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MY_ROM", "~/mine.gb")
    assert load_rom(read_profile(path)) == image
    monkeypatch.setenv("MY_ROM", "~no-such-user/mine.gb")
    assert load_rom(read_profile(path), rom) == image
    assert "cannot read" in refusal(read_profile(path)).message


def test_a_folder_is_no_rom(tmp_path):
    assert "cannot read" in refusal(shipped_profile("practice"), tmp_path).message
