"""The run that a user's own training loop holds."""

import json
import os
import sys
import traceback
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, SupportsFloat, TypeVar, cast

from gymnasium.vector import VectorEnv

from audit.base.errors import InputError, StoppedError
from audit.base.hashing import canonical, derive_seed, sha256
from audit.envs.environment import Episode
from audit.envs.gymnasium.actions import Space
from audit.envs.gymnasium.environment import Env
from audit.exams.reasons import cautions, reasons
from audit.exams.results import POLICY, Sitting
from audit.exams.run_record import RunRecord
from audit.policies.actors import Examinee, Policy, PolicyError, as_policy
from audit.policies.network import Network, export, pipeline_of
from audit.record.checkpoint import MODEL, read_checkpoint
from audit.record.entry_types import CheckpointEntry
from audit.runner.external.tracked import Files, Tracked
from audit.runner.external.wrappers import LaneRecorder, Recorded, RecordedVector, reward_changes
from audit.runner.recorder import Recorder
from audit.runner.reopening import how_to_examine
from audit.runner.sittings import Sittings
from audit.runner.stopping import NO_POLICY, Attended, listening

if TYPE_CHECKING:  # it needs ONNX
    from audit.policies.training_env import Pipeline

AnyEnv = TypeVar("AnyEnv", Env, VectorEnv[Any, Any, Any])

_COUNTS, _WRAPPERS = "counts.json", "wrappers.pipeline.safetensors"
_FLUSH_SECONDS = 0.25


