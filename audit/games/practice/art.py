"""Text art to Game Boy tiles."""

from . import SOURCE, BuildError

Drawing = list[str]
"""Rows of shades."""

SHADES = ".-+#"


def read_drawings(name: str) -> dict[str, Drawing]:
    """Read an art file, in which a line `= a b` names the drawings side by side below it."""
    drawings: dict[str, Drawing] = {}
    names: list[str] = []
    lines = (SOURCE / "art" / name).read_text(encoding="utf-8").splitlines()
    for number, line in enumerate(lines, 1):
        parts = line.split()
        if not parts or line.startswith(";"):
            continue
        if parts[0] == "=":
            names = parts[1:]
            drawings.update({key: [] for key in names})
            continue
        if len(parts) != len(names) or set("".join(parts)) - set(SHADES):
            raise BuildError(f"{name}:{number}: expected {len(names)} runs of the shades {SHADES}")
        for key, row in zip(names, parts, strict=True):
            if drawings[key] and len(row) != len(drawings[key][0]):
                raise BuildError(f"{name}:{number}: this row of {key} differs in width")
            drawings[key].append(row)
    return drawings


def read_squares(name: str) -> dict[str, Drawing]:
    """Read drawings of 16x16 pixels, repeating those of 8x8 and mirroring those of 8x16."""
    squares = {}
    for key, rows in read_drawings(name).items():
        size = (len(rows[0]) if rows else 0, len(rows))
        if size == (8, 8):
            squares[key] = [row * 2 for row in rows] * 2
        elif size == (8, 16):
            squares[key] = [row + row[::-1] for row in rows]
        elif size == (16, 16):
            squares[key] = rows
        else:
            raise BuildError(f"{name}: {key} is {size[0]}x{size[1]}, not 8x8, 8x16 or 16x16")
    return squares


def read_font() -> dict[str, Drawing]:
    """Read the glyphs, padded to 8x8 pixels."""
    glyphs: dict[str, Drawing] = {" ": [], **read_drawings("font.txt")}
    return {
        key: [row.center(8, ".") for row in rows] + ["." * 8] * (8 - len(rows))
        for key, rows in glyphs.items()
    }


def enlarge(drawing: Drawing) -> Drawing:
    """Double a drawing's size, rounding its corners by the Scale2x rule."""

    def shade(x: int, y: int) -> str:
        return drawing[y][x] if 0 <= y < len(drawing) and 0 <= x < len(drawing[0]) else "."

    def quarter(x: int, y: int, dx: int, dy: int) -> str:
        beside = shade(x + dx, y)
        corner = beside == shade(x, y + dy) and beside not in (shade(x - dx, y), shade(x, y - dy))
        return beside if corner else shade(x, y)

    return [
        "".join(quarter(x, y, dx, dy) for x in range(len(row)) for dx in (-1, 1))
        for y, row in enumerate(drawing)
        for dy in (-1, 1)
    ]


def title_letter(glyph: Drawing) -> Drawing:
    """Make a cell of a glyph: twice the size, with a shadow."""
    large = enlarge(glyph)
    shadow = ["." * 16] * 2 + [".." + row[:-2].replace("#", "-") for row in large[:-2]]
    return [
        "".join(back if front == "." else front for front, back in zip(*rows, strict=True))
        for rows in zip(large, shadow, strict=True)
    ]


def tiles(drawing: Drawing) -> list[bytes]:
    """Cut a drawing into tiles of two bit planes, in reading order."""
    return [
        bytes(
            sum(
                (SHADES.index(shade) >> plane & 1) << 7 - x
                for x, shade in enumerate(row[left:][:8])
            )
            for row in drawing[top : top + 8]
            for plane in (0, 1)
        )
        for top in range(0, len(drawing), 8)
        for left in range(0, len(drawing[0]), 8)
    ]
