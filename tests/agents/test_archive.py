"""The archive gets through long dialogues and battles, and stays small."""

import tracemalloc

import numpy as np
import pytest

from audit.agents.archive.agent import ArchiveAgent
from audit.agents.archive.cells import VIEW_BITS, Situation
from audit.agents.archive.store import Store, Way
from audit.agents.chance import random_actor
from audit.agents.contract import Setup
from tests.agents.arenas import A, B, TableArena, pictures, still

LENGTH = 300
SETTINGS = {"lanes": 2, "explore": 64, "repeat": 0.3, "frontier": 0.9, "capacity": 100_000}


def dialogue():
    """A or B turns a page. Neither game memory nor the screen tells one page from the next."""
    world = still(LENGTH + 1)
    world.moves[:-1, [A, B]] += 1
    world.screens[:-1] = world.screens[0]
    return world, lambda state: (0, 0, state == LENGTH)


def battle():
    """A strikes, B is a fatal move, and only a health bar changes, by a pixel a strike."""
    world = still(LENGTH + 1)
    world.moves[:-1, A] += 1
    world.moves[:-1, B] = 0
    world.screens[:] = pictures(1)[0]
    for strikes, screen in enumerate(world.screens):
        screen[4:8, 2:77] = 255 * (np.arange(LENGTH) < strikes).reshape(4, -1)
    return world, lambda state: (0, 0, LENGTH - state)


class StandingArena(TableArena):
    """The tile never changes. With `noise`, a passer-by stands somewhere else at every action."""

    def __init__(self, scene, budget, noise=False):
        world, self._cell = scene()
        super().__init__(world, SETTINGS["lanes"], budget)
        self.furthest, self._noise = 0, noise and np.random.default_rng(0)

    def observe(self):
        pixels = super().observe()["pixels"]
        if self._noise:
            y, x = 8 * self._noise.integers((3, 0), (9, 10))
            pixels[..., y : y + 8, x : x + 8] = 0
        return {"pixels": pixels}

    def step(self, buttons):
        feedback = super().step(buttons)
        self.furthest = max(self.furthest, self.states.max())
        return feedback._replace(cells=[self._cell(cell[1]) for cell in feedback.cells])


def explore(arena, **settings):
    agent = ArchiveAgent(Setup(SETTINGS | settings, ("pixels",), 1))
    while arena.remaining and arena.furthest < LENGTH:
        agent.advance(arena)
    return arena.furthest


@pytest.mark.parametrize("cells", ["memory", "pixels"])
def test_it_gets_through_a_dialogue_longer_than_its_excursions(cells):
    assert explore(StandingArena(dialogue, 20_000), cells=cells) == LENGTH


@pytest.mark.parametrize(("cells", "noise"), [("memory", False), ("pixels", True)])
def test_it_wins_a_battle_that_its_explorer_alone_cannot(cells, noise):
    budget = 40_000
    assert explore(StandingArena(battle, budget, noise), cells=cells, explore=16) == LENGTH
    world, state, best, actor = battle()[0], 0, 0, random_actor(1, SETTINGS["repeat"])
    for _ in range(budget):
        state = world.moves[state, actor({})]
        best = max(best, state)
    assert best < LENGTH // 10


def test_a_full_archive_goes_on():
    arena = StandingArena(battle, 40_000)
    assert explore(arena, cells="memory", explore=16, capacity=100) == LENGTH
    assert max(arena.metrics["cells"]) <= 100 < arena.metrics["evicted"][-1]


def test_pixel_cells_read_nothing_of_game_memory_but_the_milestones():
    def trained(cell, prize):
        arena = StandingArena(lambda: (battle()[0], cell), 500)
        arena.world.prizes[:] = prize
        agent = ArchiveAgent(Setup(SETTINGS | {"cells": "pixels"}, ("pixels",), 1))
        while arena.remaining:
            agent.advance(arena)
        return agent.save()

    assert trained(lambda state: (0, 0, state), 0) == trained(lambda state: (), 7)


def test_eviction_spares_small_levels_and_rare_cells():
    cells = Store(100)
    cells.keep(cells.see(Situation(0, np.array([1]), np.array([1]))), Way(1, 1, 1, 0, 0))
    cells.keep(cells.see(Situation(1, np.array([2]), np.array([2]))), Way(2, 2, 2, 0, 0))
    for view in range(3, 300):
        for _ in range(2):
            cells.begin_round()
            cell = cells.see(Situation(1, np.array([view]), np.array([view])))
        cells.keep(cell, Way(view, 3, 3, 0, 0))
    assert cells.evicted >= 199
    assert [cells.choose(level, 0).episode for level in cells.levels] == [1, 2]


def test_a_hundred_thousand_cells_stay_within_their_budget(monkeypatch):
    """The cells are noise, which is the worst case for a checkpoint's size."""
    rows = np.random.default_rng(0).integers(1 << VIEW_BITS, size=(100_500, 7))
    seen = rows[:, :2].T.copy()
    rows = [((n % 10, *row[:2]), Way(*row[2:])) for n, row in enumerate(rows.tolist())]
    tracemalloc.start()
    try:
        cells = Store(100_000)
        cells.see(Situation(0, *seen))
        for cell, way in rows[:100_000]:
            cells.keep(cell, way)
        held, saved = tracemalloc.get_traced_memory()[0], cells.save()
        for cell, way in rows[100_000:]:
            cells.keep(cell, way)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (len(cells), cells.evicted) == (90_500, 10_000)
    assert held < 30e6
    assert peak < 60e6
    assert len(saved) < 4e6

    ranked, lexsort = [], np.lexsort
    monkeypatch.setattr(np, "lexsort", lambda keys: ranked.append(len(keys[0])) or lexsort(keys))
    (again := Store(100_000)).load(cells.save())
    assert [cells.choose(9, n % 2) for n in range(50)] == [
        again.choose(9, n % 2) for n in range(50)
    ]
    assert max(ranked) < 1500
