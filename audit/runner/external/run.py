"""The run that a user's own training loop holds."""

import json
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self, SupportsFloat, TypeVar, cast

from gymnasium.vector import VectorEnv

from audit.base.errors import InputError
from audit.base.hashing import canonical, derive_seed, sha256
from audit.envs.gameboy.console import Game
from audit.envs.gymnasium.environment import Env, Space, World
from audit.exams.benches import Bench, ConsoleBench
from audit.exams.environments import EnvironmentBench, scout
from audit.exams.results import Sitting
from audit.exams.rules import Task
from audit.exams.run_record import RunRecord
from audit.kanto.spaces import SCREENS
from audit.record.checkpoint import MODEL
from audit.record.folder import STOP
from audit.record.writer import RunWriter
from audit.runner.external import state
from audit.runner.external.check_env import check_environment
from audit.runner.external.journal import Journal
from audit.runner.external.policies import as_policy
from audit.runner.external.tapes import EnvironmentTape
from audit.runner.external.wrappers import Recorded, RecordedVector, Track
from audit.runner.schedule import Schedule
from audit.runner.sealing import seal_checkpoint, seal_failure, seal_stop
from audit.runner.sittings import Sittings, close_run, record_sitting
from audit.runner.stopping import Attended, StopRequest, listening, stop_file_reason

AnyEnv = TypeVar("AnyEnv", Env, VectorEnv[Any, Any, Any])

_COUNTS, _GLOBALS = "counts.json", "global_generators"


