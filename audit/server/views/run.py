"""One run as its report tells it: claims, labels, milestones and the grade of every exam."""

import shlex
from pathlib import Path
from typing import Any

from audit.base.files import is_plain_file
from audit.base.wording import sentence
from audit.envs.routes import length
from audit.exams.claims import basis, success, verdict
from audit.exams.controls import PLAYERS
from audit.exams.grades import Grade
from audit.exams.labels import LABELS, labels
from audit.exams.reasons import cautions, mean_beside_threshold, reasons, why_not
from audit.exams.results import Skill
from audit.exams.run_record import RunRecord
from audit.record.folder import RunFolder
from audit.record.history import History
from audit.report.claims import limits, success_rule, task
from audit.report.resources import resources
from audit.report.timeline import Graded, deciding, timeline
from audit.report.wording import task_name
from audit.runner.reopening import how_to_examine
from audit.runner.stopping import NO_POLICY
from audit.server.views.entries import keeps_unsealed
from audit.server.views.heat import has_positions
from audit.server.views.models import ViewModel
from audit.server.views.run_index import title_of

_MAX_LOG = 20_000


class RunClaim(ViewModel):
    name: str
    holds: bool
    why: str
    basis: str
    """`checkable` or `publisher's word`."""


class RunLabel(ViewModel):
    name: str
    phase: str
    """`training` or `exams`."""
    standing: str
    """`supported`, `refuted` or `declared only`."""
    why: str
    basis: str


class RunMilestone(ViewModel):
    key: str
    label: str
    actions: int | None
    """The run's count at its discovery, if it was discovered."""
    sealed: bool
    """False until a checkpoint follows the discovery."""
    recorded: int | None
    """The actions of its skill, as played."""
    shortened: int | None


class RunGrade(ViewModel):
    kind: str
    """`skill`, or `chain` for the way from power-on to the end of the skill."""
    skill: str
    label: str
    standing: str
    attempts: int
    """By each player. 0 means locked."""
    pass_mark: int
    """0 for whole episodes with no rule of success."""
    earned: bool
    why_not: str | None
    competent: bool
    beats_chance: bool
    forgotten: bool
    """It was competent in an earlier sitting."""
    p_value: float
    interval: tuple[float, float]
    """Of the policy's pass rate: Wilson's, at 95%."""
    outcomes: dict[str, list[bool]]
    """For each player, whether each of its attempts counts as a pass."""
    returns: dict[str, list[float | None]]
    """For each player, the return of each attempt. Empty unless they are whole episodes."""
    scores: dict[str, str]
    """What each player is compared by: its passes, or its mean return."""


class RunSitting(ViewModel):
    number: int
    kind: str
    """`training`, `final` or `further`."""
    actions: int
    grades: list[RunGrade]


class RunResource(ViewModel):
    name: str
    amount: str
    basis: str


class RunDetail(ViewModel):
    run: str
    """The hash of its ledger's first line."""
    title: str
    path: str
    """Relative to the folder of runs."""
    overrides: list[tuple[str, Any]]
    forked_from: str | None
    game: str
    has_positions: bool
    status: str
    reason: str | None
    started: str
    actions: int
    """Sealed ones."""
    unsealed_actions: int
    lost_actions: int
    """Those that it played after its last checkpoint, if it is not running."""
    error: str | None
    """Of a run that failed."""
    log: str | None
    """The end of that error's traceback."""
    next_step: str | None
    """How to go on, if it has neither finished nor is running."""
    success: bool | None
    """Whether the declared rule of success is met, if there is one."""
    success_rule: str | None
    mean_return: str | None
    claims: list[RunClaim]
    cautions: list[str]
    """An easier task, looser rules or a second look at the final sitting."""
    players: dict[str, str]
    """What each one plays, by name."""
    limits: list[str]
    """What may not be claimed."""
    labels: list[RunLabel]
    milestones: list[RunMilestone]
    sittings: list[RunSitting]
    deciding: int | None
    """The number of the final sitting or, failing that, of the last."""
    resources: list[RunResource]
    declaration: dict[str, Any]


