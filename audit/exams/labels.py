"""What may be said of how a result was reached, for training and for exams apart."""

from dataclasses import dataclass

from audit.base.wording import count
from audit.envs.gameboy.sights import FIELDS
from audit.exams.claims import CHECKABLE, PUBLISHERS_WORD, can_reexamine
from audit.exams.run_record import RunRecord
from audit.record.usage import Tally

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
    why: str
    basis: str


def labels(record: RunRecord) -> list[Label]:
    """Every label for training and, if the run sat any, for exams."""
    phases = ("training", "exams") if record.sittings else ("training",)
    return [_label(record, key, phase) for phase in phases for key in LABELS]


def _label(record: RunRecord, key: str, phase: str) -> Label:
    # Replay shows where each attempt began. Only re-examination shows what chose its moves.
    checkable = phase == "exams" and (key == "no_save_state_start" or can_reexamine(record))
    basis = CHECKABLE if checkable else PUBLISHERS_WORD
    if why := _refutations(record, phase).get(key):
        return Label(key, phase, REFUTED, why, basis)
    if key not in _observed(record, phase):
        why = "playaudit cannot see inside the author's own code"
        if record.tally and "module" not in record.declaration.agent:
            why = "playaudit saw the buttons, and not who or what chose them"
        return Label(key, phase, DECLARED_ONLY, why, PUBLISHERS_WORD)
    return Label(key, phase, SUPPORTED, "", basis)


def _observed(record: RunRecord, phase: str) -> set[str]:
    """The labels that the record can support."""
    traits = record.declaration.kind
    if not traits.own_code:
        return set(LABELS)
    if traits.own_loop and phase == "training":
        return set()
    if phase == "exams" and record.final and record.final.policy_files:
        # A graph reads only what it is shown, but its weights may hold a script, or another's work.
        unseen = {"from_scratch", "no_scripted_play"}
        return LABELS.keys() - unseen - (set() if record.profile.shows_sights else {"pixels_only"})
    # The toolkit sets up each episode, but code in its process can read more than it is shown.
    if record.profile.shows_sights and record.rulebook.trusts_own_code:
        return {"no_save_state_start", "pixels_only"}
    return {"no_save_state_start"}


def _refutations(record: RunRecord, phase: str) -> dict[str, str]:
    declaration, found = record.declaration, {}
    uses = declaration.needs.assistance  # a user's own code is taken to use all that it declares
    if phase == "training" and "memory_cells" in uses:
        found["pixels_only"] = "cells from game memory choose where play goes on"
    if phase == "training" and record.restores:
        episodes = count(record.restores, "episode")
        found["no_save_state_start"] = f"{episodes} did not begin at power-on"
    if "navigator" in uses:
        found["no_scripted_play"] = "a navigator chooses the buttons of each walk"
    if record.tally:
        found |= _live_refutations(record, record.tally, phase)
    if "scripted" in uses and (phase == "training" or record.tally):
        found["no_scripted_play"] = found["from_scratch"] = "a script chose the buttons"
    if beyond := [name for name in declaration.sees if name in FIELDS]:
        found["pixels_only"] = f"the actor also sees {', '.join(beyond)}, from game memory"
    if "observation" in declaration.sees:
        found["pixels_only"] = "the actor sees the environment's own observation"
    return found


def _live_refutations(record: RunRecord, tally: Tally, phase: str) -> dict[str, str]:
    found, calls = {}, tally.usage.calls
    if phase == "exams":
        calls = sum(round(sitting.usage.get("model_calls", 0)) for sitting in record.sittings)
    if calls:
        found["no_online_model"] = f"a language model was called {_times(calls)} during play"
        found["from_scratch"] = "a language model brings what it learned elsewhere"
    if phase == "training" and record.restores:
        found["no_save_state_start"] = f"the game was loaded or rewound {_times(record.restores)}"
    if phase == "training" and tally.imports:
        why = f"a save of another run was loaded {_times(tally.imports)}"
        found["no_scripted_play"] = found["from_scratch"] = why
    if phase == "training" and tally.interventions:
        pressed = f"{tally.human_actions:,} of the buttons"
        found["no_human_action"] = (
            f"a person stepped in {_times(tally.interventions)}, and pressed {pressed}"
        )
    return found


def _times(number: int) -> str:
    return "once" if number == 1 else count(number, "time")
