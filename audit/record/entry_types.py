"""The type of each entry of a ledger. schemas/ledger-entry.schema.json says what each key means."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

Json = dict[str, Any]
Status = Literal["finished", "stopped", "failed"]


class Source(TypedDict):
    files: dict[str, str]
    commit: str | None
    dirty: bool | None


class Binding(TypedDict):
    rom_sha256: str
    profile_sha256: str
    declaration_sha256: str
    emulator: Json
    source: Source
    libraries: dict[str, str]
    platform: Json


class Parent(TypedDict):
    run: str
    checkpoint: int
    differences: list[str]
    final_starts: NotRequired[list[str]]


# `return` and `from` cannot be the names of a class's fields.
Digests = TypedDict("Digests", {"ram": str, "screen": str, "return": str}, total=False)
"""What a replay must find at the end of a piece."""
Opening = TypedDict("Opening", {"from": Sequence[int], "lead": str, "state": str}, total=False)
"""How an episode began, if not at the origin."""


class Piece(Opening, Digests):
    episode: int
    steps: str


class Event(TypedDict):
    type: str
    by: str
    payload: Mapping[str, Any]
    request: NotRequired[Sequence[str]]
    memory: NotRequired[Json]


class _Entry(TypedDict):
    time: NotRequired[str]
    """The writer adds it."""


class RunFacts(TypedDict):
    """What a run is given when it is made."""

    rules: int
    declaration: Json
    profile: Json
    script: str | None
    variant: str
    seed: int
    committed: bool
    deviations: list[Json]
    home: list[str]
    binding: Binding
    parent: NotRequired[Parent]


class StartEntry(_Entry, RunFacts):
    type: Literal["started", "forked"]
    version: int
    nonce: str


class ActionsEntry(_Entry):
    type: Literal["actions"]
    count: int
    pieces: list[Piece]
    event: NotRequired[Event]


class EventEntry(_Entry):
    type: Literal["event"]
    event: Event


class MetricsEntry(_Entry):
    type: Literal["metrics"]
    series: dict[str, Json]


class SkillEntry(_Entry):
    type: Literal["skill"]
    place: Sequence[int]
    milestones: Sequence[str]
    source: str | None
    prerequisite: str | None
    start: str
    recorded: str
    shortened: str
    ram_sha256: str | None
    actions: int
    replayed: int


class RejectedEntry(_Entry):
    type: Literal["rejected"]
    place: Sequence[int]
    milestones: Sequence[str]


class SittingEntry(_Entry):
    type: Literal["sitting"]
    number: int
    kind: str
    series: str
    actions: int
    skills: int
    model_sha256: str | None
    platform: Mapping[str, Any]
    usage: NotRequired[Mapping[str, float]]
    policy_files: NotRequired[Mapping[str, str]]
    attempts: Iterable[Json]


class FinalStartedEntry(_Entry):
    type: Literal["final_started"]
    series: str


class AttemptEntry(_Entry):
    type: Literal["attempt"]
    series: str
    attempt: Json
    usage: NotRequired[Mapping[str, float]]


class TrainingFacts(TypedDict, total=False):
    """What a driver tells of its training, in each checkpoint's entry."""

    played_sha256: str
    reward: str
    warm_starts: list[str]


class CheckpointEntry(_Entry, TrainingFacts):
    type: Literal["checkpoint"]
    number: int
    sha256: str
    actions: int
    updates: int
    seconds: float
    model_sha256: str | None
    optimizer_sha256: str | None
    claims: dict[str, bool]


class PrunedEntry(_Entry):
    type: Literal["pruned"]
    checkpoints: list[int]


class ResumedEntry(_Entry):
    type: Literal["resumed"]
    checkpoint: int | None
    abandoned_actions: int


class ContinuedEntry(_Entry):
    type: Literal["continued"]


class EndedEntry(_Entry):
    type: Literal["ended"]
    status: Status
    reason: str
    detail: NotRequired[str]
    claims: NotRequired[dict[str, bool]]
    mean_return: NotRequired[float]


Entry = (
    StartEntry
    | ActionsEntry
    | EventEntry
    | MetricsEntry
    | SkillEntry
    | RejectedEntry
    | SittingEntry
    | FinalStartedEntry
    | AttemptEntry
    | CheckpointEntry
    | PrunedEntry
    | ResumedEntry
    | ContinuedEntry
    | EndedEntry
)
