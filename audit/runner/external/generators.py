"""The random generators of a user's program. Torch is used only if the user has imported it."""

import random
import sys
from collections.abc import Iterable, Iterator, Mapping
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


def is_generator(thing: Any) -> bool:
    kinds = GlobalGenerators, random.Random, np.random.Generator, np.random.RandomState
    return isinstance(thing, kinds) or hasattr(thing, "manual_seed")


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
