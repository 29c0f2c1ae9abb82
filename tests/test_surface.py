"""The public surface. A line of surface.txt that has been released is never taken out."""

import inspect
from importlib import import_module
from pathlib import Path

import typer

from audit.cli import COMMANDS
from audit.live.server.roster import SHIPPED
from audit.live.server.serving import serving
from tests.live.serving import Client

PINNED = Path(__file__).with_name("surface.txt")
MODULES = ("", ".kanto", ".learner", ".live", ".live.agents", ".live.llm", ".sb3")


def call(name, function):
    """With its parameters' names and kinds, and which of them may be left out."""
    parameters = [
        each.replace(
            annotation=each.empty, default=each.default if each.default is each.empty else ...
        )
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return name + str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("audit.")


def python_names():
    for module in (import_module(f"audit{name}") for name in MODULES):
        for name in module.__all__:
            path, thing = f"{module.__name__}.{name}", getattr(module, name)
            if inspect.isfunction(thing):
                yield call(path, thing)
            elif inspect.isclass(thing) and is_ours(thing):
                yield from members(path, thing)
            else:
                yield path


def members(path, kind):
    yield call(path, kind.__init__) if is_ours(kind.__init__) else path
    yield from (f"{path}.{field}" for field in getattr(kind, "_fields", ()))
    for name, member in inspect.getmembers(kind):
        if name.startswith("_") or name not in vars(kind):
            continue
        if isinstance(member, property) and is_ours(member.fget):
            yield f"{path}.{name}"
        elif inspect.isroutine(member) and is_ours(member):
            yield call(f"{path}.{name}", member)


def command_lines(path, command):
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_lines(f"{path} {name}", inner)
    yield path
    for each in command.params:
        flags = [flag for flag in (*each.opts, *each.secondary_opts) if flag.startswith("-")]
        yield from (f"{path} {flag}" for flag in flags)


def commands():
    for name, module in COMMANDS.items():
        app = found = getattr(import_module(f"audit.cli.{module}"), name.replace("-", "_"))
        if not isinstance(found, typer.Typer):
            app = typer.Typer()
            app.command()(found)
        lines = command_lines(f"audit {name}", typer.main.get_command(app))
        yield from (line for line in lines if "-completion" not in line)


def routes(folder):
    with serving(folder / "runs", SHIPPED) as host:
        paths = Client.of(host.premises.url).get("/openapi.json")["paths"]
    return [f"{method.upper()} {path}" for path in paths for method in paths[path]]


def test_the_public_surface_is_the_pinned_one(tmp_path):
    found = sorted({*python_names(), *commands(), *routes(tmp_path)})
    (now := tmp_path / "surface.txt").write_text("\n".join([*found, ""]))
    assert found == PINNED.read_text().splitlines(), f"if you only added, copy {now} to {PINNED}"
