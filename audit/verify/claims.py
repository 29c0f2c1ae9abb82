"""Holding a bundle to its own rows, which is all that a forger who mends the hashes cannot fix up.

Tables and the manifest go in, and findings come out. No file is read here, and each finding names
one by its place in the bundle. Where the runs pass their recount and nothing is found:

- The runs are those that the manifest names, each bound to the declaration that it shows.
- Every claim, count, grade, milestone and label's standing is what the recorded rows give, and no
  row belongs to nothing.
- The accounting covers every published run and every declared seed.
- Each route file holds its route, after comments.
- There is no other file than those that the format has for these runs.

Nothing is shown of logged media, or of the views: the pages, the charts, the routes' comments and
the labels' reasons.
"""

import re
from collections.abc import Iterator, Sequence

from audit.base.findings import Finding
from audit.base.hashing import sha256
from audit.base.wording import count
from audit.bundle.accounting import Account, missing_accounts
from audit.bundle.layout import (
    ATTRIBUTES,
    ATTRIBUTES_TEXT,
    HTML,
    MANIFEST,
    MARKDOWN,
    MEDIA,
    PUBLIC_KEY,
    RUN_TABLES,
    TABLES,
    Row,
    Tables,
    policy_file,
    table_file,
    weights_file,
)
from audit.bundle.manifest import Manifest
from audit.bundle.rows import to_rows, withheld_keys
from audit.bundle.run_files import (
    ACROSS_GAMES,
    COMPARISON_CHARTS,
    RUN_CHARTS,
    RouteFile,
    chart_file,
    comparison_chart_file,
    route_files,
    run_slug,
)
from audit.declare.design import design_sha256
from audit.exams.run_record import RunRecord, check_stored

MAX_COMMENT_BYTES = 1 << 16
"""Of one route file."""

_MEDIA_FILE = re.compile(r"index\.json|[0-9a-f]{64}\.(png|gif|webp|mp4|webm|json|txt)")
_NOT_RECOUNTED = {"labels": {"why"}, "runs": {"reasons", "tally"}}
"""By table, the columns that are views, and the tally. That is read from its own cell, in which
an earlier version stored fewer counts."""


def check_runs(manifest: Manifest, tables: Tables) -> Iterator[Finding]:
    """Why the rows cannot be made into the manifest's runs. It comes before every other check."""
    if [row["run"] for row in tables["runs"]] != manifest["runs"]:
        yield _recount("runs", f"its runs are not those of {MANIFEST}")
    for row in tables["runs"]:
        if problem := check_stored(row["declaration"], row["profile"]):
            yield Finding(table_file("runs"), "malformed", f"run {row['run'][:12]}: {problem}")


def check_tables(tables: Tables, records: Sequence[RunRecord]) -> Iterator[Finding]:
    """Each way in which the tables say something else than the records that they hold give."""
    expected = to_rows(records)
    for table in RUN_TABLES:
        if difference := _difference(table, tables[table], expected[table]):
            yield _recount(table, difference)
    for record in records:
        run = f"run {record.run[:12]}"
        original = record.binding["original_declaration_sha256"]
        if original != record.declaration.sha256 and not withheld_keys(record.declaration):
            yield _recount("runs", f"{run} was bound to another declaration")
        design = design_sha256(record.declaration.as_json())
        whole = set(withheld_keys(record.declaration)) <= {"source"}
        if whole and record.binding.get("design_sha256", design) != design:
            yield _recount("runs", f"{run} names another design than its declaration's")
        if (record.tally is None) == record.declaration.kind.plays_live:
            yield _recount("runs", f"{run} has a tally that does not fit its agent")
        if record.observed_actions < record.actions:
            yield _recount("runs", f"{run} sealed more actions than it played")
    for problem in _accounting_problems([Account(**row) for row in tables["accounting"]], records):
        yield _recount("accounting", problem)
    if {row["run"] for row in tables["decisions"]} - {record.run for record in records}:
        yield _recount("decisions", "a decision cites a run that is not in the bundle")


