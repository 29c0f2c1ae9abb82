"""Writes the manual's pages that are generated from the commands, the code and the schemas.

python scripts/reference.py
"""

import ast
import inspect
import json
import re
import sys
import tempfile
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from audit.cli import EXIT_CODES, command_line
from audit.server.agent_registry import SHIPPED
from audit.server.serving import serving

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "<!-- Written by scripts/reference.py. Change its sources, and run it again. -->"
MODULES = ("", ".sb3", ".kanto", ".learner", ".live", ".live.agents", ".live.llm", ".live.openai")
KEYS = {
    "A declaration": ["experiment"],
    "Settings that agents share": ["ppo-settings", "curriculum-settings", "archive-settings"],
    "Each kind of agent": sorted(
        path.name.removesuffix(".schema.json") for path in ROOT.glob("schemas/agent-*")
    ),
    "Settings of the shipped model agents": ["model-settings"],
    "A game profile": ["profile"],
    "The agents of a server": ["agents"],
    "A benchmark file": ["benchmark"],
    "A draft of a decision": ["decision-draft"],
}
LEARNERS = {
    "archive": {"archive.agent": "Returning and exploring", "archive.cells": "Cells"},
    "evolution": {"evolution.agent": "Breeding", "evolution.network": "The network"},
    **{kind: {kind: ""} for kind in ("ppo", "curiosity", "recovery", "hindsight")},
    **{kind: {kind: ""} for kind in ("curriculum", "imitation")},
    "dagger": {
        "dagger.agent": "Training",
        "dagger.explorer": "Exploration",
        "dagger.self_imitation": "Self-imitation",
    },
}
"""The modules of audit.agents whose docstrings describe each, and their subheadings."""


def prose(text):
    """Markdown that shows the text as it is, with its code spans."""
    parts = re.split(r"(`[^`]*`)", text)
    parts[::2] = [re.sub(r"([*\\\[])", r"\\\1", part).replace("<", "&lt;") for part in parts[::2]]
    return "".join(parts)


def table(header, rows):
    lines = [[" ".join(cell.split()).replace("|", "&#124;") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *lines])


def command_parts(path, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each not in arguments and not each.hidden]
    names = {each.name: each.metavar or each.name.upper() for each in command.params}
    usage = [
        name if each.required or name.startswith("[") else f"[{name}]"
        for each in arguments
        for name in [names[each.name]]
    ]
    names = {
        key: name.strip("[].").replace("]", "").replace("|", " or ") for key, name in names.items()
    }
    yield f"## {path}"
    if arguments:
        yield f"`{' '.join([path, *usage])}`"
    yield prose(inspect.cleandoc(command.help))
    rows = [(f"`{names[each.name]}`", "", prose(each.help)) for each in arguments]
    for each in options:
        value = "" if each.is_flag else f" {names[each.name]}"
        flags = ", ".join(f"`{flag}{value}`" for flag in (*each.opts, *each.secondary_opts))
        has_default = each.default is not None and not each.is_flag
        rows.append((flags, f"`{each.default}`" * has_default, prose(each.help)))
    if rows:
        yield table(("Argument", "Default", "Meaning"), rows)
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_parts(f"{path} {name}", inner)


def commands():
    yield from ("# Commands", EXIT_CODES)
    for name, command in command_line().commands.items():
        yield from command_parts(f"audit {name}", command)


def documentation(thing):
    """Its docstring, with `Args:` as a list. That which a dataclass is given says nothing."""
    whole = inspect.cleandoc(thing.__doc__ or "")
    text, _, arguments = whole.partition("Args:\n")
    items = re.findall(r"^    (\S+): (.*(?:\n {8}.*)*)", arguments, re.MULTILINE)
    listed = "\n".join(f"- `{name}`: {prose(' '.join(words.split()))}" for name, words in items)
    is_made_up = whole.startswith(f"{thing.__name__}(")
    return "" if is_made_up else "\n\n".join(filter(None, (prose(text.strip()), listed)))


def string_after(name, owners):
    """The documentation of a constant or an attribute: the string that follows its assignment."""
    nodes = (node for owner in owners for node in ast.walk(ast.parse(inspect.getsource(owner))))
    bodies = (body for node in nodes if isinstance(body := getattr(node, "body", None), list))
    for pair in (pair for body in bodies for pair in pairwise(body)):
        match pair:
            case (ast.Assign([target]) | ast.AnnAssign(target), ast.Expr(ast.Constant(str(text)))):
                if ast.unparse(target).removeprefix("self.") == name:
                    return prose(" ".join(text.split()))
    return ""


