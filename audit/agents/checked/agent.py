"""A family that stands in for another, and checks all that passes to it and from it."""

import json
import re
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any, ClassVar

import safetensors

from audit.agents.checked.arena import CheckedArena, CheckedObservation
from audit.agents.checked.errors import ContractError, LearnerSource, whole_number
from audit.agents.contract import Actor, Agent, Arena, Policy, Setup
from audit.base.hashing import canonical
from audit.declare.kinds import Needs
from audit.envs.gameboy.sights import Observation
from audit.envs.gameboy.steps import ACTIONS
from audit.policies.actors import FilePolicy
from audit.policies.network import Network
from audit.record.checkpoint import MANIFEST, MODEL

_MAX_LANES = 256
_FILE_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,99}")  # the same on a disk that ignores case
_TAKEN = (MANIFEST, "arena.json", "lanes.safetensors", "schedule.json")


class CheckedAgent(Agent):
    """Whatever goes wrong in a method is a `LearnerError`."""

    family: ClassVar[type[Agent]]
    source: ClassVar[LearnerSource]
    needs: ClassVar[Needs]

    def __init__(self, setup: Setup) -> None:
        with self.source.checked():
            agent = self._agent = self.family(setup)
            if not hasattr(agent, "done"):
                raise ContractError(
                    "contract", "was not set up", "call super().__init__(setup) first"
                )
            self.lanes = whole_number(agent.lanes, "set `lanes` to", 1, _MAX_LANES)
            self.looks, self.paid = bool(agent.looks), bool(agent.paid)
            self._copy_state()

    def begin(self, arena: Arena) -> None:
        with self.source.checked():
            self._play(self._agent.begin, arena)

    def advance(self, arena: Arena) -> None:
        before = arena.remaining
        with self.source.checked():
            self._play(self._agent.advance, arena)
            if arena.remaining == before and not self.done:
                hint = "call arena.step in every unit of work, or set self.done = True"
                raise ContractError("budget", "played no action in `advance`", hint)

    def save(self) -> dict[str, bytes]:
        with self.source.checked():
            return _checked_files(self._agent.save())

    def load(self, files: Mapping[str, bytes]) -> None:
        with self.source.checked():
            self._agent.updates = self.updates
            self._agent.load({name: data for name, data in files.items() if name not in _TAKEN})
            self._copy_state()

    @classmethod
    def frozen(cls, setup: Setup, model: bytes | None) -> Policy | Network | None:
        with cls.source.checked():
            policy = cls.family.frozen(setup, model)
            if isinstance(policy, Network | FilePolicy):
                return policy
            if not callable(policy) and setup.settings["kind"] != "script":
                hint = "return a function from an attempt's seed to an actor"
                raise ContractError("contract", f"gave {policy!r:.80} as its frozen policy", hint)
        if policy is None:
            return None

        def begin_attempt(seed: int) -> Actor:
            with cls.source.checked():
                if not callable(actor := policy(seed)):
                    hint = "`frozen` returns a function from a seed to a function from observations"
                    raise ContractError(
                        "contract", f"gave {actor!r:.80} as an attempt's actor", hint
                    )

            def act(observation: Observation) -> int:
                with cls.source.checked():
                    return whole_number(
                        actor(CheckedObservation(observation)), "chose the button", 0, ACTIONS - 1
                    )

            return act

        return begin_attempt

    @classmethod
    def platform(cls, settings: Mapping[str, Any], training: bool) -> dict[str, Any]:
        with cls.source.checked():
            return dict(json.loads(canonical(cls.family.platform(settings, training))))

    def _play(self, method: Callable[[Arena], None], arena: Arena) -> None:
        method(CheckedArena(arena, self, self.needs.assistance))
        self._copy_state()

    def _copy_state(self) -> None:
        self.updates = whole_number(self._agent.updates, "set `updates` to", 0)
        self.done = bool(self._agent.done)


def checked_family(family: type[Agent], source: LearnerSource, needs: Needs) -> type[CheckedAgent]:
    with source.checked():
        if isinstance(family.libraries, str):
            raise ContractError(
                "contract", "has text as its `libraries`", "write a tuple: ('torch',)"
            )
        for name in family.libraries:
            version(name)
    facts = {"family": family, "source": source, "needs": needs}
    return type(family.__name__, (CheckedAgent,), facts | {"libraries": tuple(family.libraries)})


def _checked_files(files: object) -> dict[str, bytes]:
    if not isinstance(files, Mapping):
        raise ContractError(
            "checkpoint", f"saved {files!r:.80}", "return a dict from file names to bytes"
        )
    for name, data in files.items():
        if not isinstance(name, str) or not _FILE_NAME.fullmatch(name) or name in _TAKEN:
            hint = f"use small letters, digits, '.', '-' and '_', and none of {', '.join(_TAKEN)}"
            raise ContractError("checkpoint", f"saved a file named {name!r:.80}", hint)
        if not isinstance(data, bytes):
            raise ContractError(
                "checkpoint",
                f"saved {type(data).__name__} as {name}",
                "give bytes, as by .encode()",
            )
    try:
        if MODEL in files:
            safetensors.deserialize(files[MODEL])  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError:
        hint = "use safetensors.numpy.save or safetensors.torch.save"
        raise ContractError(
            "checkpoint", f"saved something other than safetensors as {MODEL}", hint
        ) from None
    return dict(files)
