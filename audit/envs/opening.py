"""From a declaration or a spec to something to play. Each kind is imported when it is asked for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from audit.base.document import Document
from audit.envs.environment import Environment, UnavailableError
from audit.envs.gymnasium.spec import GymnasiumSpec
from audit.envs.spec import EnvironmentSpec


def declared_spec(document: Document, folder: Path) -> EnvironmentSpec | None:
    """The spec that a declaration's `game` names. Mistakes are reported to the document."""
    if isinstance(document.value.get("game"), dict):
        from audit.envs.gymnasium.declared import declared_environment

        return declared_environment(document)
    from audit.envs.gameboy.declared import declared_profile

    return declared_profile(document, folder)


def open_environment(
    spec: EnvironmentSpec, rom: Path | None = None, engine: Mapping[str, Any] | None = None
) -> Environment:
    """Raises `InputError` if it cannot be played here.

    Args:
        spec: What to play.
        rom: The user's own, for a game that needs one.
        engine: What a run's binding says played it, for going on with that run. If this machine
            has another, `UnavailableError` is raised.
    """
    environment: Environment
    if isinstance(spec, GymnasiumSpec):
        from audit.envs.gymnasium.environment import GymnasiumEnvironment

        environment = GymnasiumEnvironment.open(spec)
    else:
        from audit.envs.gameboy.environment import GameBoyEnvironment, load_game

        environment = GameBoyEnvironment(load_game(spec, rom))
    if engine is not None and (change := environment.engine_change(engine)):
        raise UnavailableError(change)
    return environment