class Run:
    """Made by `audit.start`. Leaving its `with` block ends it; as failed, after an exception."""

    def __init__(
        self,
        writer: RunWriter,
        game: Game | World,
        files: Mapping[str, bytes] | None,
        held: ExitStack,
    ) -> None:
        record = RunRecord.from_history(writer.history, brief=True)
        self.path: Path = writer.folder.path
        self.seed: int = record.seed
        self.settings: Mapping[str, Any] = record.declaration.agent
        """The declaration's `agent`, for the loop to read its hyperparameters from."""
        self.resumed: bool = files is not None
        self._writer, self._game, self._files, self._held = writer, game, files, held
        self._declaration, self._updates = record.declaration, record.updates
        self._schedule = Schedule(writer, record.declaration)
        self._sittings = Sittings(writer, self._bench)
        self._journal = Journal(writer, game)
        self._check = partial(check_environment, game, record.declaration)
        self._attended: Attended | None = None
        self._tracked: dict[str, Any] = {}
        self._counts_steps = False
        self._stop: StopRequest | None = None
        self._stopped: str | None = None
        if files is not None:
            self._schedule.load(files)
            self._journal.tape.actions, self._journal.tape.episodes = json.loads(files[_COUNTS])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._journal.closed.is_set():
            return
        if error is None:
            self.finish()
        else:
            self._abort(error)

    @property
    def actions(self) -> int:
        """Steps recorded so far, over all environments, those before a resume included."""
        return self._journal.tape.actions

    @property
    def claims(self) -> dict[str, bool]:
        return dict(self._writer.history.sealed.claims)

    def record(self, env: AnyEnv) -> AnyEnv:
        """Wraps an environment, single or vector. Put other wrappers outside this one."""
        if isinstance(env, VectorEnv):
            self._check(env.spec, env.single_observation_space, env.single_action_space)
            return RecordedVector(env, self._journal, self._next_seed)
        self._check(env.spec, env.observation_space, env.action_space)
        return cast(Env, Recorded(env, self._journal, self._next_seed))

    def log(
        self,
        metrics: Mapping[str, SupportsFloat] | None = None,
        /,
        step: int | None = None,
        **more: SupportsFloat,
    ) -> None:
        """Logs numbers, or NumPy or torch scalars, at `step`: by default, the count of actions."""
        numbers = {}
        for name, value in ({**metrics, **more} if metrics else more).items():
            try:
                numbers[str(name)] = float(value.item() if hasattr(value, "item") else value)
            except (TypeError, ValueError, RuntimeError, OverflowError):
                hint = "log one number at a time, such as its mean"
                raise InputError(
                    f"the metric {name!r} is not a number: {value!r:.60}", hint
                ) from None
        at = self.actions if step is None else int(step)
        if not 0 <= at < 2**63:
            raise InputError(f"step {at} is out of range", "count steps from 0")
        with self._open().lock:
            self._journal.metrics.add(at, numbers)

    def track(self, **things: Any) -> None:
        """Names all that checkpoints hold and, in a resumed run, restores it in place. Call once.

        The one called `model` is what the claims are about. Python's, NumPy's and torch's global
        generators are always held.
        """
        self._open()
        if self._tracked or (self._writer.history.checkpoints and not self.resumed):
            raise InputError("track() comes once, before any checkpoint", "name everything in it")
        for name, thing in things.items():
            if not (name.isidentifier() and state.can_restore(thing)):
                message = f"{name} is a {type(thing).__name__}, which cannot be restored in place"
                raise InputError(message, f"keep it in a dict: track(extra={{'{name}': ...}})")
            if hasattr(thing, "register_step_post_hook"):
                self._held.callback(thing.register_step_post_hook(self._count_update).remove)
                self._counts_steps = True
        self._tracked = things | {_GLOBALS: state.GlobalGenerators()}
        if self._files is None:
            self.checkpoint()
            return
        stored = {
            name.removesuffix(".safetensors") for name in self._files if "safetensors" in name
        }
        if stored != self._tracked.keys():
            names = ", ".join(sorted(stored - {_GLOBALS})) or "nothing"
            raise InputError(f"the checkpoint holds {names}", "track the same names as before")
        for name, thing in self._tracked.items():
            state.restore(thing, state.load(self._files[f"{name}.safetensors"]))
        self._files = None

    def checkpoint(self) -> None:
        """Seals the work so far. A resumed run goes on from the last such point."""
        with self._open().lock:
            if self._files is not None and any("safetensors" in name for name in self._files):
                raise InputError("the run resumed, but nothing was restored", "call track() first")
            self._journal.flush()
            tape, sealed = self._journal.tape, self._writer.history.sealed.checkpoint
            files = {f"{name}.safetensors": self._stored(name) for name in self._tracked}
            if not self._counts_steps and sealed and MODEL in files:
                self._updates += sha256(files[MODEL]) != sealed["model_sha256"]
            files |= self._schedule.save() | {_COUNTS: canonical([tape.actions, tape.episodes])}
            seal_checkpoint(self._writer, files, self._updates, self._schedule.seconds)

    def keep_going(self, policy: Any = None) -> bool:
        """The condition of the loop: False once a budget is spent, or a stop is asked for.

        It also writes the checkpoints that are due and, given a policy, holds the sittings. From
        its first call, Ctrl-C, SIGTERM and SIGHUP wait for its next.
        """
        actions = self._open().tape.actions
        if self._stop is None:
            self._stop = self._held.enter_context(listening(self._attended))
            if policy is not None:
                self._probe(policy)
        if self._schedule.limit_reached(actions):
            return False
        self._stopped = self._stop.reason or stop_file_reason(self.path / STOP)
        if self._stopped:
            return False
        if self._schedule.checkpoint_due(actions):
            self.checkpoint()
        if self._schedule.sitting_due(actions):
            with self._journal.lock:
                if policy is not None and (sitting := self._sit("training", policy)):
                    record_sitting(self._writer, sitting)
            self._schedule.sitting_done(actions)
        return True

    def finish(self, policy: Any = None) -> dict[str, bool]:
        """Writes the final checkpoint, has `policy` sit the final sitting, and returns the claims.

        If `keep_going` ended because of a stop, the run is left to be resumed instead.
        """
        with self._open().lock:
            try:
                reason = self._schedule.limit_reached(self.actions) or "end of the loop"
                self.checkpoint()
                if self._stopped:
                    seal_stop(self._writer, self._stopped)
                else:
                    final = None if policy is None else self._sit("final", policy)
                    close_run(self._writer, reason, final)
            except BaseException as error:
                self._abort(error)
                raise
            self._close()
        return self.claims

    def _lane(self, spec: Any, observations: Space, actions: Space) -> Track:
        """For our adapters that see each step but cannot wrap the environment."""
        self._check(spec, observations, actions)
        return Track(self._journal, actions)

    def _probe(self, offered: Any) -> None:
        """Lets the policy act once, so that one that cannot fails now and not after training."""
        bench, policy = self._bench(), as_policy(offered, isinstance(self._game, Game))
        with state.borrowed(self._tracked, 0):
            bench.begin(Task("skill", "", "", frozenset(), ""), 0, 0)
            bench.move(policy(0)(bench.observe()))

    def _sit(self, kind: str, offered: Any) -> Sitting | None:
        """Plays a sitting of the newest checkpoint, which must be the model as it is now."""
        policy = as_policy(offered, on_console=isinstance(self._game, Game))
        seed, tape = derive_seed("policy", self.seed, kind, self.actions), self._journal.tape
        with state.borrowed(self._tracked, seed):
            found = None
            if isinstance(self._game, World) and not self._journal.skills:
                tries = range(2 * self._declaration.exams.attempts)
                found = scout(self._game, policy, (derive_seed(seed, n) >> 31 for n in tries))
        if found and isinstance(tape, EnvironmentTape):
            tape.offer(*found, tape.episodes)
            self.checkpoint()
        with state.borrowed(self._tracked, seed):
            sitting = self._sittings.play(kind, policy)
        if (
            sitting
            and "model" in self._tracked
            and sha256(self._stored("model")) != sitting.model_sha256
        ):
            hint = "a policy must be frozen: call model.eval(), and update nothing in it"
            raise InputError("the model changed during the sitting, which is not recorded", hint)
        return sitting

    def _bench(self) -> Bench:
        if isinstance(self._game, World):
            return EnvironmentBench(self._game)
        return ConsoleBench(self._game, self._declaration.sees, SCREENS)

    def _stored(self, name: str) -> bytes:
        return state.dump(state.capture(self._tracked[name]), name)

    def _next_seed(self) -> int:
        return derive_seed("training", self.seed, self._journal.tape.episodes) >> 32

    def _count_update(self, *_: object) -> None:
        self._updates += 1

    def _open(self) -> Journal:
        if self._journal.closed.is_set():
            raise InputError(f"{self.path} has ended", "do this before finish(), inside the block")
        return self._journal

    def _abort(self, error: BaseException) -> None:
        """Keeps what was recorded. The tracked state may be half updated, so it is not stored."""
        with self._journal.lock:
            with suppress(OSError):
                self._journal.flush()
            if isinstance(error, KeyboardInterrupt):
                seal_stop(self._writer, "SIGINT")
            elif isinstance(error, SystemExit) and not error.code:
                seal_stop(self._writer, "sys.exit")
            else:
                seal_failure(self._writer, error, ours=False)
            self._close()

    def _close(self) -> None:
        self._journal.closed.set()
        (self.path / STOP).unlink(missing_ok=True)
        self._held.close()
