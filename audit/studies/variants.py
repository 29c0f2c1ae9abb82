"""Reading a declaration's variants, whatever kinds of agent they have."""

from collections.abc import Sequence
from pathlib import Path

from audit.base.document import Document, read_document
from audit.declare.kinds import KINDS
from audit.declare.reader import find_declaration
from audit.runner.builtin.kind import learner_kind
from audit.runner.experiment import Experiment, read_variants
from audit.runner.kinds import AgentKind, OwnLoopKind


def kind_of(name: str) -> AgentKind:
    """The kind of agent that a declaration names, to be handed down to the runner."""
    if KINDS[name].plays_live:
        from audit.live.kind import LiveKind

        return LiveKind()
    return OwnLoopKind() if KINDS[name].own_loop else learner_kind(name)


def load_variants(path: Path, overrides: Sequence[str] = ()) -> list[Experiment]:
    """`read_variants` for a declaration's file or folder."""
    path = find_declaration(path)
    return variants_of(read_document(path), path, overrides)


def variants_of(
    written: Document, path: Path, overrides: Sequence[str] = (), origin: str = "--set"
) -> list[Experiment]:
    return read_variants(written, path, kind_of, overrides, origin)
