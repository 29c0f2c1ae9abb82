"""Environments, each with a family of policies and the weights of its best known member."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import gymnasium
import numpy as np


@dataclass(frozen=True)
class Task:
    name: str
    act: Callable
    """From weights and an observation to an action."""
    best: Callable
    """Gives the weights: optimal ones for a table, and a tuned controller's otherwise."""
    training: int
    """The actions that a real learner gets."""
    state: Callable | None = None
    """For a table, from an observation to its row."""
    options: dict = field(default_factory=dict)

    def declared(self):
        if self.name == "practice":
            return {"game": "practice", "sees": ["position"]}
        return {"game": {"gymnasium": self.name, "options": self.options}}

    def make(self):
        if self.name == "practice":
            from audit.kanto import KantoRedEnv

            return KantoRedEnv(
                sees=["position"], max_steps=60, reward_fn={"milestone": 1}, max_idle=255
            )
        return gymnasium.make(self.name, **self.options)


def table(name, training, best=None, state=int, discount=0.999, **options):
    def act(weights, seen):
        return int(weights[state(seen)].argmax())

    best = best or (lambda: value_iteration(gymnasium.make(name, **options).unwrapped.P, discount))
    return Task(name, act, cache(best), training, state, options)


def controller(name, training, act, best):
    return Task(name, act, lambda: np.array(best, float), training)


def value_iteration(transitions, discount):
    shape = len(transitions), len(transitions[0])
    rewards, moves = np.zeros(shape), np.zeros((*shape, shape[0]))
    for state, by_action in transitions.items():
        for action, outcomes in by_action.items():
            for chance, after, reward, done in outcomes:
                rewards[state, action] += chance * reward
                moves[state, action, after] += chance * (not done)
    values = np.zeros(shape)
    for _ in range(1500 if shape[0] < 100 else 60):
        values = rewards + discount * moves @ values.max(1)
    return values


def hand(seen):
    total, dealer, soft = seen
    return (total * 11 + dealer) * 2 + soft


def basic_strategy():
    """The optimal policy, as in Sutton and Barto's figure 5.2."""
    values = np.zeros((32 * 11 * 2, 2))
    for total, dealer, soft in np.ndindex(32, 11, 2):
        if soft:
            stand_at = 18 if 2 <= dealer <= 8 else 19
        else:
            stand_at = 12 if 4 <= dealer <= 6 else 13 if dealer in (2, 3) else 17
        values[hand((total, dealer, soft)), int(total < stand_at)] = 1
    return values


def tile(seen):
    """A row for each tile of the bedroom, and the last for everywhere else."""
    place, x, y = seen["position"].tolist()
    return 16 * x + y if place == 38 else 255


def way_downstairs():
    values = np.zeros((256, 8))
    values[255, 7] = 1  # Start, on the title screen
    env = TASKS["practice"].make()
    seen, info = env.reset(seed=0)
    while "started" not in info["milestones"]:
        seen, *_, info = env.step(7)
    for button in (1, 1, 1, 1, 4, 1, 4, 4, 4, 4, 4):
        values[tile(seen), button] = 1
        seen, *_, info = env.step(button)
    assert "downstairs" in info["milestones"]
    return values


def push_cart(weights, seen):
    return int(weights @ seen > 0)


def rock_car(weights, seen):
    return 2 if weights[0] * (seen[0] + 0.5) + weights[1] * 15 * seen[1] > 0 else 0


def drive_car(weights, seen):
    return np.float32([math.tanh(weights[0] * (seen[0] + 0.5) + weights[1] * 100 * seen[1])])


def swing_pendulum(weights, seen):
    """Pumps in energy until the pole is nearly up, and then holds it."""
    cosine, sine, speed = seen.tolist()
    pump, stiffness, damping = weights.tolist()
    if cosine > 0.85:
        torque = -10 * stiffness * sine - 2 * damping * speed
    else:
        torque = -pump * speed * (speed**2 / 2 + 15 * (cosine - 1))
    return np.float32([max(-2.0, min(2.0, torque))])


def swing_acrobot(weights, seen):
    return 2 if weights @ seen[4:] > 0 else 0


def newest(name):
    return max(key for key in gymnasium.registry if key.startswith(f"{name}-v"))


def by_name(*tasks):
    return {task.name: task for task in tasks}


BUILDING = by_name(
    table("FrozenLake-v1", 40_000, discount=0.99),
    table(newest("Taxi"), 80_000),
    table(newest("CliffWalking"), 10_000, max_episode_steps=100),
    table("Blackjack-v1", 20_000, basic_strategy, hand, max_episode_steps=30),
    controller("CartPole-v1", 8_000, push_cart, [0.05, 0.2, 3, 1]),
    controller("MountainCar-v0", 8_000, rock_car, [-0.07, 1]),
    controller("Pendulum-v1", 12_000, swing_pendulum, [1, 1, 1]),
    table("practice", 20_000, way_downstairs, tile),
)
HELD_OUT = by_name(
    table("FrozenLake8x8-v1", 100_000),
    controller("Acrobot-v1", 8_000, swing_acrobot, [-1, 0.5]),
    controller("MountainCarContinuous-v0", 15_000, drive_car, [0, 1]),
)
TASKS = BUILDING | HELD_OUT
