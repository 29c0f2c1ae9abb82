"""Tiny games in NumPy, for testing that a learner's mechanism works, and agents to play them."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from audit.agents.contract import Feedback, Setup
from audit.agents.families import family
from audit.base.schema import load_schema
from audit.envs.gameboy.steps import ACTIONS
from audit.envs.routes import Place
from audit.record.checkpoint import MODEL

NOOP, UP, DOWN, LEFT, RIGHT, A, B, START = range(ACTIONS)
SMALL = {"lanes": 16, "rollout": 16, "epochs": 2, "minibatches": 1, "anneal": False}
SMALL |= {"channels": 2, "hidden": 32, "memory": 4, "learning_rate": 5e-3}


class World(NamedTuple):
    """States are numbered, and power-on is state 0."""

    moves: np.ndarray
    """The next state, by state and button."""
    screens: np.ndarray
    prizes: np.ndarray
    """What each state pays, once in an episode."""


def pictures(count, seed=0):
    """Screens that have nothing in common, drawn in the console's four shades."""
    tiles = np.random.default_rng(seed).choice(np.uint8([0, 85, 153, 255]), (count, 18, 20))
    return tiles.repeat(4, 1).repeat(4, 2)


def still(count):
    """A world in which no button does anything yet, and nothing pays."""
    return World(
        np.arange(count).repeat(ACTIONS).reshape(count, -1), pictures(count), np.zeros(count)
    )


def corridor(length):
    """Right leads on, and the other directions lead back."""
    world = still(length)
    world.moves[:-1, RIGHT] += 1
    world.moves[1:, [UP, DOWN, LEFT]] -= 1
    return world


def room(side):
    """A square to walk in. The state at (x, y) is `y * side + x`."""
    world = still(side * side)
    for state, (y, x) in enumerate(np.ndindex(side, side)):
        steps = -side * (y > 0), side * (y < side - 1), -(x > 0), x < side - 1
        world.moves[state, [UP, DOWN, LEFT, RIGHT]] += steps
    return world


class TableArena:
    """Plays a world in every lane. It shows `pixels`, and keeps what is logged in `metrics`."""

    discoveries, undiscovered = (), 0

    def __init__(self, world, lanes, budget):
        self.world, self.budget, self.actions = world, budget, 0
        self.states, self._before = np.zeros((2, lanes), int)
        self._visited = np.zeros((lanes, len(world.moves)), bool)
        self.metrics = defaultdict(list)

    @property
    def remaining(self):
        return self.budget - self.actions

    @property
    def progress(self):
        return self.actions / self.budget

    def restart(self, starts):
        for lane, start in starts.items():
            self.states[lane] = self._before[lane] = start.place.steps if start.place else 0
            self._visited[lane] = False

    def observe(self):
        return {"pixels": self.world.screens[np.stack((self._before, self.states), 1)]}

    def step(self, buttons):
        assert len(buttons) <= self.remaining
        self.actions += len(buttons)
        lanes = np.arange(len(buttons))
        self._before[lanes] = self.states[lanes]
        states = self.states[lanes] = self.world.moves[self.states[lanes], buttons]
        rewards = self.world.prizes[states] * ~self._visited[lanes, states]
        self._visited[lanes, states] = True
        return Feedback(rewards.tolist(), [()] * len(lanes), [(0, s) for s in states.tolist()])

    def mark(self, lane):
        return Place(0, int(self.states[lane]))

    def log(self, **metrics):
        for name, value in metrics.items():
            self.metrics[name].append(float(value))


def small_setup(kind, seed=0, **settings):
    """A small network for a family that trains by PPO, with its schema's defaults."""
    schemas = load_schema("ppo-settings"), load_schema(f"agent-{kind}")
    rules = {name: rule for schema in schemas for name, rule in schema["properties"].items()}
    defaults = {name: rule.get("default") for name, rule in rules.items()}
    return Setup(defaults | SMALL | settings | {"kind": kind}, ("pixels",), seed)


def train(setup, world, actions):
    agent = family(setup.settings)(setup)
    arena = TableArena(world, agent.lanes, actions)
    agent.begin(arena)
    while arena.remaining:
        agent.advance(arena)
    return agent, arena


def trained_policy(setup, world, actions):
    agent, _ = train(setup, world, actions)
    return agent.frozen(setup, agent.save()[MODEL])


def walk(actor, world, actions, state=0):
    """The states that an actor passes through."""
    states = [state, state]
    for _ in range(actions):
        states.append(world.moves[states[-1], actor({"pixels": world.screens[states[-2:]]})])
    return states[2:]
