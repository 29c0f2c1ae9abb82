"""All that a run's results depend on, apart from its seed."""

import sys
from pathlib import Path
from typing import Any

from audit.agents.families import family, is_here
from audit.declare.declaration import Declaration
from audit.envs.gameboy.emulator import settings
from audit.envs.gameboy.profile import Profile
from audit.live.declared import installed_source, is_live
from audit.record import fingerprints

_LEARNING = ("gymnasium", "torch", "jax", "stable_baselines3", "sb3_contrib")


def bind(declaration: Declaration, profile: Profile, home: Path) -> dict[str, Any]:
    """The binding of a run started here and now. `home` is the declaration's folder."""
    source = fingerprints.source(home, declaration.as_json()["source"])
    if declaration.external:
        libraries, platform = _of_own_loop()
    elif is_live(declaration.agent):
        libraries, platform = (), {}
        source["files"] |= installed_source(declaration.agent, home)
    elif not is_here(declaration.agent, home):  # a home that the run has left
        libraries, platform = (), {}
    else:
        kind = family(declaration.agent, home)
        libraries, platform = kind.libraries, kind.platform(declaration.agent, training=True)
    facts = profile.gymnasium
    return {
        "rom_sha256": profile.rom.sha256,
        "profile_sha256": profile.sha256,
        "declaration_sha256": declaration.sha256,
        "emulator": {facts["package"]: facts["package_version"]} if facts else settings(profile),
        "source": source,
        "libraries": fingerprints.libraries(libraries),
        "platform": fingerprints.machine() | platform,
    }


def _of_own_loop() -> tuple[tuple[str, ...], dict[str, Any]]:
    """The learning libraries that the user's program has imported, and torch's arithmetic."""
    libraries = tuple(name for name in _LEARNING if name in sys.modules)
    platform: dict[str, Any] = fingerprints.numerics()
    if torch := sys.modules.get("torch"):
        platform["cpu_capability"] = torch.backends.cpu.get_cpu_capability()
        platform["threads"] = torch.get_num_threads()
    return libraries, platform
