"""The referee reads game memory and latches milestones. It can neither write nor press a button."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from operator import call
from typing import Any

from audit.envs.gameboy.profile import Field, Profile
from audit.envs.gameboy.reading import Mode, Reading

Read = Callable[[Any], Any]
"""Gives the byte at an address, or the bytes in a slice."""
Cell = tuple[int, ...]


class Referee:
    def __init__(self, profile: Profile, read: Read) -> None:
        self._profile = profile
        self._values = {name: _reader(field, read) for name, field in profile.memory.items()}
        self._amounts = {
            name: _amount(field, self._values[name]) for name, field in profile.memory.items()
        }
        self._conditions = {
            key: _all([self._test(name, test, read) for name, test in milestone.when.items()])
            for key, milestone in profile.milestones.items()
        }
        self._lost = [self._test(name, test, read) for name, test in profile.lost.items()]
        cell = {name: (self._amounts[name], width) for name, width in profile.cell.items()}
        self._tile = [cell.pop(name) for name in ("map", "x", "y") if name in cell]
        self._rest = list(cell.values())
        self._flags = [name for name in profile.cell if profile.memory[name].kind == "flags"]
        self.ready = self._values[profile.ready] if profile.ready else lambda: 1
        self.restore(())

    def restore(self, latched: Iterable[str]) -> None:
        self.latched = tuple(latched)
        """The milestones reached so far, in order."""
        self._open = {
            key: self._conditions[key]
            for key, milestone in self._profile.milestones.items()
            if key not in self.latched and all(before in self.latched for before in milestone.after)
        }

    def observe(self) -> tuple[str, ...]:
        """Looks at memory after an action, and returns the milestones that it newly reached."""
        if not (any(map(call, self._open.values())) and self.ready()):
            return ()
        before = len(self.latched)
        while reached := [key for key, holds in self._open.items() if holds()]:
            self.restore((*self.latched, *reached))
        return self.latched[before:]

    def value(self, name: str, default: Any = 0) -> Any:
        """A field: a number, flags as the bits of one integer, or a tuple. Check `ready` first."""
        reader = self._values.get(name)
        return reader() if reader else default

    def reader(self, name: str, default: Any = 0) -> Callable[[], Any]:
        """As `value`, for a field that is read at every action."""
        return self._values.get(name, lambda: default)

    def cell(self) -> Cell:
        """The situation, coarsely: the milestones' count, the tile, then the other cell fields.

        It is empty at the moment of a defeat.
        """
        if not self.ready():
            return (len(self.latched),)
        if self._lost and all(test() for test in self._lost):
            return ()
        tile = sum([amount() // width << 16 * n for n, (amount, width) in enumerate(self._tile)])
        return (len(self.latched), tile, *[amount() // width for amount, width in self._rest])

    def reading(self) -> Reading:
        if not self.ready():
            return Reading(Mode.OPENING)
        names = "map", "x", "y", "facing", "party_hp", "enemy_hp", "battle", "text_box"
        amounts = [self._amounts[name]() if name in self._amounts else 0 for name in names]
        place, x, y, facing, health, enemy_health, battle, text_box = amounts
        mode = Mode.BATTLE if battle else Mode.TEXT if text_box else Mode.WALK
        if self._lost and all(test() for test in self._lost):
            mode = Mode.DEFEAT
        flags = 0
        for name in self._flags:
            flags = flags << 8 * self._profile.memory[name].bytes | self._values[name]()
        return Reading(mode, (place, x, y), facing, flags, health, enemy_health)

    def _test(self, name: str, test: int | Mapping[str, Any], read: Read) -> Callable[[], bool]:
        field, amount = self._profile.memory[name], self._amounts[name]
        if isinstance(test, int):
            return lambda: amount() == test
        value: Callable[[], Any] = self._values[name]
        checks: dict[str, Callable[[Any], bool]] = {
            "at_least": lambda least: amount() >= least,
            "at_most": lambda most: amount() <= most,
            "one_of": lambda choices: amount() in choices,
            "has": (
                (lambda flags: all(read(field.at + n // 8) >> n % 8 & 1 for n in flags))
                if field.kind == "flags"
                else (lambda items: all(item in value() for item in items))
            ),
        }
        parts = [(checks[word], argument) for word, argument in test.items()]
        return lambda: all(check(argument) for check, argument in parts)


def _all(tests: list[Callable[[], bool]]) -> Callable[[], bool]:
    return tests[0] if len(tests) == 1 else lambda: all(map(call, tests))


def _reader(field: Field, read: Read) -> Callable[[], Any]:
    if field.kind == "flags":
        if field.bytes == 1:
            return partial(read, field.at)
        span = slice(field.at, field.at + field.bytes)
        return lambda: int.from_bytes(bytearray(read(span)), "little")
    if field.kind == "number":
        return _number(field, field.at, read)
    stride = field.stride or field.bytes
    items = [_number(field, field.at + stride * n, read) for n in range(field.capacity or 0)]
    if field.count_at is None:
        return lambda: tuple(map(call, items))
    return lambda: tuple(map(call, items[: read(field.count_at)]))


def _number(field: Field, at: int, read: Read) -> Callable[[], int]:
    span = slice(at, at + field.bytes)

    def whole() -> int:
        if field.encoding == "bcd":
            digits = enumerate(reversed(read(span)))
            return sum(((byte >> 4) * 10 + (byte & 15)) * 100**n for n, byte in digits)
        return int.from_bytes(read(span), "little" if field.encoding == "little" else "big")

    def word() -> int:  # five times as fast as reading a slice
        return int(read(at) << 8 | read(at + 1))

    number: Callable[[], int] = word if (field.bytes, field.encoding) == (2, "big") else whole
    if field.bytes == 1 and field.encoding != "bcd":
        number = partial(read, at)
    bit = field.bit
    return number if bit is None else lambda: number() >> bit & 1


def _amount(field: Field, value: Callable[[], Any]) -> Callable[[], int]:
    """The field as one number: flags by how many are set, a list by its sum."""
    if field.kind == "flags":
        return lambda: value().bit_count()
    return (lambda: sum(value())) if field.kind == "list" else value
