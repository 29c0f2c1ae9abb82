"""Game profiles: all that the toolkit knows about a game, as checked data."""

import json
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from audit.base.document import Document, Key, read_document
from audit.base.errors import InputError
from audit.base.hashing import canonical, sha256
from audit.base.schema import conform
from audit.base.text import chosen, suggest
from audit.envs.gameboy.steps import Route, Timing

SHIPPED = ("practice", "practice-long", "pokemon-red", "pokemon-blue")
SUCCESS = "success"
"""The one milestone of a Gymnasium environment."""
SUCCESS_KEYS = ("return", "terminated", "info", "at_least")
"""The keys of a declaration's `success` that say when it is reached."""

# The fields that rewards and sights read by name, and the kind that they take each to be.
_KINDS = {
    **dict.fromkeys(("map", "x", "y", "battle"), "number"),
    **dict.fromkeys(("events", "badges"), "flags"),
    **dict.fromkeys(("party_hp", "party_max_hp", "party_levels"), "list"),
}
_LIST_KEYS = ("count_at", "stride", "capacity")


@dataclass(frozen=True)
class Fingerprint:
    title: str
    bytes: int
    sha256: str
    variable: str | None = None


@dataclass(frozen=True)
class Field:
    """Where and how one value is kept in the game's memory."""

    at: int
    kind: str
    bytes: int
    encoding: str
    bit: int | None = None
    count_at: int | None = None
    stride: int | None = None
    capacity: int | None = None


@dataclass(frozen=True)
class Milestone:
    key: str
    label: str
    after: tuple[str, ...]
    when: Mapping[str, Any]


@dataclass(frozen=True)
class Opening:
    route: Route
    reaches: str
    then: str


@dataclass(frozen=True)
class Profile:
    name: str
    title: str
    rom: Fingerprint
    cgb: bool
    sound: bool
    timing: Timing
    memory: Mapping[str, Field]
    ready: str | None
    cell: Mapping[str, int]
    lost: Mapping[str, Any]
    milestones: Mapping[str, Milestone]
    tiers: Mapping[str, Mapping[str, Any]]
    opening: Opening | None
    _json: bytes
    gymnasium: Mapping[str, Any] | None = None
    """For an environment: its id, options, package and rule of success. It has no memory."""

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        stored = canonical(values)
        values = json.loads(stored)  # key order must not depend on where the values came from
        if facts := values.get("gymnasium"):
            return cls._of_environment(facts, stored)
        timing = Timing(**values["timing"])
        if opening := values.get("opening"):
            route = timing.spell("".join(opening["buttons"].upper().split()))
            opening = Opening(route, opening["reaches"], opening["then"])
        return cls(
            name=values["name"],
            title=values["title"],
            rom=Fingerprint(**values["rom"] | {"sha256": values["rom"]["sha256"].lower()}),
            cgb=values["emulator"]["cgb"],
            sound=values["emulator"]["sound"],
            timing=timing,
            memory={name: Field(**field) for name, field in values["memory"].items()},
            ready=values.get("ready"),
            cell=values["cell"],
            lost=values.get("lost", {}),
            milestones={
                each["key"]: Milestone(**each | {"after": tuple(each["after"])})
                for each in values["milestones"]
            },
            tiers=_easiest_first(values["tiers"], [each["key"] for each in values["milestones"]]),
            opening=opening,
            _json=stored,
        )

    @classmethod
    def _of_environment(cls, facts: Mapping[str, Any], stored: bytes) -> Self:
        name = facts["id"]
        identity = canonical([name, facts["package"], facts["package_version"]])
        return cls(
            name=name,
            title=name,
            rom=Fingerprint(name, 0, sha256(identity)),
            cgb=False,
            sound=False,
            timing=Timing(1, 1),
            memory={},
            ready=None,
            cell={},
            lost={},
            milestones={SUCCESS: Milestone(SUCCESS, "Met the rule of success", (), {})},
            tiers={},
            opening=None,
            _json=stored,
            gymnasium=facts,
        )

    def as_json(self) -> dict[str, Any]:
        values: dict[str, Any] = json.loads(self._json)
        return values

    @property
    def sha256(self) -> str:
        return sha256(self._json)

    @property
    def is_shipped(self) -> bool:
        return self.name in SHIPPED and shipped_profile(self.name).sha256 == self.sha256

    def with_frames(self, frames: int) -> Self:
        """The same game at another pace, for which its opening's buttons are not written."""
        if frames == sum(self.timing):
            return self
        values = self.as_json() | {"timing": self.timing.stretched(frames)._asdict()}
        values.pop("opening", None)
        return self.from_json(values)

    def tiers_reached(self, milestones: Collection[str]) -> list[str]:
        return [
            name
            for name, tier in self.tiers.items()
            if sum(key in milestones for key in tier["milestones"])
            >= tier.get("count", len(tier["milestones"]))
        ]


