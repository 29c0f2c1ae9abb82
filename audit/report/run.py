"""The sections of a report that describe one run."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from audit.base.wording import count
from audit.bundle.layout import ROUTES
from audit.bundle.rows import withheld_keys
from audit.bundle.run_files import chart_file, run_slug
from audit.envs.routes import length
from audit.exams.claims import success, verdict
from audit.exams.grades import Grade
from audit.exams.labels import LABELS, SUPPORTED, labels
from audit.exams.results import Sitting
from audit.exams.run_record import RunRecord
from audit.report.claims import limits, verdicts
from audit.report.curves import Metrics
from audit.report.markup import (
    Badge,
    Block,
    Bullets,
    Code,
    Facts,
    Figure,
    Fold,
    Heading,
    Paragraph,
    Table,
    Text,
)
from audit.report.resources import resources
from audit.report.timeline import Graded, deciding, timeline
from audit.report.wording import skill_name, task_name, withheld_kinds

_MARKS_A_GROUP = 10


@dataclass
class RunReport:
    record: RunRecord
    metrics: Metrics
    head: str | None
    """The hash of its ledger's last line."""
    level: int
    """Of its sections' headings."""
    bundled: bool
    """Whether there is a bundle, with routes and tables to point to."""

    def blocks(self) -> Iterator[Block]:
        yield from self._lead()
        for title, section in (
            ("What may not be claimed", self._limits),
            ("Identity", self._identity),
            ("Information boundary", self._boundary),
            ("Deviations", self._deviations),
            ("Resources", self._resources),
            ("Discovery timeline", self._discovery),
            ("Exams over time", self._exams),
            ("Policy against its controls", self._controls),
            ("Every attempt", self._attempts),
            ("Training metrics", self._metrics),
        ):
            if blocks := list(section()):
                yield from (Heading(self.level, title), *blocks)

    @cached_property
    def _declared(self) -> dict[str, Any]:
        return self.record.declaration.as_json()

    @cached_property
    def _timeline(self) -> list[Graded]:
        return timeline(self.record)

    def _lead(self) -> Iterator[Block]:
        record, declared = self.record, self._declared
        status = Badge(record.status, "plain" if record.status == "finished" else "warn")
        why = f" ({record.reason})" if record.reason else ""
        met = Badge("met", "good") if success(record) else Badge("not met", "warn")
        rule = declared.get("success")
        yield Paragraph(declared["question"], "question")
        yield verdicts(record)
        yield Facts(
            [
                ("Status", (status, f"after {count(record.actions, 'action')}{why}")),
                ("Success rule", (met, self._rule(rule)) if rule else None),
                ("Hypothesis", declared.get("hypothesis")),
                ("Would refute it", declared.get("would_change_mind")),
            ]
        )

    @staticmethod
    def _rule(rule: Mapping[str, Any]) -> str:
        needs = list(rule.get("claims", ()))
        if "milestone" in rule:
            needs.append(f"the milestone {rule['milestone']}")
        if "skills" in rule:
            needs.append(count(rule["skills"], "retained skill"))
        return f"needs {', '.join(needs) or 'nothing'}"

    def _limits(self) -> Iterator[Block]:
        yield Bullets(list(limits(self.record)), "limits")

    def _identity(self) -> Iterator[Block]:
        record, binding, profile = self.record, self.record.binding, self.record.profile
        agent, source = dict(record.declaration.agent), binding["source"]
        kind, card = agent.pop("kind"), self._declared.get("card", {})
        custom = "game" in withheld_keys(record.declaration)
        rules = record.declaration.exams
        mark = f"{rules.pass_mark} of {rules.attempts} to pass, doubled in the final sitting"
        changes = ", with uncommitted changes" if source["dirty"] else ""
        yield Facts(
            [
                (
                    "Game",
                    f"{profile.title}, by the author's own profile" if custom else profile.title,
                ),
                ("Agent", f"{kind}, with {_settings(agent)}" if agent else kind),
                *((f"Agent's {key}", card[key]) for key in sorted(card)),
                ("Seed and variant", f"seed {record.seed}, {record.variant}"),
                ("Started", record.started.replace("T", " ").replace("+00:00", " UTC")),
                ("Exam rules", f"version {record.rules}; {mark}"),
                ("Emulator", _settings(binding["emulator"])),
                ("Libraries", _settings(binding["libraries"])),
                ("Platform", _settings(binding["platform"])),
                ("Git commit", source["commit"] and source["commit"][:12] + changes),
            ]
        )
        hashes = {
            "Run": record.run,
            "Ledger's last line": self.head,
            "Declaration": binding["original_declaration_sha256"],
            profile.identity_name: binding["rom_sha256"],
            "Game profile": binding["profile_sha256"],
            "Source": source["sha256"],
            "First model": record.first_model_sha256,
            "Last model": record.model_sha256,
            "Optimizer": record.optimizer_sha256,
        }
        pairs = [(name, Code(digest)) for name, digest in hashes.items() if digest]
        yield Fold(f"SHA-256 hashes of run {record.run[:12]}", [Facts(pairs)])

    def _boundary(self) -> Iterator[Block]:
        declaration = self.record.declaration
        yield Facts(
            [
                ("The actor sees", _words(declaration.sees) or "nothing"),
                ("Assistance", _words(declaration.assistance) or "none"),
                ("Reward", str(declaration.own_reward or _settings(declaration.reward) or "none")),
                ("The referee", "grades and rewards, and never picks, replaces or masks a button"),
            ]
        )
        cells: dict[tuple[str, str], Text] = defaultdict(lambda: "no exams")
        for label in labels(self.record):
            badge = Badge(label.standing, "good" if label.standing == SUPPORTED else "warn")
            cells[label.key, label.phase] = (badge, label.why) if label.why else badge
        rows = [
            (name.capitalize(), cells[key, "training"], cells[key, "exams"])
            for key, name in LABELS.items()
        ]
        yield Table(("Label", "In training", "In exams"), rows)

    def _deviations(self) -> Iterator[Block]:
        record = self.record
        was = "was" if record.committed else "was not"
        text = f"The declaration {was} committed to git, unchanged, before the run."
        yield Paragraph(text if record.deviations else f"{text} No setting was overridden.")
        if record.deviations:
            rows = [(d["key"], _value(d["declared"]), _value(d["used"])) for d in record.deviations]
            yield Table(("Setting", "Declared", "Used"), rows)
        for parent in record.parents:
            origin = f"at its checkpoint {parent['checkpoint']}"
            changes = ", with these differences:" if parent["differences"] else "."
            yield Paragraph(("Forked from run", Code(parent["run"][:12]), origin + changes))
            if parent["differences"]:
                yield Bullets(parent["differences"])
        if keys := withheld_keys(record.declaration):
            yield Paragraph(
                f"{withheld_kinds(record).capitalize()} are withheld from: {', '.join(keys)}.",
                "aside",
            )

    def _resources(self) -> Iterator[Block]:
        yield Table(("Resource", "Used", "Against"), list(resources(self.record)), numeric=[1])

    def _discovery(self) -> Iterator[Block]:
        record = self.record
        if not record.skills:
            yield Paragraph("No milestone was discovered.")
            return
        start = record.profile.origin
        caption = f"When each milestone was first reached by a route that replays from {start}."
        yield Figure(chart_file(record, "discovery"), caption)
        retained = verdict(record).retained
        rows = [
            (
                " + ".join(skill_name(record, key) for key in skill.milestones),
                f"{skill.actions:,}",
                f"{length(skill.recorded):,}",
                f"{length(skill.shortened):,}",
                Badge("yes", "good") if skill.key in retained else Badge("no"),
            )
            for skill in record.skills
        ]
        yield Table(("Milestone", "At action", "Steps", "Shortened", "Retained"), rows, [1, 2, 3])
        tiers = _words(record.profile.tiers_reached(record.milestones)) or "none"
        text = f"Tiers reached: {tiers}. Steps count from the milestone before."
        routes = "The routes are in the bundle's", Code(f"{ROUTES}/{run_slug(record)}/")
        yield Paragraph((text, *routes) if self.bundled else text, "aside")

    def _exams(self) -> Iterator[Block]:
        record, graded = self.record, self._timeline
        if not graded:
            yield Paragraph("No sitting was held.")
            return
        if record.skills and len(graded) > 1:
            caption = (
                "The policy's passes in each sitting; darker is more. Bold or a dot is competent. "
                "An outline and × mark forgetting: competent before, and not now. Hatching is a "
                "skill that was locked, because its prerequisite was not competent."
            )
            yield Figure(chart_file(record, "exams"), caption)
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

    def _forgotten(self, graded: Graded) -> Text:
        names = [
            skill_name(self.record, g.skill) for g in graded.skills if g.skill in graded.forgotten
        ]
        return (Badge("forgotten", "warn"), "; ".join(names)) if names else "none"

    def _controls(self) -> Iterator[Block]:
        last = deciding(self._timeline)
        if last is None or not last.grades:
            return
        exam = self.record.exam(last.sitting.kind, last.sitting.series)
        players = tuple(player.name for player in exam.players)
        which = "The final sitting"
        if exam.kind == "training":
            which = "The last sitting, on which no claim rests"
        yield Paragraph(
            f"{which}: {count(exam.attempts, 'attempt')} each, and {exam.pass_mark} to pass."
        )
        yield Facts([(player.name.capitalize(), player.description) for player in exam.players])
        caption = (
            "Pass rates, with the policy's 95% Wilson interval. The dashed line is the pass mark."
        )
        if any(grade.kind == "chain" for grade in last.grades):
            caption += " A chain runs from power-on to its milestone, with no restore."
        yield Figure(chart_file(self.record, "controls"), caption)
        policy, *controls = map(str.capitalize, players)
        header = ("Task", policy, "95% interval", *controls, "p", "Standing")
        rows = [self._grade(grade, players) for grade in last.grades]
        yield Table(header, rows, range(1, len(header) - 1), wide=True)
        note = "p is Fisher's one-sided exact test against chance, with Holm's correction."
        yield Paragraph(note, "aside")

    def _grade(self, grade: Grade, players: tuple[str, ...]) -> tuple[Text, ...]:
        name = task_name(self.record, grade)
        if not grade.attempts:
            return name, *["–"] * (len(players) + 2), Badge(grade.standing)
        scores = [f"{grade.passes[player]}/{grade.attempts}" for player in players]
        interval = "{:.0f}–{:.0f}%".format(*(100 * bound for bound in grade.interval()))
        p_value = f"{grade.p_value:.3f}" if grade.p_value >= 0.001 else "<0.001"
        words = "beats chance" if grade.earned else "trivial" if grade.trivial else grade.standing
        badges = [Badge(words, "good" if grade.earned else "plain")]
        if grade.needs_no_sight:
            badges.append(Badge("needs no sight", "warn"))
        return name, scores[0], interval, *scores[1:], p_value, tuple(badges)

    def _attempts(self) -> Iterator[Block]:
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
            table = Table(("Task", *map(str.capitalize, players)), rows, wide=True)
            yield Fold(summary, [table], open=sitting.kind == "final")

    def _metrics(self) -> Iterator[Block]:
        metrics = self.metrics
        if not metrics.curves:
            return
        caption = "The mean, and the range around it. What was logged in training proves no claim."
        yield Figure(chart_file(self.record, "metrics"), caption)
        rows = [
            (
                name,
                f"{curve.points:,}",
                f"{curve.not_finite:,}",
                *(f"{value:.4g}" for value in (*curve.extremes, curve.last)),
            )
            for name, curve in sorted(metrics.curves.items())
        ]
        table = Table(
            ("Metric", "Points", "Not finite", "Least", "Most", "Last"), rows, range(1, 6)
        )
        drawn = sum(curve.points for curve in metrics.curves.values())
        summary = (
            f"{count(metrics.points, 'point')} logged, {metrics.sealed:,} sealed, {drawn:,} drawn"
        )
        yield Fold(summary, [table])


def _marks(sitting: Sitting) -> dict[tuple[str, str, str], Text]:
    marks: dict[tuple[str, str, str], str] = defaultdict(str)
    for attempt in sorted(sitting.attempts, key=lambda each: each.number):
        marks[attempt.kind, attempt.skill, attempt.player] += "●" if attempt.counts else "○"
    return {
        key: tuple(Code(row[at : at + _MARKS_A_GROUP]) for at in range(0, len(row), _MARKS_A_GROUP))
        for key, row in marks.items()
    }


def _words(keys: Sequence[str]) -> str:
    return ", ".join(key.replace("_", " ") for key in keys)


def _settings(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} {_value(values[key])}" for key in sorted(values))


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if value is None or isinstance(value, str):
        return "not set" if value is None else value
    return json.dumps(value, sort_keys=True)
