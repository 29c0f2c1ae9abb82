"""Turning the words that Typer parsed into text and paths, without pydantic.

Typer imports pydantic to convert any parameter but a flag, even one that was not given. That takes
0.1 s, as long as all of `audit check` or the git hook. Typer has no setting for it, so this fills
the slot in which a parameter caches its converter. Without that slot it is only slower.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

from typer.core import TyperCommand

LIGHT_SETTINGS = {"default_map": {"help": False}}  # left unset, even --help would be converted

_ITEM_TYPES: dict[object, type] = {
    Path: Path,
    Path | None: Path,
    list[Path] | None: Path,
    str: str,
    str | None: str,
    list[str] | None: str,
}


class LightCommand(TyperCommand):
    """Its text and paths are taken as they are: Typer's `exists=` and the like have no effect."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        annotations = get_type_hints(self.callback)
        for parameter in self.params:
            if item_type := _ITEM_TYPES.get(annotations.get(str(parameter.name))):
                vars(parameter)["_runtime_param"] = _Converter(item_type)


@dataclass
class _Converter:
    item_type: Callable[[Any], object]

    def coerce(self, value: Any, **context: object) -> object:
        if isinstance(value, list | tuple):
            return [self.item_type(item) for item in value]
        return None if value is None else self.item_type(value)
