"""What a run used, each amount with its denominator."""

from collections.abc import Iterator

from audit.evidence.wording import count, duration, share
from audit.judge.dossier import Dossier
from audit.judge.rules import cost


def resources(dossier: Dossier) -> Iterator[tuple[str, str, str]]:
    """The name, the amount, and what to measure it against."""
    yield from _training(dossier)
    yield from _judging(dossier)


def _training(dossier: Dossier) -> Iterator[tuple[str, str, str]]:
    actions, seconds, budget = dossier.actions, dossier.seconds, dossier.declaration.budget
    basis = "no budget of actions"
    if budget.actions:
        basis = f"{share(actions, budget.actions)} of {budget.actions:,} budgeted"
    yield "Training actions, sealed", f"{actions:,}", basis

    lost, resumes = dossier.observed_actions - actions, count(dossier.resumes, "resume")
    basis = f"{lost:,} of them abandoned or unsealed; {resumes}"
    yield "Training actions, observed", f"{dossier.observed_actions:,}", basis

    basis = f"{actions / seconds:,.0f} actions a second" if seconds else "too short for a rate"
    if budget.minutes:
        basis += f"; {share(seconds, 60 * budget.minutes)} of {budget.minutes:g} min budgeted"
    yield "Training time", duration(seconds), basis

    for name, number in (("Updates", dossier.updates), ("Restores", dossier.restores)):
        rate = f"one in {round(actions / number):,}" if number else f"in {actions:,}"
        yield name, f"{number:,}", f"{rate} actions"


def _judging(dossier: Dossier) -> Iterator[tuple[str, str, str]]:
    actions, allowed = dossier.actions, dossier.declaration.exams.share
    during = cost(each.attempts for each in dossier.sittings if each.kind == "training")
    basis = f"{share(during, during + actions)} of these and training's; {allowed:.0%} allowed"
    yield "Exam actions during training", f"{during:,}", basis

    after = cost(each.attempts for each in dossier.sittings if each.kind != "training")
    replayed = sum(skill.replayed for skill in dossier.skills)
    for name, number in (("Exam actions after it", after), ("Admitting and shortening", replayed)):
        yield name, f"{number:,}", f"{share(number, actions)} on top of the training actions"

    reported = len(dossier.skills) + dossier.rejections
    yield "Discoveries that did not replay", f"{dossier.rejections:,}", f"of {reported:,} reported"
