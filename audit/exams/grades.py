"""How one task went in one sitting."""

from collections.abc import Mapping
from dataclasses import dataclass

from audit.exams.controls import PLAYERS
from audit.exams.results import POLICY
from audit.exams.statistics import ALPHA, wilson


@dataclass(frozen=True)
class Grade:
    kind: str
    skill: str
    attempts: int
    """By each player. 0 means locked: a prerequisite was not competent."""
    pass_mark: int
    passes: Mapping[str, int]
    p_value: float
    """Against chance, corrected across the run's skills, or across its chains."""

    @property
    def competent(self) -> bool:
        return self.passes.get(POLICY, 0) >= self.pass_mark

    @property
    def beats_chance(self) -> bool:
        return self.p_value <= ALPHA

    @property
    def earned(self) -> bool:
        """Competent and better than chance. After activity, such a skill is retained."""
        return self.competent and self.beats_chance

    @property
    def trivial(self) -> bool:
        return self.competent and not self.beats_chance

    @property
    def needs_no_sight(self) -> bool:
        sightless = (self.passes.get(name, 0) for name in PLAYERS if PLAYERS[name].sightless)
        return self.competent and max(sightless) >= self.pass_mark

    @property
    def standing(self) -> str:
        if not self.competent:
            return "not competent" if self.attempts else "locked"
        marks = ["competent", "trivial" if self.trivial else "beats chance"]
        if self.needs_no_sight:
            marks.append("needs no sight")
        return ", ".join(marks)

    def interval(self, player: str = POLICY) -> tuple[float, float]:
        return wilson(self.passes.get(player, 0), self.attempts)
