"""Does a game boot, obey buttons, restore exactly and play the same way twice?

An effect of a button is always measured against the same frames with no button, because most
games change by themselves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from audit.base.errors import InputError
from audit.base.hashing import sha256
from audit.base.wording import count
from audit.envs.gameboy.console import Console, Game, Snapshot
from audit.envs.gameboy.profile import Opening
from audit.envs.gameboy.steps import BUTTONS, Route, Step, frames_in, idle

BOOT_FRAMES = 1800
"""Long enough for an introduction to give way to a title screen."""

_BOOT_ROM = slice(0, 0x100)
_BOOT_ROM_FRAMES = 400
_FADE_FRAMES = 600
_RESPONSE_FRAMES = 120
_PROBE = "SAUDLRB.ADRAULBA"
_NOT_REPEATABLE = "its routes could not be replayed; run `audit doctor` to check PyBoy's version"


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    hint: str = ""
    """What to do if it is not ok."""


class View(NamedTuple):
    """A console's state, as far as anything can observe it."""

    ram: str
    pixels: str
    milestones: tuple[str, ...]

    def differences(self, other: "View") -> str:
        names = ("RAM", "pixels", "milestones")
        *rest, last = [n for n, a, b in zip(names, self, other, strict=True) if a != b] or [""]
        return f"{', '.join(rest)} and {last}" if rest else last


def view(console: Console) -> View:
    emulator = console.emulator
    return View(emulator.ram_sha256(), sha256(emulator.screen.tobytes()), console.referee.latched)


def trace(console: Console, route: Sequence[Step]) -> list[View]:
    """Plays a route, and returns the view before it and after each of its steps."""
    views = [view(console)]
    for step in route:
        console.play(step)
        views.append(view(console))
    return views


def divergence(first: Sequence[View], second: Sequence[View]) -> str | None:
    """Where two traces of one route first differ, in words."""
    for action, (one, other) in enumerate(zip(first, second, strict=True)):
        if one != other:
            when = f"after action {action}" if action else "before any action"
            return f"they differ in {one.differences(other)} {when}"
    return None


def smoke_test(game: Game) -> list[Check]:
    console = Console(game)
    return [_boots(game, console), _obeys(console), *_restores(game, console)]


def bootstrap_test(game: Game) -> list[Check]:
    profile, opening = game.profile, game.profile.opening
    if opening is None:
        hint = "add `opening: {buttons: ..., reaches: MILESTONE}` to it, or run `audit smoke-test`"
        raise InputError(f"the profile of {profile.title} has no opening to play", hint)
    console = Console(game)
    first = trace(console, opening.route)
    return [
        _repeats(game, opening.route, first),
        _ignores_drawing(game, opening.route, first[-1]),
        _arrives(console, opening),
        _moves(console, opening),
        *_restores(game, console),
    ]


def _boots(game: Game, console: Console) -> Check:
    logos = set()
    for _ in range(_BOOT_ROM_FRAMES):
        if bytes(console.emulator.read(_BOOT_ROM)) == game.rom[_BOOT_ROM]:
            break
        console.follow(idle(1))
        logos.add(view(console).pixels)
    console.follow(idle(BOOT_FRAMES))
    screen = console.emulator.screen
    for _ in range(_FADE_FRAMES):
        if (screen != screen[0, 0]).any() and view(console).pixels not in logos:
            return Check("boot", True, f"the game shows a picture after {BOOT_FRAMES:,} frames")
        console.follow(idle(1))
    detail = f"the game showed no picture of its own in {BOOT_FRAMES + _FADE_FRAMES:,} frames"
    return Check("boot", False, detail, "check the dump, and `emulator.cgb` in the profile")


def _obeys(console: Console) -> Check:
    start, steps = console.snapshot(), console.profile.timing.steps

    def after(button: str) -> View:
        console.restore(start)
        console.follow((steps[BUTTONS.index(button)], *idle(_RESPONSE_FRAMES)))
        return view(console)

    untouched = after("noop")
    for button in ("start", "a", "b", "select", "up", "down", "left", "right"):
        if (pressed := after(button)).pixels != untouched.pixels:
            return Check("input", True, f"{button} changes {pressed.differences(untouched)}")
    hint = "the game may need a longer press: raise `timing.hold` in the profile"
    return Check("input", False, "no button changes the screen", hint)


def _restores(game: Game, console: Console) -> Iterator[Check]:
    snapshot, probe = console.snapshot(), game.profile.timing.spell(_PROBE)
    expected = trace(console, probe)
    for name, where, target in (
        ("restore", "the same emulator", console),
        ("transfer", "a new emulator", Console(game)),
    ):
        target.restore(snapshot)
        if fault := divergence(expected, trace(target, probe)):
            detail = f"play and its repeat from a snapshot in {where}: {fault}"
            yield Check(name, False, detail, _NOT_REPEATABLE)
        else:
            yield Check(name, True, f"{len(probe)} actions repeat exactly in {where}")


def _repeats(game: Game, route: Route, first: Sequence[View]) -> Check:
    if fault := divergence(first, trace(Console(game), route)):
        return Check("repeat", False, f"two plays from power-on: {fault}", _NOT_REPEATABLE)
    size = f"{count(len(route), 'action')} ({frames_in(route):,} frames)"
    return Check("repeat", True, f"two plays of {size} agree; RAM ends as {first[-1].ram[:16]}")


def _ignores_drawing(game: Game, route: Route, expected: View) -> Check:
    console = Console(game)
    console.follow(route)
    if differences := view(console).differences(expected):
        return Check("undrawn", False, f"not drawing changes {differences}", _NOT_REPEATABLE)
    return Check("undrawn", True, "a play that draws only its last frame ends the same")


def _arrives(console: Console, opening: Opening) -> Check:
    reached = opening.reaches in console.referee.latched
    detail = f"the opening {'reaches' if reached else 'does not reach'} '{opening.reaches}'"
    return Check("milestone", reached, detail, "check `opening.buttons`, `timing` and `memory`")


def _moves(console: Console, opening: Opening) -> Check:
    start = console.snapshot()
    untouched, pressed = (_cell_after(console, start, button) for button in ("noop", opening.then))
    console.restore(start)
    moved = pressed != untouched
    detail = f"{opening.then} then {'changes' if moved else 'does not change'} the cell"
    return Check("control", moved, detail, "check `opening.then`, and the fields in `cell`")


def _cell_after(console: Console, start: Snapshot, button: str) -> tuple[int, ...]:
    console.restore(start)
    console.play(console.profile.timing.steps[BUTTONS.index(button)])
    return console.referee.cell()
