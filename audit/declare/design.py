"""The settings of a declaration, and which declarations are seeds of one design."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from audit.base.hashing import json_sha256
from audit.declare.kinds import traits_of

_NO_SETTINGS = ("version", "name", "seeds", "variants", "source", "search", "public")
WORDS = ("question", "hypothesis", "would_change_mind", "card")
_INCIDENTAL = re.compile(r"(?i)[._-](?:seeds?|device|cuda|gpu|gpu[_-]id)$")
_OUTPUT = re.compile(
    r"(?i)[._-](?:logs?|save|out|output|results?|run|exp|experiment|tensorboard|wandb|video"
    r"|checkpoint)[_-]?(?:dir|path|folder|name|id|log)$"
)
_DIGITS = re.compile(r"[0-9]+")


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def settings_of(declared: Mapping[str, Any]) -> dict[str, Any]:
    """By their dotted keys, as `--set` takes them."""
    return dict(flattened({k: v for k, v in declared.items() if k not in _NO_SETTINGS + WORDS}))


def without_seeds(given: Mapping[str, Any]) -> dict[str, Any]:
    """Settings without the device, or what comes from the seed or time, as `log_dir=logs/3`."""
    settings = dict(given)
    for key, value in given.items():
        if key.startswith("agent.") and _INCIDENTAL.search(key):
            del settings[key]
        elif key.startswith("agent.") and isinstance(value, str) and _OUTPUT.search(key):
            settings[key] = _DIGITS.sub("0", value)
    return settings


def is_incidental(key: str) -> bool:
    """Whether this dotted key names seeds, a device or a place for output."""
    return bool(_INCIDENTAL.search(key) or _OUTPUT.search(key))


def design_sha256(declared: Mapping[str, Any]) -> str:
    """Equal for declarations that differ only in their seeds, or in the variants beside them."""
    return json_sha256([without_seeds(settings_of(declared)), [declared.get(key) for key in WORDS]])


def promised_seeds(declared: Mapping[str, Any]) -> Sequence[int]:
    """An own loop gives its seeds to `audit.start`, so the default of `[1]` promises none."""
    seeds: list[int] = declared["seeds"]
    return () if seeds == [1] and traits_of(declared).own_loop else seeds


def differing(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys that do not have one value in all of them, the most common first."""
    keys = [key for key, _ in Counter(key for each in settings for key in each).most_common()]
    return [key for key in keys if any(e.get(key) != settings[0].get(key) for e in settings)]


def short_labels(settings: Sequence[Mapping[str, Any]], most: int = 3) -> list[str] | None:
    """For each, a few `key=value` that tell it from the rest. None if there are no such few."""

    def kinds(keys: list[str]) -> int:
        return len({repr([each.get(key) for key in keys]) for each in settings})

    brief = [k for k in differing(settings) if all(len(str(e.get(k))) <= 24 for e in settings)]
    wanted, chosen = kinds(differing(settings)), list[str]()
    while brief and len(chosen) < most and kinds(chosen) < wanted:
        chosen.append(max(brief, key=lambda k: (kinds([*chosen, k]), k == "agent.algorithm")))
    if not chosen or kinds(chosen) < wanted:
        return None
    return [",".join(f"{k.removeprefix('agent.')}={e.get(k)}" for k in chosen) for e in settings]
