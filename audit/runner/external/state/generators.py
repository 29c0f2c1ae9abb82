"""The random generators of a user's program. Torch is used only if the user has imported it."""

import random
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from audit.base.hashing import derive_seed


class GlobalGenerators:
    """Python's, NumPy's and torch's own generators, as one object to track."""

    def state_dict(self) -> dict[str, Any]:
        state = {"python": random.getstate(), "numpy": np.random.get_state(legacy=False)}
        if torch := sys.modules.get("torch"):
            state["torch"] = torch.get_rng_state()
            if torch.cuda.is_initialized():
                state["cuda"] = torch.cuda.get_rng_state_all()
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        random.setstate(state["python"])
        np.random.set_state(state["numpy"])
        if "torch" in state:
            sys.modules["torch"].set_rng_state(state["torch"])
        if "cuda" in state:
            sys.modules["torch"].cuda.set_rng_state_all(state["cuda"])

    def seed(self, seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(seed)
            if torch.cuda.is_initialized():
                torch.cuda.manual_seed_all(seed)


@contextmanager
def undisturbed() -> Iterator[None]:
    """Puts back the global generators, which a user's environment may draw from."""
    before = GlobalGenerators().state_dict()
    try:
        yield
    finally:
        GlobalGenerators().load_state_dict(before)


def is_generator(thing: Any) -> bool:
    return isinstance(thing, GlobalGenerators) or bool(family_of(thing))


def family_of(thing: Any) -> str:
    """Empty unless it is a generator whose state can be read."""
    if isinstance(thing, np.random.Generator):
        return "numpy"
    if isinstance(thing, np.random.RandomState):
        return "numpy.RandomState"
    if isinstance(thing, random.Random) and not isinstance(thing, random.SystemRandom):
        return "python"
    torch = sys.modules.get("torch")
    return f"torch:{thing.device}" if torch and type(thing) is torch.Generator else ""


def get_state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def with_state(family: str, state: Any, generator: Any = None) -> Any:
    """Gives `generator` this state or, if it is not of the family, makes one that has it."""
    if family == "numpy":
        name = state["bit_generator"]
        if family_of(generator) != family or type(generator.bit_generator).__name__ != name:
            generator = np.random.Generator(getattr(np.random, name)(0))
        generator.bit_generator.state = state
    elif family == "python":
        generator = generator if family_of(generator) == family else random.Random()
        generator.setstate(state)
    else:
        if family_of(generator) != family:
            library, _, device = family.partition(":")
            generator = (
                sys.modules[library].Generator(device) if device else np.random.RandomState()
            )
        generator.set_state(state)
    return generator


def among(things: Mapping[Any, Any]) -> Iterator[Any]:
    for thing in things.values():
        if isinstance(thing, dict):
            yield from among(thing)
        elif is_generator(thing):
            yield thing


def reseed(generators: Iterable[Any], seed: int) -> None:
    """Gives each a state of its own that follows from the seed."""
    for index, generator in enumerate(generators):
        own = derive_seed(seed, index) % 2**32
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(own).state
        elif hasattr(generator, "manual_seed"):
            generator.manual_seed(own)
        else:
            generator.seed(own)
