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
    phases = ("training", "exams") if dossier.sittings else ("training",)
    return [_label(dossier, key, phase) for phase in phases for key in LABELS]


def _label(dossier: Dossier, key: str, phase: str) -> Label:
    if why := _refutations(dossier, phase).get(key):
        return Label(key, phase, REFUTED, why)
    # Even for a user's own policy, the toolkit sets up each attempt and builds what is seen in it.
    seen = {"no_save_state_start"} | (set() if dossier.profile.gymnasium else {"pixels_only"})
    if dossier.declaration.external and not (phase == "exams" and key in seen):
        return Label(key, phase, DECLARED_ONLY, "playaudit cannot see inside the author's own code")
    return Label(key, phase, SUPPORTED)


def _refutations(dossier: Dossier, phase: str) -> dict[str, str]:
    declaration, found = dossier.declaration, {}
    # A user's loop is taken at its word that it used the help that it declares.
    uses = declaration.assistance if declaration.external else declaration.needs.assistance
    if phase == "training" and "memory_cells" in uses:
        found["pixels_only"] = "cells from game memory choose where play goes on"
    if phase == "training" and dossier.restores:
        found["no_save_state_start"] = f"{dossier.restores:,} episodes did not begin at power-on"
    if phase == "training" and "scripted" in uses:
        found["no_scripted_play"] = found["from_scratch"] = "a script chose the buttons"
    if beyond := [name for name in declaration.sees if name in FIELDS]:
        found["pixels_only"] = f"the actor also sees {', '.join(beyond)}, from game memory"
    if "observation" in declaration.sees:
        found["pixels_only"] = "the actor sees the environment's own observation"
    return found
