"""How one task went in one sitting."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from audit.exams.results import POLICY
from audit.exams.statistics import ALPHA, wilson


@dataclass(frozen=True)
class Grade:
    kind: str
    skill: str
    attempts: int
    """By each player. 0 means locked: a prerequisite was not competent."""
    pass_mark: int
    """0 for whole episodes with no rule of success, which are judged by their returns alone."""
    passes: Mapping[str, int]
    p_value: float
    """Against all that must be beaten, corrected across the run's skills, or across its chains."""
    p_values: Mapping[str, float]
    """Likewise, against each of those controls."""
    needs_no_sight: bool
    """Whether rote or blind does what the policy does."""
    returns: Mapping[str, float] = field(default_factory=dict)
    """Each player's mean return, where attempts are whole episodes."""
    by_return: bool = False
    """Whether players are compared by their returns, and not by their passes."""

    @property
    def competent(self) -> bool:
        return self.passes.get(POLICY, 0) >= self.pass_mark

    @property
    def beats_chance(self) -> bool:
        return self.p_values["chance"] <= ALPHA

    @property
    def earned(self) -> bool:
        """Competent and better than its controls. After activity, such a skill is retained."""
        return self.competent and self.p_value <= ALPHA

    @property
    def trivial(self) -> bool:
        return self.competent and not self.beats_chance

    @property
    def unbeaten(self) -> str | None:
        """The control that the policy did not beat: the first such, or else the nearest."""
        if self.p_value <= ALPHA:
            return None
        failed = (name for name, p_value in self.p_values.items() if p_value > ALPHA)
        return next(failed, max(self.p_values, key=self.p_values.__getitem__))

    @property
    def outcome(self) -> str:
        """In a few words, all but whether it needs sight."""
        if not self.competent:
            return "not competent" if self.attempts else "locked"
        if self.earned:
            return f"beats {' and '.join(self.p_values)}"
        return "trivial" if self.trivial and self.pass_mark else f"no better than {self.unbeaten}"

    @property
    def standing(self) -> str:
        marks = ["competent"] if self.competent and self.pass_mark else []
        marks.append(self.outcome)
        if self.needs_no_sight:
            marks.append("needs no sight")
        return ", ".join(marks)

    def interval(self, player: str = POLICY) -> tuple[float, float]:
        return wilson(self.passes.get(player, 0), self.attempts)

    def score(self, player: str = POLICY) -> str:
        """What the player is compared by, for a reader."""
        if self.by_return:
            return number(self.returns[player]) if player in self.returns else "unknown"
        return f"{self.passes[player]}/{self.attempts}"


def number(value: float) -> str:
    """A return, in about three significant figures and never fewer than its whole digits."""
    if not 0.001 <= abs(value) < 1e9:
        return f"{value + 0.0:.3g}"
    return f"{value:,.1f}" if abs(value) >= 10 else f"{value:.3g}"