def _easiest_first(tiers: Mapping[str, Any], order: list[str]) -> dict[str, Any]:
    """By the earliest milestone with which each can be met."""

    def earliest(name: str) -> int:
        positions = sorted(map(order.index, tiers[name]["milestones"]))
        return int(positions[tiers[name].get("count", 0) - 1])

    return {name: tiers[name] for name in sorted(tiers, key=earliest)}


def load_profile(game: str, folder: Path = Path()) -> Profile:
    """A shipped profile by name, or a profile file by its path relative to `folder`."""
    if name := _shipped_name(game):
        return shipped_profile(name)
    try:
        path = folder / Path(game.replace("\\", "/")).expanduser()
        found = path.is_file()
    except (OSError, RuntimeError, ValueError):  # too long a name, or the ~ of no user
        found = False
    if not found:
        base = "this folder" if folder == Path() else folder
        hint = f"{suggest(game, SHIPPED)} (or give a profile's path, from {base})"
        raise InputError(f"{game[:200]!r} is neither a shipped game nor a profile file", hint)
    return read_profile(path)


def _shipped_name(text: object) -> str | None:
    """The shipped game that is meant, whatever the case, accents and separators."""
    plain = re.sub(r"[-_.\s\u0300-\u036f]", "", unicodedata.normalize("NFKD", str(text)).lower())
    return next((name for name in SHIPPED if name.replace("-", "") == plain), None)


@cache
def shipped_profile(name: str) -> Profile:
    return read_profile(Path(__file__).parent / "profiles" / f"{name}.yaml")


def read_profile(path: Path) -> Profile:
    document = read_document(path)
    if isinstance(document.value, dict):
        document.value.pop("$schema", None)
        if base := _shipped_name(document.value.get("extends")):
            del document.value["extends"]
            document.value = _inherited(base, document.value) | document.value
        _respell_references(document.value)
    conform(document, "profile")
    document.raise_findings()
    _check_fields(document)
    _check_references(document)
    document.raise_findings()
    return Profile.from_json(document.value)


def _inherited(base: str, own: Mapping[str, Any]) -> dict[str, Any]:
    """Another ROM, or a game with another name, must not be reported as the base."""
    values = shipped_profile(base).as_json()
    if isinstance(name := own.get("name"), str) and name != base:
        values["title"] = name
    elif "name" not in own and "rom" in own:
        del values["name"]
    return values


def _respell_references(values: dict[str, Any]) -> None:
    """A milestone is named as loosely as any other choice. The schema reports odd shapes later."""

    def mappings(items: Any) -> list[dict[str, Any]]:
        items = list(items.values()) if isinstance(items, dict) else items
        return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []

    def meant(item: Any) -> Any:
        if isinstance(item, list):
            return list(map(meant, item))
        return chosen(item, keys) if isinstance(item, str) and item not in keys else item

    keys = {str(milestone.get("key")) for milestone in mappings(values.get("milestones"))}
    for holders, name in (
        (values.get("milestones"), "after"),
        (values.get("tiers"), "milestones"),
        ([values.get("opening")], "reaches"),
    ):
        for holder in mappings(holders):
            if name in holder:
                holder[name] = meant(holder[name])


