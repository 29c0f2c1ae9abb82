"""What the package imports, it declares: nothing is there only because a dependency wants it."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from audit.base.files import PACKAGE


def normalised(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def imported_packages():
    names = set()
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"audit"}


def test_every_imported_package_is_a_dependency_or_in_an_extra():
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8"))["project"]
    declared = set(map(normalised, project["dependencies"]))
    for extra, requirements in project["optional-dependencies"].items():
        if extra != "dev":
            declared.update(map(normalised, requirements))
    providers = packages_distributions()
    undeclared = {
        package
        for package in imported_packages()
        if declared.isdisjoint(map(normalised, providers.get(package, [package])))
    }
    assert undeclared == set()
