"""All that a learner of your own needs: `agent: {kind: custom, class: my_module:MyLearner}`.

Derive it from `Agent`. A class attribute `needs = Needs(sees=..., assistance=...)` states what it
cannot do without: a declaration that gives it less is refused, and it gets no other assistance.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from audit.agents.contract import (
    Actor,
    Agent,
    Arena,
    Discovery,
    Feedback,
    Moment,
    Policy,
    Setup,
    Start,
)
from audit.agents.evolution.genealogy import Birth, read_genealogy
from audit.base.findings import Finding
from audit.declare.kinds import Needs
from audit.envs.gameboy.sights import Observation
from audit.envs.gameboy.steps import ACTIONS, MAX_IDLE
from audit.envs.routes import Place
from audit.record.checkpoint import MODEL

__all__ = [
    "ACTIONS",
    "MAX_IDLE",
    "MODEL",
    "Actor",
    "Agent",
    "Arena",
    "Birth",
    "Discovery",
    "Feedback",
    "Finding",
    "Moment",
    "Needs",
    "Observation",
    "Place",
    "Policy",
    "Setup",
    "Start",
    "check_learner",
    "read_genealogy",
]


def check_learner(
    declaration: str | PathLike[str],
    actions: int = 1009,
    overrides: Sequence[str] = (),
    rom: str | PathLike[str] | None = None,
) -> list[Finding]:
    """Runs the conformance suite on the learner of each variant, and returns what it found.

    It trains for `actions` in place of the declared budget, and writes nothing. A prime number
    tests the end of a budget that the lanes do not divide. `overrides` are as for `--set`. A
    declaration that `audit run` would refuse raises `audit.AuditError`.
    """
    from audit.learner.checks import check_declaration

    return check_declaration(Path(declaration), actions, overrides, Path(rom) if rom else None)
