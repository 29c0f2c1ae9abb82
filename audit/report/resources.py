"""What a run used, each amount with its denominator."""

from collections.abc import Iterator, Mapping, Sequence

from audit.base.wording import count
from audit.exams.costs import cost
from audit.exams.run_record import RunRecord
from audit.record.usage import Tally
from audit.report.wording import duration, share


def resources(record: RunRecord) -> Iterator[tuple[str, str, str]]:
    """The name, the amount, and what to measure it against."""
    yield from _training(record)
    if record.tally:
        yield from _playing(record, record.tally)
    yield from _judging(record)
    if sat := [each.usage for each in record.sittings if each.usage]:
        yield from _models_in_exams(sat)


def _training(record: RunRecord) -> Iterator[tuple[str, str, str]]:
    actions, seconds, budget = record.actions, record.seconds, record.declaration.budget
    basis = "no budget of actions"
    if budget.actions:
        basis = f"{share(actions, budget.actions)} of {budget.actions:,} budgeted"
    yield "Training actions, sealed", f"{actions:,}", basis

    if budget.work:
        work = actions + sum(skill.replayed for skill in record.skills)
        basis = f"{share(work, budget.work)} of {budget.work:,} budgeted"
        yield "Work, with admitting and shortening", f"{work:,}", basis

    lost, resumes = record.observed_actions - actions, count(record.resumes, "resume")
    basis = f"{lost:,} of them abandoned or unsealed; {resumes}"
    yield "Training actions, observed", f"{record.observed_actions:,}", basis

    basis = f"{actions / seconds:,.0f} actions a second" if seconds else "too short for a rate"
    if budget.minutes:
        basis += f"; {share(seconds, 60 * budget.minutes)} of {budget.minutes:g} min budgeted"
    yield "Training time", duration(seconds), basis

    for name, number in (("Updates", record.updates), ("Restores", record.restores)):
        rate = f"one in {round(actions / number):,}" if number else f"in {actions:,}"
        yield name, f"{number:,}", f"{rate} actions"


def _playing(record: RunRecord, tally: Tally) -> Iterator[tuple[str, str, str]]:
    usage, budget, played = tally.usage, record.declaration.budget, record.observed_actions
    yield "Turns", f"{tally.turns:,}", f"in {count(played, 'action')}"
    basis = f"of {played:,}; a person stepped in {count(tally.interventions, 'time')}"
    yield "Actions by a person", f"{tally.human_actions:,}", basis

    faults = f"{usage.errors:,} failed, {usage.empty:,} empty, {usage.unparsable:,} unparsable"
    rarer = {"cut off": usage.cut_off, "refused": usage.refusals, "abandoned": usage.abandoned}
    faults += "".join(f", {number:,} {what}" for what, number in rarer.items() if number)
    yield (
        "Model calls",
        f"{usage.calls:,}",
        f"{_against(usage.calls, budget.model_calls)}; {faults}",
    )
    if not usage.calls:
        return
    basis = f"{_against(usage.tokens, budget.tokens)}; {usage.output_tokens:,} of them written"
    yield "Tokens", usage.tokens_in_words(), basis
    yield (
        "Waiting for the model",
        duration(usage.seconds),
        f"{usage.seconds / usage.calls:.2f} s a call",
    )
    unknown = usage.calls if usage.errors == usage.calls else usage.unpriced + usage.abandoned
    yield "Cost", *_cost(usage.known_cost, unknown, _against(usage.known_cost, budget.cost, "$"))


def _models_in_exams(sat: Sequence[Mapping[str, float]]) -> Iterator[tuple[str, str, str]]:
    def total(*keys: str) -> int:
        return round(sum(usage.get(key, 0) for usage in sat for key in keys))

    tokens, early = total("input_tokens", "output_tokens"), total("cut_short", "crashed", "refused")
    counted = count(tokens, "token")
    if total("uncounted", "abandoned"):
        counted = f"at least {counted}" if tokens else "tokens unknown"
    basis = f"{counted}; {count(early, 'attempt')} ended early"
    yield "Model calls in exams", f"{total('model_calls'):,}", basis
    if total("model_calls"):
        known = sum(usage.get("known_cost", 0) for usage in sat)
        yield "Cost of exams", *_cost(known, total("unpriced", "abandoned"), "outside the budget")


def _cost(known: float, unpriced: int, basis: str) -> tuple[str, str]:
    if unpriced:
        return "unknown", f"{count(unpriced, 'call')} had no price; the rest cost ${known:,.4f}"
    return f"${known:,.4f}", basis


def _against(used: float, limit: float | None, unit: str = "") -> str:
    return f"{share(used, limit)} of {unit}{limit:,} budgeted" if limit else "no budget"


def _judging(record: RunRecord) -> Iterator[tuple[str, str, str]]:
    actions, allowed = record.actions, record.declaration.exams.share
    during = cost(each.attempts for each in record.sittings if each.kind == "training")
    basis = f"{share(during, during + actions)} of these and training's; {allowed:.0%} allowed"
    yield "Exam actions during training", f"{during:,}", basis

    after = cost(each.attempts for each in record.sittings if each.kind != "training")
    replayed = sum(skill.replayed for skill in record.skills)
    for name, number in (("Exam actions after it", after), ("Admitting and shortening", replayed)):
        yield name, f"{number:,}", f"{share(number, actions)} on top of the training actions"

    reported = len(record.skills) + record.rejections
    yield "Discoveries that did not replay", f"{record.rejections:,}", f"of {reported:,} reported"
