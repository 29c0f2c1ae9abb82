"""Practising one's own discoveries, and imitating them, each beat going without."""

import numpy as np
import pytest

from audit.agents.contract import Discovery, Moment, Start
from audit.agents.curriculum import last_visits
from audit.agents.families import family
from audit.envs.gameboy.steps import decode
from audit.envs.routes import Place
from audit.exams.labels import labels
from audit.exams.run_record import read_record
from audit.record.checkpoint import MODEL
from tests.agents.arenas import DOWN, LEFT, NOOP, RIGHT, UP, A, TableArena, small_setup, still, walk
from tests.runs import TINY_PPO, declare, execute

LOCK = [RIGHT, UP, LEFT, DOWN, UP, RIGHT, LEFT, DOWN]
"""The buttons that lead on, one for each state. The other directions lead to the start."""


def lock():
    world = still(len(LOCK) + 1)
    for state, button in enumerate(LOCK):
        world.moves[state, [UP, DOWN, LEFT, RIGHT]] = 0
        world.moves[state, button] = state + 1
    world.prizes[-1] = 1
    return world


class Found(TableArena):
    """An arena in which some skills have been discovered: their first state and their buttons."""

    def __init__(self, world, lanes, budget, routes, ends):
        super().__init__(world, lanes, budget)
        self._routes, self._ends, self.starts = routes, ends, []
        keys = [None, *routes]
        self.discoveries = [
            Discovery(key, before, len(routes[key][1]))
            for before, key in zip(keys, routes, strict=False)
        ]

    def restart(self, starts):
        self.starts += [start.place.steps if start.place else 0 for start in starts.values()]
        super().restart(starts)

    def step(self, buttons):
        feedback = super().step(buttons)
        states = self.states[: len(buttons)].tolist()
        return feedback._replace(reached=[(self._ends.get(state),) for state in states])

    def retrace(self, discovery):
        state, buttons = self._routes[discovery.key]
        super().restart({0: Start(Place(0, state))})
        moments = []
        for button in buttons:
            moments.append(Moment(self.mark(0), {"pixels": self.observe()["pixels"][0]}, button))
            self.step([button])
        return moments


def trained(kind, seed, world, actions, routes, ends, **settings):
    setup = small_setup(kind, seed, **{"episode": 36, "temperature": 0.5} | settings)
    agent = family(setup.settings)(setup)
    arena = Found(world, agent.lanes, actions, routes, ends)
    agent.begin(arena)
    while arena.remaining:
        agent.advance(arena)
    return agent.frozen(setup, agent.save()[MODEL]), arena


def wins(policy, world, goal, state=0):
    return sum(goal in walk(policy(seed), world, 2 * len(LOCK), state) for seed in range(10))


def opens_lock(kind, seed, actions, **settings):
    world, goal = lock(), len(LOCK)
    policy, _ = trained(kind, seed, world, actions, {"open": (0, LOCK)}, {goal: "open"}, **settings)
    return wins(policy, world, goal)


def test_backward_practice_opens_a_lock_that_ppo_does_not():
    """About one seed in six needs more actions than these, so a failure gets two more tries."""
    settings = {"actions": 14_000, "rollout": 8}
    seeds = (n for n in (1, 2, 4) if opens_lock("curriculum", n, slack=4, **settings) >= 8)
    assert opens_lock("ppo", next(seeds), **settings) == 0


@pytest.mark.parametrize("seed", [1, 2])
def test_the_student_opens_it_long_before_practice_alone(seed):
    assert opens_lock("imitation", seed, 300, distil=24) >= 8
    assert opens_lock("curriculum", seed, 300) == 0


def test_practice_corrects_a_route_that_won_by_luck():
    """When the route was played, A led on from the first state. Ever since, it leads nowhere."""

    class Lucky(Found):
        def retrace(self, discovery):
            self.world.moves[0, A] = 1
            moments = super().retrace(discovery)
            self.world.moves[0, A] = 0
            return moments

    results = []
    for actions in (len(LOCK), 8_000):
        setup = small_setup("imitation", 1, distil=24, spread=0.02, temperature=0.5)
        world, agent = lock(), family(setup.settings)(setup)
        arena = Lucky(
            world, agent.lanes, actions, {"open": (0, [A, *LOCK[1:]])}, {len(LOCK): "open"}
        )
        while arena.remaining:
            agent.advance(arena)
        results.append(wins(agent.frozen(setup, agent.save()[MODEL]), world, len(LOCK)))
    assert results[0] <= 2
    assert results[1] >= 8