def _check_fields(document: Document) -> None:
    for name, field in document.value["memory"].items():
        items = field.get("capacity", 1)
        end = field["at"] + field.get("stride", field["bytes"]) * (items - 1) + field["bytes"]
        if end > 0x10000:
            document.report(("memory", name), "out-of-range", "it ends past 0xFFFF", "shorten it")
        if field["kind"] == "list" and "capacity" not in field:
            document.report(("memory", name), "missing-key", "a list has no capacity", "add one")
        if field["kind"] != "flags" and field["bytes"] > 4:
            hint = "write kind: flags for a run of bits"
            document.report(("memory", name), "out-of-range", "a number has 1 to 4 bytes", hint)
        _check_kind(document, name, field)


def _check_kind(document: Document, name: str, field: Mapping[str, Any]) -> None:
    place, kind = ("memory", name), field["kind"]
    if (expected := _KINDS.get(name, kind)) != kind:
        message = f"rewards and sights read the field '{name}' as kind: {expected}"
        document.report(place, "wrong-type", message, "change its kind, or its name")
    for key in {"number": _LIST_KEYS, "flags": (*_LIST_KEYS, "bit"), "list": ()}[kind]:
        if key in field:
            message = f"it means nothing for kind: {kind}"
            document.report((*place, key), "unknown-key", message, "remove it, or change the kind")
    if field.get("bit", 0) >= (bits := 8 * field["bytes"]):
        document.report((*place, "bit"), "out-of-range", f"it has {bits} bits", "count them from 0")


def _check_references(document: Document) -> None:
    values = document.value
    memory = values["memory"]

    def expect(key: Key, name: str, known: Collection[str], what: str) -> bool:
        if name not in known:
            document.report(key, "unknown-value", f"'{name}' is not {what}", suggest(name, known))
        return name in known

    for name in values["cell"]:
        expect(("cell", name), name, memory, "a memory field")
    for name, test in values.get("lost", {}).items():
        if expect(("lost", name), name, memory, "a memory field"):
            _check_test(document, ("lost", name), memory[name], test)
    if "ready" in values:
        expect(("ready",), values["ready"], memory, "a memory field")
    keys: list[str] = []
    for index, milestone in enumerate(values["milestones"]):
        place = ("milestones", index)
        if milestone["key"] in keys:
            document.report((*place, "key"), "duplicate-value", "used twice", "rename one")
        for key in milestone["after"]:
            expect((*place, "after"), key, keys, "a milestone listed before this one")
        keys.append(milestone["key"])
        for name, test in milestone["when"].items():
            if expect((*place, "when", name), name, memory, "a memory field"):
                _check_test(document, (*place, "when", name), memory[name], test)
    for name, tier in values["tiers"].items():
        for key in tier["milestones"]:
            expect(("tiers", name), key, keys, "a milestone")
        if tier.get("count", 0) > len(tier["milestones"]):
            document.report(("tiers", name), "out-of-range", "it cannot be met", "lower its count")
    if "opening" in values:
        expect(("opening", "reaches"), values["opening"]["reaches"], keys, "a milestone")


def _check_test(document: Document, key: Key, field: Mapping[str, Any], test: Any) -> None:
    wanted = test.get("has", ()) if isinstance(test, dict) else ()
    if wanted and field["kind"] == "number":
        document.report(key, "wrong-type", "'has' needs flags or a list", "compare the number")
    elif wanted and field["kind"] == "flags" and max(wanted) >= (flags := 8 * field["bytes"]):
        document.report(key, "out-of-range", f"there are {flags} flags", "count them from 0")
