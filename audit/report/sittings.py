"""The sections of a run's report that describe its sittings."""

from collections import defaultdict
from collections.abc import Iterator

from audit.base.wording import count
from audit.bundle.run_files import chart_file
from audit.exams.controls import PLAYERS
from audit.exams.grades import Grade, number
from audit.exams.reasons import why_not
from audit.exams.results import Sitting
from audit.exams.run_record import RunRecord
from audit.report.markup import (
    Badge,
    Block,
    Code,
    Facts,
    Figure,
    Fold,
    Paragraph,
    Table,
    Text,
)
from audit.report.timeline import Graded, deciding, timeline
from audit.report.wording import skill_name, task_name

_MARKS_A_GROUP = 10


class ExamSections:
    def __init__(self, record: RunRecord, bundled: bool) -> None:
        self.record, self.bundled, self._timeline = record, bundled, timeline(record)

    def over_time(self) -> Iterator[Block]:
        record, graded = self.record, self._timeline
        if not graded:
            yield Paragraph("No sitting was held.")
            return
        if record.whole_episodes:
            yield from self._returns_over_time()
            return
        if record.skills and len(graded) > 1:
            caption = (
                "The policy's passes in each sitting; darker is more. Bold or a dot is competent. "
                "An outline and × mark forgetting: competent before, and not now. Hatching is a "
                "skill that was locked, because its prerequisite was not competent."
            )
            yield Figure(chart_file(record, "exams"), caption, "Passes by skill and sitting")
        rows = [
            (
                f"{each.sitting.number}, {each.sitting.kind}",
                f"{each.sitting.actions:,}",
                f"{sum(grade.competent for grade in each.skills)} of {len(each.skills)}",
                self._forgotten(each),
            )
            for each in graded
        ]
        yield Table(("Sitting", "At action", "Competent", "Forgotten"), rows, [1, 2])

    def _returns_over_time(self) -> Iterator[Block]:
        if len(self._timeline) > 1:
            caption = "The mean return in each sitting, for the policy and for chance."
            yield Figure(chart_file(self.record, "exams"), caption, "Mean return by sitting")
        rows = [
            (
                f"{each.sitting.number}, {each.sitting.kind}",
                f"{each.sitting.actions:,}",
                f"{grade.attempts:,}",
                _mean_return(grade, "policy"),
                _mean_return(grade, "chance"),
            )
            for each in self._timeline
            for grade in each.grades
        ]
        yield Table(
            ("Sitting", "At action", "Episodes", "Mean return", "Chance's"), rows, range(1, 5)
        )

    def _forgotten(self, graded: Graded) -> Text:
        names = [
            skill_name(self.record, g.skill) for g in graded.skills if g.skill in graded.forgotten
        ]
        return (Badge("forgotten", "warn"), "; ".join(names)) if names else "none"

    def controls(self) -> Iterator[Block]:
        last = deciding(self._timeline)
        if last is None or not last.grades:
            return
        exam = self.record.exam(last.sitting.kind, last.sitting.series)
        players = tuple(player.name for player in exam.players)
        which = "The final sitting"
        if exam.kind == "training":
            which = "The last sitting, on which no claim rests"
        to_pass = f", and {exam.pass_mark} to pass" if exam.pass_mark else ""
        yield Paragraph(f"{which}: {count(exam.attempts, 'attempt')} each{to_pass}.")
        if exam.episodes:
            yield from self._episodes(last.grades[0])
            return
        yield Facts([(player.name.capitalize(), player.description) for player in exam.players])
        caption = (
            "Pass rates, with the policy's 95% Wilson interval. The dashed line is the pass mark."
        )
        if any(grade.kind == "chain" for grade in last.grades):
            caption += " A chain runs from power-on to its milestone, with no restore."
        yield Figure(chart_file(self.record, "controls"), caption, "Pass rates of each player")
        policy, *controls = map(str.capitalize, players)
        header = ("Task", policy, "95% interval", *controls, "p", "Standing")
        rows = [self._grade(grade, players) for grade in last.grades]
        yield Table(header, rows, range(1, len(header) - 1))
        beaten = " and ".join(last.grades[0].p_values)
        note = f"p is Fisher's one-sided exact test against {beaten}, with Holm's correction."
        yield Paragraph(note, "aside")
        missed = [(task_name(self.record, grade), why_not(grade)) for grade in last.grades]
        if any(why for _, why in missed):
            yield Fold("Why a task was not earned", [Facts(missed)], open=True)

    def _episodes(self, grade: Grade) -> Iterator[Block]:
        caption = "A dot is one episode's return, and a bar is the mean."
        yield Figure(chart_file(self.record, "controls"), caption, "Returns of each player")
        header = ["Player", "Plays", "Mean return", "Passed", "p"]
        rows = [
            [
                name.capitalize(),
                PLAYERS[name].description,
                _mean_return(grade, name),
                f"{passes}/{grade.attempts}" if grade.pass_mark else "–",
                _p_value(grade.p_values[name]) if name in grade.p_values else "–",
            ]
            for name, passes in grade.passes.items()
        ]
        yield Table(header, rows, range(2, 5))
        measure = "return" if grade.by_return else "rate of success"
        yield Paragraph(
            f"p is for the policy's mean {measure} being above that control's, and is the larger "
            "of a paired and an unpaired one-sided permutation test.",
            "aside",
        )

    def _grade(self, grade: Grade, players: tuple[str, ...]) -> tuple[Text, ...]:
        name = task_name(self.record, grade)
        if not grade.attempts:
            return name, *["–"] * (len(players) + 2), Badge(grade.standing)
        scores = [f"{grade.passes[player]}/{grade.attempts}" for player in players]
        interval = "{:.0f}–{:.0f}%".format(*(100 * bound for bound in grade.interval()))
        badges = [Badge(grade.outcome, "good" if grade.earned else "plain")]
        if grade.needs_no_sight:
            badges.append(Badge("needs no sight", "warn"))
        return name, scores[0], interval, *scores[1:], _p_value(grade.p_value), tuple(badges)

    def attempts(self) -> Iterator[Block]:
        if self.record.whole_episodes:
            if self.bundled and self.record.sittings:
                text = "Each episode's seed, actions, return and length are in the bundle's"
                yield Paragraph((text, Code("attempts.parquet")))
            return
        sat = [each for each in self._timeline if each.sitting.attempts]
        if sat:
            text = "In order, ● is a pass and ○ a failure."
            rest = "Each one's seed and buttons are in the bundle's", Code("attempts.parquet")
            yield Paragraph((text, *rest) if self.bundled else text)
        for each in sat:
            sitting, marks = each.sitting, _marks(each.sitting)
            players = [p.name for p in self.record.exam(sitting.kind, sitting.series).players]
            rows = [
                (
                    task_name(self.record, g),
                    *(marks[g.kind, g.skill, player] for player in players),
                )
                for g in each.grades
                if g.attempts
            ]
            summary = (
                f"Sitting {sitting.number} ({sitting.kind}) at {count(sitting.actions, 'action')}: "
                f"{count(len(sitting.attempts), 'attempt')}"
            )
            table = Table(("Task", *map(str.capitalize, players)), rows)
            yield Fold(summary, [table], open=sitting.kind == "final")


def _mean_return(grade: Grade, player: str) -> str:
    return number(grade.returns[player]) if player in grade.returns else "unknown"


def _p_value(value: float) -> str:
    return f"{value:.3f}" if value >= 0.001 else "<0.001"


def _marks(sitting: Sitting) -> dict[tuple[str, str, str], Text]:
    marks: dict[tuple[str, str, str], str] = defaultdict(str)
    for attempt in sorted(sitting.attempts, key=lambda each: each.number):
        marks[attempt.kind, attempt.skill, attempt.player] += "●" if attempt.counts else "○"
    return {
        key: tuple(Code(row[at : at + _MARKS_A_GROUP]) for at in range(0, len(row), _MARKS_A_GROUP))
        for key, row in marks.items()
    }
