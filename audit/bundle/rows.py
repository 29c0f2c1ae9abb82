"""From records to the rows of a bundle's tables, and back.

Going back reads only what a run recorded. Claims, grades, labels and counts are never read: they
are computed again, and compared.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from typing import Any

from audit.bundle.layout import RUN_TABLES, Row, Tables, columns_of
from audit.bundle.run_files import route_file
from audit.declare.declaration import WITHHELD, Declaration
from audit.envs.routes import length
from audit.envs.specs import read_spec
from audit.exams.claims import basis, success, verdict
from audit.exams.controls import PLAYERS
from audit.exams.labels import labels
from audit.exams.reasons import reasons
from audit.exams.results import Sitting, Skill, read_sittings
from audit.exams.run_record import RunRecord
from audit.record.usage import Tally


def to_rows(records: Iterable[RunRecord]) -> dict[str, list[Row]]:
    """Each of `RUN_TABLES`, cut down to the columns that its schema allows."""
    tables: dict[str, list[Row]] = {table: [] for table in RUN_TABLES}
    for record in records:
        for table, row in _rows(record):
            row["run"] = record.run
            tables[table].append({name: row[name] for name in columns_of(table)})
    return tables


def to_records(tables: Tables) -> list[RunRecord]:
    """Rows that belong to no run or sitting are passed over, so `to_rows` will not give them."""
    attempts, sittings, skills = defaultdict(list), defaultdict(list), defaultdict(list)
    for row in tables["attempts"]:
        attempts[row["run"], row["sitting"]].append(row)
    for row in tables["sittings"]:
        own = {"number": row["sitting"], "attempts": attempts[row["run"], row["sitting"]]}
        sittings[row["run"]].append(row | own)
    for row in tables["skills"]:
        skills[row["run"]].append(Skill.from_json(row))
    records = []
    for row in tables["runs"]:
        values: Row = row | {
            "declaration": Declaration.from_json(row["declaration"]),
            "profile": read_spec(row["profile"]),
            "deviations": tuple(row["deviations"]),
            "parents": tuple(row["parents"]),
            "final_starts": tuple(row["final_starts"]),
            "tally": row["tally"] and Tally.from_json(row["tally"]),
            "skills": tuple(skills[row["run"]]),
            "sittings": read_sittings(sittings[row["run"]]),
        }
        names = (field.name for field in fields(RunRecord) if field.init)
        records.append(RunRecord(**{name: values[name] for name in names}))
    return records


def withheld_keys(declaration: Declaration) -> list[str]:
    """The dotted keys of a published declaration whose values are withheld."""

    def search(key: str, value: Any) -> Iterator[str]:
        if isinstance(value, dict):
            for name, inner in value.items():
                yield from search(f"{key}.{name}", inner)
        elif isinstance(value, list):
            for inner in value:
                yield from search(key, inner)
        elif value == WITHHELD:
            yield key[1:]

    return list(dict.fromkeys(search("", declaration.as_json())))


def _rows(record: RunRecord) -> Iterator[tuple[str, Row]]:
    yield "runs", _run(record)
    yield from _discoveries(record)
    for sitting in record.sittings:
        yield from _exams(record, sitting)
    for label in labels(record):
        yield "labels", vars(label) | {"label": label.key}


def _run(record: RunRecord) -> Row:
    found, declaration = verdict(record), record.declaration
    return {
        **vars(record),
        **found.claims,
        "experiment": declaration.name,
        "game": record.profile.name,
        "agent": declaration.agent["kind"],
        "success": success(record),
        "discovered": len(found.discovered),
        "retained": len(found.retained),
        "composed": len(found.composed),
        "needed_no_sight": len(found.needed_no_sight),
        "mean_return": record.mean_return,
        "basis": basis(record),
        "reasons": reasons(record),
        "final_starts": list(record.final_starts),
        "withheld": withheld_keys(declaration),
        "declaration": declaration.as_json(),
        "profile": record.profile.as_json(),
        "deviations": list(record.deviations),
        "parents": list(record.parents),
        "tally": record.tally and asdict(record.tally),
    }


def _discoveries(record: RunRecord) -> Iterator[tuple[str, Row]]:
    retained = verdict(record).retained
    for index, skill in enumerate(record.skills):
        yield "skills", vars(skill) | {"skill": skill.key, "milestones": list(skill.milestones)}
        shared = {
            "skill": skill.key,
            "actions": skill.actions,
            "steps": length(skill.start) + length(skill.recorded),
            "retained": skill.key in retained,
            "route": route_file(record, index),
        }
        for key in skill.milestones:
            label = record.profile.milestones[key].label
            yield "milestones", shared | {"milestone": key, "label": label}


def _exams(record: RunRecord, sitting: Sitting) -> Iterator[tuple[str, Row]]:
    place = {"sitting": sitting.number}
    yield "sittings", vars(sitting) | place
    for attempt in sitting.attempts:
        steps = length(attempt.steps)
        measures = {"actions": steps, "length": steps, "return": attempt.total}
        yield "attempts", vars(attempt) | place | measures
    for grade in record.grades(sitting):
        passes = {player: grade.passes.get(player) for player in PLAYERS}
        marks = {
            "competent": grade.competent,
            "beats_chance": grade.beats_chance,
            "earned": grade.earned,
        }
        yield "grades", vars(grade) | place | passes | marks
