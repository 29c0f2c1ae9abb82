"""What the answers of these routes have in common."""

from pydantic import BaseModel, ConfigDict


class ViewModel(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Point(ViewModel):
    x: float
    y: float
    low: float | None
    high: float | None


class Series(ViewModel):
    """A line, and a band around it."""

    name: str
    points: list[Point]
