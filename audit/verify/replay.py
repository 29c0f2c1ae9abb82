"""The levels that play a record again: replay, and then re-examination."""

from audit.base.wording import count
from audit.envs.environment import Environment, UnavailableError
from audit.envs.opening import open_environment
from audit.exams.replay import Replayed, replay_evidence
from audit.exams.run_record import RunRecord
from audit.verify.levels import INCONCLUSIVE, Options, Verification
from audit.verify.record import findings_of
from audit.verify.reexamine import Weights, reexamine_record


def replay_record(
    result: Verification, where: str, record: RunRecord, options: Options, weights: Weights
) -> None:
    """As far as the options ask, for a record that has passed its recount."""
    if not (options.replay or options.reexamine):
        return
    environment = environment_for(result, record, options)
    if environment is None:
        return
    options.on_phase(f"replaying {record.title}")
    replayed = replay_evidence(environment, record)
    what = count(replayed.routes, "route", "routes and attempts")
    if settle_replay(result, where, record, replayed, what) and options.reexamine:
        options.on_phase(f"re-examining {record.title}")
        reexamine_record(result, where, environment, record, weights)


def environment_for(
    result: Verification, record: RunRecord, options: Options
) -> Environment | None:
    """What to replay on, or None, with the reason recorded, if replay would prove nothing."""
    try:
        return open_environment(record.profile, options.rom, record.binding["emulator"])
    except UnavailableError as error:
        result.record("replayed", INCONCLUSIVE, error.remedy)
        if options.reexamine:
            result.record("re-examined", INCONCLUSIVE, error.remedy)
        return None


def settle_replay(
    result: Verification, where: str, record: RunRecord, replayed: Replayed, what: str
) -> bool:
    detail = f"{record.title}: {what}, {count(replayed.actions, 'action')}"
    return result.settle(
        "replayed", findings_of(record, where, "replay", replayed.problems), detail
    )
