"""The objects that a user's loop tracks: how they are stored, and how they sit an exam."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache, partial
from typing import Any

import numpy as np
import safetensors.numpy

from audit.base.errors import InputError
from audit.base.hashing import sha256
from audit.policies.actors import Actor, Examinee, Policy, PolicyError
from audit.policies.network import FirstWeights
from audit.record.checkpoint import Drafts
from audit.runner.external.models import MODEL, is_equipment, models_among
from audit.runner.external.state import generators, objects, snapshots
from audit.runner.external.state.encoding import AddPart, Encoder
from audit.runner.external.state.files import StateFile
from audit.runner.external.state.known import Known
from audit.runner.external.state.restoring import ReadPart, Restorer, Setting
from audit.runner.external.stored import Stored
from audit.runner.external.variables import Namespace, attributes_of

Export = Callable[[Callable[[], FirstWeights] | None], Policy]
"""Makes a network's policy file: with its first weights, for the untrained control."""

GLOBALS = "global_generators"
_SUFFIX, _PARTS = ".safetensors", "parts"
_FEW_WRITES = 3
_WHOLE = (MODEL, "optimizer")
"""These are never stored in parts, so that safetensors alone loads them."""


class _File:
    """What one file of a checkpoint holds. What is `left` to others is not stored in it."""

    def __init__(self, name: str, thing: Any, left: Mapping[str, Any]) -> None:
        self.thing, self.known, self._name = thing, Known(), name
        for path, each in left.items():
            if each is not thing:
                self.known.leave(each, path)
        Encoder(self.known, lambda _: "", named_arrays=True, learning=True).encode(thing, name)

    def encode(self, add_part: AddPart | None = None) -> StateFile:
        encoder = Encoder(self.known, add_part, named_arrays=True)
        return StateFile(encoder.encode(self.thing, self._name), encoder.arrays)

    def restore(
        self, file: StateFile, read_part: ReadPart | None = None, setting: Setting | None = None
    ) -> None:
        resuming = read_part is not None
        restorer = Restorer(self.known, file.arrays, read_part, resuming=resuming, setting=setting)
        restorer.restore(file.tree, self.thing, self._name)


