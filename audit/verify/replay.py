"""The levels that play a record again: replay, and then re-examination."""

from dataclasses import replace

from audit.base.errors import InputError
from audit.base.wording import count
from audit.envs.environment import Environment, UnavailableError
from audit.envs.opening import open_environment
from audit.exams.claims import verdict, why_not_reexamined, why_not_replayed
from audit.exams.replay import Replayed, replay_evidence
from audit.exams.results import POLICY
from audit.exams.run_record import RunRecord
from audit.verify.levels import Options, Stored, Verification
from audit.verify.record import add_claims, findings_of


def replay_record(
    result: Verification, where: str, record: RunRecord, options: Options, stored: Stored
) -> None:
    """As far as the options ask, for a record that has passed its recount."""

    def skip(level: str, why: str) -> str:
        result.skip(level, f"{record.title}: {why}", options.asks_for(level))
        return why

    wanted = bool(record.sittings) and (options.reexamine or options.every_level)
    try:
        environment = environment_for(record, options)
    except UnavailableError as error:
        why = skip("replayed", error.remedy)
        return add_claims(result, record, why, skip("re-examined", why) if wanted else why)
    options.on_phase(f"replaying {record.title}")
    replayed = replay_evidence(environment, record)
    replayed.problems.extend(_unchecked_controls(record))
    what = count(replayed.routes, "route", "routes and attempts")
    if not settle_replay(result, where, record, environment, replayed, what):
        return None
    why_not = "--reexamine was not asked for" if record.sittings else None
    if wanted:
        why_not = why_not_reexamined(record)
        if why_not is None:
            from audit.verify.reexamine import reexamine_record  # late, since it needs ONNX

            before = len(result.findings)
            why_not = reexamine_record(result, where, environment, record, stored, options)
            if len(result.findings) > before:
                return None
        if why_not is not None:
            skip("re-examined", why_not)
    return add_claims(result, record, None, why_not)


def environment_for(record: RunRecord, options: Options) -> Environment:
    """What is installed here, whichever version the record names. Raises `UnavailableError`."""
    if why := why_not_replayed(record):
        raise UnavailableError(why)
    try:
        environment = open_environment(record.profile, options.rom)
    except InputError as error:
        if options.rom or options.asks_for("replayed"):
            raise
        raise UnavailableError(f"{error.message}: {error.hint}") from None
    if not environment.portable:
        try:
            environment.episode().close()
        except Exception as error:  # it may lack a library, or its options may be forged
            why = f"{record.profile.name} cannot be made here: {error!s:.200}"
            raise UnavailableError(why) from None
    return environment


def settle_replay(
    result: Verification,
    where: str,
    record: RunRecord,
    environment: Environment,
    replayed: Replayed,
    what: str,
) -> bool:
    """Another version of the environment excuses no difference, but a reader should know of it."""
    findings = findings_of(record, where, "replay", replayed.problems)
    if change := environment.engine_change(record.binding["emulator"]):
        outcome = "if that is true, it may be why replay differs" if findings else "it replays here"
        result.notes.append(f"{record.title}: by its record, {change}; {outcome}")
    detail = f"{record.title}: {what}, {count(replayed.actions, 'action')}"
    return result.settle("replayed", findings, detail)


def _unchecked_controls(record: RunRecord) -> list[str]:
    """Version 1 of the rules took a control's failure on trust, even if it did not replay."""
    final = record.final
    lost = {a for a in final.attempts if a.player != POLICY and not a.replays} if final else set()
    if final is None or not lost:
        return []
    attempts = tuple(replace(a, passed=True) if a in lost else a for a in final.attempts)
    strict = replace(record, sittings=(replace(final, attempts=attempts),))
    if verdict(strict).retained == verdict(record).retained:
        return []
    failures = count(len(lost), "attempt")
    return [f"retention rests on {failures} of a control, which cannot be replayed"]
