"""Finding the ROM of a game, and refusing every other file with a word on what it is."""

import os
from functools import cache
from pathlib import Path

from audit.base.errors import InputError
from audit.base.hashing import sha256
from audit.base.text import read_bytes
from audit.envs.gameboy.profile import SHIPPED, Fingerprint, Profile, shipped_profile
from audit.games.practice import IMAGE

MAX_BYTES = 64 * 1024 * 1024
EMBEDDED = IMAGE.parent

_ARCHIVES = {
    b"PK\x03\x04": "a zip archive",
    b"\x1f\x8b": "a gzip archive",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!": "a RAR archive",
}
_TITLE, _SIZE_CODE, _CHECKSUM, _HEADER_END = 0x134, 0x148, 0x14D, 0x150


def load_rom(profile: Profile, path: Path | None = None) -> bytes:
    """The bytes of the profile's ROM: from `path`, the profile's variable, or the package."""
    wanted = profile.rom
    if path is None and wanted.variable and (named := os.environ.get(wanted.variable)):
        try:
            return load_rom(profile, Path(named))
        except InputError as error:
            raise InputError(f"{wanted.variable}: {error.message}", error.hint) from None
    if path is None:
        return _embedded(profile)
    return accept_rom(profile, path, read_rom(path))


def accept_rom(profile: Profile, path: Path, data: bytes) -> bytes:
    """The bytes that were read from `path`, if they are the profile's ROM."""
    wanted = profile.rom
    if sha256(data) != wanted.sha256:
        given, remedy = describe(data)
        hint = remedy or f"{profile.title} has {wanted.bytes:,} bytes and SHA-256 {wanted.sha256}"
        raise InputError(f"{path} is not the ROM of {profile.title}: it is {given}", hint)
    return data


def read_rom(path: Path) -> bytes:
    """Any file that is offered as a ROM. No shell expands the ~ of a quoted path."""
    return read_bytes(Path(os.path.expanduser(path)), MAX_BYTES)  # noqa: PTH111 (it cannot raise)


def fingerprint(data: bytes) -> Fingerprint | None:
    """None unless the data has a Game Boy cartridge header."""
    if len(data) < _HEADER_END or data[_SIZE_CODE] > 8:
        return None
    if -sum(byte + 1 for byte in data[_TITLE:_CHECKSUM]) % 256 != data[_CHECKSUM]:
        return None
    name = data[_TITLE : _TITLE + 16].partition(b"\0")[0]
    title = "".join(chr(byte) for byte in name if 32 <= byte < 127).strip()
    return Fingerprint(title, len(data), sha256(data))


def is_truncated(data: bytes) -> bool:
    return fingerprint(data) is not None and len(data) < _size_in_header(data)


def identify(data: bytes) -> Profile | None:
    """The shipped profile whose ROM this is."""
    digest = sha256(data)
    return next((each for each in map(shipped_profile, SHIPPED) if each.rom.sha256 == digest), None)


def describe(data: bytes) -> tuple[str, str]:
    """What a file is, and what to do about it if that is plain."""
    if known := identify(data):
        return known.title, f"this ROM goes with `game: {known.name}`"
    if not data:
        return "empty", "copy the file again"
    for magic, name in _ARCHIVES.items():
        if data.startswith(magic):
            return name, "unpack it and give the .gb file inside"
    found = fingerprint(data)
    if found is None:
        return f"a file of {len(data):,} bytes with no Game Boy header", ""
    whole = _size_in_header(data)
    if len(data) > whole and (known := identify(data[:whole])):
        return f"{known.title} with {len(data) - whole:,} more bytes", f"keep its first {whole:,}"
    if is_truncated(data):
        given = f"a truncated image of '{found.title}', {len(data):,} of {whole:,} bytes"
        return given, "copy or dump the file again"
    return f"another image, titled '{found.title}', with SHA-256 {found.sha256}", ""


def _size_in_header(data: bytes) -> int:
    return 0x8000 << data[_SIZE_CODE]


def is_embedded(profile: Profile) -> bool:
    return profile.rom.sha256 in _embedded_images()


@cache
def _embedded_images() -> dict[str, bytes]:
    return {sha256(data): data for data in map(Path.read_bytes, EMBEDDED.glob("*.gb"))}


def _embedded(profile: Profile) -> bytes:
    if is_embedded(profile):
        return _embedded_images()[profile.rom.sha256]
    variable = f", or set {profile.rom.variable}" if profile.rom.variable else ""
    raise InputError(
        f"{profile.title} needs your own copy of its ROM; playaudit ships and downloads none",
        f"pass --rom FILE{variable}",
    )
