"""DAgger on top of PPO. The teacher reads game memory, and plans on a map of the run's own play.

1. An archive explores, until nothing is left to discover or its share of the budget is spent.
2. Each skill's shortened route is played once, and gives the teacher its first map.
3. The policy practises the skills from pixels, the weak ones most, and presses every button itself.
   At each screen it is trained towards the teacher's advice, so it learns the way back from its own
   mistakes and defeats. Its walks are added to the map. Where the teacher has no advice, PPO
   teaches it, and in battles self-imitation too.
4. Its memory is trained to tell which skill it is playing, since two skills may need different
   buttons on the same screen.

Metrics, beside PPO's: `advised` is the share of a rollout's actions that had advice, `agreement`
the share of those that followed it, `wins` the mean recent share of wins over the skills, and
`weakest` the lowest.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import groupby
from math import inf

import numpy as np
import torch
import zstandard
from torch import Tensor
from torch.nn import functional

from audit.agents.contract import Arena, Discovery, Feedback, Setup
from audit.agents.dagger.explorer import Explorer
from audit.agents.dagger.self_imitation import Example, SelfImitation
from audit.agents.dagger.teacher import Teacher, Trace
from audit.agents.network import Inputs
from audit.agents.ppo import PPOAgent, Score
from audit.base.hashing import derive_seed
from audit.envs.gameboy.reading import Mode, Reading
from audit.envs.gameboy.steps import ACTIONS
from audit.envs.routes import Place

_STATE, _EXAMPLES, _EXPLORER = "dagger.json.zst", "examples.safetensors.zst", "explorer-"
_STUDY_EVERY = 16  # rollouts
_FADING = 0.05  # the weight of the newest try in a skill's recent wins
# A try ends after so many actions without headway, beside twice the most that its route had.
_ADRIFT, _HELD = 40, 128
_CODE_SHARPNESS = 16.0


@dataclass
class _Skill:
    key: str
    prerequisite: str | None
    steps: int
    start: Place | None
    """Episodes begin nowhere else. Midway and with a blank memory, skills would look alike."""
    most_adrift: int
    most_held: int
    wins: float = 0.0


@dataclass
class _Try:
    """What one lane is doing."""

    trace: Trace
    nearest: tuple[int, float] = (2**31, inf)
    adrift: int = 0
    """Actions while free to walk, since it was last nearer than ever."""
    held: int = 0
    """Actions since it was last free to walk."""


class DaggerAgent(PPOAgent):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        archive = setup.settings["archive"]
        self._explorer: Explorer | None = Explorer(
            Setup(archive, (), derive_seed("explorer", setup.seed))
        )
        self._explorer.lanes = min(self.lanes, self._explorer.lanes)
        self._teacher = Teacher()
        self._skills: dict[str, _Skill] = {}
        self._tries: dict[int, _Try] = {}
        """Empty until practice begins."""
        self._unstudied: list[Trace] = []
        self._advice: list[np.ndarray] = []
        """For each action of this rollout, by lane and button."""
        self._at_hand: list[list[int]] = []
        """Likewise, each lane's skill by its number."""
        self._followed = 0
        self._self_imitation = SelfImitation()
        self._shown: tuple[Tensor, ...] = ()
        """What the latest buttons were chosen from, by lane."""

    def begin(self, arena: Arena) -> None:
        """The first unit of exploration starts its own episodes."""

    def advance(self, arena: Arena) -> None:
        if self._explorer:
            has_share = arena.progress < self._settings["archive"]["share"]
            if (arena.undiscovered and has_share) or not self._can_practise(arena):
                self._explorer.advance(arena)
                return
        for discovery in arena.discoveries[len(self._skills) :]:
            if discovery.steps > arena.remaining:
                break
            self._explorer = None
            self._take_up(arena, discovery)
            if self._tries:
                self._keep[0] = 0
                self._restart(arena, [0])
            if discovery.steps:
                return
        if not self._tries:
            self._restart(arena, range(self.lanes))
        self._advice, self._at_hand, self._followed = [], [], 0
        super().advance(arena)
        if self._advice:
            advised, wins = np.any(self._advice, -1), [skill.wins for skill in self._practised()]
            arena.log(advised=advised.mean(), agreement=self._followed / max(1, advised.sum()))
            arena.log(wins=np.mean(wins), weakest=min(wins))
        if self.updates % _STUDY_EVERY == 0:
            self._teacher.study(self._unstudied)
            self._unstudied = []

    def save(self) -> dict[str, bytes]:
        state = {
            "teacher": self._teacher.as_json(),
            "skills": list(map(asdict, self._skills.values())),
            "tries": [vars(each) | {"trace": vars(each.trace)} for each in self._tries.values()],
            "unstudied": list(map(vars, self._unstudied)),
        }
        explored = self._explorer.save() if self._explorer else {}
        own = {_EXPLORER + name: data for name, data in explored.items()}
        own[_STATE] = zstandard.compress(json.dumps(state).encode(), 1)
        return super().save() | own | {_EXAMPLES: self._self_imitation.save()}

    def load(self, files: Mapping[str, bytes]) -> None:
        super().load(files)
        state = json.loads(zstandard.decompress(files[_STATE]))
        self._teacher.load(state["teacher"])
        self._self_imitation.load(files[_EXAMPLES])
        for row in state["skills"]:
            start = row["start"] and Place(*row["start"])
            self._skills[row["key"]] = _Skill(**row | {"start": start})
        for lane, row in enumerate(state["tries"]):
            parts = {"trace": Trace.from_json(row["trace"]), "nearest": tuple(row["nearest"])}
            self._tries[lane] = _Try(**row | parts)
        self._unstudied = list(map(Trace.from_json, state["unstudied"]))
        explored = {n.removeprefix(_EXPLORER): files[n] for n in files if n.startswith(_EXPLORER)}
        if self._explorer and explored:
            self._explorer.load(explored)
        else:
            self._explorer = None

    def _can_practise(self, arena: Arena) -> bool:
        """Whether there is a route to play, and budget for it and for those before it."""
        first = next((each.steps for each in arena.discoveries if each.steps), None)
        return first is not None and first < arena.remaining

    def _practised(self) -> list[_Skill]:
        """A skill with no steps fell while nobody played."""
        return [skill for skill in self._skills.values() if skill.steps]

    def _take_up(self, arena: Arena, discovery: Discovery) -> None:
        readings: list[Reading] = []
        route = arena.retrace(discovery, lambda: readings.append(arena.reading(0)))
        readings.append(arena.reading(0))
        self._teacher.take_up(Trace(discovery.key, readings, [each.button for each in route]))
        stays = groupby(readings, lambda now: now.tile if now.mode is Mode.WALK else None)
        lengths = [(tile is None, len(list(stay))) for tile, stay in stays]
        self._skills[discovery.key] = _Skill(
            discovery.key,
            discovery.prerequisite,
            len(route),
            start=route[0].place if route else None,
            most_adrift=_ADRIFT + 2 * max((n for held, n in lengths if not held), default=0),
            most_held=_HELD + 2 * max((n for held, n in lengths if held), default=0),
        )

    def _restart(self, arena: Arena, lanes: Iterable[int]) -> None:
        starts, chosen = {}, {}
        for lane in lanes:
            chosen[lane] = self._pick(self._practised())
            starts[lane] = self._start(arena, lane)._replace(place=chosen[lane].start)
        arena.restart(starts)
        for lane, skill in chosen.items():
            self._tries[lane] = _Try(Trace(skill.key, [arena.reading(lane)]))
            self._self_imitation.forget_turn(lane)

    def _pick(self, skills: list[_Skill]) -> _Skill:
        """Each by how often it is lost, and none by less than `rehearsal`."""
        weights = np.array([1 - skill.wins for skill in skills]) + self._settings["rehearsal"]
        return skills[self._generator.choice(len(skills), p=weights / weights.sum())]

    def _forward(self, arena: Arena) -> tuple[Inputs, Tensor, Tensor, Tensor]:
        result = super()._forward(arena)
        self._shown = *result[0], self._state * self._keep[:, None]
        return result

    def _score(self, arena: Arena, buttons: list[int], feedback: Feedback) -> Score:
        settled, over = np.zeros((2, self.lanes), bool)
        advice, numbers = np.zeros((self.lanes, ACTIONS), bool), list(self._skills)
        self._advice.append(advice)
        self._at_hand.append([numbers.index(each.trace.skill) for each in self._tries.values()])
        for lane, attempt in self._tries.items():
            trace, now = attempt.trace, arena.reading(lane)
            advice[lane, self._teacher.advice(trace)] = True
            self._followed += int(advice[lane, buttons[lane]])
            if trace.readings[-1].mode is Mode.BATTLE and not advice[lane].any():
                patches, others, memory = (each[lane] for each in self._shown)
                example = Example(patches, others, memory, torch.tensor(buttons[lane]))
                self._self_imitation.watch(lane, example, trace.readings[-1], now)
            is_defeat = now.mode is Mode.DEFEAT and trace.readings[-1].mode is not Mode.DEFEAT
            trace.add(buttons[lane], now)
            trace.won = trace.skill in feedback.reached[lane]
            settled[lane] = trace.won or is_defeat
            gives_up = is_defeat and self._generator.random() >= self._settings["recover"]
            if trace.won or gives_up or self._is_stuck(attempt):
                self._end(attempt)
                over[lane] = not (trace.won and self._go_on(lane, trace))
        return Score(np.array(feedback.rewards, np.float32), settled, over)

    def _is_stuck(self, attempt: _Try) -> bool:
        skill, mode = self._skills[attempt.trace.skill], attempt.trace.readings[-1].mode
        if mode is Mode.DEFEAT:  # the way begins again, from wherever it is sent
            attempt.nearest = _Try.nearest
        if mode is not Mode.WALK:
            attempt.held += 1
            return attempt.held > skill.most_held
        remaining = self._teacher.remaining(attempt.trace)
        attempt.adrift = 0 if remaining < attempt.nearest else attempt.adrift + 1
        attempt.nearest, attempt.held = min(attempt.nearest, remaining), 0
        return attempt.adrift > skill.most_adrift

    def _end(self, attempt: _Try) -> None:
        trace, skill = attempt.trace, self._skills[attempt.trace.skill]
        self._unstudied.append(trace)
        in_time = trace.won and len(trace.buttons) <= max(64, 2 * skill.steps)
        skill.wins += _FADING * (in_time - skill.wins)

    def _go_on(self, lane: int, done: Trace) -> bool:
        """Sets the lane a skill that follows the one that it has just won, if there is one."""
        following = [skill for skill in self._practised() if skill.prerequisite == done.skill]
        if not following or self._generator.random() >= self._settings["carry_on"]:
            return False
        self._tries[lane] = _Try(Trace(self._pick(following).key, done.readings[-1:]))
        return True

    def _side_loss(self) -> Tensor | float:
        weight: float = self._settings["self_imitation"]
        if not (weight and len(self._self_imitation)):
            return 0.0
        return weight * self._self_imitation.loss(self._network, self._generator)

    def _rollout_loss(self, logs: Tensor, states: Tensor, lanes: Tensor) -> Tensor:
        advice = torch.from_numpy(np.array(self._advice)).to(self._device)[:, lanes]
        # With no advice every button is as good, so the loss is nothing.
        allowed = advice | ~advice.any(-1, keepdim=True)
        advised = -logs.masked_fill(~allowed, -inf).logsumexp(-1).mean()
        at_hand = torch.tensor(self._at_hand, device=self._device)[:, lanes]
        codes = _codes(len(self._skills), states.shape[-1] // 2).to(self._device)
        guesses = states[..., : codes.shape[1]] @ codes.T
        recalled = functional.cross_entropy(guesses.flatten(0, 1), at_hand.flatten())
        loss: Tensor = self._settings["advice"] * advised + self._settings["recall"] * recalled
        return loss


def _codes(skills: int, units: int) -> Tensor:
    """For each skill, the fixed pattern that half of the memory is to hold during it."""
    signs = np.random.default_rng(0).random((skills, units)) < 0.5
    return torch.from_numpy(np.where(signs, 1, -1) * _CODE_SHARPNESS / max(units, 1)).float()
