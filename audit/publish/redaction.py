"""Cutting a record down to what may be public: no path, no file's name, no environment value."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from audit.base.hashing import json_sha256
from audit.bundle.rows import WITHHELD
from audit.declare.declaration import Declaration
from audit.declare.design import design_sha256
from audit.envs.gameboy.profile import SHIPPED
from audit.envs.spec import EnvironmentSpec
from audit.exams.run_record import RunRecord
from audit.record.fingerprints import masked

_OPEN_KEY = re.compile(r"(?:^|\.)(?:agent|game\.options)\.")
"""Below these, the author chooses the keys, so a path is known only by its name or its look."""
_PRIVATE_NAME = re.compile(r"(?i)(?:file|filename|path|dir|directory|folder|host|user|url|uri)s?$")
_PRIVATE_LOOK = re.compile(r"^(?:~|\.{0,2}/|[A-Za-z]:/)|\\|://|/[^/\s]+\.[A-Za-z]\w*$")
_SETTING = re.compile(r"(?:^|\.)agent\.settings(?:\.|$)")
_PROMPT_OR_SECRET = re.compile(r"(?i)prompt|instruction|key|token|secret|passw|auth|header")
"""Of a live agent's settings, those so named are withheld, and so is any text of several words."""
_PUBLIC_CHANGES = ("source: audit/", "libraries.", "emulator.")


def redact(record: RunRecord) -> RunRecord:
    """The public record. Its binding names its own declaration, and the original beside it."""
    declaration = Declaration.from_json(_without_paths("", record.declaration.as_json()))
    profile = _profile(record.profile)
    hashes = {"declaration_sha256": declaration.sha256}
    hashes["design_sha256"] = design_sha256(record.declaration.as_json())
    if profile is not record.profile:
        hashes["profile_sha256"] = profile.sha256
    return replace(
        record,
        declaration=declaration,
        profile=profile,
        deviations=tuple(map(_deviation, record.deviations)),
        parents=tuple(map(_parent, record.parents)),
        binding=_binding(record.binding) | hashes,
        sittings=tuple(replace(sat, platform=masked(sat.platform)) for sat in record.sittings),
    )


def _without_paths(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_paths(f"{key}.{name}", inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_without_paths(key, inner) for inner in value]
    return WITHHELD if isinstance(value, str) and _is_private(key, value) else value


def _is_private(key: str, text: str) -> bool:
    if _SETTING.search(key) and (_PROMPT_OR_SECRET.search(key) or len(text.split()) > 1):
        return True
    if key.endswith("agent.module"):  # the name of a user's file
        return not text.startswith("audit.")
    if _OPEN_KEY.search(key):
        return bool(_PRIVATE_NAME.search(key) or _PRIVATE_LOOK.search(text))
    name = key.rpartition(".")[2]
    return name == "source" or (name == "game" and text not in SHIPPED)


def _profile(profile: EnvironmentSpec) -> EnvironmentSpec:
    """An environment's profile repeats the declaration's options."""
    public = _without_paths("game.options", dict(profile.options))
    return profile if public == profile.options else profile.with_options(public)


def _deviation(deviation: Mapping[str, Any]) -> dict[str, Any]:
    key = deviation["key"]
    return {"key": key} | {at: _without_paths(key, deviation[at]) for at in ("declared", "used")}


def _parent(parent: Mapping[str, Any]) -> dict[str, Any]:
    changes = [_change(text) for text in parent["differences"]]
    return {"run": parent["run"], "checkpoint": parent["checkpoint"], "differences": changes}


def _change(text: str) -> str:
    """One of `fingerprints.differences`, without its values unless they are known to be public."""
    if text.startswith(_PUBLIC_CHANGES):
        return text
    if text.startswith("source: "):
        return f"source: a file of the author's was {text.rpartition(' ')[2]}"
    return f"{text.partition(':')[0]} changed"


def _binding(binding: Mapping[str, Any]) -> dict[str, Any]:
    source, files = binding["source"], binding["source"]["files"]
    ours = {name: digest for name, digest in files.items() if name.startswith("audit/")}
    return {
        **{key: binding[key] for key in ("rom_sha256", "profile_sha256", "emulator", "libraries")},
        "original_declaration_sha256": binding["declaration_sha256"],
        "platform": masked(binding["platform"]),
        "source": {
            "sha256": json_sha256(files),
            "playaudit_sha256": json_sha256(ours),
            "user_files": len(files) - len(ours),
            "commit": source["commit"],
            "dirty": source["dirty"],
        },
    }
