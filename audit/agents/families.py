"""From an agent's `kind` to its class. A family is imported only when it is asked for."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple
from inspect import getattr_static
from pathlib import Path
from typing import Any

from audit.agents.checked.agent import CheckedAgent, checked_family
from audit.agents.checked.errors import LearnerError, LearnerSource
from audit.agents.contract import Agent, Policy, Setup
from audit.base.errors import InputError
from audit.base.extras import require
from audit.base.hashing import derive_seed
from audit.declare.declaration import Declaration
from audit.declare.kinds import Needs, refuse_unmet
from audit.declare.own_code import import_own, read_own_name, source_files
from audit.envs.environment import Episode
from audit.policies.network import Network, export
from audit.record import fingerprints

_NEED_TORCH = ("ppo", "curiosity", "recovery", "hindsight", "curriculum", "imitation", "dagger")


def require_family(kind: str) -> None:
    if kind in _NEED_TORCH:
        require("learn", f"the {kind} agent")


def family(agent: Mapping[str, Any], home: Path | None = None) -> type[Agent]:
    """The class for a declaration's `agent`. A user's own is imported only given its `home`."""
    require_family(agent["kind"])
    match agent["kind"]:
        case "script":
            from audit.agents.script import ScriptAgent

            return ScriptAgent
        case "random":
            from audit.agents.chance import RandomAgent

            return RandomAgent
        case "archive":
            from audit.agents.archive.agent import ArchiveAgent

            return ArchiveAgent
        case "evolution":
            from audit.agents.evolution.agent import EvolutionAgent

            return EvolutionAgent
        case "dagger":
            from audit.agents.dagger.agent import DaggerAgent

            return DaggerAgent
        case "custom":
            return _own_family(agent, home)
    from audit.agents import curiosity, curriculum, hindsight, imitation, ppo, recovery

    return {
        "ppo": ppo.PPOAgent,
        "curiosity": curiosity.CuriosityAgent,
        "recovery": recovery.RecoveryAgent,
        "hindsight": hindsight.HindsightAgent,
        "curriculum": curriculum.CurriculumAgent,
        "imitation": imitation.ImitationAgent,
    }[agent["kind"]]


def setup_of(declaration: Declaration, run_seed: int, script: str | None = None) -> Setup:
    return Setup(declaration.agent, declaration.sees, derive_seed("training", run_seed), script)


def frozen_policy(
    learner: type[Agent], setup: Setup, model: bytes | None, episode: Callable[[], Episode]
) -> Policy | None:
    """What sits a learner's exams. `episode` makes one, for the spaces of a `Network`."""
    policy = learner.frozen(setup, model)
    if not isinstance(policy, Network):
        return policy
    with episode() as example:
        return export(policy, example)


def exam_platform(learner: type[Agent], setup: Setup) -> dict[str, Any]:
    """What a frozen policy's buttons depend on. Empty if they are the same everywhere."""
    numerics = learner.platform(setup.settings, training=False)
    if not numerics:
        return {}
    versions = fingerprints.libraries(learner.libraries)
    return fingerprints.machine() | numerics | {name: versions[name] for name in learner.libraries}


def check_own_learner(declaration: Declaration, home: Path) -> None:
    """Refuses a user's learner that cannot be made, or lacks what it needs, before it has a run."""
    kind = _own_family(declaration.agent, home)
    refuse_unmet(kind.source.name, kind.needs, declaration.sees, declaration.assistance)
    with _as_bad_input():
        kind.platform(declaration.agent, training=True)
        kind(Setup(declaration.agent, declaration.sees, 0))


def _own_family(agent: Mapping[str, Any], home: Path | None) -> type[CheckedAgent]:
    name = read_own_name(agent["class"])
    if name is None or home is None or (file := name.file(home)) is None:
        raise InputError(
            f"the files of the learner {agent['class']} are missing, or not as the run bound them",
            "put them back beside the declaration, or train on with `audit resume RUN --fork`",
        )
    files = (file, *(home / each for each in source_files(name, home)))
    source = LearnerSource(str(name), tuple(each.resolve() for each in files))
    with _as_bad_input(), source.checked():
        found = import_own(name, home, "learner", "advance")
        if not (isinstance(found, type) and issubclass(found, Agent)):
            raise InputError(f"{name} is not a learner", "derive it from audit.learner.Agent")
        lacking = sorted(found.__abstractmethods__)
        if getattr_static(found, "frozen") is vars(Agent)["frozen"]:
            lacking.append("frozen")
        if lacking:
            raise InputError(f"{name} has no {', '.join(lacking)}", "define each")
        needs = getattr(found, "needs", Needs())
        if not isinstance(needs, Needs) or str in map(type, astuple(needs)):
            hint = "write needs = Needs(sees=('pixels',), assistance=('restores',)), with tuples"
            raise InputError(f"the `needs` of {name} are {needs!r:.200}", hint)
        return checked_family(found, source, needs)


@contextmanager
def _as_bad_input() -> Iterator[None]:
    try:
        yield
    except LearnerError as error:
        raise InputError(error.message, error.hint, error.findings) from None
