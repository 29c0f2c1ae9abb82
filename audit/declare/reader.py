"""From a declaration file and its `--set` overrides to a resolved document."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from audit.base.document import Document, Key, dotted, parse_document, scalar, value_at
from audit.base.errors import DocumentError, InputError
from audit.base.schema import conform
from audit.base.wording import count
from audit.declare.kinds import KINDS, needs_of
from audit.declare.own_code import OwnName
from audit.declare.rewards import read_name

FILE_NAMES = ("experiment.yaml", "experiment.yml", "experiment.json")
PLAIN_REWARD = {"milestone": 1.0}
SHAPED_REWARD = PLAIN_REWARD | {"event": 0.5, "map": 0.5, "tile": 0.02}

_EXPLORING_FIRST = ("curriculum", "imitation", "dagger")


@dataclass(frozen=True)
class Deviation:
    """A setting that differs from the declaration as written. `declared` is None if it had none."""

    key: str
    declared: Any
    used: Any

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def find_declaration(path: Path) -> Path:
    """The file itself, or the declaration in an experiment's folder."""
    if not path.is_dir():
        return path
    for name in FILE_NAMES:
        if (path / name).is_file():
            return path / name
    raise InputError(f"{path} is a folder with no {FILE_NAMES[0]}", "name a declaration file")


def resolve(
    document: Document, overrides: Sequence[str] = (), origin: str = "--set"
) -> list[Deviation]:
    """Applies the overrides, fills in defaults and checks the rules that span several keys.

    Findings name `origin` as the place of a mistake in an override.
    """
    if not isinstance(document.value, dict):
        conform(document, "experiment")
        return []
    applied = [_override(document, text, origin) for text in overrides]
    if isinstance(document.value.get("game"), dict) and document.value.get("sees") is None:
        document.value["sees"] = ["observation"]
    gave_attempts = value_at(document.value, "exams", "attempts") is not None
    conform(document, "experiment")
    _resolve_exams(document, gave_attempts)
    _resolve_reward(document)
    _check_needs(document)
    _check_budget(document)
    declared: dict[Key, Any] = {}
    for key, before in applied:
        declared.setdefault(key, before)
    return [
        Deviation(dotted(key), before, value_at(document.value, *key))
        for key, before in declared.items()
    ]


def _override(document: Document, text: str, origin: str) -> tuple[Key, Any]:
    """Applies one KEY=VALUE, and returns the key with the value that it had."""
    name, equals, written = text.partition("=")
    *parents, last = parts = [part.strip() for part in name.split(".")]
    if not equals or not all(parts):
        raise InputError(f"--set {text!r} is not KEY=VALUE", "write --set budget.actions=5000")
    key, values = tuple(parts), document.value
    for part in parents:
        if values.get(part) is None:
            values[part] = {}
        values = values[part]
        if not isinstance(values, dict):
            raise InputError(f"--set {name}: '{part}' has no keys", f"set '{part}' as a whole")
    given = _as_document(written.strip(), origin)
    before, values[last] = values.get(last), given.value
    document.overridden[key] = origin
    kept = {place: word for place, word in document.spellings.items() if place[: len(key)] != key}
    document.spellings = kept | {key + place: word for place, word in given.spellings.items()}
    return key, before


def _as_document(written: str, origin: str) -> Document:
    """YAML only inside brackets or quotes, so that a sentence keeps its : and its #."""
    if written.startswith(("[", "{", '"', "'")):
        try:
            return parse_document(written, origin)
        except DocumentError as error:
            if error.findings[0].rule == "limit":
                raise
    return Document(origin, scalar(written), spellings={(): written})


def _typed_value(document: Document, key: Key, kind: type) -> Any:
    """The value at `key` if it has the right type. If not, the schema has already reported it."""
    value = value_at(document.value, *key)
    return value if type(value) is kind else None


