"""Did the weights choose the buttons? The frozen policy sits a stored sitting again."""

from dataclasses import dataclass
from typing import Any

from audit.agents.contract import Agent, Setup
from audit.agents.families import family
from audit.envs.gameboy.console import Game
from audit.exams.benches import ConsoleBench
from audit.exams.examiner import Examiner
from audit.exams.results import Attempt, Sitting
from audit.exams.run_record import RunRecord
from audit.record import fingerprints


class UnusableModelError(Exception):
    """The stored weights cannot be made into the declared policy."""


@dataclass(frozen=True)
class Reexamined:
    attempts: int
    """By the policy, seeing or blind."""
    differing: list[Attempt]
    platform_changes: list[str]
    """If there are any, differing buttons prove nothing."""


def exam_platform(kind: type[Agent], setup: Setup) -> dict[str, Any]:
    """What a frozen policy's buttons depend on. Empty if they are the same everywhere."""
    numerics = kind.platform(setup.settings, training=False)
    if not numerics:
        return {}
    versions = fingerprints.libraries(kind.libraries)
    return fingerprints.machine() | numerics | {name: versions[name] for name in kind.libraries}


def reexamine(game: Game, record: RunRecord, sitting: Sitting, model: bytes | None) -> Reexamined:
    kind, setup = family(record.declaration.agent), record.setup()
    try:
        policy = kind.frozen(setup, model)
    except Exception as error:  # each library has its own errors for a file that is not its own
        raise UnusableModelError(f"its weights do not fit its agent: {error!s:.200}") from None
    stored = [each for each in sitting.attempts if each.player in ("policy", "blind")]
    again: tuple[Attempt, ...] = ()
    if policy is not None:
        controls = (a for a in sitting.attempts if a.kind == "skill" and a.player != "blind")
        examiner = Examiner(ConsoleBench(game, record.declaration.sees))
        skills = record.skills[: sitting.skills]
        again = examiner.hold(skills, record.terms(sitting), policy, controls)
    there, here = map(fingerprints.masked, (sitting.platform, exam_platform(kind, setup)))
    changes = fingerprints.changed_values(there, here) if here else ()
    return Reexamined(
        len(stored),
        sorted(set(stored) - set(again), key=stored.index),
        [f"{key} was {was}, is {now}" for key, was, now in changes],
    )
