"""`audit exam BUNDLE`: a reader's own sitting, on seeds that the publisher cannot have known."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from audit.base.errors import EvidenceError
from audit.base.extras import MissingExtraError
from audit.bundle.rows import to_records
from audit.envs.environment import UnavailableError
from audit.exams.claims import verdict
from audit.exams.controls import PLAYERS
from audit.exams.episodes import checked_returns
from audit.exams.examiner import Examiner
from audit.exams.grades import Grade
from audit.exams.reasons import reasons
from audit.exams.results import POLICY, Sitting
from audit.exams.run_record import RunRecord
from audit.exams.statistics import fisher, holm, unpaired_permutation
from audit.policies.actors import PolicyError
from audit.verify.bundle import blaming_the_runs, check_bundle, stored_in
from audit.verify.levels import Options, Stored, Verification
from audit.verify.reexamine import NotHereError, announcing, policies_of
from audit.verify.replay import environment_for

HOLDS_UP, DOES_NOT_HOLD_UP, NOT_EXAMINED = "holds up", "does not hold up", "not examined"
ALPHA = 0.01
"""How often one sitting may make an honest result seem better than what the reader sees."""


@dataclass(frozen=True)
class OwnSitting:
    run: str
    title: str
    outcome: str
    reasons: list[str]
    grades: list[Grade] = field(default_factory=list)
    published: list[Grade] = field(default_factory=list)


def examine_bundle(path: Path, seed: int, options: Options) -> list[OwnSitting]:
    """One for each run that has had its final sitting. It only reads the bundle."""
    result = Verification()
    checked = check_bundle(result, path, Options(on_phase=options.on_phase))
    if checked is None:
        raise EvidenceError(f"{path} does not verify", "restore it from a copy", result.findings)
    manifest, tables = checked
    with blaming_the_runs(path):
        return [
            _judge(record, record.final, stored_in(path, manifest), seed, options)
            for record in to_records(tables)
            if record.final and record.final.attempts
        ]


def _judge(
    record: RunRecord, final: Sitting, stored: Stored, seed: int, options: Options
) -> OwnSitting:
    """One unlucky sitting accuses nobody: a second one must fall short too."""
    first = _examine(record, final, stored, f"reader.{seed}", options)
    if first.outcome != DOES_NOT_HOLD_UP or not first.grades:
        return first
    options.on_phase(f"{record.title} fell short, and sits once more")
    second = _examine(record, final, stored, f"reader.{seed}.again", options)
    earlier = f"in a sitting before this one, {'; '.join(first.reasons)}"
    return replace(second, reasons=[*second.reasons, earlier])


def _examine(
    record: RunRecord, final: Sitting, stored: Stored, series: str, options: Options
) -> OwnSitting:
    outcome = partial(OwnSitting, record.run, record.title, published=record.grades(final))
    exam, declaration = record.exam("final", series), record.declaration
    try:
        examinee = policies_of(record, final, stored, options.evaluator).examinee
        environment = environment_for(record, options)
        episode = partial(environment.episode, declaration.sees, declaration.kind.own_loop)
        between = announcing(options.on_phase, f"examining {record.title}")
        with closing(Examiner(environment.spec, episode)) as examiner:
            skills = record.skills[: final.skills]
            attempts = examiner.hold(record.rulebook, exam, skills, examinee, between=between)
    except UnavailableError as error:
        return outcome(NOT_EXAMINED, [error.remedy])
    except (NotHereError, MissingExtraError) as error:
        return outcome(NOT_EXAMINED, ["; ".join(filter(None, (error.message, error.hint)))])
    except PolicyError as error:
        return outcome(DOES_NOT_HOLD_UP, [f"its policy is refused: {error.message}"])
    own = replace(final, series=exam.series, attempts=attempts)
    again = replace(record, sittings=(own,))
    faults = [*_lost_claims(record, again), *_worse_scores(record, final, again, own)]
    told = faults or [
        f"retention {'yes' if verdict(again).retained else 'no'}: {reasons(again)['retention']}"
    ]
    return outcome(DOES_NOT_HOLD_UP if faults else HOLDS_UP, told, again.grades(own))


def _lost_claims(record: RunRecord, again: RunRecord) -> Iterator[str]:
    earned, why = verdict(again).claims, reasons(again)
    for claim, holds in verdict(record).claims.items():
        if holds and not earned[claim]:
            yield f"{claim} is not earned on these seeds: {why[claim]}"


def _worse_scores(
    record: RunRecord, final: Sitting, again: RunRecord, own: Sitting
) -> Iterator[str]:
    """Where the policy did worse than was published, or a control better, by more than luck."""
    ours = {(grade.kind, grade.skill): grade for grade in again.grades(own) if grade.attempts}
    returns = [checked_returns(each.attempts) for each in (final, own)]
    tests = []
    for theirs in record.grades(final):
        if theirs.attempts and (grade := ours.get((theirs.kind, theirs.skill))):
            for player in theirs.passes:
                if player == POLICY or PLAYERS[player].must_be_beaten:
                    order = 1 if player == POLICY else -1
                    p_value = _p_higher([theirs, grade][::order], returns[::order], player)
                    tests.append((p_value, player, theirs, grade))
    corrected = holm([test[0] for test in tests])
    for p_value, (_, player, theirs, grade) in zip(corrected, tests, strict=True):
        if p_value <= ALPHA:
            place = "" if record.whole_episodes else f"at {grade.kind} {grade.skill}, "
            yield (
                f"{place}{player} scores {grade.score(player)} here, where {theirs.score(player)} "
                f"was published (p = {p_value:.2g})"
            )


def _p_higher(
    grades: Sequence[Grade], returns: Sequence[dict[str, list[float]]], player: str
) -> float:
    """The p-value that the player does better in the first of two sittings."""
    first, second = grades
    if first.by_return:
        return unpaired_permutation(returns[0][player], returns[1][player])
    return fisher(first.passes[player], second.passes[player], first.attempts)
