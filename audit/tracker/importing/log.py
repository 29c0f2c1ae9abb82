"""What a reader found of one run."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from audit.base.document import scalar


@dataclass
class Log:
    source: str
    """Where it lies. Importing the same again takes the place of the earlier import."""
    names: list[str]
    """What it and the folders around it are called, innermost first."""
    formats: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))
    endings: list[str] = field(default_factory=list)
    """Where each damaged file ended."""
    started: float | None = None

    def note_time(self, seconds: float) -> None:
        if 0 < seconds < (self.started or 1e11):
            self.started = seconds

    def add_settings(self, pairs: Iterable[tuple[str, Any]]) -> None:
        """These formats hold most values as text, whatever they were."""
        for key, value in pairs:
            if isinstance(value, str):
                value = None if value == "None" else scalar(value)
            finite = not isinstance(value, float) or value - value == 0
            self.settings[key] = value if finite else str(value)

    def take_metrics(self, kind: str, metrics: dict[str, list[tuple[int, float]]]) -> None:
        """Of a metric that is in several formats, the copy with the most points is kept."""
        self.formats.append(kind)
        self.metrics |= {k: v for k, v in metrics.items() if len(v) > len(self.metrics.get(k, ()))}
