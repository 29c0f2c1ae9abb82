"""Measures how quickly, and in how much memory, each reader refuses what is past its limits.

python scripts/benchmarks/limits.py [WORD]...

Each figure is of the whole command in a new process. Words choose the cases that have them.
"""

import bz2
import gzip
import io
import json
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

SECONDS, MEGABYTES = 1.0, 500
MIB = 1 << 20
HEAD = "name: x\nquestion: Why?\ngame: practice\nbudget: {actions: 5}\n"
RANDOM = HEAD + "agent: {kind: random}\n"
BUNDLE = Path(__file__).parents[2] / "tests" / "evidence" / "version-1"

Case = Callable[[], list[str]]
"""Writes its input in the working folder, and returns the command that reads it."""


def given(command: str, make: Callable[[], str | bytes]) -> Case:
    def case() -> list[str]:
        data = make()
        Path("input").write_bytes(data.encode() if isinstance(data, str) else data)
        return [*command.split(), "input"]

    return case


def buttons() -> list[str]:
    Path("buttons").write_bytes(b"a\n" * 9 * MIB)
    agent = "agent: {kind: script, file: buttons}\nassistance: [scripted]"
    return given("check", lambda: HEAD + agent)()


def in_run(name: str, make: Callable[[], bytes]) -> Case:
    def case() -> list[str]:
        from audit.running.experiment import load_variants
        from audit.running.lifecycle import create

        Path("input").write_text(RANDOM)
        create(load_variants(Path("input"))[0], 1, Path("run"))
        Path("run", name).parent.mkdir(parents=True, exist_ok=True)
        Path("run", name).write_bytes(make())
        return ["verify", str(Path("run", name).parent)]

    return case


def chained(body: bytes) -> bytes:
    from audit.base.hashing import sha256

    return b'{"hash":"%b","entry":%b}\n' % (sha256(b"0" * 64 + body).encode(), body)


def nested(depth: int, inside: bytes = b"") -> bytes:
    return b'{"kind":"checkpoint","a":' + b"[" * depth + inside + b"]" * depth + b"}"


def parquet(columns: dict, **options: object) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    options = {"compression": "zstd", "store_schema": False} | options
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def repeated(text: str, rows: int) -> object:
    import numpy as np
    import pyarrow as pa

    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [text])


def in_bundle(size: int, rows: int, understated: bool = False) -> Case:
    def case() -> list[str]:
        import pyarrow.parquet as pq

        from audit.evidence.bundle import layout, manifest, tables

        folder = shutil.copytree(BUNDLE, Path("bundle"))
        first, *others = tables.columns_of("decisions")
        cells = {first: repeated("0" * size, rows)} | dict.fromkeys(others, repeated("", rows))
        data = parquet(cells)
        if understated:  # the footer says that it is small
            group = pq.read_metadata(io.BytesIO(data)).row_group(0)
            for true in (group.total_byte_size, group.column(0).total_uncompressed_size):
                varint = bytes(2 * true >> 7 * n & 127 | 128 * (n < 4) for n in range(5))
                data = data.replace(b"\x16" + varint, b"\x16\x82\x80\x80\x80\0")
        (folder / "decisions.parquet").write_bytes(data)
        facts = manifest.read_manifest(folder)
        del facts["sha256"]
        for name in (layout.MANIFEST, layout.CHECKSUMS, layout.ENVELOPE, layout.PUBLIC_KEY):
            (folder / name).unlink()
        manifest.seal(folder, facts, None)
        return ["verify", "bundle"]

    return case


def zipped(count: int, size: int, method: int = zipfile.ZIP_DEFLATED) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for number in range(count):
            archive.writestr(str(number), bytes(size))
    return file.getvalue()


def zstd(data: bytes) -> bytes:
    import zstandard

    return zstandard.compress(data)


def arrow(size: int) -> bytes:
    import pyarrow as pa
    from pyarrow import feather

    feather.write_feather(pa.table({"a": ["." * size]}), file := io.BytesIO(), compression="zstd")
    return file.getvalue()


