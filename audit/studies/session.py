"""A session of `audit train`: one declaration, written from flags, and the runs that follow it."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from audit.agents.families import require_family
from audit.base.document import read_document
from audit.base.errors import DocumentError, InputError
from audit.base.files import replace_file, shipped
from audit.base.schema import load_schema
from audit.declare.own_code import OwnName
from audit.declare.reader import FILE_NAMES
from audit.declare.rewards import read_name
from audit.declare.workspace import EXPERIMENTS
from audit.declare.writer import as_yaml
from audit.envs.gameboy.choice import choose_game
from audit.envs.gameboy.profile import Profile, game_boy, load_profile
from audit.envs.gameboy.rom import is_embedded
from audit.record.folder import RunFolder, find_runs
from audit.runner.builtin.rewards import check_reward
from audit.runner.context import Context
from audit.runner.experiment import Experiment
from audit.runner.jobs import Job, plan
from audit.runner.lifecycle import fork
from audit.studies.variants import kind_of, load_variants

_HEADING = "# Written by `audit train`. It is an ordinary declaration: an edit begins a new run.\n"
_ANOTHER = "give another --session"


@dataclass(frozen=True)
class Flags:
    """What was asked for. None means as the session was declared, or else as its template."""

    rom: Path | None = None
    game: str | None = None
    envs: int | None = None
    steps: int | None = None
    reward: str | None = None
    seed: int | None = None


class Session:
    """Raises `InputError`, and changes nothing, if the flags contradict its declaration."""

    def __init__(self, name: str, flags: Flags, runs: Path) -> None:
        rule = load_schema("experiment")["properties"]["name"]
        if not re.fullmatch(rule["pattern"], name):
            raise InputError(f"{name!r} cannot be a session's name", rule["description"])
        require_family("ppo")
        self._name, self._flags, self._runs = name, flags, runs
        self._home = Path(EXPERIMENTS, name)
        paths = [self._home / file_name for file_name in FILE_NAMES]
        self.path = next(filter(Path.exists, paths), paths[0])
        self._declared = self._read() if self.path.exists() else None
        self.profile = game_boy(self._declared.profile) if self._declared else self._asked_profile()

    def job(self, context: Context) -> Job:
        """The run to go on with, which is declared or forked if need be. Says which, and why."""
        experiment = self._declared or self._declare(context)
        steps = self._flags.steps
        seed = experiment.declaration.seeds[0] if self._flags.seed is None else self._flags.seed
        budgets = self._budgets(experiment, seed)
        if not budgets:
            if self._declared:
                context.on_notice(f"beginning a new run of {self.path} with seed {seed}")
            if steps not in (None, experiment.declaration.budget.actions):
                experiment = load_variants(self.path, [f"budget.actions={steps}"])[0]
            return plan([experiment], self._runs, [seed])[0]
        fitting = [run for run, budget in budgets.items() if steps in (None, budget)]
        newest = max(reversed(fitting or budgets), key=lambda run: run.summary()["actions"])
        if fitting or steps is None:
            return Job(experiment, seed, newest)
        played = newest.summary()["actions"]
        if steps <= played:
            message = f"{newest.path} has already played {played:,} actions"
            raise InputError(message, f"give --steps above that to train on, or {_ANOTHER}")
        child = fork(newest, kind_of, context, None, [f"budget.actions={steps}"])
        context.on_notice(
            f"a run's budget is fixed, so training goes on from {played:,} to {steps:,} actions "
            f"in a fork of {newest.path}"
        )
        return Job(experiment, seed, RunFolder(newest.path.with_name(child.path.name)))

    def _read(self) -> Experiment:
        experiment, *others = load_variants(self.path)
        declaration, flags = experiment.declaration, self._flags
        if others or declaration.agent["kind"] != "ppo":
            message = f"{self.path} declares something other than one ppo agent"
            raise InputError(message, f"use `audit run {self.path}`, or {_ANOTHER}")
        differing = []
        if flags.game is not None and self._asked_profile().sha256 != experiment.profile.sha256:
            differing.append(f"the game {experiment.profile.name}")
        if flags.envs not in (None, declaration.agent["lanes"]):
            differing.append(f"--envs {declaration.agent['lanes']}")
        if flags.reward and self._asked_reward() != (declaration.own_reward or declaration.reward):
            differing.append(f"--reward {read_document(self.path).value.get('reward', 'unset')}")
        if differing:
            message = f"the session {self._name} was declared with {' and '.join(differing)}"
            raise InputError(message, f"leave out what differs to go on with it, or {_ANOTHER}")
        return experiment

    def _declare(self, context: Context) -> Experiment:
        created = [folder for folder in (self._home, self._home.parent) if not folder.exists()]
        self._home.mkdir(parents=True, exist_ok=True)
        try:
            replace_file(self.path, (_HEADING + as_yaml(self._values())).encode())
            experiment = load_variants(self.path)[0]
            check_reward(experiment.declaration, self._home)
        except InputError as error:
            self.path.unlink(missing_ok=True)
            for folder in created:
                folder.rmdir()
            first = error.findings[0] if isinstance(error, DocumentError) else error
            raise InputError(first.message, first.hint or "") from None
        context.on_notice(f"wrote {self.path}")
        return experiment

    def _values(self) -> dict[str, Any]:
        """The flags, over the settings of the shipped experiment for this kind of game."""
        flags, profile = self._flags, self.profile
        like = "practice-ppo" if is_embedded(profile) else "red-ppo"
        template = read_document(shipped("experiments") / like / FILE_NAMES[0]).value
        reward = self._asked_reward()
        return {
            "name": self._name,
            "question": f"What does a recurrent policy learn of {profile.title} from pixels?",
            "game": profile.name if profile.is_shipped else self._from_home(flags.game or ""),
            "agent": template["agent"] | ({"lanes": flags.envs} if flags.envs else {}),
            "sees": template["sees"],
            "assistance": ["shaped_reward"],
            "reward": str(reward) if isinstance(reward, OwnName) else flags.reward or "default",
            "budget": {"actions": flags.steps or template["budget"]["actions"]},
            "seeds": [1 if flags.seed is None else flags.seed],
        } | {key: template[key] for key in ("exams", "checkpoints") if key in template}

    def _asked_profile(self) -> Profile:
        game, rom = self._flags.game, self._flags.rom
        return choose_game(None, rom).profile if game is None else load_profile(game)

    def _asked_reward(self) -> dict[str, float] | OwnName:
        """A user's is typed relative to the working folder, and declared relative to home."""
        meant = read_name(self._flags.reward or "default")
        if not isinstance(meant, OwnName) or (not meant.folder and meant.file(self._home)):
            return meant
        if meant.file(Path()) is None:
            hint = "it is looked for in the working folder"
            raise InputError(f"there is no file {meant.path}", hint)
        return replace(meant, folder=f"{self._from_home(meant.folder)}/")

    def _from_home(self, path: str) -> str:
        return os.path.relpath(Path(path).expanduser().resolve(), self._home.resolve())

    def _budgets(self, experiment: Experiment, seed: int) -> dict[RunFolder, int | None]:
        """The runs of this declaration and seed, forks last, whatever their budgets of actions."""
        wanted, found = _without_action_budget(experiment.declaration.as_json()), {}
        studies = self._runs.glob(f"{experiment.declaration.name}-{'[0-9a-f]' * 8}/")
        for run in find_runs(sorted(studies)):
            if run.summary_or_damage()["seed"] in (seed, None):
                declared = run.read_history().start["declaration"]
                if _without_action_budget(declared) == wanted:
                    found[run] = declared["budget"].get("actions")
        return found


def _without_action_budget(declaration: dict[str, Any]) -> dict[str, Any]:
    return declaration | {"budget": declaration["budget"] | {"actions": None}}
