"""The sections of a report that describe one run."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from audit.base.wording import count, listed, sentence
from audit.bundle.layout import ROUTES
from audit.bundle.rows import withheld_keys
from audit.bundle.run_files import chart_file, run_slug
from audit.declare.design import promised_seeds
from audit.envs.routes import length
from audit.exams.claims import success, verdict
from audit.exams.labels import LABELS, SUPPORTED, labels
from audit.exams.reasons import cautions, mean_beside_threshold
from audit.exams.run_record import RunRecord
from audit.report.claims import limits, success_rule, task, training_reward, verdicts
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
from audit.report.sittings import ExamSections
from audit.report.wording import skill_name
from audit.tracker.curves import Metrics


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

    def sections(self) -> Iterator[Block]:
        exams = ExamSections(self.record, self.bundled)
        for title, section in (
            ("What may not be claimed", self._limits),
            ("Identity", self._identity),
            ("Information boundary", self._boundary),
            ("Deviations", self._deviations),
            ("Resources", self._resources),
            ("Discovery timeline", self._discovery),
            ("Exams over time", exams.over_time),
            ("Policy against its controls", exams.controls),
            ("Every attempt", exams.attempts),
            ("Training metrics", self._metrics),
        ):
            if blocks := list(section()):
                yield from (Heading(self.level, title), *blocks)

    @cached_property
    def _declared(self) -> dict[str, Any]:
        return self.record.declaration.as_json()

    def lead(self) -> Iterator[Block]:
        record, declared = self.record, self._declared
        status = Badge(record.status, "plain" if record.status == "finished" else "warn")
        why = f" ({record.reason})" if record.reason else ""
        met = Badge("met", "good") if success(record) else Badge("not met", "warn")
        rule, seeds = success_rule(record), promised_seeds(declared)
        promised = f"{len(seeds):,} declared; " if seeds else ""
        yield Paragraph(declared["question"], "question")
        yield verdicts(record)
        for caution in cautions(record):
            yield Paragraph((Badge("caution", "warn"), sentence(caution)))
        yield Facts(
            [
                ("Task", task(record)),
                ("Mean return", mean_beside_threshold(record)),
                ("Success rule", (met, rule) if rule and "success" in declared else rule or "none"),
                ("Reward in training", training_reward(record)),
                ("Seeds", f"{promised}this run is seed {record.seed}"),
                ("Status", (status, f"after {count(record.actions, 'action')}{why}")),
                ("Hypothesis", declared.get("hypothesis")),
                ("Would refute it", declared.get("would_change_mind")),
            ]
        )

    def _limits(self) -> Iterator[Block]:
        yield Bullets(list(limits(self.record)), "limits")

    def _identity(self) -> Iterator[Block]:
        record, binding, profile = self.record, self.record.binding, self.record.profile
        agent, source = dict(record.declaration.agent), binding["source"]
        kind, card = agent.pop("kind"), self._declared.get("card", {})
        exam = record.exam("final")
        mark = f"{count(exam.attempts, 'attempt')} in the final sitting"
        if exam.pass_mark:
            mark += f", and {exam.pass_mark} to pass"
        changes = ", with uncommitted changes" if source["dirty"] else ""
        yield Facts(
            [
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
                ("The referee", "grades and rewards, and never picks, replaces or masks a button"),
            ]
        )
        cells: dict[tuple[str, str], Text] = defaultdict(lambda: "no exams")
        for label in labels(self.record):
            badge = Badge(label.standing, "good" if label.standing == SUPPORTED else "warn")
            words = f"{label.why}; {label.basis}" if label.why else label.basis
            cells[label.key, label.phase] = badge, words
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
                f"Withheld as private: {', '.join(keys)}.",
                "aside",
            )

    def _resources(self) -> Iterator[Block]:
        yield Table(("Resource", "Used", "Against"), list(resources(self.record)), numeric=[1])

    def _discovery(self) -> Iterator[Block]:
        record = self.record
        if record.whole_episodes:
            if record.skills:
                actions = count(record.skills[0].actions, "action")
                yield Paragraph(f"An episode first met the rule of success after {actions}.")
            return
        if not record.skills:
            yield Paragraph("No milestone was discovered.")
            return
        start = record.profile.origin
        caption = f"When each milestone was first reached by a route that replays from {start}."
        yield Figure(chart_file(record, "discovery"), caption, "Milestones by training actions")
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

    def _metrics(self) -> Iterator[Block]:
        metrics = self.metrics
        if not metrics.curves:
            return
        caption = "The mean, and the range around it. What was logged in training proves no claim."
        yield Figure(
            chart_file(self.record, "metrics"), caption, f"Curves of {listed(metrics.curves)}"
        )
        rows = [
            (
                name,
                f"{curve.points:,}",
                f"{curve.not_finite:,}",
                *(f"{value:.6g}" for value in (*curve.extremes, curve.last)),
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
