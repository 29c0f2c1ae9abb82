"""Trains a learner briefly, then again in ways that must, or must not, change the result."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from audit.agents.checked.agent import CheckedAgent, checked_family
from audit.agents.checked.errors import ContractError, LearnerError, LearnerSource
from audit.agents.contract import Actor, Agent, Setup
from audit.agents.families import family, frozen_policy
from audit.base.document import read_document
from audit.base.errors import InputError
from audit.base.findings import Finding
from audit.base.hashing import derive_seed, sha256
from audit.base.wording import count
from audit.declare.declaration import Budget
from audit.declare.reader import find_declaration
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.environment import GameBoyEpisode, load_game
from audit.guard.blob import Blob
from audit.guard.rules import Rule
from audit.guard.scanner import Scanner
from audit.kanto.declared_reward import RewardSpec
from audit.learner.transcript import DIVERGED, Replayer, play, transcribe
from audit.record.checkpoint import MODEL
from audit.runner.builtin.kind import learner_kind
from audit.runner.experiment import Experiment, read_variants

MAX_ACTIONS = 20_000  # the transcript holds every observation

_ATTEMPT = 200  # observations shown to a frozen policy
_PICKLED = ("a torch checkpoint", "a Stable-Baselines3 model")  # as the guard names them


def check_declaration(
    path: Path, actions: int, overrides: Sequence[str], rom: Path | None
) -> list[Finding]:
    path = find_declaration(path)
    variants = read_variants(read_document(path), path, learner_kind, overrides)
    found = (check_experiment(variant, actions, rom) for variant in variants)
    return list(dict.fromkeys(finding for findings in found for finding in findings))


def check_experiment(experiment: Experiment, actions: int, rom: Path | None) -> list[Finding]:
    traits, home = experiment.declaration.kind, experiment.path.parent
    if traits.own_loop or traits.plays_live:
        message = f"the {experiment.declaration.agent['kind']} agent is not a learner"
        raise InputError(message, "declare one with kind: custom")
    if type(actions) is not int or not 0 < actions <= MAX_ACTIONS:
        raise InputError(f"cannot check with {actions!r} actions", f"give 1 to {MAX_ACTIONS:,}")
    experiment.kind.check_ready(experiment.declaration, home)
    game = load_game(experiment.profile, rom)
    findings: list[Finding] = []
    try:
        trial = _Trial(experiment, game, actions)
        for check in (trial.pickles, trial.training, trial.policy):
            findings += map(trial.kind.source.finding, check())
    except LearnerError as error:
        findings += error.findings
    return findings


class _Trial:
    """Makes the first training, with which the others are compared."""

    def __init__(self, experiment: Experiment, game: Game, actions: int) -> None:
        self._episode = partial(GameBoyEpisode, game, experiment.declaration.sees)
        declaration = replace(experiment.declaration, budget=Budget(actions, None, None))
        home, seed = experiment.path.parent, derive_seed("training", declaration.seeds[0])
        kind = family(declaration.agent, home)
        if not issubclass(kind, CheckedAgent):
            source = LearnerSource(kind.__name__, (Path(inspect.getfile(kind)).resolve(),))
            kind = checked_family(kind, source, declaration.needs)
        self.kind: type[CheckedAgent] = kind
        self._setup = Setup(declaration.agent, declaration.sees, seed, experiment.script)
        agent = kind(self._setup)
        paid_for = declaration.own_reward or dict(declaration.reward)
        self._lines = transcribe(agent, declaration, game, RewardSpec(paid_for, home))
        self._files, self._updates, self._done = agent.save(), agent.updates, agent.done

    def pickles(self) -> Iterator[ContractError]:
        for name, data in self._files.items():
            scanner = Scanner()
            scanner.scan(name, len(data), Blob([data], name), partial(sha256, data))
            if any(f.rule == Rule.PICKLE.id or f.message in _PICKLED for f in scanner.findings):
                hint = "a pickle runs code when it is read, so save JSON or safetensors"
                yield ContractError("pickle", f"saved a pickle in {name}", hint)

    def training(self) -> Iterator[ContractError]:
        """Each comparison builds on the one before, so only the first that fails is reported."""
        setup = self._setup
        if change := self._change(setup):
            hint = "draw every random number from setup.seed, and keep state in the instance alone"
            yield ContractError(
                "same-seed", f"{change} when trained again with the same seed", hint
            )
        elif change := self._change(setup, self._saved):
            hint = "`save` must change nothing, not even a generator"
            yield ContractError("saving", f"{change} when saved after each unit of work", hint)
        elif change := self._change(setup, self._resumed):
            hint = "`save` and `load` must carry all of its state, its generators too"
            yield ContractError("resume", f"{change} when resumed after each unit of work", hint)
        other = replace(setup, seed=derive_seed("other", setup.seed))
        if "scripted" not in self.kind.needs.assistance and not self._change(other):
            yield ContractError(
                "other-seed", "did just the same with another seed", "use setup.seed"
            )

    def policy(self) -> Iterator[ContractError]:
        model = self._files.get(MODEL)
        first, second = (
            frozen_policy(self.kind, self._setup, model, self._episode) for _ in range(2)
        )
        if first is None or second is None:
            return
        expected = self._attempt(first(1))
        if self._attempt(second(1)) != expected:
            what = "chose other buttons when frozen again, with the same seed and observations"
            yield ContractError(
                "frozen-seed", what, "draw every random number from the attempt's seed"
            )
            return
        waiting = first(1)  # an exam holds several actors at once
        self._attempt(first(2), backward=True)
        if self._attempt(waiting) != expected or self._attempt(first(1)) != expected:
            what = "chose other buttons in an attempt that came after another"
            yield ContractError(
                "frozen-memory", what, "give each actor a memory and generator of its own"
            )

    def _change(self, setup: Setup, between: Callable[[Agent], Agent] = lambda a: a) -> str | None:
        """How another training first differs from the first, if it does."""
        try:
            agent = play(self.kind(setup), Replayer(self._lines), between)
        except ContractError as violation:
            return violation.what
        except LearnerError as error:
            if isinstance(cause := error.__cause__, ContractError) and cause.rule == DIVERGED:
                return cause.what
            raise
        if agent.done != self._done:
            return "ended early" if agent.done else "did not end"
        files = agent.save()
        if names := [n for n in sorted(files | self._files) if files.get(n) != self._files.get(n)]:
            return f"ended with other content in {', '.join(names)}"
        if agent.updates != self._updates:
            return f"ended with {count(agent.updates, 'update')} instead of {self._updates}"
        return None

    def _saved(self, agent: Agent) -> Agent:
        agent.save()
        return agent

    def _resumed(self, agent: Agent) -> Agent:
        files, successor = agent.save(), self.kind(self._setup)
        successor.updates = agent.updates
        successor.load(files)
        return successor

    def _attempt(self, actor: Actor, backward: bool = False) -> list[int]:
        """Shows it the end of what the first lane saw in training."""
        seen = [line.scene.observation for line in self._lines[-_ATTEMPT:]]
        return [
            actor({name: rows[0].copy() for name, rows in observation.items()})
            for observation in (seen[::-1] if backward else seen)
            if observation is not None
        ]
