"""The only way from the game to a live agent: the state that `sees` allows, and the screen."""

import io
from collections.abc import Collection, Sequence
from typing import Any

from audit.envs.gameboy.console import Console
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.sights import FIELDS, SHAPES
from audit.envs.gameboy.steps import BUTTONS

State = dict[str, Any]

RECENT = SHAPES["recent_actions"][0]

_USUAL = ("pixels", "recent_actions", "position", "health", "level", "badges")
_PARTY = {
    "level": {"species": "party_species", "level": "party_levels"},
    "health": {"hp": "party_hp", "max_hp": "party_max_hp"},
}


def usual_sights(profile: Profile) -> list[str]:
    """What a player of this game would know, as far as its profile can read it."""
    return [name for name in _USUAL if profile.memory.keys() >= set(FIELDS.get(name, ()))]


def visible_state(console: Console, sees: Collection[str], recent: Sequence[int] = ()) -> State:
    """A key is there only if its sight is. `recent` are the buttons so far, by number."""
    state: State = {}
    if "pixels" in sees:
        state["screen_sha256"] = console.emulator.screen_sha256()
    if "recent_actions" in sees:
        state["recent_actions"] = [BUTTONS[button] for button in list(recent)[-RECENT:]]
    if FIELDS.keys().isdisjoint(sees):
        return state
    referee = console.referee
    started = state["started"] = bool(referee.ready())
    if "position" in sees or "map" in sees:
        place = position(console)
        state["map"] = place.pop("map") if place else None
        state["position"] = place
    fields = {key: name for sight in _PARTY if sight in sees for key, name in _PARTY[sight].items()}
    if fields:
        known = {key: name for key, name in fields.items() if name in console.profile.memory}
        members = zip(*map(referee.value, known.values()), strict=False) if started else ()
        state["pokemon"] = [dict(zip(known, member, strict=True)) for member in members]
    for sight in ("badges", "events"):
        if sight in sees:
            flags = referee.value(sight) if started else 0
            state[sight] = [bit for bit in range(flags.bit_length()) if flags >> bit & 1]
    return state


def position(console: Console) -> dict[str, int] | None:
    """None before the game has started, or if its profile does not say where the player is."""
    names = FIELDS["position"]
    if console.referee.ready() and all(name in console.profile.memory for name in names):
        return {name: console.referee.value(name) for name in names}
    return None


def png(console: Console) -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(console.emulator.screen[:, :, :3]).save(file, "PNG", compress_level=3)
    return file.getvalue()


def enlarged(png: bytes, scale: int) -> bytes:
    from PIL import Image

    image, file = Image.open(io.BytesIO(png)), io.BytesIO()
    size = image.width * scale, image.height * scale
    image.resize(size, Image.Resampling.NEAREST).save(file, "PNG")
    return file.getvalue()
