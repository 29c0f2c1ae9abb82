"""What a check found: the one shape shared by `check`, `verify` and `guard`."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong with one file."""

    path: str
    rule: str
    message: str
    line: int | None = None
    key: str | None = None
    hint: str | None = None

    def as_json(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        subject = f"{self.key}: " if self.key else ""
        return f"{place}: {subject}{self.message} [{self.rule}]"
