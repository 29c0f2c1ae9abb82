"""The policy first imitates the run's own routes, and then improves by practice.

Each discovery's shortened route is played once more, to see what the actor would see on it. The
policy is first trained to press, at each screen, the button with which the route left that screen
for the last time, so it copies no waiting and no loops. It then practises as the curriculum does,
in closed loop, and learns what no route shows: how to recover from a mistake, and from other random
events. The routes stay in its loss while a skill is weak, and fade as its share of wins rises.

Metrics, beside the curriculum's: `imitation_loss` is the cross-entropy of the routes' buttons.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from audit.agents import network
from audit.agents.contract import Arena, Discovery, Moment, Setup
from audit.agents.curriculum import CurriculumAgent, last_visits
from audit.envs.routes import Place

_WINDOW = 8  # actions in one excerpt of a route


class _Lesson(NamedTuple):
    """A route as the actor sees it. Each field is indexed by time."""

    patches: Tensor
    others: Tensor
    buttons: Tensor


class ImitationAgent(CurriculumAgent):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._lessons: dict[str, _Lesson] = {}
        self._last_loss: Tensor | None = None

    def advance(self, arena: Arena) -> None:
        self._last_loss = None
        super().advance(arena)
        if self._last_loss is not None:
            arena.log(imitation_loss=self._last_loss)

    def save(self) -> dict[str, bytes]:
        """A file for each lesson, which later checkpoints share."""
        lessons = {
            self._file(key): network.save_tensors(lesson._asdict().items())
            for key, lesson in self._lessons.items()
        }
        return super().save() | lessons

    def load(self, files: Mapping[str, bytes]) -> None:
        super().load(files)
        for key in (key for key, ladder in self._ladders.items() if ladder.steps):
            self._lessons[key] = _Lesson(**safetensors.torch.load(files[self._file(key)]))

    def _file(self, key: str) -> str:
        return f"lesson-{list(self._ladders).index(key)}.safetensors"

    def _take_up(self, skill: Discovery, route: list[Moment], end: Place | None) -> None:
        super()._take_up(skill, route, end)
        if not route:  # it fell while nobody played
            return
        names = route[0].observation
        seen = {name: np.stack([moment.observation[name] for moment in route]) for name in names}
        buttons = torch.tensor([route[time].button for time in last_visits(route)])
        self._lessons[skill.key] = _Lesson(*network.to_inputs(seen), buttons)
        self._optimizer.param_groups[0]["lr"] = self._settings["learning_rate"]
        for _ in range(self._settings["distil"] * self._ladders[skill.key].steps // _WINDOW):
            self._optimize(self._imitate(fading=False))
            self.updates += 1

    def _side_loss(self) -> Tensor | float:
        weight: float = self._settings["imitation"]
        return weight * self._imitate(fading=True) if weight and self._lessons else 0.0

    def _imitate(self, fading: bool) -> Tensor:
        """The loss on excerpts of the routes, each begun with a clear memory."""
        ladders = [self._ladders[key] for key in self._lessons]
        need = np.array([1 - ladder.wins * ladder.climbed if fading else 1.0 for ladder in ladders])
        odds = (need + 1e-6) * [ladder.steps for ladder in ladders]
        rows = []
        for index in self._generator.choice(
            len(odds), self._settings["excerpts"], p=odds / sum(odds)
        ):
            lesson = self._lessons[ladders[index].key]
            length = len(lesson.buttons)
            times = (int(self._generator.integers(length)) + torch.arange(_WINDOW)) % length
            rows.append([*(column[times] for column in lesson), times > 0])
        patches, others, buttons, kept = (
            torch.stack(column, 1).to(self._device) for column in zip(*rows, strict=True)
        )
        state = torch.zeros(len(rows), self._settings["memory"], device=self._device)
        logs: Tensor = self._network((patches, others), state, kept.float())[0]
        loss = -logs.gather(2, buttons[..., None]).mean()
        self._last_loss = loss.detach()
        return loss * float(need.max())
