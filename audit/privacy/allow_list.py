"""Which of a user's settings, names and words may leave. All else is withheld."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.declare.declaration import WITHHELD
from audit.guard.text import find
from audit.privacy.known import is_known

METRICS = "metrics"
"""With a dot and a name, the key of a metric or a medium."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SENSITIVE = re.compile(
    r"passw(?:or)?d|passphrase|passcode|pincode|secret|credential|api ?key|\bauth\b|\bssn\b|token$"
    r"|^(?!(?:n|num|max|min|total) )(?:.* )?"
    r"(?:user(?: ?name)?|host(?: ?name)?|email|phone|key|pwd?|pin|otp|cookie|salt|uid|gid|pid|ip"
    r"|port|login|owner|author|account|entity|addr(?:ess)?|(?:user|job|chat|account)id)s?"
    r"(?: (?:code|number|num|no))?$|\bpass$"
    r"|\b(?:user|job|account|chat|project|team|org|slurm|wandb|student|employee|customer|client"
    r"|app|session|tenant)\b.* (?:number|no)$"
    r"|\b(?!(?:env|environment|task|gpu|cuda|device|run|seed|trial|worker|rank|game|level|map|action"
    r"|class|token|agent|player|exp|experiment|gym|fold|goal|skill|episode|node|core|cpu) )"
    r"\w+ ids?$"
)
_KEY = re.compile(r"[^\W\d][\w-]{0,63}|[0-9]{1,4}")
_PART = r"(?:[\w ()\[\]%+=,^|*<>'$&#-]|(?<=\d)\.(?=\d)|@(?=\d+\b))+"
_METRIC = re.compile(rf"{_PART}(?:/{_PART})*(?:(?:\.\w+)*\.(?:weight|bias)\w*)?(?:/{_PART})*")
_PLACE = re.compile(r"(?i)(?:^|/)(?:homes?\d*|users|scratch|mnt|root)/|\d+\.\d+\.\d+")


@dataclass
class AllowList:
    """It remembers what it has withheld, for the publisher to see."""

    public: Iterable[str] = ()
    """The keys that the user has released, with or without `agent.`."""
    known: Iterable[str] = ()
    """Text that leaves anyway, such as the experiment's name."""
    withheld: dict[str, None] = field(default_factory=dict)
    """By their real keys."""
    seen: dict[str, None] = field(default_factory=dict)
    """Every key that it was asked about."""
    _telling: set[str] = field(default_factory=set)

    def setting(self, key: str, value: Any, sensitive: bool = False) -> Any:
        """At any depth. A key that is no plain name is withheld with its value."""
        self.seen[key] = None
        sensitive = (sensitive or is_sensitive(key.rpartition(".")[2])) and not self._names(key)
        if isinstance(value, Mapping) and sensitive and not self._names_below(key):
            self._remember(value)
            return self.withhold(key)  # its keys may be people or machines
        if isinstance(value, Mapping):
            return dict(self._items(key, value, sensitive))
        if isinstance(value, list):
            return [self.setting(key, each, sensitive) for each in value]
        if value is None or (not sensitive and self._may_leave(key, value)):
            return value
        self._remember(value)
        return self.withhold(key)

    def words(self, key: str, text: str) -> str:
        """What was written to be read, such as the question."""
        return text if is_harmless(text) else self.withhold(key)

    def is_public_name(self, name: str) -> bool:
        """Of a metric or a medium: plain words, with no path, address or withheld setting."""
        released = self.releases(f"{METRICS}.{name}")
        plain = len(name) <= 250 and _METRIC.fullmatch(name) and not _PLACE.search(name)
        plain = plain and not any(_holds_word(name, each) for each in self._telling)
        if (plain or released) and is_harmless(name):
            return True
        self.withhold(f"{METRICS}.{name}")
        return False

    def releases(self, key: str) -> bool:
        """Whether the user has named this key, or one above it."""
        self.seen[key] = None
        return any(f"{key}.".startswith((f"{e}.", f"agent.{e}.")) for e in self.public)

    def withhold(self, key: str) -> str:
        self.withheld[key] = None
        return WITHHELD

    def _remember(self, value: Any) -> None:
        """What is withheld as a setting must not leave in a metric's name."""
        if isinstance(value, Mapping | list):
            for each in value.values() if isinstance(value, Mapping) else value:
                self._remember(each)
        elif not (isinstance(value, bool | None) or len(text := str(value)) <= 3 or is_known(text)):
            self._telling.add(text)

    def _names(self, key: str) -> bool:
        """A secret leaves only by its own name."""
        return any(key in (each, f"agent.{each}") for each in self.public)

    def _names_below(self, key: str) -> bool:
        return any(
            f"{prefix}{e}".startswith(f"{key}.") for e in self.public for prefix in ("", "agent.")
        )

    def _may_leave(self, key: str, value: Any) -> bool:
        if not isinstance(value, str):
            return True
        return is_known(value) or value in self.known or (self.releases(key) and is_harmless(value))

    def _items(
        self, key: str, values: Mapping[str, Any], sensitive: bool
    ) -> Iterable[tuple[str, Any]]:
        hidden = 0
        for name, value in sorted(values.items()):
            inner = f"{key}.{name}"
            if (_KEY.fullmatch(name) or self.releases(inner)) and is_harmless(name):
                yield name, self.setting(inner, value, sensitive or is_sensitive(name))
            else:
                hidden += 1
                self._remember(value)
                yield f"(withheld {hidden})", self.withhold(inner)


def check_released(public: Iterable[str], lists: Sequence[AllowList]) -> None:
    """A key that is mistyped would release nothing, and nobody would know."""
    seen = list(dict.fromkeys(key for each in lists for key in each.seen))
    for key in public:
        if not any(map(AllowList([key]).releases, [*seen, METRICS])):
            withheld = dict.fromkeys(key for each in lists for key in each.withheld)
            raise InputError(f"there is no key {key!r} to make public", suggest(key, withheld))


def is_sensitive(name: str) -> bool:
    """Whether it marks a secret or an identity."""
    return bool(_SENSITIVE.search(" ".join(_WORD.findall(name)).lower()))


def is_harmless(text: str) -> bool:
    """Whether the guard finds no credential and no private path in it."""
    return len(text) < 6 or not find(text.encode(errors="replace"))


def _holds_word(name: str, word: str) -> bool:
    return word in name and bool(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", name))
