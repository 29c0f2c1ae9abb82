"""The arena that agents train in: it plays their buttons, records them and notices milestones."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsFloat

import numpy as np
import safetensors.numpy

from audit.agents.contract import Discovery, Feedback, Moment, Start
from audit.base.hashing import canonical
from audit.declare.declaration import Declaration
from audit.envs.gameboy.episodes import Episodes
from audit.envs.gameboy.reading import Reading
from audit.envs.gameboy.sights import Observation
from audit.envs.gameboy.steps import ACTIONS, decode, frames_in, idle
from audit.envs.routes import Place, length
from audit.exams.results import Skill
from audit.kanto.declared_reward import TOTAL
from audit.record.entry_types import Opening, Piece
from audit.record.metrics import MetricBuffer
from audit.runner.builtin.lanes import Ending, Lanes, News, Outcome
from audit.runner.context import OnPosition
from audit.runner.pieces import EpisodeBuffer, OpenEpisode
from audit.runner.recorder import Candidate

_STATE, _LANES = "arena.json", "lanes.safetensors"
_SHORT = 4096  # frames; to play so few again on resuming is cheaper than a save at each checkpoint


class RecordedArena:
    def __init__(
        self, lanes: Lanes, declaration: Declaration, buffer: EpisodeBuffer, metrics: MetricBuffer
    ) -> None:
        profile = lanes.spec.game.profile
        self.discovered: set[str] = set()
        self.on_position: OnPosition | None = None
        self._lanes, self._buffer, self._metrics = lanes, buffer, metrics
        self._budget, self._limit = declaration.budget, declaration.budget.action_limit(0)
        self._milestones = len(profile.milestones)
        self._skills: dict[str, tuple[Skill, Place]] = {}
        """Each discovery, and the place where training first reached it."""
        self._may_restore = "restores" in declaration.assistance
        self._steps = profile.timing.steps
        self._open: dict[int, OpenEpisode] = {}
        """By lane."""
        self._observations: dict[int, Observation] = {}
        self._readings: dict[int, Reading | None] = {}
        self._episodes = Episodes()
        self._marked: set[int] = set()
        """Episodes that the agent may return to. The rest are forgotten once they end."""
        self._ended: list[int] = []
        self._news: list[tuple[News, Place, int]] = []
        """With where it happened, and the count of actions then."""

    @property
    def remaining(self) -> int:
        return (self._limit or sys.maxsize) - self._buffer.actions

    @property
    def progress(self) -> float:
        return self._buffer.actions / (self._limit or math.inf)

    @property
    def discoveries(self) -> list[Discovery]:
        skills = (skill for skill, _ in self._skills.values())
        return [Discovery(each.key, each.prerequisite, length(each.shortened)) for each in skills]

    @property
    def undiscovered(self) -> int:
        return self._milestones - len(self.discovered)

    def restart(self, starts: Mapping[int, Start]) -> None:
        places = [start.place for start in starts.values() if start.place is not None]
        if places and not self._may_restore:
            raise ValueError("the agent restored a state without the assistance 'restores'")
        for place in places:
            if place.episode not in self._marked or place.steps > self._played(place.episode):
                raise ValueError(f"the agent returned to {place}, which `mark` never gave")
        ending = [lane for lane in starts if lane in self._open]
        sources = {place.episode for place in places}
        lanes = [n for n, episode in self._open.items() if n in starts or episode.number in sources]
        endings = self._cut(lanes)
        for lane in ending:
            self._ended.append(self._open[lane].number)
            self._buffer.end(self._open[lane])
        self._log_rewards([endings[lane] for lane in ending])
        plans = {n: (self._episodes.legs(s.place), idle(s.idle)) for n, s in starts.items()}
        for lane, outcome in self._lanes.each("begin", plans).items():
            self._open[lane] = self._buffer.begin(_opening(starts[lane].place))
            self._open[lane].pending += plans[lane][1]
            self._take(lane, outcome)

    def observe(self) -> Observation:
        self._expect_begun(lanes := range(len(self._observations) or 1))
        rows = [self._observations[lane] for lane in lanes]
        return {name: np.stack([row[name] for row in rows]) for name in rows[0]}

    def step(self, buttons: Sequence[int]) -> Feedback:
        if len(buttons) > self.remaining:
            raise ValueError("the agent played past its budget")
        if not all(0 <= button < ACTIONS for button in buttons):
            raise ValueError(f"the agent pressed {list(buttons)}; there are 0 to {ACTIONS - 1}")
        self._expect_begun(range(len(buttons)))
        feedback, paid = Feedback([], [], []), self._lanes.spec.paid
        for lane, outcome in self._lanes.each("press", dict(enumerate(buttons))).items():
            self._open[lane].pending.append(self._steps[buttons[lane]])
            self._buffer.actions += 1
            self._take(lane, outcome)
            feedback.rewards.append(outcome.reward)
            feedback.reached.append(outcome.news.reached if outcome.news and paid else ())
            feedback.cells.append(outcome.cell)
        return feedback

    def mark(self, lane: int) -> Place | None:
        self._expect_begun([lane])
        episode = self._open[lane]
        if episode.place.steps:
            self._marked.add(episode.number)
        return _end_of(episode)

    def reading(self, lane: int) -> Reading:
        self._expect_begun([lane])
        if (reading := self._readings[lane]) is None:
            raise ValueError("the agent asked for a reading without the assistance 'memory_cells'")
        return reading

    def retrace(
        self, discovery: Discovery, watch: Callable[[], object] | None = None
    ) -> list[Moment]:
        if not self._may_restore:
            raise ValueError("the agent retraced a route without the assistance 'restores'")
        if discovery.key not in self._skills:
            raise ValueError(f"the agent retraced {discovery.key!r}, which is no discovery")
        skill, end = self._skills[discovery.key]
        self.restart({0: Start(self._episodes.before(end, length(skill.recorded)))})
        moments = []
        for step in decode(skill.shortened):
            if step.hold:
                if watch:
                    watch()
                moments.append(Moment(self.mark(0), self._observations[0], step.button))
                self.step([step.button])
            else:  # the idle frames with which an episode on the way began
                self.restart({0: Start(self.mark(0), step.release)})
        return moments

    def log(self, **metrics: SupportsFloat) -> None:
        self._metrics.add(self._buffer.actions, metrics)

    def discover(self, skill: Skill, place: Place) -> None:
        self._skills[skill.key] = skill, place
        self.discovered.update(skill.milestones)
        replayed = sum(known.replayed for known, _ in self._skills.values())
        self._limit = self._budget.action_limit(replayed)

    def take_candidates(self) -> list[Candidate]:
        """What the last unit of work reached, in order."""
        news, self._news = self._news, []
        if news:
            self.cut()
        candidates = [self._candidate(*item) for item in news]
        if self._may_restore:  # for `retrace`
            self._marked.update(place.episode for _, place, _ in news)
        while self._ended:
            if (episode := self._ended.pop()) not in self._marked:
                self._episodes.pop(episode, None)
        return candidates

    def cut(self) -> None:
        """Ends the current piece of every lane."""
        self._cut(lane for lane, episode in self._open.items() if episode.pending)

    def save(self) -> dict[str, bytes]:
        """Call after `cut`. Buttons are not stored again: the ledger has them."""
        near = _SHORT // frames_in(self._steps[:1])
        far = {n: bool(e.opening) or e.written > near for n, e in self._open.items()}
        states = self._lanes.each("state", far)
        arrays = {
            f"{lane}/{name}": a for lane, state in states.items() for name, a in state.items()
        }
        facts = {
            "actions": self._buffer.actions,
            "episodes": self._buffer.begun,
            "marked": sorted(self._marked),
            "tracks": [(n, e.number, _origin(e), e.written) for n, e in self._open.items()],
        }
        return {_STATE: canonical(facts), _LANES: safetensors.numpy.save(arrays)}

    def load(
        self, files: Mapping[str, bytes], pieces_from: Callable[[int], Iterable[Piece]]
    ) -> None:
        """Goes back to a checkpoint, given the ledger's sealed pieces from any episode on."""
        facts = json.loads(files[_STATE])
        self._buffer.begun, self._marked = facts["episodes"], set(facts["marked"])
        for lane, number, origin, written in facts["tracks"]:
            episode = OpenEpisode(number, _opening(origin and Place(*origin)), written=written)
            self._open[lane] = self._buffer.open[number] = episode
        needed = self._marked | self._buffer.open.keys()
        for piece in pieces_from(min(needed, default=self._buffer.begun)):
            if piece["episode"] in needed:
                self._episodes.add_piece(piece)
        states: dict[int, dict[str, Any]] = {lane: {} for lane in self._open}
        for key, array in safetensors.numpy.load(files[_LANES]).items():
            lane, _, name = key.partition("/")
            states[int(lane)][name] = array
        stored = {n: (states[n], self._episodes.legs(_end_of(e))) for n, e in self._open.items()}
        for lane, outcome in self._lanes.each("restore", stored).items():
            self._take(lane, outcome)

    def _expect_begun(self, lanes: Iterable[int]) -> None:
        for lane in lanes:
            if lane not in self._open:
                raise ValueError(f"the agent used lane {lane} before `restart` had begun it")

    def _played(self, episode: int) -> int:
        """The steps of an episode that is remembered, or that a lane is still in."""
        running = self._buffer.open.get(episode)
        return (running and running.place.steps) or length(self._episodes[episode].steps)

    def _candidate(self, news: News, place: Place, actions: int) -> Candidate:
        route = self._episodes.route(place)
        steps_to = dict.fromkeys(news.reached, len(route))
        return Candidate(news.reached, news.latched, "", route, steps_to, lambda _: place, actions)

    def _take(self, lane: int, outcome: Outcome) -> None:
        if self.on_position:
            self.on_position(lane, outcome.position)
        self._observations[lane], self._readings[lane] = outcome.observation, outcome.reading
        if outcome.news and not self.discovered.issuperset(outcome.news.reached):
            self._news.append((outcome.news, self._open[lane].place, self._buffer.actions))

    def _cut(self, lanes: Iterable[int]) -> dict[int, Ending]:
        """Ends the current piece of each lane, with a digest of RAM for replay to compare."""
        endings: dict[int, Ending] = self._lanes.each("ending", dict.fromkeys(lanes))
        for lane, ending in endings.items():
            if piece := self._buffer.cut(self._open[lane], {"ram": ending.ram}):
                self._episodes.add_piece(piece)
        return endings

    def _log_rewards(self, endings: Sequence[Ending]) -> None:
        if terms := dict.fromkeys(term for each in endings for term in each.rewards):
            means = {t: sum(e.rewards.get(t, 0) for e in endings) / len(endings) for t in terms}
            total = means.pop(TOTAL) if TOTAL in means else sum(means.values())
            named = {f"reward/{term}": mean for term, mean in means.items()}
            self.log(episode_return=total, **named)


def _opening(origin: Place | None) -> Opening:
    return {} if origin is None else {"from": origin}


def _origin(episode: OpenEpisode) -> Place | None:
    return Place(*episode.opening["from"]) if episode.opening else None


def _end_of(episode: OpenEpisode) -> Place | None:
    """The same state as its `place`, by a name that has a route even before the first step."""
    return episode.place if episode.place.steps else _origin(episode)