def detail(folder: RunFolder, root: Path) -> RunDetail:
    alive, history = folder.has_writer(), folder.read_history()
    record = RunRecord.from_history(history, alive)
    work = (
        history.work
        if keeps_unsealed(record.status, record.declaration.agent["kind"])
        else history.sealed
    )
    graded, why, rests_on = timeline(record), reasons(record), basis(record)
    last = deciding(graded)
    return RunDetail(
        run=record.run,
        title=title_of(folder.path, root),
        path=folder.path.relative_to(root).as_posix(),
        overrides=[(each["key"], each["used"]) for each in record.deviations],
        forked_from=_parent(record),
        game=task(record),
        has_positions=has_positions(record.profile),
        status=record.status,
        reason=record.reason,
        started=record.started,
        actions=record.actions,
        unsealed_actions=work.actions - record.actions,
        lost_actions=history.work.actions - work.actions,
        error=_error(folder, history),
        log=_log(folder) if record.status == "failed" else None,
        next_step=_next_step(folder, record),
        success=success(record),
        success_rule=success_rule(record),
        mean_return=mean_beside_threshold(record),
        claims=[
            RunClaim(
                name=name.capitalize(), holds=holds, why=sentence(why[name]), basis=rests_on[name]
            )
            for name, holds in verdict(record).claims.items()
        ],
        cautions=list(map(sentence, cautions(record))),
        players={name: player.description for name, player in PLAYERS.items()},
        limits=list(limits(record)),
        labels=[
            RunLabel(
                name=LABELS[label.key],
                phase=label.phase,
                standing=label.standing,
                why=label.why,
                basis=label.basis,
            )
            for label in labels(record)
        ],
        milestones=_milestones(record, list(map(Skill.from_json, work.skills))),
        sittings=[_sitting(record, sitting) for sitting in graded],
        deciding=last.sitting.number if last else None,
        resources=[RunResource(name=n, amount=a, basis=b) for n, a, b in resources(record)],
        declaration=record.declaration.as_json(),
    )


def _parent(record: RunRecord) -> str | None:
    if not record.parents:
        return None
    parent = record.parents[-1]
    changes = "".join(f"; {each}" for each in parent["differences"][:3])
    return f"run {parent['run'][:12]}, at checkpoint {parent['checkpoint']}{changes}"


def _error(folder: RunFolder, history: History) -> str | None:
    if history.status != "failed":
        return None
    *_, (last, _) = folder.entries(history, "ended")
    return last.get("detail", last["reason"])[:_MAX_LOG]


def _log(folder: RunFolder) -> str | None:
    path = folder.unsealed / "error.log"
    if folder.unsealed.is_symlink() or not is_plain_file(path):
        return None
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _MAX_LOG))
        return file.read(_MAX_LOG).decode(errors="replace")


def _next_step(folder: RunFolder, record: RunRecord) -> str | None:
    if record.status in ("finished", "running"):
        return None
    what = {"dead": "Its process is gone.", "failed": "It failed."}.get(
        record.status, "It stopped."
    )
    if record.reason == NO_POLICY:
        return f"It is trained and not examined: {how_to_examine(folder)}."
    if record.declaration.kind.plays_live:
        return f"{what} To go on, open its turns and press Play."
    if record.declaration.kind.own_loop:
        return f"{what} To resume it from its last checkpoint, run its program again."
    command = f"audit resume {shlex.quote(str(folder.path))}"
    return f"{what} To resume it from its last checkpoint, run `{command}`."


def _milestones(record: RunRecord, skills: list[Skill]) -> list[RunMilestone]:
    """In the order of their discovery, and then the game's other ones."""
    found: dict[str, Skill | None] = {key: skill for skill in skills for key in skill.milestones}
    found |= {key: None for key in record.profile.milestones if key not in found}
    return [
        RunMilestone(
            key=key,
            label=record.profile.milestones[key].label,
            actions=skill.actions if skill else None,
            sealed=key in record.milestones,
            recorded=length(skill.recorded) if skill else None,
            shortened=length(skill.shortened) if skill else None,
        )
        for key, skill in found.items()
    ]


def _sitting(record: RunRecord, graded: Graded) -> RunSitting:
    sitting = graded.sitting
    grades = [_grade(record, graded, grade) for grade in graded.grades]
    return RunSitting(
        number=sitting.number, kind=sitting.kind, actions=sitting.actions, grades=grades
    )


def _grade(record: RunRecord, graded: Graded, grade: Grade) -> RunGrade:
    outcomes: dict[str, list[bool]] = {}
    returns: dict[str, list[float | None]] = {}
    for attempt in sorted(graded.sitting.attempts, key=lambda attempt: attempt.number):
        if (attempt.kind, attempt.skill) == (grade.kind, grade.skill):
            outcomes.setdefault(attempt.player, []).append(attempt.counts)
            if grade.returns:
                returns.setdefault(attempt.player, []).append(attempt.total)
    return RunGrade(
        kind=grade.kind,
        skill=grade.skill,
        label=task_name(record, grade),
        standing=grade.standing,
        attempts=grade.attempts,
        pass_mark=grade.pass_mark,
        competent=grade.competent,
        beats_chance=grade.beats_chance,
        forgotten=grade.kind == "skill" and grade.skill in graded.forgotten,
        p_value=grade.p_value,
        interval=grade.interval(),
        outcomes=outcomes,
        returns=returns,
        scores={player: grade.score(player) for player in outcomes},
        earned=grade.earned,
        why_not=why_not(grade),
    )
