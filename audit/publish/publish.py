"""Publishing runs as a bundle. It only reads the runs, and needs no ROM."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from audit.base.errors import EvidenceError, InputError
from audit.base.files import write_durably
from audit.bundle.accounting import Account, account_for
from audit.bundle.contents import Contents
from audit.bundle.keys import fingerprint, signing_key
from audit.bundle.layout import HTML, WEIGHTS, weights_file
from audit.bundle.manifest import Manifest, seal
from audit.bundle.metrics import read_metrics, write_metrics
from audit.bundle.redaction import redact
from audit.bundle.rows import to_records, to_rows
from audit.bundle.tables import Row, read_rows, write_rows
from audit.decisions.entry import Decision
from audit.decisions.page import visible
from audit.decisions.register import read_register
from audit.exams.run_record import RunRecord
from audit.guard import scan_paths
from audit.publish.derived import REPORT, derived_files
from audit.publish.destination import check_destination, drafting, install
from audit.record.folder import RunFolder, find_runs, is_run
from audit.record.history import History
from audit.report.charts import draw_charts, renderer
from audit.verify.citations import cited_lines
from audit.verify.levels import Options, Verification
from audit.verify.run import read_model, verify_run

Run = tuple[RunFolder, History]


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


def publish(
    paths: Sequence[Path],
    out: Path,
    *,
    weights: bool = False,
    key: Path | None = None,
    unsigned: bool = False,
    decisions: Path | None = None,
    replace: bool = False,
    on_phase: Callable[[str], None] = lambda phase: None,
) -> Published:
    """Writes the runs at or below `paths` to `out`, whole or not at all.

    `key` is a private key file, by default the user's own. `decisions` is a register's folder.
    """
    if key and unsigned:
        raise InputError("a bundle cannot be both signed and unsigned", "drop --key or --unsigned")
    if decisions and not decisions.is_dir():
        raise InputError(f"there is no register at {decisions}", "name the register's folder")
    folders, target = find_runs(paths), Path(os.path.realpath(out))
    check_destination(out)
    register = read_register(decisions) if decisions else []
    runs = _verified(paths, folders, on_phase)
    signer = None if unsigned else signing_key(key, target, [each.path for each in folders])
    accounts = account_for(runs, folders)
    with drafting(target) as draft:
        on_phase("writing the tables and the report")
        manifest = _write(draft, runs, accounts, _citing(register, runs), weights, signer)
        on_phase("scanning the bundle for anything private")
        _guard(draft, out)
        changed = install(draft, out, replace)
    return Published(
        out, out / HTML, manifest["sha256"], manifest["signer"], tuple(accounts), changed
    )


def _verified(
    paths: Sequence[Path], folders: Sequence[RunFolder], on_phase: Callable[[str], None]
) -> list[Run]:
    """Each run once, in an order that does not depend on where it lies. Running ones stay out."""
    result = Verification()
    runs: dict[str, Run] = {}
    for folder in folders:
        if folder.summary_or_damage()["status"] == "running":
            if folder.path in filter(is_run, paths):
                hint = f"wait for it, or stop it by creating the file {folder.path}/STOP"
                raise InputError(f"{folder.path} is still running", hint)
        elif history := verify_run(result, folder, Options(on_phase=on_phase)):
            twin, other = runs.setdefault(history.run, (folder, history))
            if other.position != history.position:
                message = f"{twin.path} and {folder.path} are copies of one run that now differ"
                raise InputError(message, "publish one of them")
    if result.findings:
        hint = "restore it from a copy, or name only the sound runs: the report then lists the rest"
        raise EvidenceError("a run that does not verify cannot be published", hint, result.findings)
    if not runs:
        what = "every run is still running" if folders else "there is no run"
        raise InputError(f"{what} in {', '.join(map(str, paths))}", "`audit ls` lists runs")
    return sorted(runs.values(), key=lambda run: _order(run[1]))


def _order(history: History) -> tuple[str, str, int, int, str]:
    start = history.start
    name = start["declaration"]["name"]
    return name, start["variant"], start["seed"], len(history.starts), history.run


def _citing(register: Sequence[Decision], runs: Sequence[Run]) -> list[Row]:
    hashes = {digest for decision in register for digest in decision.cited_hashes}
    cited = {history.run: cited_lines(folder, history, hashes) for folder, history in runs}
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


def _write(
    draft: Path,
    runs: Sequence[Run],
    accounts: Sequence[Account],
    decisions: list[Row],
    weights: bool,
    key: Ed25519PrivateKey | None,
) -> Manifest:
    tables = to_rows(redact(RunRecord.from_history(history)) for _, history in runs)
    tables |= {"accounting": list(map(asdict, accounts)), "decisions": decisions}
    names = list(tables)
    for table in names:
        write_rows(draft, table, tables.pop(table))
    write_metrics(draft, runs)
    # The report is made from the tables as they read back, exactly as a verifier will make it.
    ids = [history.run for _, history in runs]
    contents = Contents(
        records=to_records({table: read_rows(draft, table) for table in names}),
        metrics=read_metrics(draft, ids),
        accounts=accounts,
        decisions=decisions,
        weights=_write_weights(draft, runs) if weights else [],
        signer=fingerprint(key.public_key()) if key else None,
    )
    charts = draw_charts(contents)
    for name, data in (charts | derived_files(contents, charts)).items():
        write_durably(draft / name, data)
    facts = {"playaudit": version("playaudit"), "report": REPORT, "charts": renderer()}
    return seal(draft, facts | {"runs": ids, "weights": contents.weights}, key)


def _write_weights(draft: Path, runs: Sequence[Run]) -> list[str]:
    """Copies each run's last model, and nothing else of its checkpoint."""
    written = set()
    for folder, history in runs:
        digest = (history.sealed.checkpoint or {}).get("model_sha256")
        if digest and (model := read_model(folder, history, digest)):
            write_durably(draft / weights_file(digest), model)
            written.add(digest)
    return sorted(written)


def _guard(draft: Path, out: Path) -> None:
    """Scans all but the weights, which are there only because the user asked for them."""
    findings = scan_paths([path for path in sorted(draft.iterdir()) if path.name != WEIGHTS])
    if findings:
        hint = (
            "only the words of a declaration, a profile, a metric's name or a decision's title can "
            "carry this in. Correct them and run again, or leave that run or register out"
        )
        named = [
            replace(each, path=str(out / Path(each.path).relative_to(draft)), hint=None)
            for each in findings
        ]
        raise EvidenceError("the bundle would give away something private", hint, named)
