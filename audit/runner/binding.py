"""All that a run's results depend on, apart from its seed."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from audit.declare.declaration import Declaration
from audit.envs.spec import EnvironmentSpec
from audit.record import fingerprints
from audit.record.entry_types import Binding


class Dependencies(NamedTuple):
    """What an agent adds to a binding."""

    libraries: tuple[str, ...] = ()
    platform: Mapping[str, Any] = {}
    files: Mapping[str, str] = {}
    """The hashes of its source, beside that which the declaration lists."""


DependenciesOf = Callable[[Declaration, Path], Dependencies]


def bind(
    declaration: Declaration, spec: EnvironmentSpec, home: Path, dependencies_of: DependenciesOf
) -> Binding:
    """The binding of a run started here and now. `home` is the declaration's folder."""
    source = fingerprints.source(home, declaration.as_json()["source"])
    agent = dependencies_of(declaration, home)
    source["files"] |= agent.files
    return {
        "rom_sha256": spec.identity_sha256,
        "profile_sha256": spec.sha256,
        "declaration_sha256": declaration.sha256,
        "emulator": spec.engine(),
        "source": source,
        "libraries": fingerprints.libraries(agent.libraries),
        "platform": {**fingerprints.machine(), **agent.platform},
    }
