"""Deciding from its content what a blob is, and so how to look at it."""

import re
from collections.abc import Callable
from typing import TypeVar

from audit.guard import cartridges, compression, credentials, tables, text, training
from audit.guard.blob import Blob, Contents
from audit.guard.rules import Hit, Rule

_T = TypeVar("_T")


# These three import late, since most commits hold no archive and no picture.
def _zip(blob: Blob) -> Contents:
    from audit.guard.archives import zip_members

    return zip_members(blob)


def _tar(blob: Blob) -> Contents:
    from audit.guard.archives import tar_members

    return tar_members(blob)


def _picture(blob: Blob) -> Contents:
    from audit.guard.images import picture

    return picture(blob)


_OPENERS: dict[bytes, Callable[[Blob], Contents]] = {
    rb"PK(?:\x03\x04|\x05\x06|\x07\x08)": _zip,
    rb".{257}ustar(?:\x0000|  \0)|[^\0].{98}\0(?:[0-7 ]{6,7}[ \0]{1,2}){3}": _tar,
    rb"\x1f\x8b\x08[\0-\x1f]": compression.gzip,
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": compression.bzip2,
    rb"\xfd7zXZ\0|\x5d\0\0..(?:\xff{8}|....\0{4})\0": compression.xz,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": compression.zstd,
    rb"%PDF-\d": compression.pdf_streams,
    rb"PAR1[\x15\x16]": tables.parquet,
    rb"ARROW1\0\0": tables.arrow,
    rb"SQLite format 3\0": tables.sqlite,
    rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff[\xdb\xe0-\xef\xfe]\0|\xff\xd8\xff\xe1..(?:Exif|http)"
    rb"|GIF8[79]a.[\0-\x1f]|BM.{4}\0{4}..\0\0[\x0c-\x7c]\0\0\0|RIFF....WEBP|II\*\0|MM\0\*"
    rb"|P[56]\s\d+\s\d+\s255\s|....ftypavi[fs]|qoif\0\0": _picture,
}
_VIDEOS = {
    rb"\0\0..(?:ftyp(?!M4A|hei|mif1|crx)|moov|mdat)": "an MP4 or QuickTime video",
    rb"\x1a\x45\xdf\xa3.{0,60}(?:webm|matroska)": "a WebM or Matroska video",
    rb"RIFF....AVI ": "an AVI video",
    rb"FLV\x01[\x01\x05]\0": "a Flash video",
    rb"OggS\0.{23,200}(?:\x80theora|fishead)": "an Ogg video",
    rb"\0\0\x01[\xba\xb3]|\x47\x40[\0\x11].{185}(?:\x47.{187}){4}": "an MPEG video",
    rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11": "a Windows Media video",
    rb"YUV4MPEG2 W\d": "a raw video",
}
_CLOSED = {
    rb"7z\xbc\xaf\x27\x1c": "a 7-Zip archive",
    rb"Rar!\x1a\x07": "a RAR archive",
    rb"\x04\x22\x4d\x18[\x40-\x7f]": "LZ4 data",
    rb"LZIP\x01": "lzip data",
    rb"\xff\x06\0\0sNaPpY": "Snappy data",
    rb"MSCF\0\0\0\0": "a cabinet archive",
    rb"PACK\0\0\0[\x02\x03]|# v[23] git bundle\n": "a git pack or bundle",
    rb".{8}DUCK.\0\0\0": "a DuckDB database",
    rb"PARE.\0\0\0": "an encrypted Parquet file",
    rb"Salted__|age-encryption\.org/v1\n|\0GITCRYPT\0": "encrypted data",
    rb"\0\0..ftyp(?:hei|mif1)": "a HEIF picture",
    rb"version https://git-lfs\S+\r?\noid sha256:": "a Git LFS pointer to absent content",
}
_ZLIB_HEADERS = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_ZIP_END = b"PK\x05\x06"


def _matcher(table: dict[bytes, _T]) -> Callable[[bytes], _T | None]:
    """A function from the start of some content to the value of the first signature it has."""
    pattern = re.compile(b"|".join(b"(%s)" % signature for signature in table), re.DOTALL)
    values = list(table.values())

    def find(head: bytes) -> _T | None:
        match = pattern.match(head)
        return values[match.lastindex - 1] if match and match.lastindex else None

    return find


_opener = _matcher(_OPENERS)
_video = _matcher(_VIDEOS)
_closed = _matcher(_CLOSED)


def contents(blob: Blob) -> Contents:
    """What is wrong with a blob itself, and the parts inside it."""
    head = blob.head
    opener = _opener(head)
    if head.startswith(_ZLIB_HEADERS) and compression.is_deflate(head):
        opener = compression.deflate
    hit = None if opener else _recognise(blob)
    if opener:
        yield from opener(blob)
    elif hit:
        yield hit
    else:
        yield from text.contents(blob)
    if not hit and opener in (None, _picture) and _ends_like_zip(blob):
        from audit.guard.archives import appended_zip

        with blob.seekable() as file:
            yield from appended_zip(file)


def _recognise(blob: Blob) -> Hit | None:
    if hit := cartridges.recognise(blob) or training.recognise(blob):
        return hit
    if video := _video(blob.head):
        return Hit(Rule.RECORDING, video)
    if closed := _closed(blob.head):
        return Hit(Rule.UNREADABLE, f"{closed}, which the guard cannot open")
    return credentials.recognise_key(blob) or cartridges.recognise_save(blob)


def _ends_like_zip(blob: Blob) -> bool:
    if blob.whole:
        return _ZIP_END in blob.head[-1024:]
    if not blob.path:
        return False
    with blob.path.open("rb") as file:
        file.seek(-1024, 2)
        return _ZIP_END in file.read()
