import io
import pickle
import warnings

import numpy as np
import pytest
import safetensors.numpy

from audit.base.hashing import sha256
from audit.guard import cartridges
from tests.guard.samples import advance_rom, noise, rom, zipped


def written(write, *arguments, **options):
    file = io.BytesIO()
    write(file, *arguments, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "image",
    [
        rom(),
        rom(colour=True),
        advance_rom(),
        bytes(512) + rom(),
        rom()[:0x14D] + b"\0" + rom()[0x14E:],
        rom()[:0x400],
    ],
    ids=["plain", "colour", "advance", "copier header", "stale checksum", "cut short"],
)
def test_roms_are_found_by_header(rules, image):
    assert rules(image) == ["rom"]


def test_the_logo_alone_marks_a_rom(rules, monkeypatch):
    data = noise(0x8000)
    assert rules(data) == []
    monkeypatch.setattr(cartridges, "_LOGO_SHA256", sha256(data[0x104:0x134]))
    assert rules(data) == ["rom"]


def test_names_alone_are_not_findings(rules):
    for name in ("game.gb", "model.pt", "notes.sav", "clip.mp4", "a.state"):
        assert rules("just some words\n", name) == []


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(("frames", "drawn"), [(0, False), (100, False), (100, True)])
def test_real_pyboy_states(rules, colour, frames, drawn):
    with warnings.catch_warnings(action="ignore"):
        from pyboy import PyBoy
    emulator = PyBoy(io.BytesIO(rom(colour)), window="null", cgb=colour)
    emulator.set_emulation_speed(0)
    if frames:
        emulator.tick(frames, drawn)
    state = written(emulator.save_state)
    emulator.stop(save=False)
    assert rules(state) == ["save-state"]


@pytest.mark.parametrize(
    ("version", "status_at", "screen_at", "pixel"),
    [
        (9, 8379, 9125, b"\x99\x99\x99\1"),
        (10, 8379, 9125, b"\x99\x99\x99\xff\1"),
        (12, 8387, 9141, b"\x99\x99\x99\xff\1"),
        (15, 8387, 11_099, b"\x99\x99\x99\xff\1"),
    ],
)
def test_outlines_of_older_pyboy_states(rules, version, status_at, screen_at, pixel):
    start = (bytes([version, 0, 0, 0, 0]) + noise(status_at - 5) + b"\x81").ljust(screen_at, b"\0")
    assert rules(start + pixel * 160 * 144 + noise(70_000)) == ["save-state"]


@pytest.mark.parametrize("ram", [0, 8192, 32_768])
@pytest.mark.parametrize(
    ("version", "table_at", "size"),
    [(4, 8377, 17_645), (5, 8377, 17_653), (6, 8381, 109_816), (7, 8381, 109_818)],
)
def test_outlines_of_the_first_pyboy_states(rules, version, table_at, size, ram):
    start = bytes([version, 0, 1, 0xB0]) + noise(10) + bytes(3) + noise(table_at - 17)
    state = start + b"\7\7\7\7\1" * 144
    state += noise(size + ram - len(state))
    assert rules(state) == ["save-state"]
    assert rules(state[:17] + noise(len(state) - 17)) == []


def test_a_first_generation_save_is_known_by_its_checksum(rules):
    save = bytearray(noise(0x8000))
    save[0x2598:0x259C] = b"\x91\x84\x83\x50"
    save[0x3523] = ~sum(save[0x2598:0x3523]) & 0xFF
    assert rules(bytes(save)) == ["cartridge-save"]
    save[0x3523] ^= 1
    assert rules(bytes(save)) == []


def test_a_second_generation_save_is_known_by_its_checksum(rules):
    save = bytearray(noise(0x8000 + 48))
    save[0x2008] = 99
    save[0x2D69:0x2D6B] = (sum(save[0x2009:0x2D69]) & 0xFFFF).to_bytes(2, "little")
    assert rules(bytes(save)) == ["cartridge-save"]


def test_other_saves_are_known_by_size_and_unwritten_space(rules):
    assert rules(noise(900).ljust(0x2000, b"\xff")) == ["cartridge-save"]
    assert rules(noise(900).ljust(0x2001, b"\xff")) == []
    assert rules(bytes(0x8000)) == []
    assert rules(bytes(0x8000), "game.gb.ram") == ["cartridge-save"]


@pytest.mark.parametrize("as_zip", [True, False])
def test_torch_checkpoints(rules, as_zip):
    torch = pytest.importorskip("torch")
    file = io.BytesIO()
    torch.save({"weight": torch.ones(3)}, file, _use_new_zipfile_serialization=as_zip)
    assert rules(file.getvalue()) == ["checkpoint"]


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("value", [{"steps": [1, 2]}, [noise(2 << 20)], np.ones(3)], ids=type)
def test_pickles_of_every_protocol(rules, protocol, value):
    assert rules(pickle.dumps(value, protocol)) == ["pickle"]


def field(tag, content):
    return bytes([tag, len(content)]) + content


NODE = field(0x0A, b"x") + field(0x12, b"y") + field(0x22, b"Relu")
EVENT = b"\x09" + bytes(8) + field(0x1A, b"brain.Event:2")
ARTIFACTS = {
    "safetensors": (safetensors.numpy.save({"weight": np.ones(3)}), "checkpoint"),
    "sb3": (zipped({"data": "{}", "policy.pth": "", "system_info.txt": ""}), "checkpoint"),
    "onnx": (b"\x08\x09" + field(0x12, b"torch") + field(0x3A, field(0x0A, NODE)), "checkpoint"),
    "npy": (written(np.save, np.ones(3)), "training-data"),
    "npz": (written(np.savez_compressed, frames=np.ones(3)), "training-data"),
    "events": (len(EVENT).to_bytes(8, "little") + b"\xa3\x7f\x4b\x22" + EVENT, "training-data"),
    "records": (
        len(EVENT).to_bytes(8, "little") + b"\xa3\x7f\x4b\x22" + noise(28),
        "training-data",
    ),
    "wandb": (b":W&B\xe1\xbe\0" + noise(100), "tracking-database"),
    "mp4": (b"\0\0\0\x20ftypisom" + noise(100), "recording"),
    "webm": (b"\x1a\x45\xdf\xa3\x9f\x42\x82\x84webm" + noise(100), "recording"),
    "avi": (b"RIFF\0\1\0\0AVI LIST" + noise(100), "recording"),
}


@pytest.mark.parametrize("kind", ARTIFACTS)
def test_what_training_leaves_behind(rules, kind):
    content, rule = ARTIFACTS[kind]
    assert rules(content) == [rule]


def test_random_bytes_and_plain_arrays_pass(rules):
    for seed in range(300):
        assert rules(noise((300, 0x2000, 0x8000)[seed % 3], seed)) == []
    counts = np.random.default_rng(0).integers(8, 200, 50_000)
    for first in (9, 12, 29):
        counts[0] = first
        assert rules(counts.astype("<i4").tobytes()) == []