class Run:
    """Made by `audit.start`. Leaving its `with` block ends it; as failed, after an exception."""

    def __init__(self, recorder: Recorder, files: Files | None, held: ExitStack) -> None:
        history = recorder.writer.history
        self.path: Path = recorder.writer.folder.path
        self.seed: int = history.start["seed"]
        self.settings: Mapping[str, Any] = recorder.declaration.agent
        """The declaration's `agent`, for the loop to read its hyperparameters from."""
        self.resumed: bool = files is not None
        self._recorder, self._history, self._files, self._held = recorder, history, files, held
        self._sittings = Sittings(recorder, self._episode)
        held.callback(self._sittings.close)
        self._check = partial(recorder.environment.check_user_env, recorder.declaration.sees)
        self._attended: Attended | None = None
        self._tracked: Tracked | None = None
        self._policy: Any = None
        """The last that `keep_going` was given."""
        self._recorded: Any = None
        """The first environment that was recorded, whose wrappers a network is played with."""
        self._wrappers = files.get(_WRAPPERS) if files else None
        """As they were when training last ended, with their statistics."""
        self._callers: list[Any] | None = None
        """The recorded environment's wrappers. Held here, they outlive the training function."""
        self._resumed_at = history.sealed.actions if files else None
        self._finishing = False
        self._process = os.getpid()
        self._updates, self._reopened = 0, recorder.training_over
        self._listening = self._reminded = False
        self._stopped: str | None = None
        if files is not None and (sealed := history.sealed.checkpoint):
            recorder.schedule.load(files)
            recorder.episodes.begun = json.loads(files[_COUNTS])["episodes"]
            self._updates = sealed["updates"]
            for key in ("played_sha256", "reward"):
                if key in sealed:
                    recorder.training[key] = sealed[key]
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

    @property
    def reasons(self) -> dict[str, str]:
        """Why each claim holds, or does not."""
        return reasons(self._record())

    @property
    def mean_return(self) -> float | None:
        """The policy's in the final sitting, on a Gymnasium environment."""
        return self._record().mean_return

    def record(self, env: AnyEnv) -> AnyEnv:
        """Wraps an environment, single or vector. Put other wrappers outside this one."""
        make_lane = partial(self._new_lane, changes=reward_changes(env.spec))
        if isinstance(env, VectorEnv):
            self._check(env.spec, env.single_observation_space, env.single_action_space)
            recorded: Any = RecordedVector(env, make_lane, self._next_seed)
        else:
            self._check(env.spec, env.observation_space, env.action_space)
            recorded = Recorded(env, make_lane, self._next_seed)
        self._recorded = self._recorded or recorded
        return cast(AnyEnv, recorded)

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

        The claims are about the model: the one called `model`, and every network. With no such
        name it is whatever holds weights, and `model=None` says that there is none. Python's,
        NumPy's and torch's global generators are always held.
        """
        self._open()
        if self._tracked or (self._history.checkpoints and not self.resumed):
            raise InputError("track() comes once, before any checkpoint", "name everything in it")
        tracked = Tracked(things)
        if self._files is not None:
            if (stored := json.loads(self._files[_COUNTS])["tracked"]) != tracked.names:
                names = ", ".join(stored) or "nothing"
                raise InputError(f"the checkpoint holds {names}", "track the same names as before")
            tracked.load(self._files)
        for thing in things.values():
            if hasattr(thing, "register_step_post_hook"):
                self._held.callback(thing.register_step_post_hook(self._count_update).remove)
        self._tracked, self._files = tracked, None
        if not self.resumed:
            self.checkpoint()

    def checkpoint(self) -> None:
        """Seals the work so far. A resumed run goes on from the last such point."""
        with self._open().lock:
            if self._files is not None and json.loads(self._files[_COUNTS])["tracked"]:
                raise InputError("the run resumed, but nothing was restored", "call track() first")
            recorder, sealed = self._recorder, self._history.sealed.checkpoint
            if recorder.training_over:
                return
            files = self._tracked.save() if self._tracked else {}
            if sealed and MODEL in files and self._updates == sealed["updates"]:
                self._updates += sha256(files[MODEL]) != sealed["model_sha256"]  # by no optimizer
            names = self._tracked.names if self._tracked else []
            counts = canonical({"episodes": recorder.episodes.begun, "tracked": names})
            if self._wrappers and (self._finishing or self._untouched):
                files[_WRAPPERS] = self._wrappers
            recorder.checkpoint(files | recorder.schedule.save() | {_COUNTS: counts}, self._updates)

    def keep_going(self, policy: Any = None) -> bool:
        """The condition of the loop: False once a budget is spent, or a stop is asked for.

        It also writes the checkpoints that are due and, given a policy, holds the sittings. From
        its first call, Ctrl-C, SIGTERM and SIGHUP wait for its next.
        """
        recorder = self._open()
        if not self._listening:
            self._require_tracked()
            self._held.enter_context(listening(self._attended, recorder.context.stop))
            self._listening = True
            recorder.training_over |= self._amid_final_sitting()
        if policy is not None:
            self._adopt(policy)
        if recorder.training_over or recorder.schedule.limit_reached(recorder.actions):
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

        By default the policy is the one that `keep_going` was given. With none at all, a trained
        run is left to be examined later. After a stop, the run is left to be resumed.
        """
        recorder, policy = self._open(), self._policy if policy is None else policy
        with recorder.lock:
            try:
                reason = recorder.schedule.limit_reached(self.actions) or "end of the loop"
                if self._reopened:
                    reason += ", and examined later by a program that is not bound"
                self._finishing = True
                if not self._untouched:
                    self._wrappers = self._read_wrappers(policy)
                self.checkpoint()
                if self._stopped:
                    recorder.stop(self._stopped)
                elif policy is None and self.claims["activity"]:
                    recorder.stop(NO_POLICY)
                else:
                    recorder.forget_stop()  # the loop has come to its end in spite of it
                    recorder.examine(partial(self._sit, policy), closing=reason)
            except BaseException as error:
                self._abort(error)
                raise
            self._held.close()
        self._tell_outcome()
        return self.claims

    def _lane(
        self, spec: Any, observations: Space, actions: Space, changes: Sequence[str]
    ) -> LaneRecorder:
        """For our adapters that see each step but cannot wrap the environment."""
        self._check(spec, observations, actions)
        return self._new_lane(actions, [*reward_changes(spec), *changes])

    def _new_lane(self, actions: Space, changes: Sequence[str]) -> LaneRecorder:
        return LaneRecorder(self._recorder, actions, self._check_in, changes)

    def _check_in(self) -> None:
        """Called as an episode begins, to catch two mistakes that would otherwise be silent."""
        if os.getpid() != self._process:
            hint = "record the vector environment, not the environments inside it"
            raise InputError("an environment was recorded in a worker process", hint)
        if self._callers is None:
            frames = (frame for frame, _ in traceback.walk_stack(None))
            self._callers = [f.f_locals.get("self") for f in frames if f.f_code.co_name == "reset"]
        unsealed = self.actions - self._history.sealed.actions
        if unsealed > 2 * self._recorder.declaration.checkpoints.every and not self._reminded:
            self._reminded = True
            message = f"{unsealed:,} actions have no checkpoint: call run.keep_going() in the loop"
            warnings.warn(message, stacklevel=4)

    def _require_tracked(self) -> Tracked:
        if self._tracked is None:
            raise InputError(
                "nothing is tracked, so no model can be stored or examined",
                "call run.track(model=...) before training. For a fixed policy, write model=None",
            )
        return self._tracked

    def _amid_final_sitting(self) -> bool:
        """Whether the newest checkpoint has begun to sit it, and nothing was played since."""
        if not self._history.final_starts or self.actions > self._history.sealed.actions:
            return False
        record = self._record()
        series = record.series("final", len(record.sittings))  # before its policy files' part
        return any(each.startswith(series) for each in record.final_starts)

    def _frozen(self, offered: Any) -> AbstractContextManager[Examinee]:
        read_first = partial(self._read, self._history.first_checkpoint)
        if isinstance(offered, Network):
            exporting = partial(self._export, offered)
            return nullcontext(self._require_tracked().exported(exporting, read_first))
        return self._require_tracked().frozen(as_policy(offered), read_first)

    @property
    def _untouched(self) -> bool:
        """Whether all of its training was before this program's time."""
        return bool(self._resumed_at) and (self._reopened or self.actions == self._resumed_at)

    def _pipeline(self, network: Network | None, episode: Episode) -> "Pipeline | None":
        from audit.policies.training_env import outermost

        return pipeline_of(network, episode, lambda: self._recorded and outermost(self._recorded))

    def _read_wrappers(self, policy: Any) -> bytes | None:
        from audit.runner.external import pipelines

        network = policy if isinstance(policy, Network) else None
        if network or policy is None:
            with suppress(InputError), self._episode() as episode:  # a sitting will say what it is
                pipeline = self._pipeline(network, episode)
                return pipelines.dump(pipeline) if pipeline else None
        return None

    def _export(self, network: Network, first: Any) -> Policy:
        from audit.runner.external import pipelines

        with self._episode() as episode:
            pipeline = self._pipeline(network, episode)
            tracked_with_it = network._is_sb3 and not self._wrappers
            if self._untouched and (self._finishing or self._wrappers) and not tracked_with_it:
                pipeline = pipelines.as_trained(pipeline, self._wrappers, network._env is not None)
            return export(network, episode, pipeline, first)

    def _adopt(self, offered: Any) -> None:
        """The first policy is tried, so that one that cannot play fails before training."""
        if self._policy is None:
            try:
                with self._frozen(offered) as examinee:
                    self._act_once(examinee, POLICY)
            except InputError:
                self.checkpoint()
                raise
        self._policy = offered

    def _act_once(self, examinee: Examinee, player: str) -> None:
        with self._episode() as episode:
            examinee.try_out(episode, player)

    def _sit(self, offered: Any, kind: str) -> Sitting | None:
        """Plays a sitting of the newest checkpoint."""
        if offered is None:
            return None
        with ExitStack() as stack:

            def freeze() -> Examinee:
                tracked = self._require_tracked()
                if self._recorder.training_over:  # the loop may have taken a step all the same
                    stack.enter_context(tracked.loaded(self._read(self._history.sealed.checkpoint)))
                examinee = stack.enter_context(self._frozen(offered))
                if kind == "final":  # a policy that cannot act does not begin the sitting
                    self._act_once(examinee, POLICY)
                    if tracked.models:
                        with examinee.untrained() as untrained:
                            self._act_once(untrained, "untrained")
                return examinee

            return self._sittings.play(kind, freeze)

    def _tell_outcome(self) -> None:
        record, folder = self._record(), self._recorder.writer.folder
        if record.reason == NO_POLICY:
            message = f"{self.path} is trained and not examined, since {NO_POLICY}"
            warnings.warn(f"{message}; {how_to_examine(folder)}", stacklevel=3)
            return
        retention = "yes" if self.claims["retention"] else "no"
        lines = [f"{self.path}: retention {retention}, {reasons(record)['retention']}"]
        lines += (f"note: {caution}" for caution in cautions(record))
        print(*lines, sep="\n", file=sys.stderr)

    def _record(self) -> RunRecord:
        alive = not self._recorder.closed.is_set()
        return RunRecord.from_history(self._history, alive, brief=True)

    def _read(self, entry: CheckpointEntry | None) -> Files:
        assert entry is not None, "track() wrote one"
        folder = self._recorder.writer.folder
        return read_checkpoint(folder.checkpoint(entry["number"]), entry["sha256"])

    def _episode(self) -> Episode:
        return self._recorder.environment.episode(self._recorder.declaration.sees, own_loop=True)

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
            if isinstance(error, PolicyError) and self.claims["activity"]:
                error.add_note(f"its training is safe: {how_to_examine(recorder.writer.folder)}")