def _resolve_exams(document: Document, gave_attempts: bool) -> None:
    attempts = _typed_value(document, ("exams", "attempts"), int)
    if attempts is None or attempts < 1:
        return
    document.value["exams"].setdefault("pass", -(-attempts * 4 // 5))  # four in five, rounded up
    if isinstance(document.value.get("game"), dict):
        if gave_attempts:
            document.value["exams"].setdefault("final_attempts", 2 * attempts)
    elif "final_attempts" in document.value["exams"]:
        message, hint = "this is for Gymnasium environments alone", "set exams.attempts to half"
        document.report(("exams", "final_attempts"), "unknown-value", message, hint)
    mark = _typed_value(document, ("exams", "pass"), int)
    if mark is not None and mark > attempts:
        message = f"the pass mark, {mark}, is above the {count(attempts, 'attempt')}"
        hint = f"lower it to {attempts} or less, or raise exams.attempts"
        document.report(("exams", "pass"), "pass-mark", message, hint)


def _resolve_reward(document: Document) -> None:
    shaped = "shaped_reward" in (_typed_value(document, ("assistance",), list) or ())
    document.value.setdefault("reward", dict(SHAPED_REWARD if shaped else PLAIN_REWARD))
    terms = _typed_value(document, ("reward",), dict) or {}
    if (name := _typed_value(document, ("reward",), str)) is not None:
        terms = _resolve_reward_name(document, name)
    shaping = [term for term, weight in terms.items() if weight and term not in PLAIN_REWARD]
    if shaping and not shaped:
        message = f"paying for {', '.join(shaping)} needs the assistance 'shaped_reward'"
        document.report(("reward",), "undeclared-assistance", message, "add it to 'assistance'")


def _resolve_reward_name(document: Document, name: str) -> dict[str, float]:
    """Spells out a built-in reward's weights. Returns what is paid for, as far as can be known."""
    try:
        meant = read_name(name)
    except InputError as error:
        document.report(("reward",), "unknown-value", error.message, error.hint)
        return {}
    if isinstance(meant, OwnName):
        document.value["reward"] = str(meant)
        return {f"what {meant} likes": 1.0}
    document.value["reward"] = meant
    return meant


def _check_needs(document: Document) -> None:
    kind = _typed_value(document, ("agent", "kind"), str)
    if kind not in KINDS:
        return
    needs = needs_of(document.value["agent"], ())
    for key, word, needed in (
        ("sees", "sight", needs.sees),
        ("assistance", "assistance", needs.assistance),
    ):
        declared = _typed_value(document, (key,), list)
        if declared is not None and (missing := [name for name in needed if name not in declared]):
            names = " and ".join(f"'{name}'" for name in missing)
            message = f"the {kind} agent needs the {word} {names}, which is not declared"
            hint = f"write {key}: [{', '.join(map(str, declared + missing))}]"
            written = (key,) in document.lines or (key,) in document.overridden
            place = (key,) if written else ("agent", "kind")
            document.report(place, f"undeclared-{word}", message, hint)
    allowed, sees = needs.only_sees, _typed_value(document, ("sees",), list) or ()
    if allowed and (beyond := [str(name) for name in sees if name not in allowed]):
        message = f"the {kind} agent may not see {', '.join(beyond)}, from game memory"
        document.report(("sees",), "unknown-value", message, f"write sees: [{', '.join(allowed)}]")


def _check_budget(document: Document) -> None:
    budget = _typed_value(document, ("budget",), dict)
    if budget is None or budget.keys() & {"actions", "work"}:
        return
    if budget.keys() <= {"disk", "until", "model_calls", "tokens", "cost"}:
        hint = "add 'actions', 'work' or 'minutes'"
        document.report(("budget",), "missing-key", "nothing limits the training", hint)
    elif "minutes" in budget and _typed_value(document, ("agent", "kind"), str) in _EXPLORING_FIRST:
        share = value_at(document.value, "agent", "archive", "share")
        if isinstance(share, float) and share < 1:
            message = "agent.archive.share is a share of actions or work, and there are neither"
            document.report(("budget",), "missing-key", message, "add 'actions' or 'work'")


def report_error(document: Document, key: tuple[str, ...], rule: str, error: InputError) -> None:
    """Adds another file's mistakes to the declaration's, or else says why it is unreadable."""
    if error.findings:
        document.findings += error.findings
    else:
        document.report(key, rule, error.message, error.hint)
