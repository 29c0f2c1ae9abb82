"""Game profiles: all that the toolkit knows about a game, as checked data."""

import json
import random
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from audit.base.document import Document, Key, read_document
from audit.base.errors import InputError
from audit.base.hashing import canonical
from audit.base.schema import conform
from audit.base.text import chosen, suggest
from audit.envs.gameboy.steps import (
    ACTIONS,
    MAX_IDLE,
    Route,
    Step,
    Timing,
    actions_in,
    decode,
    draw_button,
    encode,
)
from audit.envs.spec import EnvironmentSpec, Milestone

SHIPPED = ("practice", "practice-long", "practice-hard", "pokemon-red", "pokemon-blue")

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
class Opening:
    route: Route
    reaches: str
    then: str


@dataclass(frozen=True)
class Profile(EnvironmentSpec):
    rom: Fingerprint
    cgb: bool
    sound: bool
    timing: Timing
    memory: Mapping[str, Field]
    ready: str | None
    cell: Mapping[str, int]
    lost: Mapping[str, Any]
    opening: Opening | None

    schema = "profile"
    identity_name = "ROM"
    origin = "power-on"
    route_legend = (
        "Each line is HOLD+RELEASE:LETTERS: frames held, frames released, then one letter a step.",
        "U D L R A B are those buttons, S is Start, E is Select, and a dot is none.",
    )
    max_idle = MAX_IDLE
    deterministic = True
    ends_episodes = False
    shows_sights = True

    @classmethod
    def describes(cls, values: Mapping[str, Any]) -> bool:
        return True  # the first kind has no key of its own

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
            lost=values.get("lost", {}),
            milestones={
                each["key"]: Milestone(**each | {"after": tuple(each["after"])})
                for each in values["milestones"]
            },
            tiers=_easiest_first(values["tiers"], [each["key"] for each in values["milestones"]]),
            opening=opening,
            _json=stored,
        )

    @property
    def identity_sha256(self) -> str:
        return self.rom.sha256

    @property
    def is_custom(self) -> bool:
        return not self.is_shipped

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

    def engine(self) -> dict[str, Any]:
        from importlib.metadata import version  # slow to import, and `audit check` needs none

        return {
            "pyboy": version("pyboy"),
            "cgb": self.cgb,
            "sound": self.sound,
            "boot_rom": "pyboy",
            "cartridge_ram": "blank",
            "clock": "locked",
        }

    def describe_engine(self, engine: Mapping[str, Any]) -> str:
        return f"PyBoy {engine['pyboy']}"

    def read_route(self, route: str) -> Route:
        return decode(route)

    def write_route(self, moves: Sequence[Step]) -> str:
        return encode(moves)

    def wrap_route(self, route: str, width: int) -> list[str]:
        segments = [segment.partition(":") for segment in route.split()]
        return [
            f"{timing}:{letters[at : at + width]}"
            for timing, _, letters in segments
            for at in range(0, len(letters), width)
        ]

    def count_actions(self, route: str) -> int:
        return actions_in(route)

    def can_choose(self, moves: Collection[Step], any_button: bool) -> bool:
        steps = self.timing.steps
        return set(moves) <= set(steps if any_button else steps[:ACTIONS])

    def chance(self, seed: int) -> Iterator[Step]:
        generator, steps = random.Random(seed), self.timing.steps
        while True:
            yield steps[draw_button(generator)]


def game_boy(spec: EnvironmentSpec, hint: str = "give a run of a Game Boy game") -> Profile:
    """The spec as a profile, for what can be done with a Game Boy game alone."""
    if not isinstance(spec, Profile):
        raise InputError(f"{spec.title} is not a Game Boy game", hint)
    return spec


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
