"""Measures how quickly, and in how much memory, each reader refuses what is past its limits.

python scripts/benchmarks/limits.py [WORD]...

Each figure is of the whole command in a new process, with the package byte-compiled, as pip
installs it. The process is ended at 2 GiB of data or 20 s of processor time. Words choose the
cases that have them.
"""

import argparse
import bz2
import compileall
import gzip
import io
import lzma
import os
import pickle
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from audit.base.files import PACKAGE

SECONDS, MEGABYTES = 1, 500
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


def a_run() -> str:
    from audit.runner.lifecycle import create
    from audit.studies.variants import load_variants

    Path("input").write_text(RANDOM)
    create(load_variants(Path("input"))[0], 1, Path("run"))
    return "run"


def in_run(name: str, make: Callable[[], bytes]) -> Case:
    def case() -> list[str]:
        Path(a_run(), name).write_bytes(make())
        return ["verify", "run"]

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


def in_bundle(size: int, rows: int, understated: bool = False, table: str = "decisions") -> Case:
    def case() -> list[str]:
        import numpy as np
        import pyarrow.parquet as pq

        from audit.bundle import layout, manifest, tables

        folder = shutil.copytree(BUNDLE, Path("bundle"))
        first, *others = tables.columns_of(table)
        cells = {first: repeated("0" * size, rows)} | dict.fromkeys(others, repeated("", rows))
        numbers = {"number": np.int64, "step": np.int64, "value": np.float64}
        data = parquet(cells | {k: np.zeros(rows, t) for k, t in numbers.items() if k in cells})
        if understated:  # the footer says that it is small
            group = pq.read_metadata(io.BytesIO(data)).row_group(0)
            for true in (group.total_byte_size, group.column(0).total_uncompressed_size):
                varint = bytes(2 * true >> 7 * n & 127 | 128 * (n < 4) for n in range(5))
                assert b"\x16" + varint in data
                data = data.replace(b"\x16" + varint, b"\x16\x82\x80\x80\x80\0")
        (folder / f"{table}.parquet").write_bytes(data)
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


def long_line() -> list[str]:
    command = in_run("ledger.jsonl", lambda: b"")()
    os.truncate("run/ledger.jsonl", 1 << 30)
    return command


def logged(call: str) -> Case:
    def case() -> list[str]:
        Path("input").write_text(HEAD + "agent: {kind: external}")
        huge("input.mp4", "")()
        catch = "except audit.AuditError as error: exit(error.message + error.hint)"
        return ["-c", f"import audit\ntry: audit.start('input').{call}\n{catch}"]

    return case


def deep_manifest() -> list[str]:
    Path("checkpoint").mkdir()
    Path("checkpoint/manifest.json").write_bytes(nested(MIB))
    return ["verify", "checkpoint"]


def huge(name: str, command: str, prepare: Callable[[], object] = lambda: None) -> Case:
    """A file of 9 GiB, which takes no room on the disk."""

    def case() -> list[str]:
        prepare()
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
        os.truncate(name, 9 << 30)
        return command.split()

    return case


def a_bundle() -> None:
    shutil.copytree(BUNDLE, "bundle")


def a_pickle() -> None:
    Path("input").write_bytes(pickle.dumps(list(range(99))))


def own_learner() -> None:
    Path("input").write_text(HEAD + "agent: {kind: custom, class: 'own:Own'}")


def noted(command: str, words: list[str]) -> Case:
    return lambda: [command, a_run(), *words]


def typed(make: Callable[[], str]) -> Case:
    return given("check", make)


def guarded(make: Callable[[], bytes]) -> Case:
    return given("guard", make)


def crowded_tar() -> bytes:
    return tarfile.TarInfo("a").tobuf() * 200_001


TOO_LARGE, REWRITTEN, EXPANDS = "larger than the limit", "not the JSON", "expands to more than"
PAGE, CROWDED = "a page unpacks to more than", "more than 200,000 files"

