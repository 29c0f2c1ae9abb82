"""Plays a list of buttons from power-on, once. It learns nothing and sits no exams."""

import json
from collections.abc import Mapping

from audit.agents.contract import Agent, Arena, Setup
from audit.base.hashing import canonical
from audit.envs.gameboy.steps import LETTERS

_UNIT = 100


class ScriptAgent(Agent):
    looks = paid = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._letters = setup.script or ""
        self._played = 0

    def advance(self, arena: Arena) -> None:
        letters = self._letters[self._played : self._played + min(_UNIT, arena.remaining)]
        for letter in letters:
            arena.step([LETTERS.index(letter)])
        self._move_to(self._played + len(letters))

    def save(self) -> dict[str, bytes]:
        return {"agent.json": canonical({"played": self._played})}

    def load(self, files: Mapping[str, bytes]) -> None:
        self._move_to(json.loads(files["agent.json"])["played"])

    def _move_to(self, played: int) -> None:
        self._played = played
        self.done = played == len(self._letters)
