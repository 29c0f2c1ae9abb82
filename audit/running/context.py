"""What a run is given by whoever starts it. None of it changes the run's results."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from audit.base.hashing import cores
from audit.running.stopping import StopRequest


@dataclass(frozen=True)
class Progress:
    run: str
    phase: str
    actions: int
    budget: int | None
    milestones: tuple[str, ...]


@dataclass(frozen=True)
class Context:
    rom: Path | None = None
    cores: int = field(default_factory=cores)
    stop: StopRequest = field(default_factory=StopRequest)
    on_progress: Callable[[Progress], None] = lambda progress: None
