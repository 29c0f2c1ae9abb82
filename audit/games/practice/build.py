"""Build a cartridge image from a layout, the art and the C source, with SDCC."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path

from . import IMAGE, LAYOUT, SOURCE, BuildError
from .layout import Translator

IMAGE_BYTES = 32 * 1024
CODE_ADDRESS = 0x0200
VARIABLES_ADDRESS = 0xC200
ASSEMBLY = ["start", "video"]  # start comes first: it fixes the order of the linker's areas


def build(layout: Path = LAYOUT) -> bytes:
    """Return the image. The same sources and SDCC version give the same bytes."""
    try:
        translator = Translator(tomllib.loads(layout.read_text(encoding="utf-8-sig")))
        generated = translator.translate()
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError, BuildError) as error:
        raise BuildError(f"{layout}: {error}") from error

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paced = SOURCE.glob("paced/*.c") if translator.is_paced else ()
        for path in (*SOURCE.glob("*.[chs]"), *paced):
            shutil.copyfile(path, folder / path.name)
        for file, text in generated.items():
            (folder / file).write_text(text, encoding="ascii")
        return _compile(folder, translator.header)


def _compile(folder: Path, header: str) -> bytes:
    units = sorted(path.stem for path in folder.glob("*.c"))
    for unit in ASSEMBLY:
        _run(folder, "sdasgb", "-o", f"{unit}.rel", f"{unit}.s")
    for unit in units:
        _run(folder, "sdcc", "-msm83", "--opt-code-speed", "--Werror", "-c", f"{unit}.c")
    _run(
        folder,
        *("sdcc", "-msm83", "--no-std-crt0", "-o", "game.ihx"),
        *("--code-loc", hex(CODE_ADDRESS), "--data-loc", hex(VARIABLES_ADDRESS)),
        *(f"{unit}.rel" for unit in [*ASSEMBLY, *units]),
    )
    records = (folder / "game.ihx").read_text(encoding="ascii").split()
    size = max(int(record[3:7], 16) + int(record[1:3], 16) for record in records)
    if size > IMAGE_BYTES:
        raise BuildError(f"the game needs {size} bytes, and the cartridge holds {IMAGE_BYTES}")
    # -yN leaves the console maker's logo out of the header.
    _run(folder, "makebin", "-Z", "-yN", "-yn", header, "game.ihx", "game.gb")
    return (folder / "game.gb").read_bytes()


def _run(folder: Path, *command: str) -> None:
    if shutil.which(command[0]) is None:
        raise BuildError(f"{command[0]} was not found\nhint: install SDCC 4.2 (apt install sdcc)")
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode:
        raise BuildError(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit with 0 on success, 1 if --check finds a difference, and 2 if the build fails."""
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}.build", description=__doc__)
    parser.add_argument("--layout", type=Path, default=LAYOUT, metavar="FILE", help="a TOML layout")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="the image (default: the layout's shipped one)"
    )
    parser.add_argument("--check", action="store_true", help="compare with the image; do not write")
    options = parser.parse_args(arguments)
    if not options.out and options.layout.resolve().parent != LAYOUT.resolve().parent:
        parser.error("another layout needs --out, so that it does not replace a shipped image")
    out = options.out or IMAGE.with_stem(options.layout.stem)

    try:
        image = build(options.layout)
        if not options.check:
            out.write_bytes(image)
            print(f"wrote {out}")
        elif out.read_bytes() == image:
            print(f"{out} equals a rebuild")
        else:
            print(f"{out} differs from a rebuild", file=sys.stderr)
            print("hint: build without --check, with SDCC 4.2, to replace it", file=sys.stderr)
            return 1
    except (BuildError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
