"""The arena that agents train in: it plays their buttons, records them and notices milestones."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, SupportsFloat

import numpy as np
import safetensors.numpy

from audit.agents.contract import Discovery, Feedback, Moment, Start
from audit.base.hashing import canonical
from audit.declare.declaration import Declaration
from audit.envs.gameboy.episodes import Episodes, Place
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.sights import Observation
from audit.envs.gameboy.steps import ACTIONS, Route, Step, decode, encode, frames_in, idle, length
from audit.exams.results import Skill
from audit.kanto.declared_reward import TOTAL
from audit.record.metrics import MetricBuffer
from audit.runner.builtin.lanes import Ending, Lanes, Outcome
from audit.runner.context import OnPosition

_STATE, _LANES = "arena.json", "lanes.safetensors"
_SHORT = 4096  # frames; to play so few again on resuming is cheaper than a save at each checkpoint


class Candidate(NamedTuple):
    """Milestones that a lane reached and the run has not yet discovered."""

    milestones: tuple[str, ...]
    earlier: tuple[str, ...]
    place: Place
    actions: int


@dataclass
class _Track:
    """The episode that a lane is in."""

    episode: int
    origin: Place | None = None
    written: int = 0
    """Steps already in pieces."""
    pending: list[Step] = field(default_factory=list)

    @property
    def place(self) -> Place:
        return Place(self.episode, self.written + len(self.pending))

    @property
    def end(self) -> Place | None:
        """The same state as `place`, by a name that has a route even before the first step."""
        return self.place if self.place.steps else self.origin


class RecordedArena:
    def __init__(self, lanes: Lanes, declaration: Declaration, profile: Profile) -> None:
        self.actions = 0
        self.metrics = MetricBuffer()
        self.discovered: set[str] = set()
        self.on_position: OnPosition | None = None
        self._lanes = lanes
        self._budget = declaration.budget
        self._milestones = len(profile.milestones)
        self._skills: dict[str, tuple[Skill, Place]] = {}
        """Each discovery, and the place where training first reached it."""
        self._replayed = 0
        self.overdrawn = False
        """Whether a discovery cost more work than was left, which spends the budget."""
        self._may_restore = "restores" in declaration.assistance
        self._steps = profile.timing.steps
        self._tracks: dict[int, _Track] = {}
        self._observations: dict[int, Observation] = {}
        self._episodes = Episodes()
        self._episodes_begun = 0
        self._marked: set[int] = set()
        """Episodes that the agent may return to. The rest are forgotten once they end."""
        self._ended: list[int] = []
        self._candidates: list[Candidate] = []
        self._pieces: list[dict[str, Any]] = []
        self._drained = 0

    @property
    def limit(self) -> int | None:
        """The actions that the budget allows, less what discoveries have taken of its work."""
        if self.overdrawn:
            return self.actions
        actions, work = self._budget.actions, self._budget.work
        return min(work - self._replayed, actions or work) if work else actions

    @property
    def remaining(self) -> int:
        return (self.limit or sys.maxsize) - self.actions

    @property
    def progress(self) -> float:
        return self.actions / (self.limit or math.inf)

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
        ending = [lane for lane in starts if lane in self._tracks]
        sources = {place.episode for place in places}
        tracks = self._tracks.items()
        endings = self._cut([n for n, track in tracks if n in starts or track.episode in sources])
        self._ended += (self._tracks[lane].episode for lane in ending)
        self._log_rewards([endings[lane] for lane in ending])
        plans = {n: (self._episodes.legs(s.place), idle(s.idle)) for n, s in starts.items()}
        for lane, outcome in self._lanes.each("begin", plans).items():
            lead_in = list(plans[lane][1])
            self._tracks[lane] = _Track(self._episodes_begun, starts[lane].place, 0, lead_in)
            self._episodes_begun += 1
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
            self._tracks[lane].pending.append(self._steps[buttons[lane]])
            self.actions += 1
            self._take(lane, outcome)
            feedback.rewards.append(outcome.reward)
            feedback.reached.append(outcome.news.reached if outcome.news and paid else ())
            feedback.cells.append(outcome.cell)
        return feedback

    def mark(self, lane: int) -> Place | None:
        self._expect_begun([lane])
        track = self._tracks[lane]
        if track.place.steps:
            self._marked.add(track.episode)
        return track.end

    def retrace(self, discovery: Discovery) -> list[Moment]:
        if not self._may_restore:
            raise ValueError("the agent retraced a route without the assistance 'restores'")
        if discovery.key not in self._skills:
            raise ValueError(f"the agent retraced {discovery.key!r}, which is no discovery")
        skill, end = self._skills[discovery.key]
        self.restart({0: Start(self._episodes.before(end, length(skill.recorded)))})
        moments = []
        for step in decode(skill.shortened):
            if step.hold:
                moments.append(Moment(self.mark(0), self._observations[0], step.button))
                self.step([step.button])
            else:  # the idle frames with which an episode on the way began
                self.restart({0: Start(self.mark(0), step.release)})
        return moments

    def log(self, **metrics: SupportsFloat) -> None:
        self.metrics.add(self.actions, metrics)

    def affords(self, skill: Skill) -> bool:
        work = self._budget.work
        return work is None or self.actions + self._replayed + skill.replayed <= work

    def discover(self, skill: Skill, place: Place) -> None:
        self._skills[skill.key] = skill, place
        self.discovered.update(skill.milestones)
        self._replayed += skill.replayed

    def take_candidates(self) -> list[tuple[Candidate, Route]]:
        """What the last unit of work reached, in order, each with its route from power-on."""
        candidates, self._candidates = self._candidates, []
        if candidates:
            self._cut(self._tracks)
        found = [(each, self._episodes.route(each.place)) for each in candidates]
        if self._may_restore:  # for `retrace`
            self._marked.update(each.place.episode for each in candidates)
        while self._ended:
            if (episode := self._ended.pop()) not in self._marked:
                self._episodes.pop(episode, None)
        return found

    def drain(self, lanes_alive: bool = True) -> dict[str, Any] | None:
        """The fields of an `actions` entry for all that was played since the last, if anything."""
        if lanes_alive:
            self._cut(self._tracks)
        else:
            for track in self._tracks.values():
                self._write_piece(track, None)
        pieces, self._pieces = self._pieces, []
        count, self._drained = self.actions - self._drained, self.actions
        return {"count": count, "pieces": pieces} if pieces else None

    def save(self) -> dict[str, bytes]:
        """Call after `drain`. Buttons are not stored again: the ledger has them."""
        near = _SHORT // frames_in(self._steps[:1])
        far = {n: t.origin is not None or t.written > near for n, t in self._tracks.items()}
        states = self._lanes.each("state", far)
        arrays = {
            f"{lane}/{name}": a for lane, state in states.items() for name, a in state.items()
        }
        facts = {
            "actions": self.actions,
            "episodes": self._episodes_begun,
            "overdrawn": self._budget.work if self.overdrawn else 0,
            "marked": sorted(self._marked),
            "tracks": [(n, t.episode, t.origin, t.written) for n, t in self._tracks.items()],
        }
        return {_STATE: canonical(facts), _LANES: safetensors.numpy.save(arrays)}

    def load(
        self, files: Mapping[str, bytes], pieces_from: Callable[[int], Iterable[Mapping[str, Any]]]
    ) -> None:
        """Goes back to a checkpoint, given the ledger's sealed pieces from any episode on."""
        facts = json.loads(files[_STATE])
        self.actions = self._drained = facts["actions"]
        self.overdrawn = facts["overdrawn"] == self._budget.work  # a fork may have raised it
        self._episodes_begun, self._marked = facts["episodes"], set(facts["marked"])
        for lane, episode, origin, written in facts["tracks"]:
            self._tracks[lane] = _Track(episode, origin and Place(*origin), written)
        needed = self._marked | {track.episode for track in self._tracks.values()}
        for piece in pieces_from(min(needed, default=self._episodes_begun)):
            if piece["episode"] in needed:
                self._episodes.add_piece(piece)
        states: dict[int, dict[str, Any]] = {lane: {} for lane in self._tracks}
        for key, array in safetensors.numpy.load(files[_LANES]).items():
            lane, _, name = key.partition("/")
            states[int(lane)][name] = array
        stored = {n: (states[n], self._episodes.legs(t.end)) for n, t in self._tracks.items()}
        for lane, outcome in self._lanes.each("restore", stored).items():
            self._take(lane, outcome)

    def _expect_begun(self, lanes: Iterable[int]) -> None:
        for lane in lanes:
            if lane not in self._tracks:
                raise ValueError(f"the agent used lane {lane} before `restart` had begun it")

    def _played(self, episode: int) -> int:
        """The steps of an episode that is remembered, or that a lane is still in."""
        running = (each.place.steps for each in self._tracks.values() if each.episode == episode)
        return next(running, 0) or sum(map(length, self._episodes[episode].pieces))

    def _take(self, lane: int, outcome: Outcome) -> None:
        if self.on_position:
            self.on_position(lane, outcome.position)
        self._observations[lane] = outcome.observation
        if outcome.news and not self.discovered.issuperset(outcome.news.reached):
            self._candidates.append(
                Candidate(*outcome.news, self._tracks[lane].place, self.actions)
            )

    def _cut(self, lanes: Iterable[int]) -> dict[int, Ending]:
        """Ends the current piece of each lane, with a digest of RAM for replay to compare."""
        endings: dict[int, Ending] = self._lanes.each("ending", dict.fromkeys(lanes))
        for lane, ending in endings.items():
            self._write_piece(self._tracks[lane], ending.ram)
        return endings

    def _write_piece(self, track: _Track, ram: str | None) -> None:
        if not track.pending:
            return
        piece: dict[str, Any] = {"episode": track.episode, "steps": encode(track.pending)}
        if track.origin is not None and not track.written:
            piece["from"] = track.origin
        if ram is not None:
            piece["ram"] = ram
        self._pieces.append(piece)
        self._episodes.add_piece(piece)
        track.written, track.pending = track.place.steps, []

    def _log_rewards(self, endings: Sequence[Ending]) -> None:
        if terms := dict.fromkeys(term for each in endings for term in each.rewards):
            means = {t: sum(e.rewards.get(t, 0) for e in endings) / len(endings) for t in terms}
            total = means.pop(TOTAL) if TOTAL in means else sum(means.values())
            named = {f"reward/{term}": mean for term, mean in means.items()}
            self.log(episode_return=total, **named)
