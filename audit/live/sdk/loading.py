"""From a declaration's `module` to new agents."""

import sys
from inspect import isabstract
from pathlib import Path
from typing import Self

from audit.base.errors import InputError
from audit.declare.own_code import import_own, source_files
from audit.live.declared import WHOLE_MODULE, module_name
from audit.live.sdk.agent import PokemonAgent, importing
from audit.live.sdk.configuration import without_calls
from audit.live.sdk.faults import agents_code


class AgentModule:
    """While it is open, the agent can import the files beside it at any time."""

    def __init__(self, text: str, home: Path) -> None:
        self._text, self._name, self._home = text, module_name(text), home.resolve()
        self._root = str((home / self._name.folder).resolve())
        own = source_files(self._name, home) if self._name.file(home) else []
        self._files = {str((home / file).resolve()) for file in own}

    def __enter__(self) -> Self:
        if self._files:
            sys.path.append(self._root)
        return self

    def __exit__(self, *_: object) -> None:
        if self._files:
            sys.path.remove(self._root)
        self._forget()

    def new(self) -> PokemonAgent:
        """The author's files are imported afresh, so that not even a global carries over."""
        kind = self.find()
        with agents_code(), without_calls():
            return kind()

    def find(self) -> type[PokemonAgent]:
        self._forget()
        token = importing.set(True)
        try:
            with agents_code():
                found = import_own(self._name, self._home, "agent", "run")
        finally:
            importing.reset(token)
        if self._name.attribute == WHOLE_MODULE:
            found = self._only_agent(list(found.values()))
        if not _is_agent(found) or isabstract(found):
            hint = "subclass audit.live.PokemonAgent, and give it a method run(self)"
            raise InputError(f"{self._text} has no agent that can run", hint)
        return found  # type: ignore[no-any-return]

    def _only_agent(self, values: list[object]) -> object:
        """Of those that the module defines, or else imports, the one that no other extends."""
        found = {value for value in values if isinstance(value, type) and _is_agent(value)}
        agents = {agent for agent in found if agent.__module__ == self._name.module} or found
        last = list(agents - {base for agent in agents for base in agent.__mro__[1:]})
        if len(last) > 1:
            names = sorted(agent.__name__ for agent in last)
            message = f"{self._text} has several agents: {', '.join(names)}"
            raise InputError(message, f"name one, as in {self._text}:{names[0]}")
        return last[0] if last else None

    def _forget(self) -> None:
        for key, module in list(sys.modules.items()) if self._files else ():
            file = getattr(module, "__dict__", {}).get("__file__")
            if file in self._files and key != "__main__":
                del sys.modules[key]


def _is_agent(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, PokemonAgent)