class Tracked:
    """A checkpoint has a file for each, but one for all the models, whose hash is the run's.

    Args:
        things: By name.
        left: What they may refer to, and is stored elsewhere or not at all.
    """

    def __init__(self, things: Mapping[str, Any], left: Mapping[str, Any] = {}) -> None:
        self.names = sorted(things)
        things = {
            n: each
            for n, each in things.items()
            if not (objects.is_output(each) or _is_among(each, left.values()))
        }
        for name, thing in things.items():
            if name != MODEL or thing is not None:
                _check_trackable(name, thing)
        models = models_among(things)
        self.models = list(models)
        self._model = models if len(models) > 1 else next(iter(models.values()), None)
        others = {
            f"{name}.rest" if name == MODEL else name: thing
            for name, thing in things.items()
            if name not in models and thing is not None
        }
        self._files = {MODEL: _File(MODEL, self._model, {**left, **others})} if models else {}
        self.stored_here = {**others, **models, **dict(self._parts_of_networks())}
        for name, thing in others.items():
            self._files[name] = _File(name, thing, {**left, **self.stored_here})
        self._files[GLOBALS] = _File(GLOBALS, generators.GlobalGenerators(), {})
        self.copies: Mapping[str, str] = {}
        """For each tensor that the program has copied from another before training, that one."""
        self.note_weights()

    @property
    def first_values(self) -> dict[str, Any]:
        """Each as it was when it was tracked."""
        files = (file for name, file in self._files.items() if name != GLOBALS)
        return {path: each for file in files for path, each in file.known.first_values.items()}

    def is_of_equipment(self, path: str) -> bool:
        """Whether this number is a setting of an optimizer or a scheduler."""
        held = self._objects().items()
        return any(path.startswith(f"{at}.") and is_equipment(each) for at, each in held)

    def _objects(self) -> dict[str, Any]:
        return {
            path: each for file in self._files.values() for path, each in file.known.objects.items()
        }

    def optimizers(self) -> list[Any]:
        return self._all(lambda each: hasattr(type(each), "register_step_post_hook"))

    def note_weights(self) -> None:
        self._noted = {path: _digest(each) for path, each in self._tensors().items()}
        self._writes = {id(each): each._version for each in self._parameters()}
        self._types = {id(each): each.dtype for each in self._parameters()}

    def was_loaded(self, frozen_too: bool, uncounted_too: bool) -> bool:
        """Since its weights were noted. Copying its own to a target network does not count.

        torch counts the writes to each tensor, but for those through `.data`. Loading makes one,
        and training many.
        """
        own = set(self._noted.values())

        def writes_to(each: Any) -> int:
            counted: int = each._version - self._writes.get(id(each), each._version - 1)
            return counted or (uncounted_too and each.dtype == self._types.get(id(each)))

        writes = [
            count
            for each in self._parameters()
            if (count := writes_to(each))
            and (frozen_too or each.requires_grad)
            and _digest(each) not in own
        ]
        return 0 < max(writes, default=0) <= _FEW_WRITES

    def find_copies(self) -> dict[str, str]:
        sources = {digest: path for path, digest in self._noted.items()}
        now = {path: _digest(each) for path, each in self._tensors().items()}
        return {p: sources[d] for p, d in now.items() if d in sources and d != self._noted.get(p)}

    def namespaces(self) -> dict[str, Namespace]:
        """What its modules keep outside their `state_dict()`, such as their noise or gradients."""
        found = {}
        for path, module in self._modules().items():
            found[path] = attributes_of(module, but=_machinery_of_modules())
            if names := sorted(module._non_persistent_buffers_set):
                read = partial(_read_attributes, module, names)
                found[f"{path} buffers"] = Namespace(read, partial(setattr, module))
        held = {**self._objects(), **dict(self._parts_of_networks())}
        learned = {id(each): (path, each) for path, each in held.items() if _is_learned(each)}
        return found | {"gradients": _gradients(dict(learned.values()))}

    def save(self, drafts: Drafts) -> None:
        for name, file in self._files.items():
            add_part = None if name in _WHOLE else partial(drafts.add_part, _PARTS)
            drafts.add(name + _SUFFIX, file.encode(add_part).pieces())

    def load(self, stored: Stored, setting: Setting | None) -> None:
        """All but the global generators."""
        for name in self._files:
            if name != GLOBALS:
                self._load(stored, name, setting)

    @property
    def learning_files(self) -> list[str]:
        """Those of the model, its optimizers and schedulers, and the global generators."""
        files, named = self._files.items(), (*_WHOLE, GLOBALS)
        return [n + _SUFFIX for n, file in files if n in named or is_equipment(file.thing)]

    def load_learning(self, stored: Stored, setting: Setting | None) -> None:
        for file in self.learning_files:
            self._load(stored, file.removesuffix(_SUFFIX), setting)

    def load_generators(self, stored: Stored) -> None:
        self._load(stored, GLOBALS, None)

    @contextmanager
    def frozen(
        self, policy: Policy, read_first: Callable[[], StateFile], others: Iterable[Any]
    ) -> Iterator[Examinee]:
        """The policy as it is now. It may draw from any generator, and training never notices.

        `others` are the generators of the program that are not tracked.
        """
        drawn_from = self._all(generators.is_generator, others)

        def seeded(seed: int) -> Actor:
            generators.reseed(drawn_from, seed)
            return policy(seed)

        @contextmanager
        def untrained() -> Iterator[Examinee]:
            with self._with_model(read_first()):
                yield Examinee(seeded, check=self._check_of_model())

        with self._undisturbed(drawn_from):
            yield Examinee(seeded, untrained, self._check_of_model())

    def exported(
        self, export: Export, read_first: Callable[[], StateFile], is_file: bool
    ) -> Examinee:
        """A network as its policy file. Nothing that is tracked is touched while that plays."""

        @cache
        def untrained() -> Examinee:
            first = read_first()
            now = b"".join(self._files[MODEL].encode().pieces()) if is_file else b""
            with self._undisturbed(drawn_from), self._with_model(first):
                return Examinee(export(partial(_weights, now, first)))

        drawn_from = self._all(generators.is_generator)
        with self._undisturbed(drawn_from):
            return Examinee(export(None), lambda: nullcontext(untrained()))

    def _load(self, stored: Stored, name: str, setting: Setting | None) -> None:
        if name + _SUFFIX not in stored.digests:
            hint = "track the same objects as before"
            raise InputError(f"the checkpoint has no file for {name}", hint)
        file = stored.state(name + _SUFFIX)
        self._files[name].restore(file, lambda part: stored.read(f"{_PARTS}/{part}"), setting)

    def _all(self, test: Callable[[Any], bool], more: Iterable[Any] = ()) -> list[Any]:
        held = [each for file in self._files.values() for each in file.known.objects.values()]
        return list({id(each): each for each in (*held, *more) if test(each)}.values())

    def _modules(self) -> dict[str, Any]:
        file = self._files.get(MODEL)
        return {
            f"{path}.{name}".rstrip("."): module
            for path, each in (file.known.objects if file else {}).items()
            if file and id(each) not in file.known.left and hasattr(type(each), "named_modules")
            for name, module in each.named_modules()
        }

    def _parameters(self) -> Iterator[Any]:
        held = (each for module in self._modules().values() for each in module.parameters(False))
        return (each for each in held if not each.is_inference())  # those count no writes

    def _tensors(self) -> dict[str, Any]:
        tensors = (pair for pair in self._parts_of_networks() if objects.is_tensor(pair[1]))
        return {path: each for path, each in tensors if not each.is_sparse}

    def _parts_of_networks(self) -> Iterator[tuple[str, Any]]:
        for path, module in self._modules().items():
            yield path, module
            for name, each in (*module._parameters.items(), *module._buffers.items()):
                if each is not None and name not in module._non_persistent_buffers_set:
                    yield f"{path}.{name}", each

    @contextmanager
    def _with_model(self, first: StateFile) -> Iterator[None]:
        """The model alone: with the first rate of exploration, it would lose to ready weights."""
        put_back = snapshots.snapshot(self._model, self._seen())
        try:
            try:
                self._files[MODEL].restore(first)
                tensors = self._tensors()
                for path in self.copies.keys() & tensors.keys():
                    tensors[path].detach().copy_(tensors[self.copies[path]])
            except Exception as error:
                message = f"a checkpoint's model cannot be loaded for the exam: {error}"
                hint = "it must take back its own earlier state, the first one too"
                raise PolicyError(message, hint) from error
            yield
        finally:
            put_back()

    @contextmanager
    def _undisturbed(self, drawn_from: Iterable[Any]) -> Iterator[None]:
        """Puts back the model, its modules' modes and every generator."""
        with ExitStack() as stack:
            for thing in (*drawn_from, self._model):
                stack.callback(snapshots.snapshot(thing, self._seen() - {id(thing)}))
            for module in self._modules().values():
                stack.callback(vars(module).update, dict(vars(module)))
            yield

    def _seen(self) -> set[int]:
        """What the model refers to, and is no part of it."""
        return set(self._files[MODEL].known.left) if self.models else set()

    def _check_of_model(self) -> Callable[[], None]:
        """A function that raises once the model is no longer as it is now."""
        before = snapshots.contents(self._model, tuple(self._seen()))

        def check() -> None:
            if not snapshots.still_has(self._model, before):
                raise PolicyError(
                    f"the policy changed {' or '.join(self.models)} while it played",
                    "a policy must be frozen: call eval() on a module, and update nothing in it",
                )

        return check


