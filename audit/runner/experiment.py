"""An experiment ready to run: its declaration, with the profile and files that it names."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from audit.base.document import Document, read_document
from audit.base.errors import InputError
from audit.base.text import chosen, suggest
from audit.declare.declaration import Declaration
from audit.declare.own_code import OwnName, read_own_name, source_files
from audit.declare.reader import Deviation, find_declaration, resolve
from audit.declare.variants import expand, gather_findings
from audit.envs.gameboy.profile import SUCCESS, SUCCESS_KEYS, Profile, load_profile
from audit.envs.gameboy.script import read_script
from audit.envs.gameboy.sights import FIELDS
from audit.live.declared import SHIPPED, is_live, own_module, refuse_keys, sdk
from audit.record.fingerprints import user_files


@dataclass(frozen=True)
class Experiment:
    path: Path
    variant: str
    declaration: Declaration
    deviations: tuple[Deviation, ...]
    profile: Profile
    script: str | None


def load_variants(path: Path, overrides: Sequence[str] = ()) -> list[Experiment]:
    """One experiment for each variant, or just one if the declaration lists none.

    Raises `DocumentError` with every mistake in the declaration and the files that it names.
    """
    path = find_declaration(path)
    return variants_of(read_document(path), path, overrides)


def variants_of(
    written: Document, path: Path, overrides: Sequence[str] = (), origin: str = "--set"
) -> list[Experiment]:
    """As `load_variants`, for a document that stands for the file at `path`."""
    if any(text.strip().startswith("variants") for text in overrides):
        raise InputError("--set cannot change the variants", "edit them in the declaration")
    found, documents = [], expand(written)
    for name, document in documents.items():
        deviations = tuple(resolve(document, overrides, origin))
        if isinstance(document.value, dict):
            profile, script = _profile(document, path.parent), _script(document, path.parent)
            _check_source(document, path.parent)
            _bind_own_code(document, path.parent)
            _check_live_agent(document, path.parent)
            if profile is not None and not document.findings:
                declaration = Declaration.from_json(document.value)
                found.append(Experiment(path, name, declaration, deviations, profile, script))
    gather_findings(written, documents)
    written.raise_findings()
    return found


def _profile(document: Document, folder: Path) -> Profile | None:
    values = document.value
    if isinstance(values.get("game"), dict):
        return None if document.findings else _environment(document)
    _refuse_environment_keys(document)
    if not isinstance(values.get("game"), str) or not values["game"]:
        return None
    try:
        profile = load_profile(values["game"], folder)
    except InputError as error:
        _report(document, ("game",), "unknown-game", error)
        return None
    if profile.is_shipped:
        values["game"] = profile.name
    if type(frames := values.get("frames")) is int and frames > 1:
        profile = profile.with_frames(frames)
    for section, key, what, goals in (
        ("success", "milestone", "milestone", [*profile.milestones]),
        ("budget", "until", "tier or milestone", [*profile.tiers, *profile.milestones]),
    ):
        if isinstance(held := values.get(section), dict) and isinstance(held.get(key), str):
            goal = held[key] = chosen(held[key], goals)
            if goal not in goals:
                message = f"{profile.title} has no {what} '{goal}'"
                document.report((section, key), "unknown-value", message, suggest(goal, goals))
    for sight in values["sees"] if isinstance(values["sees"], list) else ():
        if lacking := [name for name in FIELDS.get(str(sight), ()) if name not in profile.memory]:
            message = f"'{sight}' reads {', '.join(lacking)}, which the profile does not define"
            document.report(("sees",), "unknown-value", message, "add them to its 'memory'")
    return profile


def _environment(document: Document) -> Profile | None:
    from audit.envs.gymnasium.environment import environment_profile

    values = document.value
    success = values.get("success", {})
    mistakes = {
        ("agent", "kind"): values["agent"]["kind"] != "external" and "write kind: external",
        ("frames",): "frames" in values and "remove it",
        ("sees",): not set(values["sees"]) <= {"observation", "pixels"} and "write [observation]",
        ("success", "milestone"): success.get("milestone", SUCCESS) != SUCCESS and "remove it",
    }
    for key, hint in mistakes.items():
        if hint:
            document.report(key, "unknown-value", "this is for Game Boy games alone", hint)
    try:
        return environment_profile(values["game"], success)
    except InputError as error:
        _report(document, ("game", "gymnasium"), "unknown-game", error)
        return None


def _refuse_environment_keys(document: Document) -> None:
    success, sees = document.value.get("success"), document.value["sees"]
    keys = [
        ("success", key) for key in SUCCESS_KEYS if isinstance(success, dict) and key in success
    ]
    for key in [*keys, *[("sees",)] * (isinstance(sees, list) and "observation" in sees)]:
        hint = "a Game Boy game has milestones, and sights such as pixels"
        document.report(key, "unknown-value", "this is for Gymnasium environments alone", hint)


def _script(document: Document, folder: Path) -> str | None:
    agent = document.value.get("agent")
    if not isinstance(agent, dict) or agent.get("kind") != "script":
        return None
    if not isinstance(agent.get("file"), str):
        return None
    try:
        return read_script(folder / agent["file"].replace("\\", "/"))
    except InputError as error:
        _report(document, ("agent", "file"), "missing-file", error)
        return None


def _check_source(document: Document, folder: Path) -> None:
    patterns = document.value["source"]
    for index, pattern in enumerate(patterns if isinstance(patterns, list) else ()):
        try:
            matches = not isinstance(pattern, str) or bool(user_files(folder, pattern))
        except (NotImplementedError, OSError, ValueError):  # absolute, too long, or a stray **
            matches = False
        if not matches:
            hint = "write a pattern relative to the declaration, such as 'src/**/*.py'"
            document.report(("source", index), "missing-file", f"{pattern!r} matches no file", hint)


def _bind_own_code(document: Document, folder: Path) -> None:
    """Adds the files of a user's reward and learner to the declaration's `source`."""
    values, agent = document.value, document.value.get("agent")
    named: dict[tuple[str, ...], object] = {("reward",): values.get("reward")}
    if isinstance(agent, dict) and agent.get("kind") == "custom":
        named["agent", "class"] = agent.get("class")
    for key, text in named.items():
        if name := isinstance(text, str) and read_own_name(text):
            _bind(document, key, name, folder)


def _check_live_agent(document: Document, folder: Path) -> None:
    if not (isinstance(agent := document.value.get("agent"), dict) and is_live(agent)):
        return
    refuse_keys(document)
    try:
        if name := own_module(agent, folder):
            _bind(document, ("agent", "module"), name, folder)
        elif str(agent.get("module")).startswith(SHIPPED) and not document.findings:
            sdk().check_needs(Declaration.from_json(document.value), folder)
    except InputError as error:
        _report(document, ("agent", "module"), "unknown-value", error)


def _bind(document: Document, key: tuple[str, ...], name: OwnName, folder: Path) -> None:
    if isinstance(patterns := document.value["source"], list):
        try:
            files = [glob.escape(file) for file in source_files(name, folder)]
        except InputError as error:
            _report(document, key, "missing-file", error)
        else:
            patterns += [file for file in files if file not in patterns]


def _report(document: Document, key: tuple[str, ...], rule: str, error: InputError) -> None:
    """Adds another file's mistakes to the declaration's, or else says why it is unreadable."""
    if error.findings:
        document.findings += error.findings
    else:
        document.report(key, rule, error.message, error.hint)
