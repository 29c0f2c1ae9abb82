"""A console, a planner and a closed-loop player for testing the practice cartridge."""

import heapq
import io
import itertools
import math
import tomllib

import numpy as np
from pyboy import PyBoy

from audit.games.practice import IMAGE, LAYOUT, art
from audit.games.practice.layout import WEATHER, paginate, warp_script

BUTTONS = ["noop", "up", "down", "left", "right", "a", "b", "start"]
STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
BOOT_ACTIONS = 18

STARTED, MAP, X, Y, FACING, TEXT_BOX = 0xD732, 0xD35E, 0xD362, 0xD361, 0xC109, 0xCFC4
PARTY, RECORD, BADGES, EVENTS, BAG, MONEY = 0xD163, 0xD16B, 0xD356, 0xD747, 0xD31D, 0xD347
OWNED, SEEN, BATTLE, ENEMY, FAME = 0xD2F7, 0xD30A, 0xD057, 0xCFE5, 0xD5A2


class Console:
    """PyBoy with the practice timing: press, 2 frames, release, 2 frames."""

    def __init__(self, image=None, idle=0):
        rom = io.BytesIO(image or IMAGE.read_bytes())
        self.pyboy = PyBoy(rom, window="null", cgb=False, sound_emulated=False, log_level="ERROR")
        self.pyboy.set_emulation_speed(0)
        self.memory = self.pyboy.memory
        self.pressed = []
        self.idle(idle)

    def idle(self, frames):
        if frames:
            self.pyboy.tick(frames, True, False)

    def press(self, button, hold=2, release=2, draw=True):
        self.pressed.append(button)
        if button != "noop":
            self.pyboy.button_press(button)
        self.pyboy.tick(hold, False, False)
        if button != "noop":
            self.pyboy.button_release(button)
        self.pyboy.tick(release, draw, False)

    def frame(self):
        """Return what an agent sees: every second pixel, 72x80, in grey."""
        return self.pyboy.screen.ndarray[::2, ::2, 0].copy()

    def place(self):
        return self.memory[MAP], self.memory[X], self.memory[Y]

    def word(self, address):
        return self.memory[address] << 8 | self.memory[address + 1]

    def hp(self):
        return self.word(RECORD + 1)

    def event(self, number):
        return bool(self.memory[EVENTS + number // 8] >> number % 8 & 1)

    def save(self):
        state = io.BytesIO()
        self.pyboy.save_state(state)
        return state.getvalue()

    def load(self, state):
        self.pyboy.load_state(io.BytesIO(state))


def _small(drawing):
    return np.array([[art.SHADES.index(shade) for shade in row[::2]] for row in drawing[::2]])


_CELLS = art.read_squares("cells.txt")
_SIGNS = [_small(art.enlarge(_CELLS[name])) for name in WEATHER]
_CURSOR = _small(_CELLS["cursor"])


def _shades(frame):
    return np.digitize(frame, [200, 120, 40])


def battle_button(frame):
    """Choose a button in a battle from one 72x80 frame and nothing else."""
    shades = _shades(frame)
    sign = [i for i in range(3) if (shades[16:32, 32:48] == _SIGNS[i]).all()]
    cursor = [i for i in range(3) if (shades[52:60, 4 + 24 * i :][:, :8] == _CURSOR).all()]
    if not sign or sign == cursor:
        return "a"
    return "left" if sign < cursor else "right"


class World:
    """A layout at its kindest: no wild battles, no wrong moves, wanderers wherever they suit.

    A state is (map, x, y, events). No real play is shorter than a path through these states.
    """

    def __init__(self, path=LAYOUT):
        self.layout = tomllib.loads(path.read_text(encoding="utf-8"))
        self.maps = self.layout["maps"]
        self.scripts = self.layout["scripts"]
        self.rows = {name: table["rows"].split() for name, table in self.maps.items()}
        self.names = {table["id"]: name for name, table in self.maps.items()}
        self.start = self._run(self.scripts["start"], (None, 0, 0, frozenset()))[1]

    def _run(self, steps, state):
        """Return the presses that a script needs at least, and the state after it."""
        *place, events = state
        presses, steps = 0, list(steps)
        while steps:
            step = steps.pop(0)
            if ("if" in step and step["if"] in events) or (
                "unless" in step and step["unless"] not in events
            ):
                steps = list(self.scripts[step["then"]])
            elif "say" in step:
                presses += len(paginate(step["say"]))
            elif "choose" in step:
                presses += 1
            elif "set" in step or "fame" in step:
                events |= {step.get("set", "fame")}
            elif "warp" in step:
                place = step["warp"]
            elif foes := step.get("wild") or step.get("duel"):
                creatures = self.layout["creatures"]
                hp = min(creatures[n]["hp"] for n in ([foes] if isinstance(foes, str) else foes))
                presses += 1 + 2 * math.ceil(hp / max(map(self._power, self._companions())))
        return presses, (*place, events)

    def _power(self, name):
        return self.layout["creatures"][name]["power"]

    def _companions(self):
        return [n for steps in self.scripts.values() for s in steps for n in s.get("choose", [])]

    def moves(self, state):
        """Yield (button, presses, next state), counting a move's text and battles."""
        name, x, y, events = state
        table, rows = self.maps[name], self.rows[name]
        for button, (dx, dy) in STEPS.items():
            to = [x + dx, y + dy]
            if not (0 <= to[0] < len(rows[0]) and 0 <= to[1] < len(rows)):
                continue
            cell = rows[to[1]][to[0]]
            blocked = cell in self.layout["legend"]["solid"]
            scripts = []
            for thing in [*table.get("people", []), *table.get("signs", [])]:
                left, top, right, bottom = thing.get("wanders", thing["at"] * 2)
                here = left <= to[0] <= right and top <= to[1] <= bottom
                if here and thing.get("gone_after") not in events:
                    scripts.append(self.scripts[thing["script"]])
                    blocked |= "wanders" not in thing
            for warp in table.get("warps", []):
                if warp["at"] == to:
                    scripts.append(warp_script(warp))
                    blocked = True
            outcomes = [self._run(script, state) for script in scripts]
            if not blocked:
                outcomes.append((0, (name, *to, events)))
                if cell == table.get("wild", {}).get("cell"):
                    outcomes.append(
                        self._run(self.scripts[table["wild"]["script"]], outcomes[-1][1])
                    )
            for presses, after in outcomes:
                yield button, 1 + presses, after

    def plan(self, state, goal):
        """Return the fewest presses to a state that satisfies the goal, and the first button."""
        order = itertools.count()
        queue, seen = [(0, next(order), state, None)], set()
        while queue:
            cost, _, state, first = heapq.heappop(queue)
            if goal(state):
                return cost, first
            if state not in seen:
                seen.add(state)
                for button, presses, after in self.moves(state):
                    heapq.heappush(queue, (cost + presses, next(order), after, first or button))
        raise AssertionError("the layout has no way there")

    def observe(self, console):
        number, x, y = console.place()
        events = {name for name, n in self.layout["events"].items() if console.event(n)}
        return self.names[number], x, y, frozenset(events)


WORLD = World()


def _toward_wanderer(console, world):
    """Return a step toward the one other sprite on screen, if the player is in its area."""
    name, x, y, events = world.observe(console)
    for person in world.maps[name].get("people", []):
        left, top, right, bottom = person.get("wanders", (1, 1, 0, 0))
        if left - 1 <= x <= right + 1 and top - 1 <= y <= bottom and not events:
            row, column = console.memory[0xFE08], console.memory[0xFE09]
            if not row:
                return "right" if x < (left + right) / 2 else "left"
            dx, dy = (column - 8) // 16 - 4, (row - 16) // 16 - 4
            if dy > 0 and (y < top or not dx):
                return "down"
            return "right" if dx > 0 else "left" if dx < 0 else "up"
    return None


def next_button(console, world=WORLD):
    """Choose the button that a good player presses now."""
    memory = console.memory
    if not memory[STARTED]:
        return "start" if len(console.pressed) >= BOOT_ACTIONS else "noop"
    if memory[BATTLE]:
        return battle_button(console.frame())
    if memory[TEXT_BOX]:
        return "a"
    state = world.observe(console)
    return _toward_wanderer(console, world) or world.plan(state, lambda to: to[3] > state[3])[1]


def play(console, until=lambda console: console.memory[FAME], limit=600, world=WORLD):
    """Play well until a condition holds, by default the win. Return the console."""
    for _ in range(limit):
        if until(console):
            return console
        console.press(next_button(console, world))
    raise AssertionError(f"still at {console.place()} after {limit} actions")
