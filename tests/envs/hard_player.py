"""A competent player of practice-hard, to measure routes against. No learner may use it.

It knows the layout, walks the shortest way, waits for walkers, runs from wild battles and reads
text with A.
"""

import tomllib
from collections import deque

from audit.envs.gameboy.steps import BUTTONS
from audit.games.practice import LAYOUT

WORLD = tomllib.loads(LAYOUT.with_stem("practice-3").read_text("utf-8"))
MAPS = WORLD["maps"]
NAMES = {table["id"]: name for name, table in MAPS.items()}
STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
FACING = {0: "down", 4: "up", 8: "left", 12: "right"}
TARGETS = {
    "downstairs": ("bedroom", 7, 1),
    "outside": ("house", 2, 8),
    "lab": ("town", 9, 0),
    "companion": ("lab", 6, 3),
    "beat_rival": ("lab", 4, 10),
    "route": ("town", 9, 0),
    "hilltop": ("route", 6, 0),
    "parcel": ("hilltop", 16, 6),
    "delivered": ("lab", 4, 2),
    "wood": ("hilltop", 5, 0),
    "summit": ("wood", 2, 0),
    "rested": ("inn", 2, 1),
    "badge": ("tower", 2, 1),
    "hall_of_fame": ("hall", 2, 1),
}
"""What to walk into, or to speak to, for each milestone."""

_WINDOW_MAP, _PALETTE = 0x9C00, 0xFF47


def play(console, until=None, limit=5000):
    """Returns the steps with which it reached a milestone, by default the last."""
    until, route = until or list(console.profile.milestones)[-1], []
    while until not in console.referee.latched:
        assert len(route) < limit, f"stuck before {until}, at {_place(console)}"
        route.append(console.profile.timing.steps[BUTTONS.index(next_button(console))])
        console.play(route[-1], draw=False)
    return tuple(route)


def next_button(console):
    value, latched = console.referee.value, console.referee.latched
    if value("battle") == 1:
        return "up" if _line(console, 13).startswith("^ FIGHT") else "a"
    if value("battle") or value("text_box") or not console.referee.ready():
        return "a"
    goal = next(key for key in console.profile.milestones if key not in latched)
    if goal not in TARGETS or console.emulator.read(_PALETTE) == 0xFF:
        return "noop"
    button, is_last = _way(_place(console), TARGETS[goal], latched)
    is_door = any(each["at"] == list(TARGETS[goal][1:]) for each in _doors(TARGETS[goal][0]))
    return "a" if is_last and not is_door and FACING[value("facing")] == button else button


def _place(console):
    return NAMES[console.referee.value("map")], *map(console.referee.value, "xy")


def _line(console, row):
    start = _WINDOW_MAP + 32 * row + 1
    return "".join(chr(32 + tile) for tile in console.emulator.read(slice(start, start + 18)))


def _doors(name):
    touched = [each for each in MAPS[name].get("signs", []) if each.get("on_touch")]
    return [*MAPS[name].get("warps", []), *touched]


def _way(start, target, latched):
    """The first button of the shortest way, and whether it is also the last."""
    queue, seen = deque([(start, None)]), {start}
    while True:
        (name, x, y), first = queue.popleft()
        rows = MAPS[name]["rows"].split()
        for button, (dx, dy) in STEPS.items():
            to = name, x + dx, y + dy
            if to == target:
                return first or button, first is None
            if not (0 <= to[1] < len(rows[0]) and 0 <= to[2] < len(rows)):
                continue
            cell = rows[to[2]][to[1]]
            if door := next((each for each in _doors(name) if each["at"] == list(to[1:])), None):
                to = tuple(door.get("to", to))
            elif cell == "v" and button == "down":
                to = name, x, y + 2
            elif cell in WORLD["legend"]["solid"] or _stands(to, latched):
                continue
            if to not in seen:
                seen.add(to)
                queue.append((to, first or button))


def _stands(place, latched):
    gone = {"chose_companion": "companion", "beat_rival": "beat_rival", "beat_warden": "badge"}
    return any(
        person["at"] == list(place[1:])
        and "wanders" not in person
        and gone.get(person.get("gone_after")) not in latched
        for person in MAPS[place[0]].get("people", [])
    )
