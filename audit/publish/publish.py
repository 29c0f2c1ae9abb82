"""Publishing runs as a bundle. It only reads the runs, and needs no ROM."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from audit.base.errors import EvidenceError, InputError
from audit.base.files import copy_durably, write_durably
from audit.base.hashing import readable
from audit.base.version import VERSION
from audit.bundle.accounting import Account
from audit.bundle.layout import (
    ATTRIBUTES,
    ATTRIBUTES_TEXT,
    HTML,
    MEDIA,
    POLICIES,
    RUN_TABLES,
    WEIGHTS,
    Row,
    Tables,
    columns_of,
    policy_file,
    weights_file,
)
from audit.bundle.manifest import Manifest, seal
from audit.bundle.run_files import run_slug
from audit.bundle.signature import fingerprint
from audit.bundle.tables import BATCH_ROWS, Columns, read_tables, write_batches, write_rows
from audit.decisions.entry import Decision
from audit.decisions.page import visible
from audit.decisions.register import read_register
from audit.exams.claims import publishers_word, verdict
from audit.exams.run_record import RunRecord
from audit.guard.folders import scan_paths
from audit.publish.accounting import account_for
from audit.publish.destination import check_destination, drafting, install
from audit.publish.reading import Run, read_runs
from audit.publish.signing_key import signing_key
from audit.record.folder import RunFolder, find_runs
from audit.record.history import History
from audit.record.metrics import series_of
from audit.report.charts import draw_charts
from audit.report.contents import Contents
from audit.report.drawing import chart_library
from audit.report.render import render_pages, render_routes, renderer_sha256
from audit.tracker.media import MEDIA as PRIVATE_MEDIA
from audit.tracker.media import read_items
from audit.verify.citations import cited_lines
from audit.verify.levels import Claim
from audit.verify.run import stored_in


@dataclass(frozen=True)
class Published:
    path: Path
    report: Path
    """report.html."""
    sha256: str
    """The bundle's hash, by which decisions cite it."""
    signer: str | None
    """The key's fingerprint."""
    accounts: tuple[Account, ...]
    changed: bool
    """False if the same bundle was there already."""
    unchecked: tuple[Claim, ...]
    """Those that rest on the publisher's word, and hold or have an exam behind them."""
    has_weights: bool


def publish(
    paths: Sequence[Path],
    out: Path,
    *,
    weights: bool = False,
    media: bool = False,
    key: Path | None = None,
    unsigned: bool = False,
    decisions: Path | None = None,
    replace: bool = False,
    on_phase: Callable[[str], None] = lambda phase: None,
) -> Published:
    """Writes the runs at or below `paths` to `out`, whole or not at all.

    Args:
        weights: Whether to include each run's policy files and models, the untrained ones too.
        media: Whether to include the images, videos, histograms and texts that they logged.
        key: A private key file. By default it is the user's own.
        unsigned: Whether to leave the bundle unsigned.
        decisions: A register's folder, whose entries that cite the runs are listed.
        replace: Whether a different bundle in `out` may be replaced.
        on_phase: Is told of each step as it begins.
    """
    if key and unsigned:
        raise InputError("a bundle cannot be both signed and unsigned", "drop --key or --unsigned")
    if decisions and not decisions.is_dir():
        raise InputError(f"there is no register at {decisions}", "name the register's folder")
    folders, target = find_runs(paths), Path(os.path.realpath(out))
    check_destination(out)
    register = read_register(decisions) if decisions else []
    runs = read_runs(paths, folders, weights, on_phase)
    signer = None if unsigned else signing_key(key, target, [run.path for run in folders])
    accounts = account_for(runs, folders)
    with drafting(target) as draft:
        on_phase("writing the tables and the report")
        tables = write_tables(draft, runs, accounts, _citing(register, runs))
        models = _write_weights(draft, runs) if weights else []
        if media:
            _write_media(draft, runs)
        signed_by = fingerprint(signer.public_key()) if signer else None
        contents = Contents.read(draft, tables, models, signed_by)
        manifest = _finish(draft, contents, signer)
        on_phase("scanning the bundle for anything private")
        guard(draft, out)
        changed = install(draft, out, replace)
    return Published(
        path=out,
        report=out / HTML,
        sha256=manifest["sha256"],
        signer=manifest["signer"],
        accounts=tuple(accounts),
        changed=changed,
        unchecked=tuple(claim for record in contents.records for claim in _unchecked(record)),
        has_weights=any(name.startswith((WEIGHTS, POLICIES)) for name in manifest["files"]),
    )


