"""A run that another tool logged, as `audit import` stores it. It has no ledger and no claim."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from audit.base.hashing import file_sha256
from audit.base.stored import damage, read_stored_json
from audit.privacy.allow_list import AllowList
from audit.privacy.known import is_known

if TYPE_CHECKING:
    from pandas import DataFrame

    from audit.tracker.curves import Points

IMPORTED = "imported"
"""Its status."""
FACTS, METRICS = "imported.json", "metrics.parquet"
ENVIRONMENT_ID = re.compile(r"(?:ALE/)?[A-Z][A-Za-z0-9]+-v[0-9]+")


@dataclass(frozen=True)
class ImportedRun:
    """schemas/imported-run.schema.json describes the fields."""

    path: Path
    run: str
    name: str
    seed: int | None
    game: str | None
    settings: dict[str, Any]
    source: str
    formats: list[str]
    started: float | None
    told: dict[str, Any]
    steps: int
    training_return: float | None
    endings: list[str]
    metrics_sha256: str

    @classmethod
    def read(cls, path: Path) -> Self:
        facts = read_stored_json(path / FACTS, "imported-run")
        del facts["version"]
        return cls(path, **facts)

    @property
    def declared(self) -> dict[str, Any]:
        """What is known of it, in the places that a declaration has for that."""
        return {"name": self.name, "game": {"gymnasium": self.game}, "agent": self.settings}

    def shown(
        self, allowed: AllowList | None, numbers: Mapping[str | None, int]
    ) -> tuple[str, str | None, dict[str, Any]]:
        """Its name, game and `declared`. What the user did not type may come from any folder.

        `numbers` has one for each name and game, to keep apart those that are withheld.
        """
        if allowed is None:
            return self.name, self.game, self.declared

        def public(key: str, text: str, is_plain: bool) -> str:
            shown = allowed.words(
                key, text if is_plain or key in self.told else allowed.setting(key, text)
            )
            return text if shown == text else f"(withheld {numbers[text]})"

        name = public("name", self.name, all(map(is_known, self.name.split("/"))))
        game = self.game and public("game", self.game, bool(ENVIRONMENT_ID.fullmatch(self.game)))
        agent = allowed.setting("agent", self.settings)
        return name, game, {"name": name, "game": {"gymnasium": game}, "agent": agent}

    def metrics(self) -> "DataFrame":
        """With the columns `name`, `step` and `value`."""
        import pandas as pd

        file = self.path / METRICS
        if not file.is_file() or file_sha256(file) != self.metrics_sha256:
            raise damage(file, "altered", "not the file that was imported")
        return pd.read_parquet(file)

    def points(self) -> Iterator["Points"]:
        for name, rows in self.metrics().groupby("name", sort=False):
            yield str(name), rows["step"], rows["value"]


def is_imported(path: Path) -> bool:
    return (path / FACTS).is_file()
