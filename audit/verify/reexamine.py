"""Did the weights choose the buttons? The frozen policy sits a stored sitting again."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

from audit.agents.families import exam_platform, family, setup_of
from audit.base.extras import MissingExtraError
from audit.base.wording import count
from audit.envs.environment import Environment
from audit.exams.attempts import describe
from audit.exams.controls import PLAYERS, Untrained
from audit.exams.examiner import Examiner
from audit.exams.results import Attempt, Sitting
from audit.exams.run_record import RunRecord
from audit.policies.actors import Examinee
from audit.record import fingerprints
from audit.verify.levels import INCONCLUSIVE, PASSED, Verification
from audit.verify.record import findings_of

Weights = Callable[[str], bytes | None]
"""Gives the model with a SHA-256, if it is at hand."""


class UnusableModelError(Exception):
    """The stored weights cannot be made into the declared policy."""


@dataclass(frozen=True)
class Reexamined:
    attempts: int
    """By the policy: seeing, untrained or blind."""
    differing: list[Attempt]
    platform_changes: list[str]
    """If there are any, differing buttons prove nothing."""


def reexamine_record(
    result: Verification, where: str, environment: Environment, record: RunRecord, weights: Weights
) -> None:
    """Adds to `result` how each sitting goes whose weights are at hand."""

    def undecided(why: str) -> None:
        result.record("re-examined", INCONCLUSIVE, f"{record.title}: {why}")

    def failed(problem: str) -> None:
        result.settle("re-examined", findings_of(record, where, "re-examination", [problem]))

    if record.declaration.kind.own_code:
        return undecided("its policy is its author's code, which verification never runs")
    done = attempts = 0
    for sitting in record.sittings:
        model = weights(sitting.model_sha256) if sitting.model_sha256 else None
        if sitting.model_sha256 and model is None:
            if sitting.kind == "final":
                undecided("its weights are not here")
            continue
        first = weights(record.first_model_sha256) if record.first_model_sha256 else None
        if first is None and any(row.player == Untrained.name for row in sitting.attempts):
            undecided("the weights of its untrained control are not here")
            continue
        try:
            again = reexamine(environment, record, sitting, model, first)
        except MissingExtraError as error:
            return undecided(f"{error.message}; {error.hint}")
        except UnusableModelError as error:
            return failed(str(error))
        done, attempts = done + 1, attempts + again.attempts
        if not again.differing:
            continue
        verb = "differs" if len(again.differing) == 1 else "differ"
        share = f"{len(again.differing)} of {count(again.attempts, 'attempt')}"
        tally = f"sitting {sitting.number}: {share} {verb}"
        if again.platform_changes:
            undecided(f"{tally}, on another platform ({'; '.join(again.platform_changes)})")
        else:
            failed(f"{tally} from what the policy plays, first {describe(again.differing[0])}")
    if done:
        held = count(len(record.sittings), "sitting")
        detail = f"{record.title}: {count(attempts, 'attempt')} in {done} of {held}"
        result.record("re-examined", PASSED, detail)
    return None


def reexamine(
    environment: Environment,
    record: RunRecord,
    sitting: Sitting,
    model: bytes | None,
    first_model: bytes | None = None,
) -> Reexamined:
    kind, setup = family(record.declaration.agent), setup_of(record.declaration, record.seed)

    def examinee(weights: bytes | None) -> Examinee | None:
        try:
            policy = kind.frozen(setup, weights)
        except Exception as error:  # each library has its own errors for a file that is not its own
            raise UnusableModelError(f"its weights do not fit its agent: {error!s:.200}") from None
        return policy and Examinee(policy, untrained)

    @contextmanager
    def untrained() -> Iterator[Examinee]:
        first = examinee(first_model)
        assert first is not None, "every family with a model has a policy"
        yield first

    stored = [row for row in sitting.attempts if PLAYERS[row.player].plays_policy]
    again: tuple[Attempt, ...] = ()
    if trained := examinee(model):
        controls = {row for row in sitting.attempts if row.kind == "skill"} - set(stored)
        exam, skills = record.exam(sitting.kind, sitting.series), record.skills[: sitting.skills]
        make_episode = partial(environment.episode, record.declaration.sees)
        with closing(Examiner(environment.spec, make_episode)) as examiner:
            again = examiner.hold(record.rulebook, exam, skills, trained, controls)
    there, here = map(fingerprints.masked, (sitting.platform, exam_platform(kind, setup)))
    changes = fingerprints.changed_values(there, here) if here else ()
    return Reexamined(
        len(stored),
        sorted(set(stored) - set(again), key=stored.index),
        [f"{key} was {was}, is {now}" for key, was, now in changes],
    )
