"""Publishing runs as a bundle. It only reads the runs, and needs no ROM."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from audit.base.errors import EvidenceError, InputError
from audit.base.files import write_durably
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
)
from audit.bundle.manifest import Manifest, seal
from audit.bundle.signature import fingerprint
from audit.bundle.tables import BATCH_ROWS, Columns, read_tables, write_batches, write_rows
from audit.decisions.entry import Decision
from audit.decisions.page import visible
from audit.decisions.register import read_register
from audit.exams.claims import publishers_word, verdict
from audit.exams.run_record import RunRecord
from audit.guard.folders import scan_paths
from audit.guard.rules import Rule
from audit.privacy.allow_list import check_released
from audit.privacy.disguise import disguised_account
from audit.publish.accounting import account_for
from audit.publish.destination import check_destination, drafting, install
from audit.publish.extras import write_media, write_weights
from audit.publish.preview import Preview, preview
from audit.publish.reading import Run, read_runs
from audit.publish.signing_key import signing_key
from audit.record.folder import find_runs
from audit.record.metrics import series_of
from audit.report.charts import draw_charts
from audit.report.contents import Contents
from audit.report.drawing import chart_library
from audit.report.render import render_pages, render_routes, renderer_sha256
from audit.verify.citations import cited_lines
from audit.verify.levels import Claim

_ASKED_FOR = (Rule.RECORDING.id, Rule.SCREENSHOT.id)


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
    withheld: tuple[str, ...]
    """The keys, by their private names."""
    preview: Preview | None
    """Of a dry run."""


def publish(
    paths: Sequence[Path],
    out: Path,
    *,
    weights: bool = False,
    media: bool = False,
    public: Sequence[str] = (),
    dry_run: bool = False,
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
        public: Keys to release, beside those that the declarations do.
        dry_run: Whether to make the bundle unsigned, in a temporary folder, and only describe it.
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
    if not dry_run:
        check_destination(out)
    register = read_register(decisions) if decisions else []
    runs = read_runs(paths, folders, weights, public, on_phase)
    signer = (
        None if unsigned or dry_run else signing_key(key, target, [run.path for run in folders])
    )
    accounts = account_for(runs, folders)
    with _scratch() if dry_run else drafting(target) as draft:
        on_phase("writing the tables and the report")
        tables = write_tables(draft, runs, accounts, _citing(register, runs))
        models = write_weights(draft, runs) if weights else []
        if media:
            write_media(draft, runs)
        check_released(public, [run.redaction.allowed for run in runs])
        signed_by = fingerprint(signer.public_key()) if signer else None
        contents = Contents.read(draft, tables, models, signed_by)
        manifest = _finish(draft, contents, signer)
        on_phase("scanning the bundle for anything private")
        guard(draft, out)
        shown = preview(draft, tables) if dry_run else None
        changed = not dry_run and install(draft, out, replace)
    return Published(
        path=out,
        report=out / HTML,
        sha256=manifest["sha256"],
        signer=manifest["signer"],
        accounts=tuple(contents.accounts),
        changed=changed,
        unchecked=tuple(claim for record in contents.records for claim in _unchecked(record)),
        has_weights=any(name.startswith((WEIGHTS, POLICIES)) for name in manifest["files"]),
        withheld=withheld_of(runs),
        preview=shown,
    )


def withheld_of(runs: Sequence[Run]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for run in runs for key in run.redaction.allowed.withheld))


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield Path(folder)


def _unchecked(record: RunRecord) -> Iterator[Claim]:
    holds = verdict(record).claims
    for claim, why in publishers_word(record).items():
        if holds[claim] or claim == "retention":
            yield Claim(record.run, record.title, claim, holds[claim], False, why)


def _citing(register: Sequence[Decision], runs: Sequence[Run]) -> list[Row]:
    hashes = {digest for decision in register for digest in decision.cited_hashes}
    cited = {history.run: cited_lines(folder, history, hashes) for folder, history, *_ in runs}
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
    bindings = [run.rows["runs"][0]["binding"] for run in runs]
    shown = {
        each[key] for each in bindings for key in ("original_declaration_sha256", "design_sha256")
    }
    shown |= {each["source"]["own_sha256"] for each in bindings}
    accounted = [asdict(disguised_account(each, shown)) for each in accounts]
    for table in RUN_TABLES:
        write_rows(folder, table, [row for run in runs for row in run.rows.pop(table)])
    write_rows(folder, "accounting", accounted)
    write_rows(folder, "decisions", decisions)
    write_metrics(folder, runs)
    return read_tables(folder)


def write_metrics(folder: Path, runs: Iterable[Run]) -> None:
    write_batches(folder, "metrics", _metric_batches(runs))


def _metric_batches(runs: Iterable[Run]) -> Iterator[Columns]:
    held: dict[str, list[Any]] = {name: [] for name in columns_of("metrics")}
    for folder, history, _, redaction in runs:
        for entry, sealed in folder.entries(history, "metrics"):
            for name, steps, values in series_of(entry):
                held["run"] += [history.run] * len(steps)
                held["name"] += [redaction.name(name)] * len(steps)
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


def guard(draft: Path, out: Path) -> None:
    """A last look. Weights, policy files and the pictures among the media were asked for."""
    findings = scan_paths(
        [path for path in sorted(draft.iterdir()) if path.name not in (WEIGHTS, POLICIES)]
    )
    in_media = f"{draft / MEDIA}/"
    if findings := [e for e in findings if not (e.rule in _ASKED_FOR and in_media in e.path)]:
        hint = (
            "only a profile's words, a decision's title or logged media can carry this in. Correct "
            "them, or leave that run, the register or --media out"
        )
        named = [
            replace(finding, path=str(out / Path(finding.path).relative_to(draft)), hint=None)
            for finding in findings
        ]
        raise EvidenceError(f"{out} would give away something private", hint, named)
