"""Unsafe samples, built as the tests run, so that this repository holds none."""

import io
import random
import string
import subprocess
import tarfile
import zipfile
from functools import cache

import numpy as np
from PIL import Image

ALPHANUMERIC = string.ascii_letters + string.digits
PERSON = "mkowalski"


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def characters(count, alphabet=ALPHANUMERIC, seed=0):
    return "".join(random.Random(seed).choices(alphabet, k=count))


def token(seed=0):
    return "ghp_" + characters(36, seed=seed)


def home(*parts, separator="/"):
    return separator.join([*parts, PERSON, "work", "notes.txt"])


def rom(colour=False, seed=0):
    """A valid cartridge that draws nothing and loops for ever."""
    data = bytearray(noise(0x8000, seed))
    data[0x100:0x152] = b"\0\xc3\x50\x01" + bytes(0x4C) + b"\x18\xfe"
    data[0x134:0x13A] = b"SAMPLE"
    data[0x143] = 0x80 * colour
    data[0x14D] = -sum(data[0x134:0x14D]) - 25 & 0xFF
    return bytes(data)


def advance_rom():
    data = bytearray(noise(0x10000))
    data[:4] = b"\x2e\0\0\xea"
    data[0xA0:0xC0] = b"SAMPLE".ljust(18, b"\0") + b"\x96" + bytes(13)
    data[0xBD] = -sum(data[0xA0:0xBD]) - 0x19 & 0xFF
    return bytes(data)


@cache
def screen(seed=0):
    """A four-shade picture made of a few repeated tiles."""
    generator = np.random.default_rng(seed)
    tiles = generator.integers(0, 4, (12, 8, 8))
    tiles[:5] = 0
    shades = tiles[generator.integers(0, 12, (18, 20))].swapaxes(1, 2).reshape(144, 160)
    return Image.fromarray(np.array([255, 153, 85, 0], np.uint8)[shades]).convert("RGB")


def saved(image, form="PNG", **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    """With no time of day in it, so that whatever it is packed into is the same every time."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return file.getvalue()


def tarred(members):
    """Bytes make a file, and text a link."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.SYMTYPE, data, b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def git(*arguments, check=True):
    command = ["git", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=check)


def commit(message="Add files"):
    git("add", "--all")
    git("commit", "--quiet", "--message", message)
    return git("rev-parse", "HEAD").stdout.strip()