def _unchecked(record: RunRecord) -> Iterator[Claim]:
    holds = verdict(record).claims
    for claim, why in publishers_word(record).items():
        if holds[claim] or claim == "retention":
            yield Claim(record.run, record.title, claim, holds[claim], False, why)


def _citing(register: Sequence[Decision], runs: Sequence[Run]) -> list[Row]:
    hashes = {digest for decision in register for digest in decision.cited_hashes}
    cited = {history.run: cited_lines(folder, history, hashes) for folder, history, _ in runs}
    return [
        {
            "run": run,
            "decision": decision.id,
            "number": decision.number,
            "date": decision.date,
            "title": visible(decision.title),
            "status": decision.current_status,
        }
        for decision in register
        for run in cited
        if cited[run].intersection(decision.cited_hashes)
    ]


def write_tables(
    folder: Path,
    runs: Sequence[Run],
    accounts: Sequence[Account],
    decisions: list[Row],
) -> Tables:
    """Writes the redacted tables. Returns them as they read back, as a verifier will have them.

    The runs give up their rows, so that they are never held twice.
    """
    for table in RUN_TABLES:
        write_rows(folder, table, [row for run in runs for row in run.rows.pop(table)])
    write_rows(folder, "accounting", list(map(asdict, accounts)))
    write_rows(folder, "decisions", decisions)
    write_metrics(folder, [(run.folder, run.history) for run in runs])
    return read_tables(folder)


def write_metrics(folder: Path, runs: Iterable[tuple[RunFolder, History]]) -> None:
    write_batches(folder, "metrics", _metric_batches(runs))


def _metric_batches(runs: Iterable[tuple[RunFolder, History]]) -> Iterator[Columns]:
    held: dict[str, list[Any]] = {name: [] for name in columns_of("metrics")}
    for folder, history in runs:
        for entry, sealed in folder.entries(history, "metrics"):
            for name, steps, values in series_of(entry):
                held["run"] += [history.run] * len(steps)
                held["name"] += [name.encode(errors="backslashreplace").decode()] * len(steps)
                held["step"] += steps
                held["value"] += values
                held["sealed"] += [sealed] * len(steps)
            while len(held["run"]) >= BATCH_ROWS:
                yield {key: cells[:BATCH_ROWS] for key, cells in held.items()}
                for cells in held.values():
                    del cells[:BATCH_ROWS]
    if held["run"]:
        yield held


def _finish(draft: Path, contents: Contents, key: Ed25519PrivateKey | None) -> Manifest:
    """Adds the routes, the views and the manifest to a draft that has its tables and weights."""
    charts = draw_charts(contents)
    files = charts | render_pages(contents, charts) | render_routes(contents)
    for name, data in (files | {ATTRIBUTES: ATTRIBUTES_TEXT}).items():
        write_durably(draft / name, data)
    facts = {"playaudit": VERSION, "renderer": renderer_sha256(), "charts": chart_library()}
    runs = [record.run for record in contents.records]
    return seal(draft, facts | {"runs": runs, "weights": list(contents.weights)}, key)


def _write_weights(draft: Path, runs: Sequence[Run]) -> list[str]:
    """Copies the policy files and the models of each final sitting. Returns the models' hashes."""
    written = set()
    for folder, history, _ in runs:
        record, stored = RunRecord.from_history(history, brief=True), stored_in(folder, history)
        for digest in record.policy_files:
            write_durably(draft / policy_file(digest), stored.policy_file(digest) or b"")
        for digest in record.models:
            if model := stored.model(digest):
                write_durably(draft / weights_file(digest), model)
                written.add(digest)
    return sorted(written)


def _write_media(draft: Path, runs: Sequence[Run]) -> None:
    for folder, history, _ in runs:
        if items := read_items(folder.path):
            place = draft / MEDIA / run_slug(RunRecord.from_history(history, brief=True))
            write_durably(place / "index.json", readable([each._asdict() for each in items]))
            for name in {each.file for each in items}:
                copy_durably(folder.path / PRIVATE_MEDIA / name, place / name)


def guard(draft: Path, out: Path) -> None:
    """Scans all but weights and policy files, which the user has asked for."""
    findings = scan_paths(
        [path for path in sorted(draft.iterdir()) if path.name not in (WEIGHTS, POLICIES)]
    )
    if findings:
        hint = (
            "only the words of a declaration, a profile, a metric's name or a decision's title can "
            "carry this in. Correct them and run again, or leave that run or register out"
        )
        named = [
            replace(finding, path=str(out / Path(finding.path).relative_to(draft)), hint=None)
            for finding in findings
        ]
        raise EvidenceError(f"{out} would give away something private", hint, named)
