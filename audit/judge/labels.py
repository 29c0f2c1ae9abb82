"""What may be said of how a result was reached, for training and for exams apart."""

from dataclasses import dataclass

from audit.games.sights import FIELDS
from audit.judge.dossier import Dossier

LABELS = {
    "pixels_only": "pixels only",
    "from_scratch": "from scratch",
    "no_save_state_start": "no save-state start",
    "no_scripted_play": "no scripted or imported play",
    "no_online_model": "no online model",
    "no_human_action": "no human action",
}
SUPPORTED, REFUTED, DECLARED_ONLY = "supported", "refuted", "declared only"


@dataclass(frozen=True)
class Label:
    key: str
    phase: str
    """`training` or `exams`."""
    standing: str
    why: str = ""


def labels(dossier: Dossier) -> list[Label]:
    """Every label for training and, if the run sat any, for exams."""
    declaration = dossier.declaration
    uses = declaration.needs.assistance
    both: dict[str, str] = {}
    if beyond := [name for name in declaration.sees if name in FIELDS]:
        both["pixels_only"] = f"the actor also sees {', '.join(beyond)}, from game memory"
    training = {}
    if "memory_cells" in uses:
        training["pixels_only"] = "cells from game memory choose where play goes on"
    if dossier.restores:
        training["no_save_state_start"] = f"{dossier.restores:,} episodes began from a restore"
    if "scripted" in uses:
        training["no_scripted_play"] = training["from_scratch"] = "a script chose the buttons"
    phases = {"training": training | both} | ({"exams": both} if dossier.sittings else {})
    return [
        Label(key, phase, REFUTED if key in refuted else SUPPORTED, refuted.get(key, ""))
        for phase, refuted in phases.items()
        for key in LABELS
    ]
