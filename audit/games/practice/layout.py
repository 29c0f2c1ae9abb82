"""A layout, checked and turned into C data. `source/game.h` declares the shapes it fills."""

import textwrap
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from . import BuildError, art

Table = dict[str, Any]

OPCODES = [
    *("end", "say", "set", "if", "unless", "warp", "give", "take"),
    *("pay", "badge", "heal", "choose", "wild", "duel", "fame"),
]
PACED_OPCODES = ["ask", "wait"]
WEATHER = ["sun", "rain", "bolt"]
NAMED_SPRITES = ["hero_down", "hero_up", "hero_left", "parcel", "heart"]
PRINTABLE = set("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 !?.,':-/")
LINE_LENGTH = 18
MAX_MAP_SIZE = 64
MAX_THINGS = 16
MAX_PEOPLE = 6
MAX_CELLS = 64
FIRST_PICTURE_TILE = 64
FIRST_CELL_TILE = 112
NONE = 0xFF


def paginate(text: str) -> list[str]:
    """Split text into pages of two lines. Each line of the text starts a new page."""
    pages = []
    for paragraph in text.upper().splitlines():
        lines = textwrap.wrap(paragraph, LINE_LENGTH)
        pages += ["\n".join(lines[i : i + 2]) for i in range(0, len(lines), 2)]
    return pages


def warp_script(warp: Table) -> list[Table]:
    """Return the script that a warp abbreviates."""
    guard = [{"unless": warp["needs"], "then": warp.get("else")}] if "needs" in warp else []
    return [*guard, {"warp": warp["to"]}]


def _table(value: Any, where: str, required: str = "", optional: str | None = None) -> Table:
    """Check a table's keys. Without `optional`, any further key is allowed."""
    if not isinstance(value, dict):
        raise BuildError(f"{where}: expected a table, found {value!r}")
    for key in required.split():
        if key not in value:
            raise BuildError(f"{where}: {key!r} is missing")
    if optional is not None:
        for key in value:
            _index(key, f"{required} {optional}".split(), "key", where)
    return value


def _list(value: Any, where: str, length: int | None = None) -> list[Any]:
    if not isinstance(value, list) or length not in (None, len(value)):
        size = "" if length is None else f" of {length}"
        raise BuildError(f"{where}: expected a list{size}, found {value!r}")
    return value


def _number(value: Any, low: int, high: int, where: str) -> int:
    if type(value) is not int or not low <= value <= high:
        raise BuildError(f"{where}: expected a whole number from {low} to {high}, found {value!r}")
    return value


def _index(name: Any, names: Collection[str], kind: str, where: str) -> int:
    if not isinstance(name, str) or name not in names:
        raise BuildError(f"{where}: unknown {kind} {name!r}; there are: {', '.join(names)}")
    return list(names).index(name)


def _text(value: Any, where: str) -> str:
    if not isinstance(value, str):
        raise BuildError(f"{where}: expected text, found {value!r}")
    if missing := set(value.upper()) - PRINTABLE - {"\n"}:
        raise BuildError(f"{where}: the font has no {min(missing)!r}")
    return value.upper()


def _at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise BuildError(f"{what}: there are {count}, and room for {limit}")


def _word(number: int) -> list[int]:
    return list(number.to_bytes(2, "little"))


def _braces(values: Iterable[object]) -> str:
    return "{" + (", ".join(map(str, values)) or "0") + "}"


def _string(text: str) -> str:
    # "??" would start a trigraph.
    return '"' + text.replace("\n", "\\n").replace("?", "\\?") + '"'


