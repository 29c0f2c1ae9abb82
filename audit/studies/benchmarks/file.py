"""Reading KantoRL's benchmark file. Whatever cannot be honoured is refused, or said aloud."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from audit.base.document import Document, Key, value_at
from audit.base.schema import conform, load_schema
from audit.base.text import chosen, suggest
from audit.declare.variants import check_name
from audit.envs.gameboy.profile import Profile

SECTIONS = frozenset({"benchmark", "configs", "search_space"})

Range = Mapping[str, Any]
"""`type`, and either `low`, `high` and `log`, or `choices`."""

_FIXED_SCREEN = "the ppo agent sees one whole screen, and has a recurrent memory"
# Each would change the results: the values that ask for nothing, and why no other can be had.
_REFUSED: dict[str, tuple[tuple[Any, ...], str]] = {
    "save_state_path": (("",), "runs start at power-on, so that their routes can be replayed"),
    "action_freq": ((), "an action's frames are set by 'timing' in the game's profile"),
    "frame_stacks": ((), _FIXED_SCREEN),
    "screen_size": ((), _FIXED_SCREEN),
    "obs_components": ((), "use --set sees=[...] instead"),
    "policy_kwargs": (({},), "use --set with agent.channels, agent.hidden and agent.memory"),
    "enable_curriculum": ((False,), "the ppo agent starts every episode at power-on"),
    "enable_agent": ((False,), "the ppo agent has no planner"),
    "normalize_advantage": ((True,), "the ppo agent always normalises advantages"),
    "use_sde": ((False,), "it is for continuous actions"),
    "target_kl": ((), "the ppo agent always does all its epochs"),
    "clip_range_vf": ((), "the ppo agent does not clip values"),
    "seed": ((), "list the seeds in benchmark.seeds"),
}
# None of these could change the results.
_IGNORED = (
    *("rom_path", "session_path", "output_dir", "headless", "verbose", "tensorboard_log"),
    *("enable_streaming", "stream_", "enable_wandb", "wandb_"),
)


@dataclass(frozen=True)
class BenchmarkFile:
    settings: Mapping[str, Any] = field(default_factory=dict)
    configs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    space: Mapping[str, Range] = field(default_factory=dict)
    notices: tuple[str, ...] = ()


def is_declaration(values: Any) -> bool:
    return isinstance(values, dict) and bool(values.keys() & {"agent", "question"})


def is_benchmark(values: Any) -> bool:
    return (
        isinstance(values, dict) and bool(values.keys() & SECTIONS) and not is_declaration(values)
    )


def read_benchmark(document: Document, profile: Profile | None = None) -> BenchmarkFile:
    """Raises `DocumentError` with every mistake. With a profile, the tier is checked too."""
    notices: list[str] = []
    configs = _mapping(document, "configs")
    for key in (("benchmark",), *(("configs", name) for name in configs)):
        notices += _remove_foreign_keys(document, key)
    conform(document, "benchmark")
    for index, name in enumerate(configs):
        check_name(document, ("configs", name), name, list(configs)[:index])
    for name in _mapping(document, "search_space"):
        _check_range(document, name)
    tier = _mapping(document, "benchmark").get("tier")
    if profile and isinstance(tier, str) and chosen(tier, profile.tiers) not in profile.tiers:
        message, hint = f"{profile.title} has no tier '{tier}'", suggest(tier, profile.tiers)
        document.report(("benchmark", "tier"), "unknown-value", message, hint)
    document.raise_findings()
    values = document.value
    return BenchmarkFile(
        values["benchmark"], values["configs"], values["search_space"], (*notices,)
    )


def _mapping(document: Document, *key: str) -> dict[str, Any]:
    """Empty where the file has something else, which the schema reports."""
    value = value_at(document.value, *key)
    return value if isinstance(value, dict) else {}


def _remove_foreign_keys(document: Document, key: tuple[str, ...]) -> list[str]:
    """Deals with the keys that KantoRL or SB3 know and we do not. Returns the notices."""
    values, notices = _mapping(document, *key), []
    for name in list(values):
        if name in _REFUSED:
            harmless, why = _REFUSED[name]
            if values.pop(name) not in (None, *harmless):
                hint = f"remove it: {why}"
                document.report((*key, name), "unsupported", "it cannot be honoured", hint)
        elif name.startswith(_IGNORED):
            del values[name]
            place = document.finding((*key, name), "", "", "")
            notices.append(f"{place.path}:{place.line}: {place.key} is ignored; no result needs it")
    return notices


def _check_range(document: Document, name: str) -> None:
    key, span = ("search_space", name), _mapping(document, "search_space", name)
    parameters = load_schema("benchmark")["$defs"]["config"]["properties"]
    if name not in parameters:
        hint = f"remove it: {_REFUSED[name][1]}" if name in _REFUSED else suggest(name, parameters)
        document.report(key, "unknown-key", "it cannot be searched", hint)
        return
    if span.get("type") not in ("float", "int", "categorical"):
        return
    listed = span["type"] == "categorical"
    for part in ("low", "high", "log") if listed else ("choices",):
        if span.pop(part, False) is not False:
            message = f"it means nothing for type: {span['type']}"
            document.report((*key, part), "unknown-key", message, "remove it, or change the type")
    for part in ("choices",) if listed else ("low", "high"):
        if part not in span:
            document.report((*key, part), "missing-key", "missing", f"add '{part}'")
    if listed and isinstance(choices := span.get("choices"), list):
        span["choices"] = [
            _check_value(document, (*key, "choices", index), choice)
            for index, choice in enumerate(choices)
        ]
    elif not listed and all(isinstance(span.get(end), float) for end in ("low", "high")):
        _check_ends(document, key, span, whole=parameters[name]["type"] == "integer")


def _check_ends(document: Document, key: Key, span: dict[str, Any], whole: bool) -> None:
    low, high = span["low"], span["high"]
    if whole and span["type"] == "float":
        document.report((*key, "type"), "wrong-type", f"{key[1]} is a whole number", "write int")
        return
    if span["type"] == "int" and not (low.is_integer() and high.is_integer()):
        message = "the type is int, and the range's ends are not whole"
        document.report((*key, "type"), "wrong-type", message, "write float, or change the ends")
        return
    if low > high:
        document.report((*key, "low"), "out-of-range", f"{low:g} is above {high:g}", "swap them")
    if span.get("log") and low <= 0:
        message = "a logarithmic range must begin above 0"
        document.report((*key, "low"), "out-of-range", message, "raise it, or remove 'log'")
    for end in ("low", "high"):
        _check_value(document, (*key, end), span[end])
        span[end] = int(span[end]) if span["type"] == "int" else span[end]


def _check_value(document: Document, key: Key, value: Any) -> Any:
    """Holds one of a range's values to the rules of its parameter, and returns what it means."""
    if value is None:
        document.report(key, "wrong-type", "expected a value, found nothing", "remove it")
        return None
    probe = Document("", {"configs": {"probe": {key[1]: value}}})
    conform(probe, "benchmark")
    for finding in probe.findings:
        document.report(key, finding.rule, finding.message, finding.hint or "")
    return probe.value["configs"]["probe"][key[1]]