# Each with the words that its refusal must have.
CASES: dict[str, tuple[str, Case]] = {
    "yaml size": (TOO_LARGE, typed(lambda: "#" * 64 * MIB)),
    "yaml nesting": ("20 levels", typed(lambda: "[" * 100_000)),
    "yaml values": ("10,000 keys", typed(lambda: "- 1\n" * 30_000)),
    "yaml keys": ("10,000 keys", typed(lambda: "".join(f"k{n}: 1\n" for n in range(10_001)))),
    "yaml aliases": ("aliases expanded", typed(aliases)),
    "yaml aliased text": ("characters", typed(lambda: f"- &a {'x' * 60_000}\n" + "- *a\n" * 9000)),
    "yaml variants": (
        "200 variants",
        typed(lambda: RANDOM + "variants:\n" + "".join(f"  v{n}:\n" for n in range(2000))),
    ),
    "button list": (TOO_LARGE, buttons),
    "own code": (TOO_LARGE, huge("own.py", "check input", own_learner)),
    "benchmark file": (TOO_LARGE, huge("input", "benchmark run input")),
    "agents file": (TOO_LARGE, huge("agents.yaml", "serve --port 0")),
    "decision draft": (TOO_LARGE, huge("input", "decide --file input")),
    "decision entry": ("edited", huge(f"decisions/0001-a-{'0' * 12}.md", "verify decisions")),
    "references": (TOO_LARGE, huge("input", "compare bundle --references input", a_bundle)),
    "exceptions": (TOO_LARGE, huge(".audit-guard.yaml", "guard input", a_pickle)),
    "key": (TOO_LARGE, huge("input", "verify bundle --key input", a_bundle)),
    "rom": (TOO_LARGE, huge("input", "smoke-test --rom input")),
    "imported csv": (TOO_LARGE, huge("monitor.csv", "import monitor.csv")),
    "tags": ("100", noted("tag", [f"tag{n}" for n in range(101)])),
    "note": ("5,000", noted("note", ["x" * 5001])),
    "logged video": (TOO_LARGE, logged("log_video('a', 'input.mp4')")),
    "logged text": ("1,000,000 characters", logged("log_text('a', 'x' * 10**7)")),
    "bundle manifest": (TOO_LARGE, huge("bundle/manifest.json", "verify bundle", a_bundle)),
    "bundle checksums": (TOO_LARGE, huge("bundle/SHA256SUMS", "verify bundle", a_bundle)),
    "ledger line": ("longer than the limit", long_line),
    "ledger nesting": ("holds no entry", in_run("ledger.jsonl", lambda: chained(nested(MIB)))),
    "seal size": (TOO_LARGE, in_run("seal.json", lambda: b" " * 64 * MIB)),
    "seal nesting": (REWRITTEN, in_run("seal.json", lambda: nested(800, b"1," * 200_000 + b"1"))),
    "manifest nesting": (REWRITTEN, deep_manifest),
    "table rows": ("5,000,000 rows", in_bundle(1, 5_000_001)),
    "table dictionary": ("it unpacks to more than", in_bundle(4000, 300_000)),
    "table page": (PAGE, in_bundle(129 * MIB, 1)),
    "table page, understated": (PAGE, in_bundle(300 * MIB, 1, understated=True)),
    "metrics page": (PAGE, in_bundle(129 * MIB, 1, table="metrics")),
    "guard layers": ("10 layers", guarded(lambda: layers(50))),
    "guard gzip": (EXPANDS, guarded(lambda: gzip.compress(b"some text\n" * MIB) * 30)),
    "guard bzip2": (EXPANDS, guarded(lambda: bz2.compress(bytes(16 * MIB)) * 64)),
    "guard xz": (EXPANDS, guarded(lambda: lzma.compress(bytes(16 * MIB), preset=0) * 64)),
    "guard zstd": (EXPANDS, guarded(lambda: zstd(bytes(16 * MIB)) * 64)),
    "guard zip": (EXPANDS, guarded(lambda: zipped(8, 16 * MIB))),
    "guard zip of bzip2": (EXPANDS, guarded(lambda: zipped(1, 100 * MIB, zipfile.ZIP_BZIP2))),
    "guard zip members": (CROWDED, guarded(lambda: zipped(200_001, 1, zipfile.ZIP_STORED))),
    "guard tar members": (CROWDED, guarded(crowded_tar)),
    "guard parquet page": (EXPANDS, guarded(lambda: parquet({"a": ["." * 100 * MIB]}))),
    "guard parquet dictionary": (
        EXPANDS,
        guarded(lambda: parquet({"a": repeated("." * MIB, 2000)})),
    ),
    "guard arrow": (EXPANDS, guarded(lambda: arrow(100 * MIB))),
    "guard pixels": ("pixels", guarded(picture)),
}


def make(name: str, home: str) -> list[str]:
    os.chdir(home)
    return CASES[name][1]()


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def measure(name: str, maker: Executor) -> bool:
    """The input is made by another process, since a child's peak memory starts at its parent's."""
    with tempfile.TemporaryDirectory() as home:
        command = maker.submit(make, name, home).result()
        began = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, *(() if command[0] == "-c" else ("-m", "audit")), *command],
            cwd=home,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=cap,
        ) as process:
            said = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    processor = usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    refused = status != 0 and CASES[name][0] in said and "Traceback" not in said
    met = refused and seconds < SECONDS and megabytes < MEGABYTES
    print(
        f"{name}: {seconds:.2f} s, {processor:.2f} s of processor time, {megabytes:.0f} MB "
        f"(target: refused in under {SECONDS} s and {MEGABYTES} MB) {'met' if met else 'MISSED'}",
        flush=True,
    )
    if not refused:
        print(f"  it was not refused for {CASES[name][0]!r}: {said[-500:]}")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("words", nargs="*", metavar="WORD")
    words = parser.parse_args().words
    if not (names := [name for name in CASES if not words or any(w in name for w in words)]):
        parser.error(f"no case has such a word; they are {'; '.join(CASES)}")
    compileall.compile_dir(PACKAGE, quiet=2)
    with ProcessPoolExecutor(1, get_context("spawn")) as maker:
        return int(sum(measure(name, maker) for name in names) < len(names))


if __name__ == "__main__":
    sys.exit(main())
