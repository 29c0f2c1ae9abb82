"""Game profiles: all that the toolkit knows about a game, as checked data."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from audit.base.document import Document, Key, read_document
from audit.base.errors import InputError
from audit.base.hashing import canonical, sha256
from audit.base.schema import conform
from audit.base.text import suggest
from audit.games.steps import Route, Timing

SHIPPED = ("practice", "pokemon-red", "pokemon-blue")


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
    milestones: Mapping[str, Milestone]
    tiers: Mapping[str, Mapping[str, Any]]
    opening: Opening | None
    _json: bytes

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        stored = canonical(values)
        values = json.loads(stored)  # key order must not depend on where the values came from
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
            milestones={
                each["key"]: Milestone(**each | {"after": tuple(each["after"])})
                for each in values["milestones"]
            },
            tiers=_easiest_first(values["tiers"], [each["key"] for each in values["milestones"]]),
            opening=opening,
            _json=stored,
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
    name = game.lower().replace("_", "-").replace(" ", "-").replace("é", "e")
    if name in SHIPPED:
        return shipped_profile(name)
    path = folder / Path(game.replace("\\", "/")).expanduser()
    if not path.is_file():
        hint = f"{suggest(name, SHIPPED)} Or give the path of a profile file."
        raise InputError(f"'{game}' is neither a shipped game nor a profile file", hint)
    return read_profile(path)


@cache
def shipped_profile(name: str) -> Profile:
    return read_profile(Path(__file__).parent / "profiles" / f"{name}.yaml")


def read_profile(path: Path) -> Profile:
    document = read_document(path)
    if isinstance(document.value, dict):
        document.value.pop("$schema", None)
        if document.value.get("extends") in SHIPPED:
            document.value = (
                shipped_profile(document.value.pop("extends")).as_json() | document.value
            )
    conform(document, "profile")
    document.raise_findings()
    _check_fields(document)
    _check_references(document)
    document.raise_findings()
    return Profile.from_json(document.value)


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


def _check_references(document: Document) -> None:
    values = document.value
    memory = values["memory"]

    def expect(key: Key, name: str, known: Collection[str], what: str) -> bool:
        if name not in known:
            document.report(key, "unknown-value", f"'{name}' is not {what}", suggest(name, known))
        return name in known

    for name in values["cell"]:
        expect(("cell", name), name, memory, "a memory field")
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
