"""PPO whose episodes start on the run's own verified discoveries.

1. If `archive` is set, an archive explores first, until nothing is left to discover or its share of
   the budget is spent. Otherwise the policy explores, from the end of the newest skill.
2. Each skill is practised backward. Episodes start on its shortened route a few actions from the
   target, and further back as the policy wins from there. Loops that return to the same screen are
   left out. The start also moves back after 120 tries, so that one hard place cannot stall the
   practice.
3. Every skill is rehearsed until training ends, the weak ones most. A lane that wins goes on to the
   next skill with its memory, as it must in a composition exam. Exams never use these restores.

Metrics, beside PPO's: `reach` is the share of all the routes that episodes may start on, `wins` the
mean recent share of wins over the skills, and `weakest` the lowest.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np

from audit.agents.archive.agent import ArchiveAgent
from audit.agents.contract import Arena, Discovery, Feedback, Moment, Setup, Start
from audit.agents.ppo import PPOAgent, Score
from audit.base.hashing import canonical, derive_seed
from audit.envs.routes import Place

_STATE, _EXPLORER = "curriculum.json", "explorer-"
_FIRST_REACH = 2
_WINS, _TRIES = 6, 120  # from the edge: it moves back after so many wins, or so many tries
_FADING = 0.05  # the weight of the newest try in a skill's recent wins


@dataclass
class Ladder:
    """One skill, and how far back along its route the policy has learned to start."""

    key: str
    prerequisite: str | None
    places: list[Place | None]
    """Along the route with its loops left out, up to its end."""
    actions: list[int]
    """From each of those places to the end, on the whole route."""
    reach: int
    edge_wins: int = 0
    edge_tries: int = 0
    wins: float = 0.0

    @property
    def steps(self) -> int:
        return len(self.places) - 1

    @property
    def climbed(self) -> bool:
        return self.reach == self.steps

    def note(self, distance: int, won: bool) -> None:
        self.wins += _FADING * (won - self.wins)
        if distance == self.reach and not self.climbed:
            self.edge_wins, self.edge_tries = self.edge_wins + won, self.edge_tries + 1
            if self.edge_wins == _WINS or self.edge_tries == _TRIES:
                self.reach = min(self.steps, self.reach * 3 // 2)
                self.edge_wins = self.edge_tries = 0


@dataclass
class _Task:
    """What one lane is trying. With no `skill`, it explores."""

    skill: str | None
    distance: int
    left: int


def last_visits(route: list[Moment]) -> list[int]:
    """For each moment, the last at which the route showed the same screen."""
    screens = [moment.observation["pixels"][-1].tobytes() for moment in route]
    last = {screen: time for time, screen in enumerate(screens)}
    return [last[screen] for screen in screens]


class CurriculumAgent(PPOAgent):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._ladders: dict[str, Ladder] = {}
        self._tasks: dict[int, _Task] = {}
        """Empty until practice begins."""
        self._explorer = None
        if archive := setup.settings.get("archive"):
            self._explorer = ArchiveAgent(Setup(archive, (), derive_seed("explorer", setup.seed)))
            self._explorer.lanes = min(self.lanes, self._explorer.lanes)

    def begin(self, arena: Arena) -> None:
        """The first unit of exploration, or of practice, starts its own episodes."""

    def advance(self, arena: Arena) -> None:
        if self._explorer:
            if arena.undiscovered and arena.progress < self._settings["archive"]["share"]:
                self._explorer.advance(arena)
                return
            self._explorer = None
        for skill in arena.discoveries[len(self._ladders) :]:
            if skill.steps > arena.remaining:
                break
            route = arena.retrace(skill)
            self._take_up(skill, route, arena.mark(0))
            if self._tasks:
                self._keep[0] = 0
                self._restart(arena, [0])
            if route:
                return
        if not self._tasks:
            self._restart(arena, range(self.lanes))
        super().advance(arena)
        if ladders := [ladder for ladder in self._ladders.values() if ladder.steps]:
            reach = sum(ladder.reach for ladder in ladders) / sum(
                ladder.steps for ladder in ladders
            )
            wins = [ladder.wins for ladder in ladders]
            arena.log(reach=reach, wins=np.mean(wins), weakest=min(wins))

    def save(self) -> dict[str, bytes]:
        state = {
            "ladders": list(map(asdict, self._ladders.values())),
            "tasks": list(map(asdict, self._tasks.values())),
        }
        explored = self._explorer.save() if self._explorer else {}
        own = {_STATE: canonical(state)} | {_EXPLORER + n: data for n, data in explored.items()}
        return super().save() | own

    def load(self, files: Mapping[str, bytes]) -> None:
        super().load(files)
        state = json.loads(files[_STATE])
        for row in state["ladders"]:
            places = [place and Place(*place) for place in row["places"]]
            self._ladders[row["key"]] = Ladder(**row | {"places": places})
        self._tasks = {lane: _Task(**row) for lane, row in enumerate(state["tasks"])}
        explored = {n.removeprefix(_EXPLORER): files[n] for n in files if n.startswith(_EXPLORER)}
        if self._explorer and explored:
            self._explorer.load(explored)
        else:
            self._explorer = None

    def _take_up(self, skill: Discovery, route: list[Moment], end: Place | None) -> None:
        last, times, time = last_visits(route), [], 0
        while time < len(route):
            times.append(time)
            time = last[time] + 1
        places = [*(route[time].place for time in times), end]
        actions = [*(len(route) - time for time in times), 0]
        reach = min(_FIRST_REACH, len(times))
        self._ladders[skill.key] = Ladder(skill.key, skill.prerequisite, places, actions, reach)

    def _start(self, arena: Arena, lane: int) -> Start:
        start, generator = super()._start(arena, lane), self._generator
        ladders = [ladder for ladder in self._ladders.values() if ladder.steps]
        if not ladders or (arena.undiscovered and generator.random() < self._settings["frontier"]):
            self._tasks[lane] = _Task(None, 0, self._settings["episode"])
            return start._replace(place=ladders[-1].places[-1] if ladders else None)
        ladder = ladders[self._pick(ladders)]
        at_edge = generator.random() < 0.5
        distance = ladder.reach if at_edge else 1 + int(generator.integers(ladder.reach))
        self._tasks[lane] = self._task(ladder, distance)
        return start._replace(place=ladder.places[-1 - distance])

    def _pick(self, ladders: list[Ladder]) -> int:
        """Each skill by how much is left to learn of it, and none by less than `rehearsal`."""
        left = [1 - ladder.wins * ladder.climbed for ladder in ladders]
        weights = np.array(left) + self._settings["rehearsal"]
        return int(self._generator.choice(len(ladders), p=weights / weights.sum()))

    def _task(self, ladder: Ladder, distance: int) -> _Task:
        return _Task(
            ladder.key, distance, 2 * ladder.actions[-1 - distance] + self._settings["slack"]
        )

    def _score(self, arena: Arena, buttons: list[int], feedback: Feedback) -> Score:
        settled, over = np.zeros((2, self.lanes), bool)
        for lane, task in self._tasks.items():
            task.left -= 1
            over[lane] = not task.left
            if task.skill is None:
                continue
            ladder = self._ladders[task.skill]
            # The far end of a long skill must still feel its target.
            self._discounts[lane] = max(self._settings["gamma"], 1 - 1 / ladder.steps)
            settled[lane] = task.skill in feedback.reached[lane]
            if settled[lane] or over[lane]:
                ladder.note(task.distance, bool(settled[lane]))
                over[lane] = not (settled[lane] and self._go_on(lane, ladder))
        return Score(np.array(feedback.rewards, np.float32), settled, over)

    def _go_on(self, lane: int, done: Ladder) -> bool:
        """Sets the lane a skill that follows the one that it has just won, if there is one."""
        following = [ladder for ladder in self._ladders.values() if ladder.prerequisite == done.key]
        following = [ladder for ladder in following if ladder.climbed and ladder.steps]
        if not following or self._generator.random() >= self._settings["carry_on"]:
            return False
        ladder = following[self._pick(following)]
        self._tasks[lane] = self._task(ladder, ladder.steps)
        return True
