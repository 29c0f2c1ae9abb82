"""The files that a bundle has for each run: its routes, and the charts that it may have."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from audit.bundle.layout import CHARTS, ROUTES
from audit.declare.declaration import DEFAULT
from audit.exams.run_record import RunRecord

RUN_CHARTS = ("discovery", "exams", "controls", "metrics")
COMPARISON_CHARTS = ("scores", "curves", "profiles", "training", "aggregates", "improvement")
"""The only charts that a bundle may hold. Published bundles have these, so none is ever removed."""
ACROSS_GAMES = "0" * 64
"""In the place of a profile's hash, for a chart that is of several games."""

_WIDTH = 72


class RouteFile(NamedTuple):
    name: str
    source: str | None
    """The milestone from which the route leads, or None for the beginning."""
    milestones: tuple[str, ...]
    shortened: bool
    route: str
    body: bytes
    """The route in lines. The file is comment lines, and then this."""


def run_slug(record: RunRecord) -> str:
    """A run's name in paths and links, safe on every file system."""
    variant = "" if record.variant == DEFAULT else f"-{record.variant[:32]}"
    name = f"{record.declaration.name}{variant}-seed-{record.seed}-{record.run[:8]}"
    return re.sub(r"[^a-z0-9]+", "-", name.lower())


def chart_file(record: RunRecord, chart: str) -> str:
    return f"{CHARTS}/{run_slug(record)}-{chart}.svg"


def comparison_chart_file(profile_sha256: str, chart: str) -> str:
    return f"{CHARTS}/comparison-{profile_sha256[:8]}-{chart}.svg"


def route_file(record: RunRecord, index: int, suffix: str = "") -> str:
    return f"{ROUTES}/{run_slug(record)}/{index + 1:03d}-{record.skills[index].key}{suffix}.txt"


def route_files(record: RunRecord) -> Iterator[RouteFile]:
    """For each skill, the way from the beginning as it was played, and the shortened skill."""
    for index, skill in enumerate(record.skills):
        name, route = route_file(record, index), f"{skill.start} {skill.recorded}"
        yield RouteFile(name, None, skill.milestones, False, route, _body(record, route))
        name, route = route_file(record, index, ".skill"), skill.shortened
        yield RouteFile(name, skill.source, skill.milestones, True, route, _body(record, route))


def _body(record: RunRecord, route: str) -> bytes:
    lines = record.profile.wrap_route(route, _WIDTH)
    return "".join(f"{line}\n" for line in lines).encode()
