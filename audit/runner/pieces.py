"""Cutting the episodes under way into the pieces of a ledger's `actions` entries."""

from dataclasses import dataclass, field

from audit.envs.routes import Move, Place, join
from audit.envs.spec import EnvironmentSpec
from audit.record.entry_types import ActionsEntry, Digests, Opening, Piece


@dataclass(slots=True)
class OpenEpisode:
    number: int
    opening: Opening
    """How it began, in the keys of its first piece."""
    prefix: str = ""
    """What the steps of its first piece begin with."""
    written: int = 0
    """The moves that are in pieces."""
    pending: list[Move] = field(default_factory=list)

    @property
    def place(self) -> Place:
        return Place(self.number, self.written + len(self.pending))


class EpisodeBuffer:
    """A driver appends each move to its episode's `pending`, and counts it in `actions`."""

    def __init__(self, spec: EnvironmentSpec, actions: int = 0) -> None:
        self.actions = self._drained = actions
        self.begun = 0
        """The number of the next episode."""
        self.open: dict[int, OpenEpisode] = {}
        self._spec = spec
        self._pieces: list[Piece] = []

    def begin(self, opening: Opening, prefix: str = "") -> OpenEpisode:
        episode = self.open[self.begun] = OpenEpisode(self.begun, opening, prefix)
        self.begun += 1
        return episode

    def cut(self, episode: OpenEpisode, digests: Digests | None = None) -> Piece | None:
        """Ends the episode's current piece, unless it has no move yet."""
        if not episode.pending:
            return None
        piece: Piece = {"episode": episode.number, "steps": self._spec.write_route(episode.pending)}
        if not episode.written:
            piece["steps"] = join(episode.prefix, piece["steps"])
            piece.update(episode.opening)  # type: ignore[typeddict-item]
        piece.update(digests or {})  # type: ignore[typeddict-item]
        self._pieces.append(piece)
        episode.written, episode.pending = episode.place.steps, []
        return piece

    def end(self, episode: OpenEpisode) -> None:
        self.cut(episode)
        del self.open[episode.number]

    def drain(self) -> ActionsEntry | None:
        """An entry for all that was played since the last, if anything was."""
        for episode in self.open.values():
            self.cut(episode)
        if not self._pieces:
            return None
        pieces, self._pieces = self._pieces, []
        count, self._drained = self.actions - self._drained, self.actions
        return {"type": "actions", "count": count, "pieces": pieces}

    def count_written(self, actions: int) -> None:
        """Counts actions that went into the ledger without passing through here."""
        self.actions += actions
        self._drained += actions
