"""The objects that a user's loop tracks: which are its model, and how they sit an exam."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache, partial
from typing import Any

import numpy as np
import safetensors.numpy

from audit.base.errors import InputError
from audit.policies.actors import Actor, Examinee, Policy, PolicyError
from audit.policies.network import FirstWeights
from audit.runner.external import generators, state

Files = Mapping[str, bytes]
Export = Callable[[Callable[[], FirstWeights] | None], Policy]
"""Makes a network's policy file: with its first weights, for the untrained control."""

_MODEL, _GLOBALS, _SUFFIX = "model", "global_generators", ".safetensors"


class Tracked:
    """A checkpoint has a file for each, but one for all the models, whose hash is the run's."""

    def __init__(self, things: Mapping[str, Any]) -> None:
        self.names = sorted(things)
        for name, thing in things.items():
            no_model = name == _MODEL and thing is None
            if not (name.isidentifier() and (state.can_restore(thing) or no_model)):
                message = f"{name} is a {type(thing).__name__}, which cannot be restored in place"
                raise InputError(message, f"keep it in a dict: track(extra={{'{name}': ...}})")
        self.models = _models_among(things)
        self._stored = {name: things[name] for name in things if name not in (_MODEL, *self.models)}
        if self.models:
            models = {name: things[name] for name in self.models}
            self._stored[_MODEL] = models if len(models) > 1 else models[self.models[0]]
        self._stored[_GLOBALS] = generators.GlobalGenerators()

    def save(self) -> dict[str, bytes]:
        return {
            name + _SUFFIX: state.dump(state.capture(thing), name)
            for name, thing in self._stored.items()
        }

    def load(self, files: Files) -> None:
        for name, thing in self._stored.items():
            state.restore(thing, state.load(files[name + _SUFFIX]))

    @contextmanager
    def loaded(self, files: Files, model_alone: bool = False) -> Iterator[None]:
        """Loads all of a checkpoint that a policy may read, and then puts back what was there.

        The untrained control takes the model alone. With the first rate of exploration as well, it
        would lose to ready-made weights.
        """
        with ExitStack() as stack:
            for name, thing in self._stored.items():
                if name == _MODEL or not (model_alone or _is_equipment(thing)):
                    stack.callback(state.snapshot(thing))
                    try:
                        state.restore(thing, state.load(files[name + _SUFFIX]))
                    except Exception as error:
                        message = f"a checkpoint's {name} cannot be loaded for the exam: {error}"
                        hint = "it must take back its own earlier state, the first one too"
                        raise PolicyError(message, hint) from error
            yield

    @contextmanager
    def frozen(self, policy: Policy, read_first: Callable[[], Files]) -> Iterator[Examinee]:
        """The policy as it is now. It may draw from any generator, and training never notices."""
        drawn_from = list(generators.among(self._stored))

        def seeded(seed: int) -> Actor:
            generators.reseed(drawn_from, seed)
            return policy(seed)

        @contextmanager
        def untrained() -> Iterator[Examinee]:
            with self.loaded(read_first(), model_alone=True):
                yield Examinee(seeded, check=self._check_of_model())

        with self._undisturbed():
            yield Examinee(seeded, untrained, self._check_of_model())

    def exported(self, export: Export, read_first: Callable[[], Files]) -> Examinee:
        """A network as its policy file. Nothing that is tracked is touched while that plays."""

        def weights(first: Files) -> FirstWeights:
            return safetensors.numpy.load(now), safetensors.numpy.load(first[_MODEL + _SUFFIX])

        @cache
        def untrained() -> Examinee:
            first = read_first()
            with self._undisturbed(), self.loaded(first, model_alone=True):
                return Examinee(export(partial(weights, first)))

        now = state.dump(state.capture(self._stored.get(_MODEL)), _MODEL)
        with self._undisturbed():
            return Examinee(export(None), lambda: nullcontext(untrained()))

    @contextmanager
    def _undisturbed(self) -> Iterator[None]:
        """Puts back the model and every generator."""
        with ExitStack() as stack:
            for thing in (*generators.among(self._stored), self._stored.get(_MODEL)):
                stack.callback(state.snapshot(thing))
            yield

    def _check_of_model(self) -> Callable[[], None]:
        """A function that raises once the model is no longer as it is now."""
        model = self._stored.get(_MODEL)
        before = state.load(state.dump(state.capture(model), _MODEL))

        def check() -> None:
            if not state.matches(model, before):
                raise PolicyError(
                    f"the policy changed {' or '.join(self.models)} while it played",
                    "a policy must be frozen: call eval() on a module, and update nothing in it",
                )

        return check


def _models_among(things: Mapping[str, Any]) -> list[str]:
    """The names of those that activity is about. Raises `InputError` if none can be told."""
    if _MODEL in things and things[_MODEL] is None:
        return []
    candidates = {name: thing for name, thing in things.items() if not _is_equipment(thing)}
    networks = [name for name, thing in candidates.items() if _holds(thing, _is_network)]
    if _MODEL in things:
        return sorted({_MODEL, *networks})
    arrays = [name for name, thing in candidates.items() if _is_weights(thing)]
    models = networks + arrays or [name for name in candidates if _may_be_model(candidates[name])]
    if not models:
        names = ", ".join(things) or "nothing"
        raise InputError(
            f"none of what is tracked can be told apart as the model: {names}",
            "name what training changes and the policy reads: track(model=...). For a fixed "
            "policy, write track(model=None)",
        )
    return sorted(set(models))


def _is_equipment(thing: Any) -> bool:
    """Whether it is a generator, or an optimizer or its scheduler or scaler."""
    marks = ("param_groups", "get_last_lr", "get_scale")
    return generators.is_generator(thing) or any(hasattr(thing, mark) for mark in marks)


def _is_network(thing: Any) -> bool:
    return hasattr(thing, "named_parameters") and any(True for _ in thing.named_parameters())


def _is_weights(thing: Any) -> bool:
    if isinstance(thing, np.ndarray):
        return bool(thing.dtype.kind == "f")
    return hasattr(thing, "is_floating_point") and thing.is_floating_point()


def _may_be_model(thing: Any) -> bool:
    """A table or an agent's own object, and not counters by name, a log or a buffer."""
    if isinstance(thing, dict) and not (thing and all(isinstance(key, str) for key in thing)):
        return True
    if isinstance(thing, list) and thing:
        return True
    shaped = _holds(thing, lambda each: hasattr(each, "shape") or hasattr(each, "state_dict"))
    return shaped and not isinstance(thing, deque)


def _holds(thing: Any, test: Callable[[Any], bool]) -> bool:
    if isinstance(thing, dict | list | tuple) and not hasattr(thing, "state_dict"):
        inner = thing.values() if isinstance(thing, dict) else thing
        return any(_holds(each, test) for each in inner)
    return test(thing)
