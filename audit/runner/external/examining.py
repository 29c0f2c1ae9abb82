"""Holding the sittings of the policy that a user's loop offers."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from typing import Any

from gymnasium.error import ClosedEnvironmentError

from audit.base.wording import count
from audit.envs.environment import Episode
from audit.exams.results import POLICY, Sitting
from audit.exams.tasks import Task
from audit.policies.actors import Examinee, Policy, PolicyError, Unwrapped, as_policy
from audit.policies.network import FirstWeights, Network, export, pipeline_of, writes_to
from audit.policies.training_layers import added_layers, outermost
from audit.runner.external.state.generators import undisturbed
from audit.runner.external.stored import first_model
from audit.runner.external.training import Training
from audit.runner.recorder import Recorder
from audit.runner.sittings import Sittings

_QUIET_SECONDS = 10.0


class Exams:
    def __init__(self, recorder: Recorder, training: Training) -> None:
        self.policy: Any = None
        """The last that was offered."""
        self.trusts_functions = False
        """Whether one is taken to do the wrappers' work."""
        self._known_unwrapped = False
        self._recorder, self._training = recorder, training
        self._sittings = Sittings(recorder, self.episode, self._between)
        self._kind, self._played, self._told = "", 0, 0.0

    def close(self) -> None:
        self._sittings.close()
        self._sittings = Sittings(self._recorder, self.episode, self._between)

    def episode(self) -> Episode:
        return self._recorder.environment.episode(self._recorder.declaration.sees, own_loop=True)

    def offer(self, policy: Any) -> None:
        """Takes it untried. With none, the last stands."""
        if policy is not None:
            self.policy = policy

    def adopt(self, offered: Any) -> None:
        """The first policy is tried, so that one that cannot play fails before training."""
        if self.policy is None:
            with undisturbed(), self._frozen(offered) as examinee:
                self._act_once(examinee, POLICY)
        self.policy = offered

    def sit(self, kind: str) -> Sitting | None:
        """Plays a sitting of the newest checkpoint."""
        if self.policy is None:
            return None
        self._kind, self._played, self._told = kind, 0, time.monotonic()
        with undisturbed(), ExitStack() as stack:

            def freeze() -> Examinee:
                examinee = stack.enter_context(self._frozen(self.policy))
                if kind == "final":  # a policy that cannot act does not begin the sitting
                    self._act_once(examinee, POLICY)
                    if self._training.require_tracked().models:
                        self._try_untrained(examinee)
                return examinee

            return self._sittings.play(kind, freeze)

    def _try_untrained(self, examinee: Examinee) -> None:
        """A copy, such as the best so far, would be its own untrained control."""
        writes = writes_to(self.policy)
        with examinee.untrained() as untrained:
            self._act_once(untrained, "untrained")
        same = examinee.file and untrained.file and examinee.file.sha256 == untrained.file.sha256
        trained = self._recorder.writer.history.sealed.claims["activity"]
        if same and trained and writes is not None and writes == writes_to(self.policy):
            raise PolicyError(
                "the network is no part of the tracked model, so it has no untrained control",
                "load its weights into the tracked model, and give that",
            )

    def _between(self, task: Task) -> None:
        """The program's own progress stands still during a sitting, so a long one shows its own."""
        self._recorder.between_attempts(task)
        if (now := time.monotonic()) - self._told >= _QUIET_SECONDS:
            self._told, played = now, count(self._played, "attempt")
            path, tell = self._recorder.writer.folder.path, self._recorder.context.on_notice
            tell(f"{path}: the {self._kind} sitting has played {played} so far")
        self._played += 1

    def _frozen(self, offered: Any) -> AbstractContextManager[Examinee]:
        tracked, first = (
            self._training.require_tracked(),
            partial(first_model, self._recorder.writer),
        )
        if isinstance(offered, Network):
            exporting = partial(self._export, offered)
            return nullcontext(tracked.exported(exporting, first, offered._is_file))
        policy = as_policy(offered)
        if not (isinstance(offered, Unwrapped) or self.trusts_functions) and self._needs_wrappers():
            raise PolicyError(
                "training's wrappers may change observations or actions, and a function sits its "
                "exams without them",
                "give an audit.Network, which takes them along; or apply them in the function, and "
                "give audit.Unwrapped(function)",
            )
        return tracked.frozen(policy, first, self._training.generators())

    def _needs_wrappers(self) -> bool:
        """Whether a function may have been trained on other observations than it will get."""
        try:
            envs = list(map(outermost, self._training.environments.most_played))
            with self.episode() as episode:
                declared = episode.gymnasium_env
                self._known_unwrapped = not any(_transforms(env, declared) for env in envs)
        except PolicyError:  # one has been wrapped in a second way, so the last answer stands
            pass
        except (OSError, ClosedEnvironmentError) as error:
            if not self._known_unwrapped:
                raise PolicyError(
                    "the environment's workers are closed, so its wrappers cannot be read",
                    "call finish() before close(); or give audit.Unwrapped(function), if the "
                    "function takes the environment's own observations",
                ) from error
        return not self._known_unwrapped

    def _export(self, network: Network, first: Callable[[], FirstWeights] | None) -> Policy:
        from audit.policies.preprocessing import Normalize  # it needs ONNX

        with self.episode() as episode:
            pipeline = pipeline_of(network, episode, partial(self._trained_on, episode))
            fresh = pipeline is None or any(isinstance(s, Normalize) for s in pipeline.steps)
            if fresh and self._training.lacks_environments:
                message = (
                    "the wrappers and statistics that the network had in training are not known"
                )
                raise PolicyError(message, "record and wrap the environment as in training")
            return export(network, episode, pipeline, first)

    def _trained_on(self, episode: Episode) -> Any:
        from audit.policies.training_env import read_pipeline

        envs = list(map(outermost, self._training.environments.most_played))
        if envs[1:] and len({read_pipeline(env, episode.gymnasium_env).form for env in envs}) > 1:
            hint = "name the one that the network reads: audit.Network(..., env=env)"
            raise PolicyError("the recorded environments have different wrappers", hint)
        return next(iter(envs), None)

    def _act_once(self, examinee: Examinee, player: str) -> None:
        with self.episode() as episode:
            examinee.try_out(episode, player)


def _transforms(env: Any, declared: Any) -> bool:
    if not any(added_layers(env, declared)):
        return False
    from audit.policies.training_env import read_pipeline  # it needs ONNX

    try:
        return read_pipeline(env, declared).is_needed
    except PolicyError:  # they are the user's own
        return True
