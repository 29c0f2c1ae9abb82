"""What an environment carries from one episode to the next, and a replay must begin with."""

import json
import sys
from contextlib import suppress
from math import inf
from typing import Any, NoReturn

from audit.runner.external.state import generators, objects
from audit.runner.external.state.encoding import Encoder, UnstorableError
from audit.runner.external.state.known import Known
from audit.runner.external.state.restoring import Restorer

# The largest attribute that is read at a reset, so that short episodes stay quick.
_BYTES, _BYTES_FOR_EACH_STEP = 4096, 64
_HELD_ELSEWHERE = ("_np_random", "action_space", "observation_space")


class Carried:
    """Gymnasium's own carry their generator alone. Any other may carry what it likes."""

    def __init__(self, env: Any) -> None:
        self._env, self._known = env, Known()
        self._sizes: dict[str, float] = {}
        self._any_attribute = not type(env).__module__.startswith("gymnasium.")
        if self._any_attribute:
            self._attributes(inf, learning=True)

    def generator(self) -> Any:
        generator = self._env._np_random
        return generator and generators.get_state(generator)

    def set_generator(self, state: Any) -> None:
        if state is not None:
            family = "numpy" if isinstance(state, dict) else "numpy.RandomState"
            self._env._np_random = generators.with_state(family, state, self._env._np_random)

    def read(self, last_episode: int) -> dict[str, Any]:
        """`last_episode` is its number of steps."""
        found = {"generator": self.generator()}
        if self._any_attribute:
            found["attributes"] = self._attributes(_BYTES + _BYTES_FOR_EACH_STEP * last_episode)
            if console := vars(self._env).get("ale"):
                found["atari"] = console.cloneState(include_rng=True).__getstate__()
        return found

    def write(self, found: dict[str, Any]) -> None:
        self.set_generator(found["generator"])
        restorer = Restorer(self._known)
        for name, text in found.get("attributes", {}).items():
            value = restorer.restore(json.loads(text), self._known.objects.get(name), name)
            objects.set_attribute(self._env, name, value)
        if "atari" in found:
            kind = sys.modules["ale_py"].ALEState
            state = kind.__new__(kind)
            state.__setstate__(found["atari"])
            self._env.ale.restoreState(state)

    def _attributes(self, most_bytes: float, learning: bool = False) -> dict[str, str]:
        encoder, found = Encoder(self._known, _too_large, learning=learning), {}
        for name, value in objects.attributes(self._env).items():
            if self._sizes.get(name, 0) < most_bytes and name not in _HELD_ELSEWHERE:
                self._sizes[name] = inf
                with suppress(UnstorableError):
                    found[name] = json.dumps(encoder.encode(value, name))
                    self._sizes[name] = len(found[name])
        return found


def _too_large(_: Any) -> NoReturn:
    raise UnstorableError("an attribute", "too large")
