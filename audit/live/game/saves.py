"""Saves that runs share. Each is a route from power-on, so whoever loads one can be replayed."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from audit.base.errors import EvidenceError
from audit.base.files import is_plain_file, replace_file
from audit.base.hashing import readable
from audit.base.stored import NewerFormatError, read_stored_json
from audit.base.text import suggest
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.steps import Route, decode, encode
from audit.live.game.refusals import Refusal

FOLDER = ".saves"
"""Their place in a folder of runs."""
OPENING = "bedroom"
"""The save that is always there: the end of the profile's opening."""
NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"


@dataclass(frozen=True)
class SharedSave:
    source: str
    """`shared`, or `opening` for the profile's."""
    route: Route
    memory: bytes | None = None


class SharedSaves:
    """Those of one ROM. Without a folder there is only the opening."""

    def __init__(self, folder: Path | None, profile: Profile) -> None:
        self._folder = folder and folder / profile.rom.sha256[:12]
        self._profile = profile

    def sources(self) -> dict[str, str]:
        """Each one's `source`, by name."""
        files = filter(is_plain_file, sorted(self._folder.glob("*.json"))) if self._folder else ()
        shared = {file.stem: "shared" for file in files if re.fullmatch(NAME, file.stem)}
        return ({OPENING: "opening"} if self._profile.opening else {}) | shared

    def read(self, name: str, others: Iterable[str] = ()) -> SharedSave:
        """`others` are more names to suggest, if there is no such save."""
        source, opening = self.sources().get(name), self._profile.opening
        if source == "opening" and opening:
            return SharedSave(source, opening.route)
        if source is None or self._folder is None:
            known = [*others, *self.sources()]
            hint = suggest(name, known) if known else "save one first"
            raise Refusal("not_found", f"there is no save called {name}", hint)
        try:
            stored = read_stored_json(self._folder / f"{name}.json", "shared-save")
            json.loads(stored["memory"])
            return SharedSave(source, decode(stored["route"]), stored["memory"].encode())
        except NewerFormatError as error:
            message = f"the save {name} {error.findings[0].message}"
            raise Refusal("conflict", message, error.hint) from None
        except (EvidenceError, ValueError, RecursionError):
            raise Refusal("conflict", f"the save {name} is damaged", "save it again") from None

    def write(self, name: str, route: Route, memory: bytes, run: str) -> None:
        if self._folder is None:
            raise Refusal("forbidden", "this game shares no saves", "save it in the run alone")
        held = memory.decode() or "null"
        stored = {"version": 1, "run": run, "route": encode(route), "memory": held}
        replace_file(self._folder / f"{name}.json", readable(stored))


def check_name(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(NAME, name):
        hint = "use up to 64 letters, digits, dots, hyphens and underscores"
        raise Refusal("invalid", f"{name!r:.80} cannot be a name", hint)
