"""The check that runs and bundles share, and that plays nothing: recounting a record."""

from collections.abc import Iterable, Iterator

from audit.base.findings import Finding
from audit.base.wording import count
from audit.exams.claims import publishers_word, verdict
from audit.exams.reasons import cautions, shortcomings
from audit.exams.recount import recount
from audit.exams.run_record import RunRecord
from audit.verify.levels import Claim, Verification


def check_record(result: Verification, where: str, record: RunRecord) -> bool:
    """Adds to `result`, and returns whether it holds. `where` is the path that findings name."""
    problems = recount(record) + _binding_problems(record)
    if not record.profile.is_declared_by(record.declaration.as_json()):
        problems.append("it played another task than it declares")
    if not result.settle("intact", findings_of(record, where, "recount", problems)):
        return False
    result.notes += (f"{record.title}: {note}" for note in _notes(record))
    return True


def add_claims(
    result: Verification, record: RunRecord, not_replayed: str | None, not_reexamined: str | None
) -> None:
    """Says how far each claim was checked, given why a level was not run, or None if it passed."""
    on_trust = publishers_word(record)
    for claim, holds in verdict(record).claims.items():
        by_exams = claim != "discovery" and record.final is not None
        why_not = on_trust.get(claim) or not_replayed or (not_reexamined if by_exams else None)
        how = "the policy played its attempts again" if by_exams else "the routes were replayed"
        result.claims.append(
            Claim(record.run, record.title, claim, holds, not why_not, why_not or how)
        )


def findings_of(record: RunRecord, where: str, rule: str, problems: Iterable[str]) -> list[Finding]:
    return [Finding(where, rule, f"{record.title}: {problem}") for problem in problems]


def _notes(record: RunRecord) -> Iterator[str]:
    yield from cautions(record)
    if lacked := shortcomings(record):
        yield lacked
    if lost := sum(not row.replays for sitting in record.sittings for row in sitting.attempts):
        yield f"{count(lost, 'attempt')} did not replay when played, so cannot be checked"
    budget = record.declaration.budget.actions
    if budget is not None and record.actions > 1.1 * budget:  # a user's loop may end a little late
        yield f"it played {record.actions:,} actions on a budget of {budget:,}"
    if record.updates and not record.actions:
        yield "its model changed, and no action of training was recorded"
    if record.rejections:
        rejected = count(record.rejections, "discovery", "discoveries")
        yield f"{rejected} did not replay, so cannot count"
    if record.status != "finished":
        yield f"it is {record.status}, and has had no final sitting"


def _binding_problems(record: RunRecord) -> list[str]:
    actual = {
        "rom_sha256": record.profile.identity_sha256,
        "profile_sha256": record.profile.sha256,
        "declaration_sha256": record.declaration.sha256,
    }
    return [f"it is not bound to its {key}" for key in actual if record.binding[key] != actual[key]]
