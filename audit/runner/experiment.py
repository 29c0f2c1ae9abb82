"""An experiment ready to run: its declaration, with the profile and files that it names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from audit.base.document import Document
from audit.base.errors import InputError
from audit.declare.declaration import Declaration
from audit.declare.kinds import KINDS
from audit.declare.own_code import read_own_name
from audit.declare.reader import Deviation, resolve
from audit.declare.variants import expand, gather_findings
from audit.envs.opening import declared_spec
from audit.envs.spec import EnvironmentSpec
from audit.record.fingerprints import user_files
from audit.runner.kinds import AgentKind, KindOf, bind_source


@dataclass(frozen=True)
class Experiment:
    path: Path
    variant: str
    declaration: Declaration
    deviations: tuple[Deviation, ...]
    profile: EnvironmentSpec
    kind: AgentKind
    script: str | None
    cells: Mapping[str, str] = field(default_factory=dict)
    """The hashes of source that is in a notebook."""


def read_variants(
    written: Document,
    path: Path,
    kind_of: KindOf,
    overrides: Sequence[str] = (),
    origin: str = "--set",
) -> list[Experiment]:
    """One experiment for each variant, or just one if the declaration lists none.

    Raises `DocumentError` with every mistake in the declaration and the files that it names.

    Args:
        written: The declaration.
        path: The file that it stands for.
        kind_of: Gives each variant's kind of agent.
        overrides: `KEY=VALUE` settings.
        origin: Where those came from, for a message.
    """
    if any(text.strip().startswith("variants") for text in overrides):
        raise InputError("--set cannot change the variants", "edit them in the declaration")
    found, documents = [], expand(written)
    for name, document in documents.items():
        deviations = tuple(resolve(document, overrides, origin))
        if not isinstance(document.value, dict):
            continue
        profile = declared_spec(document, path.parent)
        _check_source(document, path.parent)
        kind, script = _read_agent(document, path.parent, kind_of)
        if profile and kind and not document.findings:
            declaration = Declaration.from_json(document.value)
            found.append(Experiment(path, name, declaration, deviations, profile, kind, script))
    gather_findings(written, documents)
    written.raise_findings()
    return found


def _read_agent(
    document: Document, folder: Path, kind_of: KindOf
) -> tuple[AgentKind | None, str | None]:
    """The agent's kind and its script. The files of a user's reward join the `source`."""
    reward, agent = document.value.get("reward"), document.value.get("agent")
    if isinstance(reward, str) and (own_reward := read_own_name(reward)):
        bind_source(document, ("reward",), own_reward, folder)
    if not isinstance(agent, dict) or str(agent.get("kind")) not in KINDS:
        return None, None
    kind = kind_of(agent["kind"])
    return kind, kind.read_declaration(document, folder)


def _check_source(document: Document, folder: Path) -> None:
    patterns = document.value["source"]
    for index, pattern in enumerate(patterns if isinstance(patterns, list) else ()):
        try:
            matches = not isinstance(pattern, str) or bool(user_files(folder, pattern))
        except (NotImplementedError, OSError, ValueError):  # absolute, too long, or a stray **
            matches = False
        if not matches:
            hint = "write a pattern relative to the declaration, such as 'src/**/*.py'"
            document.report(("source", index), "missing-file", f"{pattern!r} matches no file", hint)