def test_a_weak_skill_is_practised_most_and_a_won_one_is_still_rehearsed():
    world = lock()
    routes = {"easy": (0, LOCK[:2]), "never": (5, LOCK[5:])}
    _, arena = trained(
        "imitation", 1, world, 5_000, routes, {2: "easy"}, carry_on=0, distil=40, slack=4
    )
    late = np.array(arena.starts[-100:])
    assert 0 < (late < 5).sum() < (late >= 5).sum() / 2
    assert arena.metrics["weakest"][-1] == 0 < arena.metrics["wins"][-1]


def test_loops_and_waiting_are_not_copied():
    world, buttons = lock(), [NOOP, NOOP, RIGHT, UP, RIGHT, NOOP, *LOCK]
    arena = Found(world, 1, 100, {"open": (0, buttons)}, {})
    route = arena.retrace(arena.discoveries[0])
    assert [route[time].button for time in last_visits(route)[:6]] == [RIGHT] * 3 + [
        UP,
        LEFT,
        RIGHT,
    ]


def test_restores_stay_in_training(tmp_path):
    agent = TINY_PPO | {"kind": "imitation", "archive": {"cells": "pixels", "share": 0.8}}
    exams = {"every": 10**6, "attempts": 1, "shorten": 100}
    path = declare(tmp_path, "imitation", 1500, agent=agent, assistance=["restores"], exams=exams)
    record = read_record(execute(path))
    assert record.restores > 0
    assert len(record.skills) >= 2
    standing = {each.phase: each.standing for each in labels(record) if "save" in each.key}
    assert standing == {"training": "refuted", "exams": "supported"}
    first = next(each for each in record.final.attempts if each.player == "policy")
    assert (first.skill, bool(decode(first.steps))) == ("started", True)


def test_replay_and_shortening_are_paid_out_of_a_budget_of_work(tmp_path):
    agent = TINY_PPO | {"kind": "curriculum"}
    path = declare(tmp_path, "ppo", agent=agent, assistance=["restores"], budget={"work": 900})
    record = read_record(execute(path))
    replayed = sum(skill.replayed for skill in record.skills)
    assert (record.reason, record.actions + replayed) == ("work budget", 900)
    assert replayed > 200


def test_a_discovery_that_costs_more_than_is_left_ends_the_run_and_does_not_count(tmp_path):
    path = declare(tmp_path, "random", budget={"work": 150})
    record = read_record(execute(path))
    assert (record.reason, record.actions, record.skills) == ("work budget", 100, ())
    assert read_record(execute(declare(tmp_path, "random", 100))).milestones == ["started"]


def test_a_fork_of_an_overdrawn_run_needs_more_work_than_its_parent_had(tmp_path, audit):
    fork = "resume", execute(declare(tmp_path, "random", budget={"work": 150})).path, "--fork"
    for same in ((), ("--set", "budget.work=120"), ("--set", "budget.actions=200")):
        refused = audit(*fork, *same)
        assert (refused.code, "--set budget.work=300" in refused.err) == (2, True)
    assert audit(*fork, "--set", "budget.work=151", "--json").json["runs"][0]["actions"] == 151


@pytest.mark.parametrize(
    ("archive", "budget", "mistakes"),
    [
        ({"cells": "pixels"}, {"minutes": 5}, ["budget"]),
        ({"cells": "pixels", "share": 1}, {"minutes": 5}, []),
        ({"cells": "pixels"}, {"minutes": 5, "work": 100}, []),
        ({"cells": "pixel"}, {"actions": 100}, ["agent.archive.cells"]),
    ],
)
def test_the_archives_share_needs_a_budget_to_share(archive, budget, mistakes, tmp_path, audit):
    agent = {"kind": "curriculum", "archive": archive}
    path = declare(tmp_path, "ppo", agent=agent, assistance=["restores"], budget=budget)
    assert [each["key"] for each in audit("check", path, "--json").json["findings"]] == mistakes
