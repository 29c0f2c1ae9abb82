"""What a run is given by whoever starts it. None of it changes the run's results."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from audit.base.hashing import cores
from audit.runner.stopping import StopRequest

OnPosition = Callable[[int, tuple[int, int, int] | None], None]
"""Is told a lane and its x, y and map before each action, and None between two episodes."""


@dataclass(frozen=True)
class Progress:
    run: str
    phase: str
    actions: int
    budget: int | None
    milestones: tuple[str, ...]


@dataclass(frozen=True)
class StudyProgress:
    """How far a study of several runs has come."""

    noun: str
    total: int
    done: int
    failed: int


@dataclass(frozen=True)
class Context:
    rom: Path | None = None
    cores: int = field(default_factory=cores)
    stop: StopRequest = field(default_factory=StopRequest)
    on_progress: Callable[[Progress], None] = lambda progress: None
    on_position: OnPosition | None = None
    on_study_progress: Callable[[StudyProgress], None] = lambda study: None
    on_notice: Callable[[str], None] = lambda text: None
    pause_at: int | None = None
    """Stops at a checkpoint once this many actions have been played."""
    spend: Mapping[str, float] = field(default_factory=dict)
    """What a live agent may spend on models before it waits to be allowed more."""
