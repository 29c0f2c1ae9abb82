"""Selection makes the difference, and every birth is on record."""

import numpy as np
import pytest

from audit.agents.contract import Setup
from audit.agents.evolution.agent import EvolutionAgent
from audit.base.files import shipped
from audit.exams.run_record import read_record
from audit.learner import MODEL, read_genealogy
from audit.studies.variants import load_variants
from tests.agents.arenas import TableArena, still, walk
from tests.runs import declare, execute

STEPS = 8
SETTINGS = {"lanes": 4, "life": STEPS, "hidden": 8, "founders": 8, "elites": 16}
SETTINGS |= {"kind": "evolution", "selection": "frontier", "mutation": "broad"}


def lock():
    """Each screen has its own right button, and each new screen pays."""
    world = still(STEPS + 1)
    world.moves[np.arange(STEPS), [3, 1, 4, 1, 5, 2, 6, 5]] += 1
    world.prizes[1:] = 1
    return world


class Lottery(TableArena):
    """Pays at random, so that who breeds has nothing to do with who does well."""

    def step(self, buttons):
        luck = np.random.default_rng(self.actions).random(len(buttons))
        return super().step(buttons)._replace(rewards=luck.tolist())


def breed(seed, births, kind=TableArena, **settings):
    setup = Setup(SETTINGS | settings, ("pixels",), seed)
    agent, arena, furthest = EvolutionAgent(setup), kind(lock(), 4, births * STEPS), 0
    restart = arena.restart

    def note(starts):
        nonlocal furthest
        furthest = max(furthest, arena.states.max())
        restart(starts)

    arena.restart = note
    agent.begin(arena)
    while arena.remaining:
        agent.advance(arena)
    return agent, arena, furthest


def test_selection_beats_the_same_births_without_it():
    setup = Setup(SETTINGS, ("pixels",), 0)
    champions, drifters = [], []
    for seed in range(3):
        agent = breed(seed, 600)[0]
        actor = agent.frozen(setup, agent.save()[MODEL])(0)
        champions.append(walk(actor, lock(), STEPS)[-1])
        drifters.append(breed(seed, 600, Lottery, elites=1)[2])
    assert min(champions) > max(drifters)


def test_frontier_selection_breeds_from_fitter_parents_than_uniform():
    def parents_fitness(selection):
        births = breed(0, 200, selection=selection)[1].metrics
        parents = np.int64(births["birth/parent"][8:])
        return np.array(births["birth/reward"])[parents - 1].mean()

    assert parents_fitness("frontier") > parents_fitness("uniform") + 0.3


@pytest.mark.parametrize(
    ("mutation", "scales"),
    [
        ("broad", {(0.1, 0.05), (0.1, 0.2)}),
        ("gentle", {(0.02, 0.01)}),
        ("multiscale", {(0.01, 0.02), (0.1, 0.05), (0.1, 0.2)}),
    ],
)
def test_each_mutation_draws_from_its_scales(mutation, scales):
    agent, arena, _ = breed(0, 120, mutation=mutation, elites=3)
    births = arena.metrics
    assert set(zip(births["birth/chance"], births["birth/sigma"], strict=True)) == {(0, 0), *scales}
    assert (agent.updates, max(births["elites"])) == (120, 3)


def test_the_genealogy_of_a_resumed_run_is_whole(tmp_path):
    exams = {"every": 10_000, "attempts": 1, "shorten": 0}
    agent = {"kind": "evolution", "life": 40, "founders": 4, "hidden": 8}
    declaration = declare(tmp_path, "evolution", 400, agent=agent, exams=exams)
    execute(declaration, stop_at=150)
    folder = execute(declaration)
    births, record = read_genealogy(folder.path), read_record(folder)
    assert [birth.number for birth in births] == list(range(1, record.updates + 1))
    assert [birth.parent for birth in births[:4]] == [0] * 4
    assert len(births) == 10
    assert all(0 < b.parent < b.number and births[b.parent - 1].elite for b in births[4:])
    assert max(birth.milestones for birth in births) == len(record.milestones) > 0
    assert record.final.model_sha256 == record.model_sha256 != record.first_model_sha256
    assert {"simd", "processor"} <= record.binding["platform"].keys()


def test_the_study_has_six_lanes():
    variants = load_variants(shipped("experiments") / "practice-evolution")
    agents = [each.declaration.agent for each in variants]
    assert len({(agent["selection"], agent["mutation"]) for agent in agents}) == len(agents) == 6
