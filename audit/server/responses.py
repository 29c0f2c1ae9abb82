"""The shapes of answers, for the OpenAPI document. A test holds the real answers to them."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from audit.live.game.refusals import Code
from audit.server.requests import Speed

Status = Literal[
    "running", "paused", "over", "examining", "stopped", "failed", "dead", "finished", "elsewhere"
]


class Problem(BaseModel):
    code: Code
    message: str
    hint: str
    findings: list[dict[str, Any]]


class Refused(BaseModel):
    """The request changed nothing."""

    error: Problem


class Position(BaseModel):
    x: int
    y: int


class PartyMember(BaseModel):
    species: int | None = Field(None, description="With the sight `level`.")
    level: int | None = Field(None, description="With the sight `level`.")
    hp: int | None = Field(None, description="With the sight `health`.")
    max_hp: int | None = Field(None, description="With the sight `health`.")


class Sights(BaseModel):
    """A key whose sight is not declared in `sees` is absent."""

    screen_sha256: str | None = Field(None, description="Of its RGBA bytes. With `pixels`.")
    recent_actions: list[str] | None = Field(None, description="The last three, newest last.")
    started: bool | None = Field(None, description="With any sight from the game's memory.")
    map: int | None = Field(None, description="With `position` or `map`; null until started.")
    position: Position | None = Field(None, description="As `map`.")
    pokemon: list[PartyMember] | None = Field(None, description="With `level` or `health`.")
    badges: list[int] | None = Field(None, description="The numbers of those that are won.")
    events: list[int] | None = Field(None, description="The numbers of the flags that are set.")


class State(Sights):
    seq: int
    branch: int
    frame: int = Field(description="Frames from power-on, along this branch.")


class Changed(BaseModel):
    seq: int = Field(description="The number of the event that records it.")
    over: str | None = Field(description="Why play has ended, if it has.")


class Played(Changed):
    state: State


class Memory(BaseModel):
    branch: int
    memory: Any = Field(description="Null if the agent has none here.")


class Restored(Played, Memory):
    pass


class Event(BaseModel):
    seq: int = Field(description="Counted from 1, with no gaps.")
    time: str
    type: str
    by: Literal["agent", "human", "system"]
    turn: int | None
    branch: int
    frame: int
    payload: dict[str, Any]


class Recorded(Event, Changed):
    pass


class Events(BaseModel):
    events: list[Event]
    last_seq: int
    more: bool


class Matches(BaseModel):
    seqs: list[int]
    last_seq: int


class Turn(BaseModel):
    number: int
    goal: str | None
    status: Literal["open", "ok", "error", "aborted"]
    branch: int
    first_seq: int
    last_seq: int
    elapsed_ms: int | None
    events: list[Event]
    more: bool = Field(description="Whether it has more events than these.")


class Turns(BaseModel):
    turns: list[Turn]
    total: int
    more: bool


class Branch(BaseModel):
    id: int
    parent: int | None = Field(description="Null for power-on and for a shared save.")
    kind: Literal["start", "load", "rewind", "branch"]
    name: str | None
    from_seq: int | None
    first_seq: int
    last_seq: int
    actions: int
    current: bool


class Branches(BaseModel):
    branches: list[Branch]


class Landmark(BaseModel):
    kind: Literal["save", "milestone", "checkpoint"]
    name: str
    seq: int
    frame: int
    branch: int
    time: str


class Landmarks(BaseModel):
    checkpoints: list[Landmark]


class SaveName(BaseModel):
    name: str
    source: Literal["run", "shared", "opening"]
    seq: int | None


class Saves(BaseModel):
    saves: list[SaveName]


class Timing(BaseModel):
    hold: int
    release: int


class Control(BaseModel):
    status: Literal["running", "paused", "over"]
    reason: str | None
    branch: int
    turn: int | None = Field(description="The open turn.")
    opening_load: str | None = Field(description="The save that the agent began by loading.")
    speed: Speed
    agent: dict[str, Any] = Field(description="The declaration's `agent`.")
    sees: list[str]
    assistance: list[str]
    seed: int
    timing: Timing


class Usage(BaseModel):
    calls: int
    input_tokens: int
    output_tokens: int
    tokens: int
    seconds: float
    cost: float | None = Field(description="US dollars. Null if that of any call is unknown.")
    known_cost: float
    unpriced: int
    uncounted: int
    errors: int
    empty: int
    unparsable: int
    cut_off: int
    refusals: int
    retries: int
    abandoned: int = Field(description="Requests whose answer was not waited for, or was lost.")


class Label(BaseModel):
    key: str
    label: str
    standing: Literal["supported", "refuted", "declared only"]
    why: str


class Stopped(BaseModel):
    id: str = Field(description="That of a child, if the game's source had changed.")
    status: Status = Field(description="`elsewhere` means that another process is writing it.")


class Listed(Stopped):
    name: str
    agent: str | None
    path: str = Field(description="Of its run, relative to the folder of runs.")
    actions: int
    milestones: list[str]


class Dated(Listed):
    begun: str


class Games(BaseModel):
    games: list[Dated]


class Summary(Listed):
    run: str
    model: str | None
    title: str
    reason: str | None
    process: Literal["running", "exited", "died", "gone"] | None = Field(
        description="The agent's. One that was started by hand is gone once its heartbeats stop."
    )
    problem: str | None = Field(description="Why the agent died, or its exam did not finish.")
    speed: Speed
    seq: int
    branch: int
    frame: int
    turns: int
    human_actions: int
    loads: int
    seconds: float
    sees: list[str]
    assistance: list[str]
    budget: dict[str, Any]
    usage: Usage
    limits: dict[str, float] = Field(description="Where play pauses, if no budget is declared.")
    at_limit: bool
    exam_limits: dict[str, float] = Field(description="Where a sitting waits.")
    per_attempt: dict[str, float]
    labels: list[Label]
    referee: Sights | None = Field(description="Whatever `sees` lists. Null unless it is open.")


class Begun(Summary):
    token: str = Field(description="The game's own, for its agent.")


class Agent(BaseModel):
    name: str
    description: str | None
    model: str | None
    sees: list[str]
    assistance: list[str]
    games: list[str] = Field(description="The open games that it is playing.")


class Agents(BaseModel):
    agents: list[Agent]


class Milestone(BaseModel):
    key: str
    label: str


class Cartridge(BaseModel):
    name: str
    title: str
    milestones: list[Milestone]
    timing: Timing


class Server(BaseModel):
    version: str
    game: Cartridge
    buttons: list[str]
    speeds: list[Speed]