class Translator:
    """Checks one layout and makes the generated C source and header."""

    def __init__(self, layout: Table) -> None:
        _table(layout, "layout", "header legend maps scripts", "events items creatures paced")
        self.header = _text(layout["header"], "header")
        _at_most(len(self.header), 15, "header: characters")
        self.is_paced = layout.get("paced") is True
        self._opcodes = OPCODES + PACED_OPCODES * self.is_paced
        self._events = _table(layout.get("events", {}), "events")
        self._items = _table(layout.get("items", {}), "items")
        self._creatures = _table(layout.get("creatures", {}), "creatures")
        self._maps = _table(layout["maps"], "maps", "title")
        self._scripts = dict(_table(layout["scripts"], "scripts", "start lost"))
        legend = _table(layout["legend"], "legend", "open solid", "")
        self._solid = _table(legend["solid"], "legend.solid")
        self._legend = {**_table(legend["open"], "legend.open"), **self._solid}
        if both := legend["open"].keys() & self._solid.keys():
            raise BuildError(f"legend: {min(both)!r} is both open and solid")
        self._cells = [*self._legend.values(), *WEATHER, "cursor"]
        self._people = art.read_squares("people.txt")
        self._rows = {name: self._read_rows(name) for name in self._maps}
        self._pages: list[str] = []
        self._lines = ['#include "game.h"']

    def translate(self) -> Mapping[str, str]:
        """Return the generated files by name."""
        self._emit_tiles()
        self._emit_creatures()
        self._array("const Map maps", [self._map(*entry) for entry in enumerate(self._maps)])
        self._emit_scripts()
        constants = {
            **{f"OP_{name}": number for number, name in enumerate(self._opcodes)},
            **{f"CELL_{name}": self._cells.index(name) for name in [*WEATHER, "cursor"]},
            **{f"SPRITE_{name}": self._sprite(name, "people.txt") for name in NAMED_SPRITES},
            **{f"SCRIPT_{name}": self._script(name, "scripts") for name in ("start", "lost")},
            "MAP_TITLE": list(self._maps).index("title"),
            "MAX_MAP_SIZE": MAX_MAP_SIZE,
            "MAX_THINGS": MAX_THINGS,
            "FIRST_PICTURE_TILE": FIRST_PICTURE_TILE,
        }
        if self.is_paced:
            ledge = self._cells.index("ledge") if "ledge" in self._solid.values() else NONE
            constants |= {"PACED": 1, "CELL_LEDGE": ledge}
        return {
            "data.h": "".join(f"#define {key.upper()} {n}\n" for key, n in constants.items()),
            "data.c": "\n".join(self._lines) + "\n",
        }

    def _array(self, declaration: str, values: Iterable[object]) -> str:
        self._lines.append(f"{declaration}[] = {_braces(values)};")
        return declaration.split()[-1]

    def _picture(self, name: str, drawing: art.Drawing) -> str:
        return self._array(f"static const u8 {name}", b"".join(art.tiles(art.enlarge(drawing))))

    def _emit_tiles(self) -> None:
        font = art.read_font()
        drawings = art.read_squares("cells.txt")
        weather = [self._picture(f"weather_{name}", drawings[name]) for name in WEATHER]
        self._array("const u8 *const weather_pictures", weather)

        drawings |= {f"letter {key}": art.title_letter(font[key]) for key in font if key.isalnum()}
        for name in self._cells:
            _index(name, drawings, "drawing", "legend")
        _at_most(len(self._cells), MAX_CELLS, "legend: cells")
        used = [tile for name in self._cells for tile in art.tiles(drawings[name])]
        distinct = list(dict.fromkeys(used))
        _at_most(len(distinct), 256 - FIRST_CELL_TILE, "legend: distinct tiles")
        self._array("const u8 cell_tiles", (FIRST_CELL_TILE + distinct.index(t) for t in used))
        self._array("const u8 cell_is_solid", (int(key in self._solid) for key in self._legend))

        glyphs = [art.tiles(font.get(chr(32 + i), font[" "]))[0] for i in range(FIRST_PICTURE_TILE)]
        background = b"".join(glyphs).ljust(16 * FIRST_CELL_TILE, b"\0") + b"".join(distinct)
        self._array("const u8 background_tiles", background.ljust(4096, b"\0"))

        # A hardware sprite is 8x16, so the left half's two tiles come first.
        _at_most(len(self._people), 32, "people.txt: drawings")
        halves = (art.tiles(rows)[i] for rows in self._people.values() for i in (0, 2, 1, 3))
        self._array("const u8 sprite_tiles", b"".join(halves).ljust(2048, b"\0"))

    def _emit_creatures(self) -> None:
        drawings = art.read_squares("creatures.txt")
        records = []
        for number, (name, creature) in enumerate(self._creatures.items()):
            where = f"creatures.{name}"
            _table(creature, where, "art level hp power", "")
            _at_most(len(name), 8, f"{where}: characters in the name")
            _index(creature["art"], drawings, "drawing", where)
            picture = self._picture(f"creature_{number}", drawings[creature["art"]])
            stats = [_number(creature[k], 1, 99, f"{where}.{k}") for k in ("level", "hp", "power")]
            records.append(_braces([_string(_text(name, where)), picture, *stats]))
        self._array("const Creature creatures", records or ["{0}"])

    def _read_rows(self, name: str) -> list[str]:
        where = f"maps.{name}"
        table = _table(self._maps[name], where, "id border rows", "warps people signs wild")
        rows = str(table["rows"]).split()
        _number(len(rows), 1, MAX_MAP_SIZE, f"{where}: height")
        _number(len(rows[0]), 1, MAX_MAP_SIZE, f"{where}: width")
        for y, row in enumerate(rows):
            if len(row) != len(rows[0]):
                raise BuildError(f"{where}: row {y} has {len(row)} cells, not {len(rows[0])}")
            for key in row:
                self._cell(key, f"{where}: row {y}")
        return rows

    def _map(self, number: int, name: str) -> str:
        where, table, rows = f"maps.{name}", self._maps[name], self._rows[name]
        people, signs, warps = (
            [(entry, f"{where}.{kind}[{i}]") for i, entry in enumerate(_list(entries, where))]
            for kind in ("people", "signs", "warps")
            for entries in [table.get(kind, [])]
        )
        things = [
            *(self._person(name, *entry) for entry in people),
            *(self._sign(name, *entry) for entry in signs),
            *(self._warp(name, *entry) for entry in warps),
        ]
        _at_most(len(people), MAX_PEOPLE, f"{where}: people")
        _at_most(len(things), MAX_THINGS, f"{where}: people, signs and warps")
        cells = (self._cell(key, where) for row in rows for key in row)
        return _braces(
            [
                _number(table["id"], 0, 255, f"{where}.id"),
                len(rows[0]),
                len(rows),
                self._cell(table["border"], f"{where}.border"),
                self._array(f"static const u8 cells_{number}", cells),
                len(things),
                len(people),
                int(any("wanders" in person for person, _ in people)),
                self._array(f"static const Thing things_{number}", things) if things else 0,
                *(self._wild(table["wild"], f"{where}.wild") if "wild" in table else (NONE, 0, 0)),
            ]
        )

    def _person(self, name: str, person: Any, where: str) -> str:
        _table(person, where, "at art script", "wanders gone_after")
        x, y = self._place(name, person["at"], where)
        area = _list(person.get("wanders", [x, y, x, y]), f"{where}.wanders", 4)
        left, top = self._place(name, area[:2], where)
        right, bottom = self._place(name, area[2:], where)
        if not (left <= x <= right and top <= y <= bottom):
            raise BuildError(f"{where}: ({x}, {y}) is outside the area {area} where it wanders")
        gone = self._event(person["gone_after"], where) if "gone_after" in person else "NO_EVENT"
        sprite = self._sprite(person["art"], where)
        return _braces([x, y, sprite, 1, *area, gone, self._script(person["script"], where)])

    def _sign(self, name: str, sign: Any, where: str) -> str:
        _table(sign, where, "at script", "on_touch")
        place = self._place(name, sign["at"], where)
        on_touch = int(bool(sign.get("on_touch")))
        script = self._script(sign["script"], where)
        return _braces([*place, NONE, on_touch, *place, *place, "NO_EVENT", script])

    def _warp(self, name: str, warp: Any, where: str) -> str:
        _table(warp, where, "at to", "needs else")
        self._scripts[where] = warp_script(warp)
        return self._sign(name, {"at": warp["at"], "script": where, "on_touch": True}, where)

    def _wild(self, wild: Any, where: str) -> tuple[int, int, int]:
        chance = _table(wild, where, "cell chance script", "")["chance"]
        if not isinstance(chance, float) or not 0 < chance < 1:
            raise BuildError(f"{where}: expected a chance between 0 and 1, found {chance!r}")
        script = self._script(wild["script"], where)
        return self._cell(wild["cell"], where), max(1, int(chance * 256)), script

    def _emit_scripts(self) -> None:
        _at_most(len(self._scripts), 255, "scripts and warps")
        names = []
        for number, (name, steps) in enumerate(self._scripts.items()):
            where = name if name.startswith("maps.") else f"scripts.{name}"
            code = [byte for step in _list(steps, where) for byte in self._step(step, where)]
            names.append(self._array(f"static const u8 script_{number}", [*code, "OP_END"]))
        if not any("warp" in step for step in self._scripts["start"]):
            raise BuildError("scripts.start: it must warp to where the game begins")
        self._array("const u8 *const scripts", names)
        self._array("const char *const pages", map(_string, self._pages))

    def _step(self, step: Any, where: str) -> list[int]:
        verbs = [key for key in _table(step, where) if key != "then"]
        if len(verbs) != 1:
            raise BuildError(f"{where}: expected one instruction in {step!r}")
        verb = verbs[0]
        opcode = 1 + _index(verb, self._opcodes[1:], "instruction", where)
        if verb != "say":
            return [opcode, *self._operands(verb, step, where)]
        first = len(self._pages)
        self._pages += paginate(_text(step[verb], where))
        return [byte for page in range(first, len(self._pages)) for byte in (opcode, *_word(page))]

    def _operands(self, verb: str, step: Table, where: str) -> list[int]:
        value = step[verb]
        match verb:
            case "set":
                return _word(self._event(value, where))
            case "if" | "unless":
                return [*_word(self._event(value, where)), self._script(step.get("then"), where)]
            case "warp":
                name, *place = _list(value, where, 3)
                number = _index(name, self._maps, "map", where)
                x, y = self._place(name, place, where)
                if self._rows[name][y][x] in self._solid:
                    raise BuildError(f"{where}: ({x}, {y}) of {name} is solid")
                return [number, x, y]
            case "give" | "take":
                _index(value, self._items, "item", where)
                return [_number(self._items[value], 1, 254, f"items.{value}")]
            case "pay":
                if _number(value, 100, 5000, where) % 100:
                    raise BuildError(f"{where}: pay whole hundreds, not {value}")
                return [value // 100]
            case "ask":
                return [self._script(value, where)]
            case "wait":
                return [_number(value, 1, 255, where)]
            case "badge":
                return [_number(value, 0, 7, where)]
            case "choose":
                return [self._species(name, where) for name in _list(value, where, 3)]
            case "wild" | "duel":
                pair = [value, value] if isinstance(value, str) else _list(value, where, 2)
                return [self._species(name, where) for name in pair]
        return []

    def _place(self, name: str, place: Any, where: str) -> tuple[int, int]:
        x, y = _list(place, where, 2)
        rows = self._rows[name]
        return (
            _number(x, 0, len(rows[0]) - 1, f"{where}: x in {name}"),
            _number(y, 0, len(rows) - 1, f"{where}: y in {name}"),
        )

    def _event(self, name: Any, where: str) -> int:
        _index(name, self._events, "event", where)
        return _number(self._events[name], 0, 2559, f"events.{name}")

    def _cell(self, key: Any, where: str) -> int:
        return _index(key, self._legend, "cell", where)

    def _script(self, name: Any, where: str) -> int:
        return _index(name, self._scripts, "script", where)

    def _species(self, name: Any, where: str) -> int:
        return 1 + _index(name, self._creatures, "creature", where)

    def _sprite(self, name: Any, where: str) -> int:
        return 4 * _index(name, self._people, "drawing", where)