def check_listing(manifest: Manifest, records: Sequence[RunRecord]) -> Iterator[Finding]:
    """Each file that the manifest lacks, should not list, or lists with the wrong hash."""
    listed = manifest["files"]
    models = {model for record in records for model in record.models}
    promised = {model for record in records if record.weights for model in record.models}
    digests = {
        weights_file(model): model for model in promised.union(models & {*manifest["weights"]})
    }
    for record in records:
        digests |= {policy_file(each): each for each in record.policy_files if record.weights}
    digests[ATTRIBUTES] = sha256(ATTRIBUTES_TEXT)
    required = {*digests, *map(table_file, TABLES), MARKDOWN, HTML}
    if manifest["signer"]:
        required.add(PUBLIC_KEY)
    optional = {comparison_chart_file(ACROSS_GAMES, chart) for chart in COMPARISON_CHARTS}
    for record in records:
        required.update(file.name for file in route_files(record))
        optional.update(chart_file(record, chart) for chart in RUN_CHARTS)
        game = record.profile.sha256
        optional.update(comparison_chart_file(game, chart) for chart in COMPARISON_CHARTS)
    folders = {f"{MEDIA}/{run_slug(record)}" for record in records}
    for name in listed:
        folder, _, file = name.rpartition("/")
        if folder in folders and _MEDIA_FILE.fullmatch(file):
            optional.add(name)
    for name in sorted(listed.keys() - required - optional):
        yield Finding(name, "unexpected", "the tables give no such file")
    for name in sorted(required):
        if name not in listed:
            yield Finding(name, "missing", "the tables give this file")
        elif name in digests and listed[name] != digests[name]:
            yield Finding(name, "recount", "it is not what the tables give")


def check_route(file: RouteFile, data: bytes) -> Iterator[Finding]:
    """A comment is printable, so that no reader can take a part of it for a line of the route."""
    *comments, rest = data.removesuffix(file.body).decode(errors="surrogateescape").split("\n")
    only_comments = not rest and all(line[:1] == "#" and line.isprintable() for line in comments)
    if not (data.endswith(file.body) and only_comments):
        yield Finding(file.name, "recount", "it is not the route that the tables give")


def _difference(table: str, stored: list[Row], expected: list[Row]) -> str | None:
    if len(stored) != len(expected):
        return f"it has {count(len(stored), 'row')}, and the evidence gives {len(expected):,}"
    passed_over = _NOT_RECOUNTED.get(table, ())
    for number, (said, true) in enumerate(zip(stored, expected, strict=True), 1):
        for name, cell in said.items():
            if cell != true[name] and name not in passed_over:
                return (
                    f"row {number} has {name} {cell!r:.80}; the evidence gives {true[name]!r:.80}"
                )
    return None


def _accounting_problems(accounts: Sequence[Account], records: Sequence[RunRecord]) -> list[str]:
    """Each way in which a bundle's accounting fails to cover its own runs and their seeds."""
    listed = [account for account in accounts if account.published]
    by_run = {account.run: account for account in listed}
    if len(listed) != len(records) or by_run.keys() != {record.run for record in records}:
        return ["the runs that it calls published are not those of the bundle"]
    problems = []
    for record in records:
        own, name = by_run[record.run], record.declaration.name
        told = own.experiment, own.variant, own.seed, own.status, own.reason
        if told != (name, record.variant, record.seed, record.status, record.reason):
            problems.append(f"it misdescribes run {record.run[:12]}")
    promises = [(by_run[record.run], record.declaration.as_json()) for record in records]
    return problems + [
        f"it does not account for {gap.experiment} seed {gap.seed}, variant {gap.variant}"
        for gap in missing_accounts(promises, accounts)
    ]


def _recount(table: str, message: str) -> Finding:
    return Finding(table_file(table), "recount", message)
