"""Opening zip and tar archives. Nothing is extracted, so members' names can do no harm."""

import stat
import tarfile
import zipfile
from collections.abc import Iterator
from copy import copy
from typing import IO

from audit.guard import compression, private_paths, training
from audit.guard.blob import Blob, Contents, Part, Promise, chunks_of
from audit.guard.rules import Hit, Rule
from audit.guard.text import redact

_ZIP_MARK = b"PK\x01\x02"
_CROWDED = 256  # files in a tar's first megabyte


def zip_members(blob: Blob) -> Contents:
    with blob.seekable() as file:
        yield from _zip_members(file)


def appended_zip(file: IO[bytes]) -> Contents:
    """The members of a zip that follows other content, as in a self-extracting program."""
    try:
        zipfile.ZipFile(file).close()
    except (zipfile.BadZipFile, ValueError, OSError, NotImplementedError):
        return  # the end marker was there by chance
    yield from _zip_members(file)


def tar_members(blob: Blob) -> Contents:
    if _tar_files(blob.head) < _CROWDED:
        yield from _tar_members(blob.stream())
        return
    with blob.seekable() as file:  # counting the headers is far quicker than reading them
        yield Promise(members=sum(map(_tar_files, chunks_of(file))))
        file.seek(0)
        yield from _tar_members(file)


def _tar_files(chunk: bytes) -> int:
    """How many of its blocks are the header of a plain file."""
    blocks = range(0, len(chunk), tarfile.BLOCKSIZE)
    return sum(chunk.startswith(b"ustar", at + 257) and chunk[at + 156] in b"0\0" for at in blocks)


def _tar_members(stream: IO[bytes]) -> Contents:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            yield from _named(member.name)
            if member.issym() or member.islnk():
                yield from _link(member.name, member.linkname.encode(errors="replace"))
            elif member.isreg() and (file := archive.extractfile(member)):
                yield Part(member.name, chunks_of(file), member.name)
        # tarfile takes a damaged header for the end of the archive.
        if archive.fileobj and any(chunk.strip(b"\0") for chunk in chunks_of(archive.fileobj)):
            raise tarfile.ReadError("a header is damaged, or data follows the end")


def _zip_members(file: IO[bytes]) -> Contents:
    file.seek(0)  # counting the directory's marks is far quicker than reading it
    marks, edge = 0, b""
    for chunk in chunks_of(file):
        marks += chunk.count(_ZIP_MARK) + (_ZIP_MARK in edge + chunk[:3])
        edge = chunk[-3:]
    yield Promise(members=marks)
    with zipfile.ZipFile(file) as archive:
        if hit := training.recognise_zip(set(archive.namelist())):
            yield hit
            return
        members = archive.infolist()
        yield Promise(sum(member.file_size for member in members))
        comments = b"\n".join([archive.comment, *(member.comment for member in members)]).strip()
        if comments:
            yield Part("comments", [comments], unit="line")
        for member in members:
            name = member.filename
            yield from _named(name)
            if member.flag_bits & 1:
                yield Hit(Rule.UNREADABLE, f"{redact(name)} is encrypted")
            elif stat.S_ISLNK(member.external_attr >> 16):
                yield from _link(name, next(_zip_chunks(archive, member), b""))
            elif member.file_size:
                yield Part(name, _zip_chunks(archive, member), name)


def _zip_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    if member.compress_type == zipfile.ZIP_BZIP2:  # a few kilobytes of it can hold gigabytes
        packed = copy(member)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
        del packed.CRC  # it is that of the unpacked bytes, and bzip2 has its own
        with archive.open(packed) as file:
            yield from compression.bzip2_chunks(Blob(chunks_of(file)))
        return
    with archive.open(member) as file:
        if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            yield from chunks_of(file)
        else:  # zipfile unpacks all that it reads of these at once
            yield from iter(lambda: file.read(4096), b"")


def _named(name: str) -> Iterator[Hit]:
    for _, hit in private_paths.find(name.encode(errors="replace")):
        yield hit._replace(message=f"a member's name is {hit.message}")


def _link(name: str, target: bytes) -> Iterator[Hit]:
    if hit := private_paths.judge_link(target):
        yield hit._replace(message=f"{redact(name)} is {hit.message}")
