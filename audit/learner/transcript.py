"""One short training on the real emulator, written down so that others can be compared with it.

A learner that does the same again needs no emulator: it is given the same answers. One that does
anything else is stopped at that very call.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from copy import deepcopy
from typing import Any, NamedTuple, SupportsFloat

from audit.agents.checked.errors import ContractError
from audit.agents.contract import Agent, Discovery, Feedback, Moment, Start
from audit.declare.declaration import Declaration
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.environment import GameBoyEnvironment
from audit.envs.gameboy.reading import Reading
from audit.envs.gameboy.sights import Observation
from audit.envs.routes import Place
from audit.exams.admission import admit
from audit.exams.results import Skill
from audit.kanto.declared_reward import RewardSpec
from audit.record.metrics import MetricBuffer
from audit.runner.builtin.arena import RecordedArena
from audit.runner.builtin.lanes import Lanes, LaneSpec
from audit.runner.pieces import EpisodeBuffer

DIVERGED = "diverged"

_SHORTENING = 200  # actions; enough for a route to differ from the one that was recorded


class Scene(NamedTuple):
    """All that a learner can ask of the arena at one time."""

    remaining: int
    progress: float
    discoveries: Sequence[Discovery]
    undiscovered: int
    observation: Observation | None
    """None until the first lanes have begun."""
    marks: Mapping[int, Place | None]
    readings: Mapping[int, Reading]
    """Empty without the assistance `memory_cells`."""


class Line(NamedTuple):
    """A call that changed the arena, what it returned, and what could be asked after it."""

    call: str
    answer: Any
    scene: Scene


class Replayer:
    """An arena that answers from a transcript."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        self._turn_to(0)

    @property
    def discoveries(self) -> Sequence[Discovery]:
        return list(self._scene.discoveries)

    def restart(self, starts: Mapping[int, Start]) -> None:
        self._call("restart", starts)

    def observe(self) -> Observation:
        if self._scene.observation is None:
            raise ContractError(
                "contract", "observed before any episode", "call arena.restart first"
            )
        return deepcopy(self._scene.observation)

    def step(self, buttons: Sequence[int]) -> Feedback:
        feedback: Feedback = self._call("step", buttons)
        return feedback

    def mark(self, lane: int) -> Place | None:
        if lane not in self._scene.marks:
            raise ContractError(
                "contract", f"marked lane {lane} too early", "call arena.restart first"
            )
        return self._scene.marks[lane]

    def reading(self, lane: int) -> Reading:
        if lane not in self._scene.readings:
            hint = "declare the assistance 'memory_cells', and call arena.restart first"
            raise ContractError("contract", f"asked for a reading of lane {lane}", hint)
        return self._scene.readings[lane]

    def retrace(
        self, discovery: Discovery, watch: Callable[[], object] | None = None
    ) -> list[Moment]:
        answer: tuple[list[Moment], list[Scene]] = self._call("retrace", discovery)
        moments, scenes = answer
        if watch:
            for scene in scenes:
                self._show(scene)
                watch()
        self._turn_to(self._read)
        return moments

    def log(self, **metrics: SupportsFloat) -> None:
        """Metrics may hold timings, so they are not compared."""

    def end_unit(self) -> None:
        self._call("return")

    def _turn_to(self, line: int) -> None:
        self._read = line
        self._show(self.lines[line].scene)

    def _show(self, scene: Scene) -> None:
        self._scene = scene
        self.remaining, self.progress = scene.remaining, scene.progress
        self.undiscovered = scene.undiscovered

    def _call(self, method: str, *arguments: Any) -> Any:
        call, following = _spelled(method, arguments), self.lines[self._read + 1 : self._read + 2]
        if call != (expected := following[0].call if following else "the end of training"):
            played = self.lines[0].scene.remaining - self.remaining
            what = f"came to {call:.120} instead of {expected:.120}, after {played:,} actions,"
            raise ContractError(DIVERGED, what, "")
        self._turn_to(self._read + 1)
        return deepcopy(following[0].answer)


class _Recorder(Replayer):
    """Writes each line just before it is read."""

    def __init__(self, arena: RecordedArena, game: Game, has_cells: bool) -> None:
        self._arena, self._game, self._has_cells = arena, game, has_cells
        self._begun: set[int] = set()
        self._skills: list[Skill] = []
        super().__init__([Line("", None, self._survey())])

    def _call(self, method: str, *arguments: Any) -> Any:
        own: dict[str, Callable[..., Any]] = {"return": self._admit, "retrace": self._retrace}
        answer = (own.get(method) or getattr(self._arena, method))(*arguments)
        if method == "restart":
            self._begun.update(arguments[0])
        self.lines.append(Line(_spelled(method, arguments), answer, self._survey()))
        return super()._call(method, *arguments)

    def _retrace(self, discovery: Discovery) -> tuple[list[Moment], list[Scene]]:
        self._begun.add(0)
        scenes: list[Scene] = []
        return self._arena.retrace(discovery, lambda: scenes.append(self._survey())), scenes

    def _survey(self) -> Scene:
        arena = self._arena
        seen = arena.observe() if len(self._begun) > max(self._begun, default=0) else None
        marks = {lane: arena.mark(lane) for lane in self._begun}
        readings = {lane: arena.reading(lane) for lane in self._begun if self._has_cells}
        counts = arena.remaining, arena.progress, arena.discoveries, arena.undiscovered
        return Scene(*counts, seen, marks, readings)

    def _admit(self) -> None:
        for found in self._arena.take_candidates():
            if new := [key for key in found.milestones if key not in self._arena.discovered]:
                skill = admit(
                    GameBoyEnvironment(self._game),
                    found.origin,
                    found.route,
                    new,
                    earlier=[key for key in found.latched if key not in found.milestones],
                    known=self._skills,
                    actions=found.actions,
                    shortening=_SHORTENING,
                )
                if skill:
                    self._skills.append(skill)
                    self._arena.discover(skill, found.place_before(0))


def transcribe(
    agent: Agent, declaration: Declaration, game: Game, reward: RewardSpec | None
) -> list[Line]:
    """Trains the agent for the declaration's budget, and never asks it to save."""
    cells = "memory_cells" in declaration.needs.assistance
    spec = LaneSpec(game, declaration.sees, reward if agent.paid else None, agent.paid, cells)
    with closing(Lanes(spec, agent.lanes, cores=1)) as lanes:
        arena = RecordedArena(lanes, declaration, EpisodeBuffer(game.profile), MetricBuffer())
        recorder = _Recorder(arena, game, cells)
        play(agent, recorder)
    return recorder.lines


def play(
    agent: Agent, arena: Replayer, between: Callable[[Agent], Agent] = lambda agent: agent
) -> Agent:
    """As the loop of a run does. After each unit of work, `between` says who goes on."""
    work = agent.begin
    while True:
        work(arena)
        arena.end_unit()
        agent = between(agent)
        if agent.done or not arena.remaining:
            return agent
        work = agent.advance


def _spelled(method: str, arguments: Sequence[Any]) -> str:
    return f"arena.{method}({arguments[0]})" if arguments else "the end of a unit of work"
