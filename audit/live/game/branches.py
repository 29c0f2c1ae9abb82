"""The episodes of a live game."""

from dataclasses import dataclass, field

from audit.envs.gameboy.episodes import EpisodeTree
from audit.envs.gameboy.steps import Step
from audit.envs.routes import Place


@dataclass
class Branch:
    kind: str
    """How it began: `start`, `load`, `rewind` or `branch`."""
    name: str | None = None
    origin: Place | None = None
    from_seq: int | None = None
    first_seq: int = 0
    last_seq: int = 0
    actions: int = 0
    steps: list[Step] = field(default_factory=list)


class Branches(EpisodeTree[Branch]):
    @property
    def current(self) -> Branch:
        return self[len(self) - 1]

    def recent(self, place: Place | None, count: int) -> list[int]:
        """The last buttons on the way to a place, newest last."""
        buttons: list[int] = []
        while place is not None and len(buttons) < count:
            branch, taken = self[place.episode], place.steps
            while taken and len(buttons) < count:
                taken -= 1
                if branch.steps[taken].hold:
                    buttons.append(branch.steps[taken].button)
            place = branch.origin
        return buttons[::-1]
