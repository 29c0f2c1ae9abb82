"""All that a run's results depend on, apart from its seed."""

from pathlib import Path
from typing import Any

from audit.agents.families import family
from audit.declare.declaration import Declaration
from audit.games.emulator import settings
from audit.games.profile import Profile
from audit.record import fingerprints


def bind(declaration: Declaration, profile: Profile, home: Path) -> dict[str, Any]:
    """The binding of a run started here and now. `home` is the declaration's folder."""
    kind = family(declaration.agent["kind"])
    return {
        "rom_sha256": profile.rom.sha256,
        "profile_sha256": profile.sha256,
        "declaration_sha256": declaration.sha256,
        "emulator": settings(profile),
        "source": fingerprints.source(home, declaration.as_json()["source"]),
        "libraries": fingerprints.libraries(kind.libraries),
        "platform": fingerprints.machine() | kind.platform(declaration.agent, training=True),
    }
