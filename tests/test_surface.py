"""The public surface. A released line of surface.txt may gain options, and never loses a thing."""

import ast
import dataclasses
import inspect
import re
from importlib import import_module
from pathlib import Path

import typer

from audit.base.files import PACKAGE
from audit.cli import COMMANDS
from audit.live.sdk.client import BaseAgent
from audit.server.agent_registry import SHIPPED
from audit.server.serving import serving
from scripts.reference import MODULES
from tests.live.serving import Client

PINNED = Path(__file__).with_name("surface.txt")
NOT_MADE_BY_USERS = ("Run", "Finding", "Setup", "UnusableReplyError")
NOT_PROMISED = (
    *("Agent.looks", "Agent.paid", "Birth.as_metrics", "Finding.as_json", "Retries.wait"),
    *("ModelAgent.client", "ModelAgent.history", "MinimalAgent.turns", "Navigator.walls"),
    *("KantoRedEnv.profile", "StreamWrapper.stream", "LLMError.reason", "Setup.script"),
)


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


def exported():
    for module in (import_module(f"audit{name}") for name in MODULES):
        yield from ((f"{module.__name__}.{n}", getattr(module, n)) for n in module.__all__)


def python_names():
    public = dict(exported())
    for path, thing in public.items():
        if inspect.isfunction(thing):
            yield call(path, thing)
        elif inspect.isclass(thing) and is_ours(thing):
            made = is_ours(thing.__init__) and thing.__name__ not in NOT_MADE_BY_USERS
            yield call(path, thing.__init__) if made else path
            bases = [base for base in thing.__mro__[1:] if any(base is e for e in public.values())]
            yield from members(path, thing, {name for base in bases for name in names_of(base)})
        else:
            yield path


def names_of(kind):
    """What a class defines, and the attributes that its `__init__` sets."""
    names = {*vars(kind), *inspect.get_annotations(kind)}
    if BaseAgent in kind.__bases__:  # the half of PokemonAgent that its author overrides
        names |= names_of(BaseAgent)
    if "__init__" in vars(kind) and is_ours(kind.__init__) and not dataclasses.is_dataclass(kind):
        for node in ast.walk(ast.parse(f"class _:\n{inspect.getsource(kind.__init__)}")):
            match node:
                case ast.Attribute(ast.Name("self"), name, ast.Store()):
                    names.add(name)
    return {name for name in names if not name.startswith("_")}


def members(path, kind, inherited):
    for name in names_of(kind) - inherited:
        if f"{kind.__name__}.{name}" not in NOT_PROMISED:
            member = getattr(kind, name, None)
            is_method = inspect.isroutine(member) and is_ours(member)
            yield call(f"{path}.{name}", member) if is_method else f"{path}.{name}"


def command_lines(path, command):
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_lines(f"{path} {name}", inner)
    arguments = []
    for each in command.params:
        flags = [flag for flag in (*each.opts, *each.secondary_opts) if flag.startswith("-")]
        yield from (f"{path} {flag}" + " VALUE" * (not each.is_flag) for flag in flags)
        if not flags:
            word = each.name.upper() + "..." * (each.nargs != 1)
            arguments.append(word if each.required else f"[{word}]")
    yield " ".join([path, *arguments])


def commands():
    for name, found in COMMANDS.items():
        app = found
        if not isinstance(found, typer.Typer):
            app = typer.Typer()
            app.command()(found)
        lines = command_lines(f"audit {name}", typer.main.get_command(app))
        yield from (line for line in lines if "-completion" not in line)


def routes(folder):
    """Each with its query, and the keys of its body and of its answer. `?` marks the optional."""
    with serving(folder / "runs", SHIPPED) as manager:
        described = Client.of(manager.state.url).get("/openapi.json")

    def shape(part):
        named = re.search(r"#/components/schemas/([\w-]+)", str(part))
        return described["components"]["schemas"][named[1]] if named else {}

    for path, methods in described["paths"].items():
        for method, route in methods.items():
            query = (each for each in route.get("parameters", ()) if each["in"] == "query")
            body = shape(route.get("requestBody"))
            takes = [each["name"] + "?" * (not each.get("required")) for each in query]
            takes += (k + "?" * (k not in body.get("required", ())) for k in keys_of(body))
            gives = shape([a for status, a in route["responses"].items() if status < "300"])
            answer = ", ".join(keys_of(gives)) or "..."
            yield f"{method.upper()} {path}({', '.join(takes)}) -> {answer}"


def keys_of(shape):
    return sorted(shape.get("properties", ()))


def variables():
    for file in PACKAGE.rglob("*.py"):
        yield from (f"${name}" for name in re.findall(r'"(AUDIT_[A-Z_]+)"', file.read_text()))


def test_the_public_surface_is_the_pinned_one(tmp_path):
    found = sorted({*python_names(), *commands(), *routes(tmp_path), *variables()})
    (now := tmp_path / "surface.txt").write_text("\n".join([*found, ""]))
    assert found == PINNED.read_text().splitlines(), f"if you only added, copy {now} to {PINNED}"
