"""From dossiers to the rows of a bundle's tables, and back.

Going back reads only what a run recorded. Claims, grades, labels and counts are never read: they
are computed again, and compared.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, fields

from audit.declare.declaration import Declaration
from audit.evidence.bundle.layout import RUN_TABLES
from audit.evidence.bundle.redaction import withheld_keys
from audit.evidence.bundle.routes import route_file
from audit.evidence.bundle.tables import Row, columns_of
from audit.games.profile import Profile
from audit.games.steps import length
from audit.judge.claims import success, verdict
from audit.judge.dossier import Dossier
from audit.judge.labels import labels
from audit.judge.results import PLAYERS, Sitting, Skill, read_sittings
from audit.record.usage import Tally

Tables = Mapping[str, list[Row]]


def to_rows(dossiers: Iterable[Dossier]) -> dict[str, list[Row]]:
    """Each of `RUN_TABLES`, cut down to the columns that its schema allows."""
    tables: dict[str, list[Row]] = {table: [] for table in RUN_TABLES}
    for dossier in dossiers:
        for table, row in _rows(dossier):
            row["run"] = dossier.run
            tables[table].append({name: row[name] for name in columns_of(table)})
    return tables


def to_dossiers(tables: Tables) -> list[Dossier]:
    """Rows that belong to no run or sitting are passed over, so `to_rows` will not give them."""
    attempts, sittings, skills = defaultdict(list), defaultdict(list), defaultdict(list)
    for row in tables["attempts"]:
        attempts[row["run"], row["sitting"]].append(row)
    for row in tables["sittings"]:
        own = {"number": row["sitting"], "attempts": attempts[row["run"], row["sitting"]]}
        sittings[row["run"]].append(row | own)
    for row in tables["skills"]:
        skills[row["run"]].append(Skill.from_json(row))
    dossiers = []
    for row in tables["runs"]:
        values: Row = row | {
            "declaration": Declaration.from_json(row["declaration"]),
            "profile": Profile.from_json(row["profile"]),
            "deviations": tuple(row["deviations"]),
            "parents": tuple(row["parents"]),
            "tally": row["tally"] and Tally.from_json(row["tally"]),
            "skills": tuple(skills[row["run"]]),
            "sittings": read_sittings(sittings[row["run"]]),
        }
        dossiers.append(Dossier(**{field.name: values[field.name] for field in fields(Dossier)}))
    return dossiers


def _rows(dossier: Dossier) -> Iterator[tuple[str, Row]]:
    yield "runs", _run(dossier)
    yield from _discoveries(dossier)
    for sitting in dossier.sittings:
        yield from _exams(dossier, sitting)
    for label in labels(dossier):
        yield "labels", vars(label) | {"label": label.key}


def _run(dossier: Dossier) -> Row:
    found, declaration = verdict(dossier), dossier.declaration
    return {
        **vars(dossier),
        **found.claims,
        "experiment": declaration.name,
        "game": dossier.profile.name,
        "agent": declaration.agent["kind"],
        "success": success(dossier),
        "discovered": len(found.discovered),
        "retained": len(found.retained),
        "composed": len(found.composed),
        "withheld": withheld_keys(declaration),
        "declaration": declaration.as_json(),
        "profile": dossier.profile.as_json(),
        "deviations": list(dossier.deviations),
        "parents": list(dossier.parents),
        "tally": dossier.tally and asdict(dossier.tally),
    }


def _discoveries(dossier: Dossier) -> Iterator[tuple[str, Row]]:
    retained = verdict(dossier).retained
    for index, skill in enumerate(dossier.skills):
        yield "skills", vars(skill) | {"skill": skill.key, "milestones": list(skill.milestones)}
        shared = {
            "skill": skill.key,
            "actions": skill.actions,
            "steps": length(skill.start) + length(skill.recorded),
            "retained": skill.key in retained,
            "route": route_file(dossier, index),
        }
        for key in skill.milestones:
            label = dossier.profile.milestones[key].label
            yield "milestones", shared | {"milestone": key, "label": label}


def _exams(dossier: Dossier, sitting: Sitting) -> Iterator[tuple[str, Row]]:
    place = {"sitting": sitting.number}
    yield "sittings", vars(sitting) | place
    for attempt in sitting.attempts:
        yield "attempts", vars(attempt) | place | {"actions": length(attempt.steps)}
    for grade in dossier.grades(sitting):
        passes = {player: grade.passes.get(player) for player in PLAYERS}
        marks = {
            "competent": grade.competent,
            "beats_chance": grade.beats_chance,
            "needs_no_sight": grade.needs_no_sight,
        }
        yield "grades", vars(grade) | place | passes | marks
