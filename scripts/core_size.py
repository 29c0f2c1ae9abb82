"""Counts the lines that a reviewer must read to trust a bundle's hashes and claims.

python scripts/core_size.py

Every import counts, those inside functions too. Imports for type checking alone do not.
"""

import tomllib
from importlib.util import find_spec
from pathlib import Path

import grimp

CONTRACT = "The core of verification plays, learns and renders nothing"


def size(graph: grimp.ImportGraph, roots: list[str]) -> str:
    modules = set(roots).union(*map(graph.find_upstream_modules, roots))
    lines = sum(len(Path(find_spec(name).origin).read_text().splitlines()) for name in modules)
    return f"{len(modules)} modules, {lines:,} lines"


def main() -> None:
    settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    contracts = {each["name"]: each for each in settings["tool"]["importlinter"]["contracts"]}
    graph = grimp.build_graph("audit", exclude_type_checking_imports=True, cache_dir=None)
    print("the core:", size(graph, contracts[CONTRACT]["source_modules"]))
    print("with reading, replay and the views:", size(graph, ["audit.verify.bundle"]))


if __name__ == "__main__":
    main()
