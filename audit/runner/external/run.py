"""The run that a user's own training loop holds."""

import json
import os
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self, SupportsFloat, TypeVar, cast

from gymnasium.vector import VectorEnv

from audit.base.errors import InputError
from audit.base.hashing import canonical, derive_seed, sha256
from audit.envs.environment import Episode
from audit.envs.gymnasium.actions import Space
from audit.envs.gymnasium.environment import Env
from audit.envs.gymnasium.spec import SUCCESS, GymnasiumSpec
from audit.envs.routes import Place
from audit.exams.results import Sitting
from audit.policies.actors import Policy, as_policy
from audit.record.checkpoint import MODEL
from audit.runner.external import state
from audit.runner.external.wrappers import LaneRecorder, Recorded, RecordedVector
from audit.runner.recorder import Candidate, Recorder
from audit.runner.sittings import Sittings
from audit.runner.stopping import Attended, StoppedError, listening

AnyEnv = TypeVar("AnyEnv", Env, VectorEnv[Any, Any, Any])

_COUNTS, _GLOBALS = "counts.json", "global_generators"
_FLUSH_SECONDS = 0.25
_SCOUTING_LIMIT = 100_000
"""The most actions of one scouting episode, in an environment with no time limit of its own."""


class Run:
    """Made by `audit.start`. Leaving its `with` block ends it; as failed, after an exception."""

    def __init__(
        self, recorder: Recorder, files: Mapping[str, bytes] | None, held: ExitStack
    ) -> None:
        history = recorder.writer.history
        self.path: Path = recorder.writer.folder.path
        self.seed: int = history.start["seed"]
        self.settings: Mapping[str, Any] = recorder.declaration.agent
        """The declaration's `agent`, for the loop to read its hyperparameters from."""
        self.resumed: bool = files is not None
        self._recorder, self._history, self._files, self._held = recorder, history, files, held
        self._updates = history.sealed.checkpoint["updates"] if history.sealed.checkpoint else 0
        self._sittings = Sittings(recorder, self._episode)
        self._check = partial(recorder.environment.check_user_env, recorder.declaration.sees)
        self._attended: Attended | None = None
        self._tracked: dict[str, Any] = {}
        self._process = os.getpid()
        self._counts_steps = self._listening = self._reminded = False
        self._stopped: str | None = None
        if files is not None:
            recorder.schedule.load(files)
            _, recorder.episodes.begun = json.loads(files[_COUNTS])
        recorder.flush_in_background(_FLUSH_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._recorder.closed.is_set():
            return
        if error is None:
            self.finish()
        else:
            self._abort(error)

    @property
    def actions(self) -> int:
        """Steps recorded so far, over all environments, those before a resume included."""
        return self._recorder.actions

    @property
    def claims(self) -> dict[str, bool]:
        return dict(self._history.sealed.claims)

    def record(self, env: AnyEnv) -> AnyEnv:
        """Wraps an environment, single or vector. Put other wrappers outside this one."""
        if isinstance(env, VectorEnv):
            self._check(env.spec, env.single_observation_space, env.single_action_space)
            return RecordedVector(env, self._new_lane, self._next_seed)
        self._check(env.spec, env.observation_space, env.action_space)
        return cast(Env, Recorded(env, self._new_lane, self._next_seed))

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
            self._recorder.metrics.add(at, numbers)

    def track(self, **things: Any) -> None:
        """Names all that checkpoints hold and, in a resumed run, restores it in place. Call once.

        The one called `model` is what the claims are about. Python's, NumPy's and torch's global
        generators are always held.
        """
        self._open()
        if self._tracked or (self._history.checkpoints and not self.resumed):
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
            recorder, sealed = self._recorder, self._history.sealed.checkpoint
            files = {f"{name}.safetensors": self._stored(name) for name in self._tracked}
            if not self._counts_steps and sealed and MODEL in files:
                self._updates += sha256(files[MODEL]) != sealed["model_sha256"]
            counts = canonical([recorder.actions, recorder.episodes.begun])
            recorder.checkpoint(files | recorder.schedule.save() | {_COUNTS: counts}, self._updates)

    def keep_going(self, policy: Any = None) -> bool:
        """The condition of the loop: False once a budget is spent, or a stop is asked for.

        It also writes the checkpoints that are due and, given a policy, holds the sittings. From
        its first call, Ctrl-C, SIGTERM and SIGHUP wait for its next.
        """
        recorder = self._open()
        if not self._listening:
            self._held.enter_context(listening(self._attended, recorder.context.stop))
            self._listening = True
            if policy is not None:
                self._probe(policy)
        if recorder.schedule.limit_reached(recorder.actions):
            return False
        self._stopped = recorder.stop_reason()
        if not self._stopped:
            try:
                recorder.keep_schedule(self.checkpoint, partial(self._sit, policy))
            except StoppedError as stopped:
                self._stopped = str(stopped)
        return not self._stopped

    def finish(self, policy: Any = None) -> dict[str, bool]:
        """Writes the final checkpoint, has `policy` sit the final sitting, and returns the claims.

        If `keep_going` ended because of a stop, the run is left to be resumed instead.
        """
        recorder = self._open()
        with recorder.lock:
            try:
                reason = recorder.schedule.limit_reached(self.actions) or "end of the loop"
                self.checkpoint()
                if self._stopped:
                    recorder.stop(self._stopped)
                else:
                    recorder.forget_stop()  # the loop has come to its end in spite of it
                    recorder.examine(partial(self._sit, policy), closing=reason)
            except BaseException as error:
                self._abort(error)
                raise
            self._held.close()
        return self.claims

    def _lane(self, spec: Any, observations: Space, actions: Space) -> LaneRecorder:
        """For our adapters that see each step but cannot wrap the environment."""
        self._check(spec, observations, actions)
        return self._new_lane(actions)

    def _new_lane(self, actions: Space) -> LaneRecorder:
        return LaneRecorder(self._recorder, actions, self._check_in)

    def _check_in(self) -> None:
        """Called as an episode begins, to catch two mistakes that would otherwise be silent."""
        if os.getpid() != self._process:
            hint = "record the vector environment, not the environments inside it"
            raise InputError("an environment was recorded in a worker process", hint)
        unsealed = self.actions - self._history.sealed.actions
        if unsealed > 2 * self._recorder.declaration.checkpoints.every and not self._reminded:
            self._reminded = True
            message = f"{unsealed:,} actions have no checkpoint: call run.keep_going() in the loop"
            warnings.warn(message, stacklevel=4)

    def _probe(self, offered: Any) -> None:
        """Lets the policy act once, so that one that cannot fails now and not after training."""
        policy = as_policy(offered)
        with self._episode() as episode, state.isolated_rng(self._tracked, 0):
            episode.begin(seed=0)
            episode.move(policy(0)(episode.observe()))

    def _sit(self, offered: Any, kind: str) -> Sitting | None:
        """Plays a sitting of the newest checkpoint, which must be the model as it is now."""
        if offered is None:
            return None
        policy, seed = as_policy(offered), derive_seed("policy", self.seed, kind, self.actions)
        if isinstance(self._recorder.spec, GymnasiumSpec) and not self._history.work.skills:
            with state.isolated_rng(self._tracked, seed):
                candidate = self._scout(policy, seed)
            if candidate:
                self._recorder.discover(candidate, budgeted=False)
                self.checkpoint()
        with state.isolated_rng(self._tracked, seed):
            sitting = self._sittings.play(kind, lambda: (policy, {}))
        if (
            sitting
            and "model" in self._tracked
            and sha256(self._stored("model")) != sitting.model_sha256
        ):
            hint = "a policy must be frozen: call model.eval(), and update nothing in it"
            raise InputError("the model changed during the sitting, which is not recorded", hint)
        return sitting

    def _scout(self, policy: Policy, seed: int) -> Candidate | None:
        """The first of some seeded episodes in which the policy succeeds."""
        with self._episode() as episode:
            for number in range(2 * self._recorder.declaration.exams.attempts):
                start = derive_seed(seed, number) >> 31
                episode.begin(seed=start)
                actor, moves = policy(start), []
                while not (episode.over or episode.reached) and episode.taken < _SCOUTING_LIMIT:
                    moves.append(episode.move(actor(episode.observe())))
                    episode.play(moves[-1])
                if episode.reached:
                    break
            else:
                return None
        place, origin = Place(self._recorder.episodes.begun, len(moves)), f"seed={start}"
        return Candidate(
            [SUCCESS], [SUCCESS], origin, moves, episode.reached, lambda _: place, self.actions
        )

    def _episode(self) -> Episode:
        return self._recorder.environment.episode(self._recorder.declaration.sees, own_loop=True)

    def _stored(self, name: str) -> bytes:
        return state.dump(state.capture(self._tracked[name]), name)

    def _next_seed(self) -> int:
        return derive_seed("training", self.seed, self._recorder.episodes.begun) >> 32

    def _count_update(self, *_: object) -> None:
        self._updates += 1

    def _open(self) -> Recorder:
        if self._recorder.closed.is_set():
            raise InputError(f"{self.path} has ended", "do this before finish(), inside the block")
        return self._recorder

    def _abort(self, error: BaseException) -> None:
        """Keeps what was recorded. The tracked state may be half updated, so it is not stored."""
        recorder = self._recorder
        with recorder.lock, self._held:
            interrupted = isinstance(error, KeyboardInterrupt)
            if interrupted or (isinstance(error, SystemExit) and not error.code):
                with suppress(OSError):
                    recorder.flush()
                recorder.stop("SIGINT" if interrupted else "sys.exit")
            else:
                recorder.fail(error, ours=False)
