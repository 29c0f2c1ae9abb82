"""Routes as text files. Without its comments, each file is one encoded route."""

from collections.abc import Iterator
from textwrap import wrap

from audit.base.wording import count
from audit.bundle.layout import ROUTES, run_slug
from audit.envs.gameboy.steps import length
from audit.exams.run_record import RunRecord
from audit.report.wording import origin

_WIDTH = 72
_LEGEND = (
    "Each line is HOLD+RELEASE:LETTERS: frames held, frames released, then one letter a step.",
    "U D L R A B are those buttons, S is Start, E is Select, and a dot is none.",
)
_ENVIRONMENT_LEGEND = "seed=N is the seed of the reset, and each =ACTION is one step's, as JSON."


def route_file(record: RunRecord, index: int, suffix: str = "") -> str:
    return f"{ROUTES}/{run_slug(record)}/{index + 1:03d}-{record.skills[index].key}{suffix}.txt"


def route_files(record: RunRecord) -> Iterator[tuple[str, bytes]]:
    """For each skill, the way from power-on as it was played, and the shortened skill alone."""
    for index, skill in enumerate(record.skills):
        target = " and ".join(skill.milestones)
        played = f"{skill.start} {skill.recorded}"
        yield (
            route_file(record, index),
            _page(record, f"From {origin(record)} to {target}, as played", played),
        )
        title = f"From {skill.source or origin(record)} to {target}, shortened"
        yield route_file(record, index, ".skill"), _page(record, title, skill.shortened)


def _page(record: RunRecord, title: str, route: str) -> bytes:
    about = [f"{title}: {count(length(route), 'step')}.", f"Run {record.run}"]
    if record.profile.gymnasium:
        about.append(_ENVIRONMENT_LEGEND)
        body = wrap(route, _WIDTH, break_long_words=False, break_on_hyphens=False)
    else:
        about += (f"ROM {record.profile.rom.sha256}", *_LEGEND)
        body = [
            f"{timing}:{letters[at : at + _WIDTH]}"
            for timing, _, letters in (segment.partition(":") for segment in route.split())
            for at in range(0, len(letters), _WIDTH)
        ]
    lines = [*(f"# {line}" for line in about), *body]
    return "".join(f"{line}\n" for line in lines).encode()
