"""What the answers of these routes have in common."""

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, ConfigDict

from audit.base.findings import Finding


class ViewModel(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Fault(ViewModel):
    """One thing that is wrong with one file."""

    path: str
    rule: str
    message: str
    line: int | None
    hint: str | None

    @classmethod
    def from_findings(cls, findings: Iterable[Finding]) -> list[Self]:
        return [cls.model_validate(finding, from_attributes=True) for finding in findings]


class Point(ViewModel):
    x: float
    y: float
    low: float | None
    high: float | None


class Series(ViewModel):
    """A line, and a band around it."""

    name: str
    points: list[Point]