def _check_trackable(name: str, thing: Any) -> None:
    if not name.isidentifier() or name == GLOBALS:
        raise InputError(f"{name!r} cannot name a tracked object", "choose a word, such as model")
    if objects.is_environment(thing):
        hint = "give it to record() before track(), and it comes back with its wrappers"
        raise InputError(f"{name} is an environment that is not recorded", hint)
    if not _changes_in_place(thing):
        Encoder(Known(), learning=True).encode(thing, name)  # or the hint would not hold
        message = f"{name} is a {type(thing).__name__}, which cannot be restored in place"
        raise InputError(message, f"keep it in a dict: track(extra={{'{name}': ...}})")


def _changes_in_place(thing: Any) -> bool:
    if isinstance(thing, tuple):
        return all(map(_changes_in_place, thing))
    if isinstance(thing, np.ndarray):
        return thing.flags.writeable
    return not (objects.is_value(thing) or objects.is_code(thing))


def _is_learned(thing: Any) -> bool:
    return bool(objects.is_tensor(thing) and thing.requires_grad and thing.is_leaf)


def _digest(tensor: Any) -> str:
    flat = tensor.detach().cpu().reshape(-1)
    flat = flat.contiguous() if len(flat) > 1 else flat.new_tensor(flat.tolist())
    return f"{tensor.shape} {sha256(flat.view(sys.modules['torch'].uint8).numpy())}"


def _gradients(parameters: Mapping[str, Any]) -> Namespace:
    """A loop may accumulate them over several turns. A sparse one is stored as its parts."""

    def parts(gradient: Any) -> Any:
        if gradient is None or not gradient.is_sparse:
            return gradient
        return gradient._indices(), gradient._values(), gradient.is_coalesced()

    def read() -> dict[str, Any]:
        return {path: parts(each.grad) for path, each in parameters.items()}

    def write(path: str, gradient: Any) -> None:
        if path not in parameters:
            return
        if isinstance(gradient, tuple):
            indices, values, coalesced = gradient
            gradient = sys.modules["torch"].sparse_coo_tensor(
                indices,
                values,
                parameters[path].shape,
                is_coalesced=coalesced,
                check_invariants=True,
            )
        parameters[path].grad = gradient

    return Namespace(read, write)


def _is_among(thing: Any, others: Iterable[Any]) -> bool:
    return any(thing is each for each in others)


def _read_attributes(owner: Any, names: list[str]) -> dict[str, Any]:
    return {name: getattr(owner, name) for name in names}


@cache
def _machinery_of_modules() -> set[str]:
    return set(vars(sys.modules["torch"].nn.Module())) - {"training"}


def _weights(now: bytes, first: StateFile) -> FirstWeights:
    return safetensors.numpy.load(now), safetensors.numpy.load(b"".join(first.pieces()))
