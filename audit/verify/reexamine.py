"""Did the policy choose the buttons? It follows a stored sitting, and is held to each action."""

from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from functools import partial
from typing import NamedTuple

from audit.agents.families import family, setup_of
from audit.agents.graphs import policy_file
from audit.base.errors import InputError
from audit.base.extras import MissingExtraError
from audit.base.wording import count
from audit.envs.environment import Environment
from audit.envs.routes import Move
from audit.exams.attempts import describe
from audit.exams.claims import why_not_reexamined
from audit.exams.controls import PLAYERS, Untrained
from audit.exams.examiner import Examiner, Key
from audit.exams.results import POLICY, Sitting
from audit.exams.run_record import RunRecord
from audit.exams.tasks import Task
from audit.exams.turns import OtherMoveError
from audit.policies.actors import Examinee, Policy, PolicyError
from audit.policies.files import PolicyFile
from audit.verify.levels import PASSED, Options, Stored, Verification
from audit.verify.record import findings_of


class NotHereError(InputError):
    """What played a sitting is not at hand."""


class Policies(NamedTuple):
    """Those of one sitting."""

    trained: Policy
    untrained: Policy | None

    @property
    def examinee(self) -> Examinee:
        if self.untrained is None:
            return Examinee(self.trained)
        untrained = Examinee(self.untrained)
        return Examinee(self.trained, lambda: nullcontext(untrained))


def reexamine_record(
    result: Verification,
    where: str,
    environment: Environment,
    record: RunRecord,
    stored: Stored,
    options: Options,
) -> str | None:
    """Adds to `result` how each sitting goes whose policy is at hand.

    Returns why the final sitting could not be re-examined, if it could not.
    """
    done = attempts = near_ties = 0
    why_not = None
    for sitting in record.sittings:
        try:
            policies = policies_of(record, sitting, stored, options.evaluator)
            problem = _reexamine(environment, record, sitting, policies, options.on_phase)
        except (NotHereError, MissingExtraError) as error:
            if sitting.kind == "final":
                why_not = "; ".join(filter(None, (error.message, error.hint)))
            continue
        except PolicyError as error:
            problem = f"its policy is refused: {error.message}"
        if problem:
            problem = f"sitting {sitting.number}: {problem}"
            result.settle("re-examined", findings_of(record, where, "re-examination", [problem]))
            return None
        done += 1
        attempts += sum(PLAYERS[row.player].plays_policy for row in sitting.attempts)
        near_ties += sum(len(each.near_ties) for each in policies if isinstance(each, PolicyFile))
    if done:
        held = count(len(record.sittings), "sitting")
        detail = f"{record.title}: {count(attempts, 'attempt')} in {done} of {held}"
        if near_ties:
            detail += f"; rounding decided {count(near_ties, 'action')} otherwise here"
        result.record("re-examined", PASSED, detail)
    return why_not


def policies_of(record: RunRecord, sitting: Sitting, stored: Stored, evaluator: str) -> Policies:
    """Raises `NotHereError`, or `PolicyError` if what is stored cannot be that sitting's policy."""

    def read(source: Callable[[str], bytes | None], digest: str | None) -> bytes:
        if not (data := digest and source(digest)):
            raise NotHereError(why_not_reexamined(record) or "its weights are not here")
        return data

    if sitting.policy_files:
        data = {key: read(stored.policy_file, each) for key, each in sitting.policy_files.items()}
        files = {player: PolicyFile(each, True, evaluator) for player, each in data.items()}
        for key in ("actions", "sample", "wrappers"):
            if any(
                each.description[key] != files[POLICY].description[key] for each in files.values()
            ):
                raise PolicyError(f"the untrained control's file differs from it in `{key}`")
        return Policies(files[POLICY], files.get(Untrained.name))
    if record.declaration.kind.own_code:
        raise NotHereError(why_not_reexamined(record) or "no policy file played")
    setup = setup_of(record.declaration, record.seed)
    if sitting.model_sha256 is None:
        policy = family(record.declaration.agent).frozen(setup, None)
        assert callable(policy), "a built-in agent that sits exams has one"
        return Policies(policy, None)

    def built(digest: str | None) -> PolicyFile:
        model = read(stored.model, digest)
        try:
            return policy_file(setup, model, evaluator)
        except Exception as error:  # each library has its own errors for a file that is not its own
            raise PolicyError(f"its weights do not fit its agent: {error!s:.200}") from None

    with_untrained = Untrained in record.exam(sitting.kind).players
    trained = built(sitting.model_sha256)
    return Policies(trained, built(record.first_model_sha256) if with_untrained else None)


def announcing(on_phase: Callable[[str], None], what: str) -> Callable[[Task], None]:
    """For `Examiner.hold`. It tells of each task as it begins."""
    last = None

    def between(task: Task) -> None:
        nonlocal last
        if (task.kind, task.skill) != last:
            last = task.kind, task.skill
            on_phase(what if task.whole else f"{what}: {task.kind} {task.skill}")

    return between


def _reexamine(
    environment: Environment,
    record: RunRecord,
    sitting: Sitting,
    policies: Policies,
    on_phase: Callable[[str], None],
) -> str | None:
    """The first difference. The attempts are known to replay, unless they are marked as not."""
    rows = {row.key: row for row in sitting.attempts}
    standing = [r for r in rows.values() if not (PLAYERS[r.player].plays_policy and r.replays)]
    following = None

    def recorded(key: Key) -> Sequence[Move]:
        nonlocal following
        following = rows[key]
        return environment.spec.read_route(following.steps)

    exam, skills = record.exam(sitting.kind, sitting.series), record.skills[: sitting.skills]
    between = announcing(on_phase, f"re-examining {record.title}, sitting {sitting.number}")
    episode = partial(
        environment.episode, record.declaration.sees, record.declaration.kind.own_loop
    )
    with closing(Examiner(environment.spec, episode)) as examiner:
        try:
            again = examiner.hold(
                record.rulebook,
                exam,
                skills,
                policies.examinee,
                standing,
                between,
                recorded=recorded,
            )
        except OtherMoveError as error:
            assert following is not None
            return f"{describe(following)} differs from what the policy plays: {error}"
    for row in again:
        if (row.steps, row.passed) != (rows[row.key].steps, rows[row.key].passed):
            return f"{describe(row)} differs from what the policy plays"
    return None