def call(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return name + re.sub(r"=<[^>]*>", "=...", str(inspect.Signature(bare)))


def is_ours(thing):
    return callable(thing) and getattr(thing, "__module__", "").startswith("audit.")


def member_line(kind, name):
    member = getattr(kind, name, None)
    if inspect.isroutine(member):
        return f"`{call(name, member)}`", documentation(member)
    if isinstance(member, property):
        return f"`{name}`", documentation(member.fget)
    return f"`{name}`", string_after(name, filter(is_ours, kind.__mro__))


def python_parts(path, thing, pinned):
    """The members are those that tests/surface.txt promises."""
    name = path.rpartition(".")[2]
    yield f"### {name}"
    yield f"`{call(path, thing) if inspect.isfunction(thing) or f'{path}(' in pinned else path}`"
    if is_ours(thing):
        yield documentation(thing)
    else:
        ours = (module for key, module in sorted(sys.modules.items()) if key.startswith("audit."))
        yield string_after(name, (each for each in ours if vars(each).get(name) is thing))
    names = re.findall(rf"^{re.escape(path)}\.(\w+)", pinned, re.MULTILINE)
    members = [member_line(thing, each) for each in names]
    for member, words in members:
        if words:
            yield f"**{member}** {words}"
    if plain := [member for member, words in members if not words]:
        yield f"{'Other members' if len(plain) < len(members) else 'Members'}: {', '.join(plain)}"


def python():
    yield "# Python API"
    yield "These names are public, and [later releases keep them](compatibility.md). No other is."
    pinned = (ROOT / "tests" / "surface.txt").read_text()
    for module in (import_module(f"audit{name}") for name in MODULES):
        yield f"## {module.__name__}"
        for name in module.__all__:
            yield from python_parts(f"{module.__name__}.{name}", getattr(module, name), pinned)


def read_schema(name):
    return json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text())


def key_rows(schema, definitions, prefix=""):
    def resolved(node):
        reference = node.get("$ref", "") if isinstance(node, dict) else None
        return {} if reference is None else definitions.get(reference.rpartition("/")[2], {}) | node

    inner = {f"{prefix}{key}": node for key, node in schema.get("properties", {}).items()}
    for key, node in ((key, resolved(node)) for key, node in inner.items()):
        if "description" not in node:
            continue
        items, values = resolved(node.get("items")), resolved(node.get("additionalProperties"))
        choices = ", ".join(f"`{each}`" for each in node.get("enum", items.get("enum", ())))
        default = f"`{json.dumps(node['default'])}`" if node.get("default", {}) != {} else ""
        is_required = key.removeprefix(prefix) in schema.get("required", ())
        words = prose(node["description"]) + f" Choices: {choices}." * bool(choices)
        yield f"`{key}`", "required" if is_required else default, words
        yield from key_rows(node, definitions, f"{key}.")
        yield from key_rows(items, definitions, f"{key}[].")
        yield from key_rows(values, definitions, f"{key}.NAME.")


def keys():
    yield "# Keys of the files that you write"
    yield "[Declarations](declarations.md) says how these files are read."
    for title, names in KEYS.items():
        yield f"## {title}"
        for name, schema in zip(names, map(read_schema, names), strict=True):
            if len(names) > 1:
                yield f"### {name.removeprefix('agent-')}"
            yield prose(schema["description"])
            if shared := schema.get("$ref", "").removesuffix(".schema.json"):
                yield f"It also has the [{shared}](#{shared})."
            if rows := list(key_rows(schema, schema.get("$defs", {}))):
                yield table(("Key", "Default", "Meaning"), rows)


def tables():
    yield "# The tables of a bundle"
    for path in sorted(ROOT.glob("schemas/table-*")):
        schema = json.loads(path.read_text())
        yield f"## {path.name.removeprefix('table-').replace('.schema.json', '.parquet')}"
        yield prose(schema["description"])
        yield table(("Column", "Meaning"), [row[::2] for row in key_rows(schema, {})])


def routes():
    with tempfile.TemporaryDirectory() as runs, serving(Path(runs), SHIPPED) as manager:
        headers = {"Authorization": f"Bearer {manager.state.token}"}
        request = Request(f"{manager.state.origin}/api/v1/openapi.json", headers=headers)
        with build_opener(ProxyHandler({})).open(request) as answer:
            described = json.load(answer)
    yield "# HTTP routes"
    yield described["info"]["description"]
    yield "These are [the server's](server.md). `GET /api/v1/openapi.json` has every shape."
    groups = {}
    for path, methods in described["paths"].items():
        for method, route in methods.items():
            row = f"`{method.upper()} {path.removeprefix('/api/v1')}`", prose(route["description"])
            groups.setdefault(route["tags"][0], []).append(row)
    for tag, rows in groups.items():
        yield from (f"## {tag.capitalize()}", table(("Below `/api/v1`", "Meaning"), rows))


def algorithms():
    yield "# Algorithms"
    yield "These are the steps and the metrics of [the built-in learners](learners.md)."
    for kind, modules in LEARNERS.items():
        yield f"## {kind}"
        for name, heading in modules.items():
            if heading:
                yield f"### {heading}"
            yield documentation(import_module(f"audit.agents.{name}"))


def pages():
    """The text of each, by its path."""
    parts = (commands, python, keys, tables, routes, algorithms)
    texts = {page.__name__: "\n\n".join([NOTICE, *filter(None, page())]) for page in parts}
    return {ROOT / "docs" / "reference" / f"{name}.md": f"{text}\n" for name, text in texts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
