"""Cutting a run's record, and the names of its metrics, down to what may be public."""

import hmac
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

from audit.base.errors import InputError
from audit.base.hashing import json_sha256
from audit.declare.declaration import WITHHELD, Declaration
from audit.declare.design import WORDS, design_sha256, settings_of, without_seeds
from audit.envs.gameboy.profile import SHIPPED
from audit.exams.run_record import RunRecord
from audit.privacy.allow_list import AllowList, is_harmless
from audit.privacy.disguise import disguised
from audit.record.fingerprints import NUMERIC_VARIABLES, own_sha256
from audit.record.history import History

_MODEL = re.compile(r"(?!ft:)[\w-][\w.-]*(?:/[\w.-]+)?(?::[\w.-]+)?")
_OUR_MODULE = re.compile(r"audit(?:\.\w+)+(?::\w+)?")
_CHANGED_KEY = re.compile(r"(\S+?)(?:: was | was .*, and is )", re.DOTALL)
_CHANGED_FILE = re.compile(r".* was (added|removed|changed)", re.DOTALL)
_OUR_CHANGES = ("source: audit/", "libraries.", "emulator.")
_OWN_WORDS = ("playaudit was changed", "the game's profile was changed")
_INSTRUCTIONS = re.compile(r"(?i)(?:(?:avx|sse)[\w.]{0,16}|default|all|auto|compatible|strict|,)+")


