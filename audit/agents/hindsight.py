"""Hindsight: PPO that also learns which button leads to a given later screen.

The network sees a goal as a third frame. The goal is blank in rollouts, in PPO's loss and in exams.
Each rollout is then relabelled as lessons. A lesson's goal is a screen that the lane showed up to
`horizon` actions later, and its target is the button that was pressed. A goal never lies beyond a
reset, nor beyond a return to the lesson's own screen. That drops ineffective presses and detours,
which say nothing about the goal and would teach the policy to ignore it. Lessons begin with a clear
memory.

Metrics, beside PPO's, all taken before the rollout's lessons are learned. `lessons` is the share of
its actions that have a goal. `goal_loss` is the mean of minus the log-probability of the button
pressed, given the true goal. `goal_advantage` is how much higher that log-probability is than with
a blank goal. Any goal at all hints that the button did something, so `goal_advantage_shuffled`
compares with other lessons' goals instead. Both are in nats, and 0 if the goal is ignored.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from audit.agents import network
from audit.agents.contract import Arena, Feedback
from audit.agents.ppo import PPOAgent, Rollout, Score
from audit.agents.screens import BLANK, alike, pool
from audit.envs.gameboy.sights import Observation


def with_goal(observation: Observation, goals: NDArray[np.uint8] | int = BLANK) -> Observation:
    """Adds a goal to one observation, or to each of a batch."""
    *leading, frames, height, width = observation["pixels"].shape
    pixels = np.empty((*leading, frames + 1, height, width), np.uint8)
    pixels[..., :-1, :, :], pixels[..., -1, :, :] = observation["pixels"], goals
    return observation | {"pixels": pixels}


class Play(NamedTuple):
    """One action in every lane."""

    seen: Observation
    buttons: list[int]
    result: NDArray[np.uint8]
    """The screen after it, and before any reset."""
    over: NDArray[np.bool_]


class Lessons:
    """The actions of one rollout that led somewhere, and the later screens that they led to."""

    def __init__(self, plays: list[Play], horizon: int, tolerance: float) -> None:
        seen, buttons, results, over = zip(*plays, strict=True)
        self._seen = {
            name: np.stack([observation[name] for observation in seen]) for name in seen[0]
        }
        self._buttons, self._results = np.array(buttons), np.stack(results)
        before, after = pool(self._seen["pixels"][:, :, -1]), pool(self._results)
        goes_on = ~np.stack(over)
        self._reach = np.zeros(goes_on.shape, np.int64)
        """For each action, how many of the results from its own onward may be its goal."""
        unbroken = np.ones_like(goes_on)
        for ahead in range(min(horizon, len(plays))):
            count = len(plays) - ahead
            unbroken = unbroken[:count] & ~alike(before[:count], after[ahead:], tolerance)
            self._reach[:count] += unbroken
            unbroken &= goes_on[ahead:]
        self._places = np.argwhere(self._reach)
        self.share = len(self._places) / self._reach.size

    def draw(
        self, count: int, generator: np.random.Generator
    ) -> tuple[Observation, NDArray[np.uint8], NDArray[np.int64]]:
        """What was seen, a goal and the button pressed, for at most `count` different actions."""
        times, lanes = generator.permutation(self._places)[:count].T
        goals = self._results[times + generator.integers(self._reach[times, lanes]), lanes]
        seen = {name: array[times, lanes] for name, array in self._seen.items()}
        return seen, goals, self._buttons[times, lanes]


class HindsightAgent(PPOAgent):
    frames = network.FRAMES + 1
    # None of these outlasts a unit of work, so a checkpoint holds no more than PPO's does.
    _seen: Observation
    _plays: list[Play]
    _lessons: Lessons

    def advance(self, arena: Arena) -> None:
        self._plays = []
        super().advance(arena)

    def _see(self, arena: Arena) -> Observation:
        self._seen = arena.observe()
        return with_goal(self._seen)

    def _score(self, arena: Arena, buttons: list[int], feedback: Feedback) -> Score:
        score = super()._score(arena, buttons, feedback)
        self._plays.append(Play(self._seen, buttons, arena.observe()["pixels"][:, -1], score.over))
        return score

    def _update(
        self, rollout: Rollout, state: Tensor, advantages: Tensor, progress: float
    ) -> dict[str, float]:
        self._lessons = Lessons(self._plays, self._settings["horizon"], self._settings["tolerance"])
        measures = {"lessons": self._lessons.share} | self._measure_goals()
        return super()._update(rollout, state, advantages, progress) | measures

    def _side_loss(self) -> Tensor | float:
        if not self._lessons.share:
            return 0.0
        lessons = self._lessons.draw(self._settings["lessons"], self._generator)
        weight: float = self._settings["hindsight"]
        return -weight * self._likelihood(*lessons)

    @torch.no_grad()
    def _measure_goals(self) -> dict[str, float]:
        if not self._lessons.share:
            return {}
        seen, goals, buttons = self._lessons.draw(self._settings["lessons"], self._generator)
        true, blank, shuffled = (
            self._likelihood(seen, goal, buttons).item()
            for goal in (goals, BLANK, np.roll(goals, 1, 0))
        )
        return {
            "goal_loss": -true,
            "goal_advantage": true - blank,
            "goal_advantage_shuffled": true - shuffled,
        }

    def _likelihood(
        self, seen: Observation, goals: NDArray[np.uint8] | int, buttons: NDArray[np.int64]
    ) -> Tensor:
        """The mean log-probability of the buttons."""
        inputs = network.to_inputs(with_goal(seen, goals), self._device)
        state = torch.zeros(len(buttons), self._settings["memory"], device=self._device)
        logs: Tensor = self._network(inputs, state, state.new_ones(1, len(buttons)))[0][0]
        return logs.gather(1, torch.from_numpy(buttons).to(self._device)[:, None]).mean()
