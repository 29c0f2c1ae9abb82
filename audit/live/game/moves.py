"""Presses and waits as callers write them, to the steps of a route and back."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from audit.base.text import suggest
from audit.envs.gameboy.steps import BUTTONS, Route, Step, Timing, frames_in
from audit.live.game.refusals import Refusal

MAX_STEPS = 500
MAX_FRAMES = 36_000
"""Of one sequence: ten minutes of play."""
MAX_HOLD = 600
MAX_WAIT = 3_600

_FORMS = 'write {"button": "a"}, with "hold" and "release" in frames if you like, or {"wait": 60}'


def read_steps(steps: Sequence[Mapping[str, Any]], timing: Timing) -> Route:
    """All of the steps, or a refusal. A press with no frames of its own takes `timing`."""
    if not isinstance(steps, list | tuple) or not steps:
        raise Refusal("invalid", "a sequence is a list of one step or more", _FORMS)
    if len(steps) > MAX_STEPS:
        message = f"a sequence has at most {MAX_STEPS} steps, and this has {len(steps):,}"
        raise Refusal("invalid", message, "split it")
    route = tuple(_read(step, timing) for step in steps)
    if (frames := frames_in(route)) > MAX_FRAMES:
        message = f"a sequence lasts at most {MAX_FRAMES:,} frames, and this lasts {frames:,}"
        raise Refusal("invalid", message, "split it")
    return route


def write_steps(route: Iterable[Step]) -> list[dict[str, Any]]:
    return [
        {"button": BUTTONS[button], "hold": hold, "release": release} if hold else {"wait": release}
        for button, hold, release in route
    ]


def _read(step: Mapping[str, Any], timing: Timing) -> Step:
    given = {k: v for k, v in step.items() if v is not None} if isinstance(step, Mapping) else {}
    if given.keys() == {"wait"}:
        return Step(0, 0, _frames("wait", given["wait"], MAX_WAIT))
    if "button" not in given or not given.keys() <= {"button", "hold", "release"}:
        raise Refusal("invalid", f"{step!r:.80} is not a step", _FORMS)
    name = given["button"]
    if not isinstance(name, str) or name.strip().lower() not in BUTTONS:
        raise Refusal("invalid", f"{name!r:.40} is not a button", suggest(name, BUTTONS))
    return Step(
        BUTTONS.index(name.strip().lower()),
        _frames("hold", given.get("hold", timing.hold), MAX_HOLD),
        _frames("release", given.get("release", timing.release), MAX_HOLD),
    )


def _frames(name: str, value: Any, most: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not 1 <= value <= most:
        raise Refusal("invalid", f"{name} cannot be {value!r:.40}", f"give 1 to {most:,} frames")
    return int(value)