class Redaction:
    """Of one run.

    Args:
        declared: Its declaration, whose `public` releases keys.
        nonce: Its own, which never leaves, and so can disguise a name.
        public: More keys that the user has released.
    """

    def __init__(self, declared: Mapping[str, Any], nonce: str, public: Iterable[str] = ()) -> None:
        game = declared["game"]
        names = [declared["name"], *(declared.get("variants") or ())]
        if not all(map(is_harmless, names)):
            raise InputError("an experiment or a variant is named like a credential", "rename it")
        known = [*names, *([game["gymnasium"]] if isinstance(game, Mapping) else SHIPPED)]
        self.allowed = AllowList([*declared.get("public", ()), *public], known)
        self._nonce, self._is_live = nonce, declared["agent"]["kind"] == "live"
        self._is_custom = declared["agent"]["kind"] == "custom"
        self.declaration = Declaration.from_json(
            {k: self._value(k, v) for k, v in declared.items()}
        )
        self._keys = set(_dotted_keys(self.declaration.as_json()))
        self._names: dict[str, str] = {}

    @classmethod
    def of(cls, history: History, public: Iterable[str] = ()) -> Self:
        return cls(history.start["declaration"], history.start["nonce"], public)

    def record(self, record: RunRecord) -> RunRecord:
        original, public = record.declaration.as_json(), self.declaration.as_json()
        game, profile = public["game"], record.profile
        hashes: dict[str, Any] = {
            "declaration_sha256": self.declaration.sha256,
            "original_declaration_sha256": _hidden(
                record.declaration.sha256, self.declaration.sha256
            ),
            "design_sha256": _hidden(design_sha256(original), design_sha256(public)),
        }
        before, after = (without_seeds(settings_of(each)) for each in (original, public))
        if changed := [key for key in after if key in before and before[key] != after[key]]:
            marks = {key: disguised(json_sha256([key, before[key]]))[:6] for key in changed}
            hashes["withheld_marks"] = marks
        if isinstance(game, dict) and game.get("options", {}) != profile.options:
            options = {k: v for k, v in profile.options.items() if k != "render_mode"}
            profile = profile.with_options(game["options"])
            hashes["profile_sha256"] = profile.sha256
            if not options.items() <= game["options"].items():
                hashes["options_sha256"] = disguised(json_sha256(options))
        binding = _binding(record.binding) | {
            "platform": self._platform(record.binding["platform"])
        }
        if binding["source"]["user_files"] and not self.allowed.releases("source"):
            # A script may hold a password, whether or not that is among its settings.
            source = binding["source"]
            source |= {key: disguised(source[key]) for key in ("sha256", "own_sha256")}
        return replace(
            record,
            declaration=self.declaration,
            profile=profile,
            deviations=tuple(map(self._deviation, record.deviations)),
            parents=tuple(map(self._parent, record.parents)),
            binding=binding | hashes,
            sittings=tuple(
                replace(e, platform=self._platform(e.platform)) for e in record.sittings
            ),
        )

    def name(self, name: str) -> str:
        """From a metric's or a medium's name to its public one."""
        if name not in self._names:
            keyed = hmac.digest(self._nonce.encode(), ascii(name).encode(), "sha256")
            hidden = f"withheld-{keyed.hex()[:8]}"
            self._names[name] = name if self.allowed.is_public_name(name) else hidden
        return self._names[name].encode(errors="backslashreplace").decode()

    def _value(self, key: str, value: Any) -> Any:
        """At any dotted key of a declaration. The schema bounds all that is not named here."""
        allowed, (top, _, rest) = self.allowed, key.partition(".")
        if key in ("agent", "game", "card") and isinstance(value, Mapping):
            own = [name for name in value if key != "agent" or self._is_ours(name, value[name])]
            others = allowed.setting(key, {k: v for k, v in value.items() if k not in own})
            return others | {name: self._value(f"{key}.{name}", value[name]) for name in own}
        if top == "agent" and self._is_ours(rest, value):
            return value
        if top == "agent" or key.startswith("game.options"):
            parts = key.split(".")
            nested = allowed.setting(top, _nest(parts[1:], value))
            for part in parts[1:]:
                nested = nested.get(part, WITHHELD) if isinstance(nested, dict) else nested
            return nested
        if top in ("source", "game", "reward") and not rest and not isinstance(value, Mapping):
            return allowed.setting(key, value)
        if top == "public":
            return [allowed.words(key, each) for each in value or ()]
        return allowed.words(key, value) if top in WORDS and isinstance(value, str) else value

    def _is_ours(self, name: str, value: Any) -> bool:
        """A key of `agent` that playaudit defines, with a value of the kind that is meant there."""
        if name == "kind":
            return True
        shape = {"module": _OUR_MODULE, "model": _MODEL, "name": _MODEL}.get(name)
        fits = self._is_live and shape and isinstance(value, str) and shape.fullmatch(value)
        return bool(fits) and is_harmless(value)

    def _platform(self, facts: Mapping[str, Any]) -> dict[str, Any]:
        """A variable leaves if it names a set of instructions. A learner may add anything."""
        shown = {
            key: WITHHELD
            if key in NUMERIC_VARIABLES and not _INSTRUCTIONS.fullmatch(str(value))
            else value
            for key, value in facts.items()
        }
        ours = (*NUMERIC_VARIABLES, "system", "architecture") if self._is_custom else shown
        own = self.allowed.setting("platform", {k: v for k, v in shown.items() if k not in ours})
        return {**own, **{key: value for key, value in shown.items() if key in ours}}

    def _deviation(self, deviation: Mapping[str, Any]) -> dict[str, Any]:
        key = deviation["key"]
        if key not in self._keys:
            return {"key": WITHHELD, "declared": WITHHELD, "used": WITHHELD}
        return {"key": key} | {at: self._value(key, deviation[at]) for at in ("declared", "used")}

    def _parent(self, parent: Mapping[str, Any]) -> dict[str, Any]:
        changes = list(dict.fromkeys(map(self._change, parent["differences"])))
        return {"run": parent["run"], "checkpoint": parent["checkpoint"], "differences": changes}

    def _change(self, text: str) -> str:
        """A difference from a fork's parent, without its values unless they are ours."""
        if text.startswith(_OUR_CHANGES) or text in _OWN_WORDS:
            return text
        if match := _CHANGED_KEY.match(text):
            plain = match[1] in self._keys or re.fullmatch(r"(?:platform\.)?\w+", match[1])
            return f"{match[1] if plain else 'a setting'} changed"
        match = _CHANGED_FILE.fullmatch(text)
        return f"source: a file of the author's was {match[1]}" if match else "something changed"


def _hidden(original: str, public: str) -> str:
    return original if original == public else disguised(original)


def _nest(parts: list[str], value: Any) -> Any:
    return {parts[0]: _nest(parts[1:], value)} if parts else value


def _dotted_keys(values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        yield name
        if isinstance(value, Mapping):
            yield from (f"{name}.{inner}" for inner in _dotted_keys(value))


def _binding(binding: Mapping[str, Any]) -> dict[str, Any]:
    source, files = binding["source"], binding["source"]["files"]
    ours = {name: digest for name, digest in files.items() if name.startswith("audit/")}
    return {
        **{key: binding[key] for key in ("rom_sha256", "profile_sha256", "emulator", "libraries")},
        "source": {
            "sha256": json_sha256(files),
            "playaudit_sha256": json_sha256(ours),
            "own_sha256": own_sha256(files),
            "user_files": len(files) - len(ours),
            "commit": source["commit"],
            "dirty": source["dirty"],
        },
    }
