"""Admitting the milestones that a live game has reached, as in any run: by replaying them."""

from collections.abc import Mapping
from dataclasses import asdict

from audit.envs.gameboy.console import Console, Game
from audit.envs.gameboy.episodes import Place
from audit.exams.admission import admit
from audit.exams.results import Skill
from audit.live.game.branches import Branches
from audit.record.writer import RunWriter


class Discoveries:
    def __init__(self, writer: RunWriter, game: Game, branches: Branches) -> None:
        self._writer, self._game, self._branches = writer, game, branches
        work = writer.history.work
        self._skills = list(map(Skill.from_json, work.skills))
        self._judged = {k for each in (*work.skills, *work.rejections) for k in each["milestones"]}

    def judge(self, latched: tuple[str, ...], place: Place, ago: Mapping[str, int]) -> bool:
        """Judges each milestone that is latched at `place` and is new. Returns whether any was.

        `ago` is how many steps before that place each fell, as far as the caller knows.
        """
        new = [key for key in latched if key not in self._judged]
        if not new:
            return False
        route = self._branches.route(place)
        if not ago.keys() >= set(new):
            reached = Console(self._game).follow(route)
            ago = {key: len(route) - reached.get(key, len(route)) for key in new}
        shortening = self._writer.history.start["declaration"]["exams"]["shorten"]
        for back in sorted({ago[key] for key in new}, reverse=True):
            keys = [key for key in new if ago[key] == back]
            earlier = latched[: latched.index(keys[0])]
            facts = self._skills, self._writer.history.work.actions, shortening
            skill = admit(self._game, route[: len(route) - back], keys, earlier, *facts)
            where = self._branches.before(place, back)
            if skill is None:
                self._writer.append("rejected", milestones=keys, place=where)
            else:
                self._writer.append("skill", place=where, **asdict(skill))
                self._skills.append(skill)
            self._judged.update(keys)
        return True
