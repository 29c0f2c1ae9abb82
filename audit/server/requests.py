"""The bodies of requests. Their docstrings and descriptions are the OpenAPI document's."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Discriminator, Field, JsonValue, Tag

from audit.envs.gameboy.steps import BUTTONS
from audit.live.game.live_game import EVENT_TYPE, KEEP
from audit.live.game.moves import MAX_HOLD, MAX_STEPS, MAX_WAIT
from audit.live.game.saves import NAME
from audit.server.session import Then

Speed = Literal["1x", "2x", "5x", "max"]

_Name = Annotated[str, Field(pattern=NAME, examples=["bedroom"])]
_Words = Annotated[str, Field(min_length=1, max_length=200)]
_Frames = Annotated[int | None, Field(ge=1, le=MAX_HOLD, description="By default, the profile's.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Change(Body):
    branch: int | None = Field(
        None,
        description="The branch that the caller believes it is on. If the game has been rewound "
        "since, the request is refused as `rewound`.",
    )


class WithMemory(Change):
    memory: Any = Field(None, description="The agent's memory from here on: any JSON, up to 4 MiB.")

    @property
    def given_memory(self) -> Any:
        return self.memory if "memory" in self.model_fields_set else KEEP


class ButtonStep(Body):
    """A button, held and then released for so many frames."""

    button: str = Field(description="In any letter case.", json_schema_extra={"enum": [*BUTTONS]})
    hold: _Frames = None
    release: _Frames = None


class WaitStep(Body):
    wait: int = Field(ge=1, le=MAX_WAIT, description="Frames. A wait is not an action.")


class Press(ButtonStep, Change):
    pass


def _kind_of(step: object) -> str | None:
    """So that a bad step is told of as one kind, and not as each in turn."""
    return ("wait" if "wait" in step else "press") if isinstance(step, dict) else None


_Step = Annotated[
    Annotated[ButtonStep, Tag("press")] | Annotated[WaitStep, Tag("wait")],
    Discriminator(
        _kind_of,
        custom_error_type="step",
        custom_error_message='a step is like {"button": "a"} or {"wait": 60}',
    ),
]


class Steps(Change):
    steps: list[_Step] = Field(min_length=1, max_length=MAX_STEPS)


class Save(WithMemory):
    name: _Name
    shared: bool = Field(False, description="Whether other games of this ROM can load it too.")


class Load(Change):
    name: _Name


class Rewind(Body):
    seq: int = Field(ge=0, description="The event to go back to just after; 0 is power-on.")


class Fork(Rewind):
    name: _Name


class Emit(Change):
    type: str = Field(pattern=EVENT_TYPE, examples=["observation", "decision", "model_call"])
    payload: dict[str, Any] = Field(
        default_factory=dict,
        description="Up to 1 MiB. That of a `model_call` is counted: `input_tokens`, "
        "`output_tokens`, `latency_ms` and `cost` in US dollars, each null if unknown, and "
        "`status`: ok, empty, unparsable, cut_off, refused, abandoned or error. A "
        "`model_call_started` with the same text as its `call` keeps it on record meanwhile.",
    )


class Remember(Change):
    memory: Any = Field(description="Any JSON, up to 4 MiB.")


class Card(Change):
    """What the agent is. Any other key is kept too."""

    model_config = ConfigDict(extra="allow")

    name: str | None = None
    model: str | None = None


class BeginTurn(Change):
    goal: str | None = None


class EndTurn(WithMemory):
    status: Literal["ok", "error", "aborted"] = "ok"
    error: str | None = None


class Pause(Body):
    paused: bool = True


class Pace(Body):
    speed: Speed = Field(description="Delays the answers to the agent. It changes no frame.")


class Spend(Body):
    """What the agent may spend on models before it waits: in play, and again in a sitting."""

    model_calls: Annotated[int | None, Field(ge=1, le=10**12)] = None
    tokens: Annotated[int | None, Field(ge=1, le=10**12)] = None
    cost: Annotated[float | None, Field(gt=0, le=10**12, description="In US dollars.")] = None

    @property
    def limits(self) -> dict[str, float]:
        return {key: limit for key, limit in self if limit is not None}


class Resume(Body):
    spend: Spend = Spend()


class Stop(Change):
    spend: Spend = Field(Spend(), description="Only with the server's token.")
    then: Then = Field(
        "exam",
        description="`exam`: the final sitting, if the agent is a module that sits one, and "
        "otherwise as `close`. `close`: finished, with no sitting. `suspend`: to be resumed.",
    )


class NewGame(Body):
    """From `name` on, the keys are those of an entry of agents.yaml, and override its own."""

    agent: _Words | None = Field(
        None, description="The agent to launch. Without one, whoever has a token plays."
    )
    start: _Name | None = Field(None, description="A shared save. By default, power-on.")
    paused: bool = False
    speed: Speed = "max"
    name: _Words | None = Field(None, description="Of an agent that is not launched here.")
    model: _Words | None = None
    settings: dict[str, JsonValue] | None = None
    sees: list[str] | None = None
    assistance: list[str] | None = None
    budget: dict[str, JsonValue] | None = None
    exams: dict[str, JsonValue] | None = None
