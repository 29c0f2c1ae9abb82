"""Holding a bundle whose hashes agree to its own rows, which is all that a forger cannot fix up."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from audit.base.errors import AuditError
from audit.base.findings import Finding
from audit.base.hashing import sha256
from audit.base.stored import damage, read_stored, refuse_newer
from audit.base.version import VERSION
from audit.base.wording import count
from audit.bundle.accounting import Account, accounting_problems
from audit.bundle.contents import Contents
from audit.bundle.layout import (
    MANIFEST,
    PUBLIC_KEY,
    RUN_TABLES,
    TABLES,
    table_file,
    weights_file,
)
from audit.bundle.manifest import Manifest
from audit.bundle.metrics import read_metrics
from audit.bundle.redaction import WITHHELD, withheld_keys, withheld_kinds
from audit.bundle.rows import Tables, to_records, to_rows
from audit.bundle.tables import Row, read_rows
from audit.exams.run_record import RunRecord, check_stored
from audit.publish.derived import REPORT, REPORTS, derived_files
from audit.verify.levels import FAILED, INCONCLUSIVE, Options, Verification
from audit.verify.record import check_record

_MAX_MODEL_BYTES = 8 << 30


def recompute(result: Verification, path: Path, manifest: Manifest, options: Options) -> None:
    """Every file that the manifest lists is known to be a plain file, with its listed hash."""
    refuse_newer(path / MANIFEST, manifest["report"], REPORT, "report")
    if manifest["report"] not in REPORTS:
        raise damage(path / MANIFEST, "altered", f"no report has version {manifest['report']}")
    for name in map(table_file, TABLES):
        if name not in manifest["files"]:
            raise damage(path / name, "missing", "every bundle has this table")
    tables = {table: read_rows(path, table) for table in TABLES if table != "metrics"}
    with _blaming(path / table_file("runs")):
        contents = _contents(path, manifest, tables)
        for record in contents.records:
            possible = _possible(result, record, options)
            check_record(result, str(path), record, possible, partial(_model, path, manifest))
        if result.levels["intact"].standing == FAILED:
            return  # nothing can be computed from rows that break the rules
        options.on_phase("computing the tables, routes and report again")
        findings = [
            *_check_tables(path, tables, contents),
            *_check_files(result, path, manifest, contents),
        ]
    result.settle("intact", findings)
    result.notes += _notes(contents)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """A forged profile or model can fit its schema and still make the judge raise anything."""
    try:
        yield
    except (AuditError, OSError):
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
        raise damage(path, "malformed", f"it describes no possible run ({reason})") from error


def _contents(path: Path, manifest: Manifest, tables: Tables) -> Contents:
    where = path / table_file("runs")
    if [row["run"] for row in tables["runs"]] != manifest["runs"]:
        raise damage(where, "recount", f"its runs are not those of {MANIFEST}")
    for row in tables["runs"]:
        if problem := check_stored(row["declaration"], row["profile"]):
            raise damage(where, "malformed", f"run {row['run'][:12]}: {problem}")
    return Contents(
        records=to_records(tables),
        metrics=read_metrics(path, manifest["runs"]),
        accounts=[Account(**row) for row in tables["accounting"]],
        decisions=tables["decisions"],
        weights=manifest["weights"],
        signer=manifest["signer"],
    )


def _possible(result: Verification, record: RunRecord, options: Options) -> Options:
    """An environment cannot be made without all of its options."""
    facts = record.profile.gymnasium
    if not (facts and WITHHELD in facts["options"].values()):
        return options
    if options.replay or options.reexamine:
        name = f"{record.declaration.name} seed {record.seed}"
        result.record("replayed", INCONCLUSIVE, f"{name}: an environment option is withheld")
    return replace(options, replay=False, reexamine=False)


def _model(path: Path, manifest: Manifest, digest: str) -> bytes | None:
    if manifest["files"].get(weights_file(digest)) != digest:
        return None
    return read_stored(path / weights_file(digest), _MAX_MODEL_BYTES)


def _check_tables(path: Path, tables: Tables, contents: Contents) -> Iterator[Finding]:
    def finding(table: str, message: str) -> Finding:
        return Finding(str(path / table_file(table)), "recount", message)

    expected = to_rows(contents.records)
    for table in RUN_TABLES:
        if difference := _difference(tables[table], expected[table]):
            yield finding(table, difference)
    for record in contents.records:
        original = record.binding["original_declaration_sha256"]
        if original != record.declaration.sha256 and not withheld_keys(record.declaration):
            yield finding("runs", f"run {record.run[:12]} was bound to another declaration")
        if (record.tally is None) == (record.declaration.agent["kind"] == "live"):
            yield finding("runs", f"run {record.run[:12]} has a tally that does not fit its agent")
        if record.observed_actions < record.actions:
            yield finding("runs", f"run {record.run[:12]} sealed more actions than it played")
    for problem in accounting_problems(contents.accounts, contents.records):
        yield finding("accounting", problem)
    if {row["run"] for row in contents.decisions} - {record.run for record in contents.records}:
        yield finding("decisions", "a decision cites a run that is not in the bundle")


def _difference(stored: list[Row], expected: list[Row]) -> str | None:
    if len(stored) != len(expected):
        return f"it has {count(len(stored), 'row')}, and the evidence gives {len(expected):,}"
    for number, (said, true) in enumerate(zip(stored, expected, strict=True), 1):
        for name in (name for name in said if said[name] != true[name]):
            return (
                f"row {number} has {name} {said[name]!r:.80}; the evidence gives {true[name]!r:.80}"
            )
    return None


def _check_files(
    result: Verification, path: Path, manifest: Manifest, contents: Contents
) -> Iterator[Finding]:
    # matplotlib takes longer to import than a table past the limits takes to refuse.
    from audit.report.charts import draw_charts, renderer

    listed: Mapping[str, str] = manifest["files"]
    drawn = draw_charts(contents)
    stored = {name: read_stored(path / name) if name in listed else b"" for name in drawn}
    # Only the words and figures are fixed by the report's version. A release may draw otherwise.
    alike = (manifest["playaudit"], manifest["charts"]) == (VERSION, renderer())
    trusted = drawn if alike else stored
    if trusted != drawn:
        result.notes.append(
            "the charts were not confirmed: they were drawn by playaudit {} with matplotlib "
            "{matplotlib} on {architecture}, and come out otherwise here. The report's text and "
            "tables were".format(manifest["playaudit"], **manifest["charts"])
        )
    made = trusted | derived_files(contents, trusted, manifest["report"])
    expected = {name: sha256(data) for name, data in made.items()}
    models = {record.model_sha256 for record in contents.records}
    expected |= {weights_file(digest): digest for digest in contents.weights if digest in models}
    checked_before = {*map(table_file, TABLES), *[PUBLIC_KEY] * bool(contents.signer)}
    for name in sorted((listed.keys() | expected.keys()) - checked_before):
        if name not in expected:
            yield Finding(f"{path}/{name}", "unexpected", "the tables give no such file")
        elif name not in listed:
            yield Finding(f"{path}/{name}", "missing", "the tables give this file")
        elif listed[name] != expected[name]:
            yield Finding(f"{path}/{name}", "recount", "it is not what the tables give")


def _notes(contents: Contents) -> Iterator[str]:
    for record in contents.records:
        if keys := withheld_keys(record.declaration):
            name = f"{record.declaration.name} seed {record.seed}"
            what = f"{withheld_kinds(record)} are withheld from its declaration"
            yield f"{name}: {what} ({', '.join(keys)})"
    if absent := sum(not account.published for account in contents.accounts):
        total = len(contents.accounts)
        verb = "is" if absent == 1 else "are"
        yield f"{absent} of {total} runs and declared seeds {verb} not published; see the report"
