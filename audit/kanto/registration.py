"""Making `Kanto-v0` known to Gymnasium, without being the one to import it.

`gymnasium.make("audit.kanto:Kanto-v0")` imports this package and then looks in its registry. If
the package was imported before Gymnasium, that import does nothing, so we register as it loads.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

ENV_ID = "Kanto-v0"


def register() -> None:
    if "gymnasium" not in sys.modules:
        sys.meta_path.insert(0, _Finder())
        return
    import gymnasium

    if ENV_ID not in gymnasium.registry:
        gymnasium.register(ENV_ID, "audit.kanto.env:KantoRedEnv")


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "gymnasium" else None
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(spec.loader.name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        register()
