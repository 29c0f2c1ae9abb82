"""The explorer's battles, the teacher's advice, and which turns of battle are imitated."""

import json
import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from audit.agents.contract import Feedback, Setup
from audit.agents.dagger.explorer import Explorer
from audit.agents.dagger.self_imitation import Example, SelfImitation
from audit.agents.dagger.teacher import Teacher, Trace
from audit.agents.families import family, setup_of
from audit.agents.network import build_network, to_inputs
from audit.envs.gameboy.reading import Mode, Reading
from audit.envs.routes import Place
from audit.studies.variants import load_variants
from tests.agents.arenas import DOWN, LEFT, RIGHT, SMALL, START, A, B, pictures
from tests.runs import declare


def reading(mode, x=0, **more):
    return Reading(mode, (0, x, 0), **more)


def trace(skill, first, *actions):
    made = Trace(skill, [first])
    for button, after in actions:
        made.add(button, after)
    return made


def corridor(skill, xs):
    button = RIGHT if xs[0] < xs[-1] else LEFT
    return trace(
        skill, reading(Mode.WALK, xs[0]), *[(button, reading(Mode.WALK, x)) for x in xs[1:]]
    )


class Duel:
    """One lane, in which each action hits or loses at even odds. All hits share one cell."""

    remaining = 10**6

    def __init__(self):
        self.hits = self.most = 0
        self._luck = random.Random(0)

    def restart(self, starts):
        self.hits = starts[0].place.steps if starts[0].place else 0

    def step(self, _):
        is_hit = self._luck.random() < 0.5
        self.hits += is_hit
        self.most = max(self.most, self.hits)
        return Feedback([0], [()], [(0, 0) if is_hit else ()])

    def reading(self, _):
        return reading(Mode.BATTLE, enemy_health=999 - self.hits)

    def mark(self, _):
        return Place(0, self.hits)

    def log(self, **_):
        pass


def test_the_explorer_wins_a_battle_that_luck_alone_would_not():
    settings = {"cells": "memory", "capacity": 9, "explore": 128, "repeat": 0, "frontier": 1}
    Explorer(Setup(settings, (), 1)).advance(duel := Duel())
    assert duel.most >= 30


def test_the_same_tile_gets_the_direction_of_the_skill_at_hand():
    teacher = Teacher()
    teacher.take_up(corridor("out", range(6)))
    teacher.take_up(corridor("back", range(5, -1, -1)))
    advice = [teacher.advice(trace(skill, reading(Mode.WALK, 2))) for skill in ("out", "back")]
    assert advice == [[RIGHT], [LEFT]]


def test_a_text_is_read_and_a_menu_that_start_opened_is_left():
    teacher, free, text = Teacher(), reading(Mode.WALK), reading(Mode.TEXT)
    teacher.take_up(corridor("out", range(3)))
    assert teacher.advice(trace("out", free, (A, text), (START, text))) == [A]
    assert teacher.advice(trace("out", free, (START, text), (A, text))) == [B]


def test_a_tile_in_the_middle_of_a_warp_is_no_headway():
    teacher = Teacher()
    teacher.take_up(corridor("out", range(20)))
    warping = trace("out", reading(Mode.WALK, 1), (RIGHT, reading(Mode.WALK, 18)))
    assert teacher.remaining(warping) == (0, 18)


def test_a_is_advised_in_battles_only_while_it_was_usual_and_wins():
    free, battle, defeat = map(reading, (Mode.WALK, Mode.BATTLE, Mode.DEFEAT))
    teacher = Teacher()
    for skill in ("easy", "hard"):
        teacher.take_up(trace(skill, free, (RIGHT, battle), *[(A, battle)] * 9, (A, free)))
    won, lost = trace("easy", battle, (A, free)), trace("easy", battle, (A, defeat))
    teacher.study([won, won, lost] * 30 + [trace("hard", battle, (A, defeat))] * 20)
    loaded = Teacher()
    loaded.load(json.loads(json.dumps(teacher.as_json())))
    assert [loaded.advice(trace(skill, battle)) for skill in ("easy", "hard")] == [[A], []]
    teacher.take_up(trace("menus", free, (RIGHT, battle), *[(DOWN, battle)] * 9, (A, free)))
    assert teacher.advice(trace("easy", battle)) == []


def test_only_the_last_button_on_each_screen_of_a_turn_that_hurt_the_enemy_is_learned():
    inputs = to_inputs({"pixels": pictures(3)[:, None].repeat(2, 1)})
    memory = torch.zeros(3, SMALL["memory"])
    imitation, even = SelfImitation(), reading(Mode.BATTLE, health=9, enemy_health=9)

    def watch(screen, button, after=even):
        example = Example(*(each[screen] for each in (*inputs, memory)), torch.tensor(button))
        imitation.watch(0, example, even, after)

    watch(2, B, even._replace(health=8))
    watch(0, LEFT)
    watch(0, RIGHT)
    saved, imitation = imitation.save(), SelfImitation()
    imitation.load(saved)
    watch(1, A, even._replace(enemy_health=8))
    assert len(imitation) == 2
    network = build_network(SMALL | {"threads": 1}, ["pixels"], 0)
    optimizer, generator = torch.optim.Adam(network.parameters(), 0.01), np.random.default_rng(0)
    for _ in range(20):
        optimizer.zero_grad()
        imitation.loss(network, generator).backward()
        optimizer.step()
    assert network(inputs, memory, torch.ones(1, 3))[0][0, :2].argmax(-1).tolist() == [RIGHT, A]


def test_a_weak_skill_gets_most_of_the_practice_and_none_is_given_up(tmp_path):
    own = {
        "agent": {"kind": "dagger", "rehearsal": 0.25},
        "assistance": ["restores", "memory_cells", "shaped_reward"],
    }
    (experiment,) = load_variants(declare(tmp_path, **own))
    agent = family(experiment.declaration.agent)(setup_of(experiment.declaration, 1))
    skills = [SimpleNamespace(wins=wins) for wins in (0, 0.5, 1)]
    picked = [agent._pick(skills).wins for _ in range(3000)]
    shares = [picked.count(each.wins) / len(picked) for each in skills]
    assert shares == pytest.approx([5 / 9, 3 / 9, 1 / 9], abs=0.03)