def layers(count: int) -> bytes:
    return gzip.compress(layers(count - 1)) if count else b"text"


def picture() -> bytes:
    from PIL import Image

    Image.new("1", (9000, 9000)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def aliases() -> str:
    lines = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
    return "a0: &a0 x\n" + "".join(lines)


CASES: dict[str, Case] = {
    "yaml size": given("check", lambda: "#" * 64 * MIB),
    "yaml nesting": given("check", lambda: "[" * 100_000),
    "yaml values": given("check", lambda: "".join(f"k{n}: 1\n" for n in range(10_001))),
    "yaml aliases": given("check", aliases),
    "yaml variants": given(
        "check", lambda: RANDOM + "variants:\n" + "".join(f"  v{n}:\n" for n in range(2000))
    ),
    "button list": buttons,
    "ledger line": in_run("ledger.jsonl", lambda: chained(nested(1, b"1," * 150 * MIB + b"1"))),
    "ledger nesting": in_run("ledger.jsonl", lambda: chained(nested(MIB))),
    "seal size": in_run("seal.json", lambda: b" " * 64 * MIB),
    "seal nesting": in_run("seal.json", lambda: nested(800, b"1," * 200_000 + b"1")),
    "manifest nesting": in_run("checkpoints/000000/manifest.json", lambda: nested(MIB)),
    "table rows": in_bundle(1, 5_000_001),
    "table dictionary": in_bundle(4000, 300_000),
    "table page": in_bundle(300 * MIB, 1),
    "table page, understated": in_bundle(300 * MIB, 1, understated=True),
    "guard layers": given("guard", lambda: layers(50)),
    "guard gzip": given("guard", lambda: gzip.compress(b"some text\n" * MIB) * 30),
    "guard bzip2": given("guard", lambda: bz2.compress(bytes(16 * MIB)) * 64),
    "guard xz": given("guard", lambda: lzma.compress(bytes(16 * MIB), preset=0) * 64),
    "guard zstd": given("guard", lambda: zstd(bytes(16 * MIB)) * 64),
    "guard zip": given("guard", lambda: zipped(20, 16 * MIB)),
    "guard zip of bzip2": given("guard", lambda: zipped(1, 300 * MIB, zipfile.ZIP_BZIP2)),
    "guard zip members": given("guard", lambda: zipped(200_001, 1, zipfile.ZIP_STORED)),
    "guard tar members": given("guard", lambda: tarfile.TarInfo("a").tobuf() * 200_001),
    "guard parquet page": given("guard", lambda: parquet({"a": ["." * 300 * MIB]})),
    "guard parquet dictionary": given("guard", lambda: parquet({"a": repeated("." * MIB, 2000)})),
    "guard arrow": given("guard", lambda: arrow(300 * MIB)),
    "guard pixels": given("guard", picture),
}


def measure(name: str) -> bool:
    """The input is made by another process, since a child's peak memory starts at its parent's."""
    with tempfile.TemporaryDirectory() as home:
        maker = [sys.executable, Path(__file__).resolve(), "--make", name]
        command = json.loads(subprocess.check_output(maker, cwd=home))
        began = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "audit", *command],
            cwd=home,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            said = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    refused = status != 0 and "Traceback" not in said
    met = refused and seconds < SECONDS and megabytes < MEGABYTES
    why = next((line for line in said.splitlines() if line.endswith("]")), said.partition("\n")[0])
    verdict = "ok" if met else "MISSED"
    print(f"{name:<25}{seconds:5.2f} s{megabytes:6.0f} MB  {verdict:<7}{why[-90:]}", flush=True)
    return met


def main(words: list[str]) -> int:
    if words[:1] == ["--make"]:
        print(json.dumps(CASES[words[1]]()))
        return 0
    names = [name for name in CASES if not words or any(word in name for word in words)]
    return int(sum(map(measure, names)) < len(names))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
