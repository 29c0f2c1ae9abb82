"""An arena that gives a learner what it has stated that it needs, and takes only what is sound."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, SupportsFloat

from audit.agents.checked.errors import ContractError, whole_number
from audit.agents.contract import Agent, Arena, Discovery, Feedback, Moment, Start
from audit.base.wording import count
from audit.envs.gameboy.reading import Reading
from audit.envs.gameboy.sights import Observation
from audit.envs.gameboy.steps import ACTIONS, MAX_IDLE
from audit.envs.routes import Place


class CheckedObservation(dict[str, Any]):
    """An observation that says why a sight is not in it."""

    def __missing__(self, name: str) -> NoReturn:
        hint = f"it is shown [{', '.join(self)}]; add the sight to the declaration's 'sees'"
        raise ContractError("undeclared-sight", f"looked for the sight {name!r}", hint)


class _NoCells(list[tuple[int, ...]]):
    def __getitem__(self, _: object) -> NoReturn:
        raise _unstated("memory_cells", "read Feedback.cells")

    def __iter__(self) -> NoReturn:
        raise _unstated("memory_cells", "read Feedback.cells")


class CheckedArena:
    """It lasts for one call of `begin` or `advance`."""

    def __init__(self, arena: Arena, agent: Agent, assistance: Sequence[str]) -> None:
        self._arena, self._agent, self._assistance = arena, agent, assistance

    @property
    def remaining(self) -> int:
        return self._arena.remaining

    @property
    def progress(self) -> float:
        return self._arena.progress

    @property
    def discoveries(self) -> Sequence[Discovery]:
        return self._arena.discoveries

    @property
    def undiscovered(self) -> int:
        return self._arena.undiscovered

    def restart(self, starts: Mapping[int, Start]) -> None:
        self._arena.restart(
            {self._lane(lane): self._start(start) for lane, start in starts.items()}
        )

    def observe(self) -> Observation:
        if not self._agent.looks:
            raise ContractError(
                "undeclared-sight", "observed, though `looks` is False", "make it True"
            )
        return CheckedObservation(self._arena.observe())

    def step(self, buttons: Sequence[int]) -> Feedback:
        pressed = [whole_number(button, "pressed the button", 0, ACTIONS - 1) for button in buttons]
        if len(pressed) > self._agent.lanes:
            what = f"pressed {len(pressed)} buttons at once, with lanes: {self._agent.lanes}"
            raise ContractError("contract", what, "press one in each lane")
        self._afford(len(pressed))
        feedback = self._arena.step(pressed)
        given = "memory_cells" in self._assistance
        return feedback if given else feedback._replace(cells=_NoCells())

    def mark(self, lane: int) -> Place | None:
        return self._arena.mark(self._lane(lane))

    def reading(self, lane: int) -> Reading:
        if "memory_cells" not in self._assistance:
            raise _unstated("memory_cells", "asked for a reading")
        return self._arena.reading(self._lane(lane))

    def retrace(
        self, discovery: Discovery, watch: Callable[[], object] | None = None
    ) -> list[Moment]:
        if "restores" not in self._assistance:
            raise _unstated("restores", "retraced a route")
        self._afford(discovery.steps)
        return self._arena.retrace(discovery, watch)

    def log(self, **metrics: SupportsFloat) -> None:
        self._arena.log(**{name: float(value) for name, value in metrics.items()})

    def _afford(self, actions: int) -> None:
        if actions > self.remaining:
            what = f"asked for {count(actions, 'action')} with {self.remaining} left in the budget"
            raise ContractError("budget", what, "play no more than arena.remaining")

    def _lane(self, lane: int) -> int:
        return whole_number(lane, "named the lane", 0, self._agent.lanes - 1)

    def _start(self, start: Start) -> Start:
        idle = whole_number(start.idle, "asked for idle frames:", 0, MAX_IDLE)
        if start.place is None:
            return Start(None, idle)
        if "restores" not in self._assistance:
            raise _unstated("restores", "began an episode at a place")
        return Start(
            Place(*(whole_number(number, "named a place by", 0) for number in start.place)), idle
        )


def _unstated(assistance: str, what: str) -> ContractError:
    hint = f"give its class needs = Needs(assistance=({assistance!r},)), and declare that too"
    return ContractError("undeclared-assistance", f"{what} without stating {assistance!r}", hint)
