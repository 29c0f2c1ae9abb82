"""Rendering a report by itself, from a bundle's tables or from runs. It only reads them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from audit.base.errors import EvidenceError, InputError
from audit.bundle.accounting import Account
from audit.bundle.layout import HTML, MARKDOWN, is_bundle
from audit.privacy.allow_list import check_released
from audit.publish.accounting import account_for, own_account
from audit.publish.publish import guard, write_tables
from audit.publish.reading import Run, read_runs
from audit.record.folder import RunFolder, find_runs
from audit.report.charts import draw_charts
from audit.report.contents import Contents
from audit.report.export import check_folder, export_files
from audit.report.render import render_pages
from audit.verify.bundle import blaming_the_runs, check_bundle
from audit.verify.levels import Options, Verification


@dataclass(frozen=True)
class Report:
    html: Path
    markdown: Path
    charts: list[Path]
    runs: list[str]
    """Their ids."""


def write_report(
    path: Path,
    out: Path,
    on_phase: Callable[[str], None],
    run: str | None = None,
    public: Sequence[str] = (),
) -> Report:
    """Writes to `out` the report of the bundle at `path`, or of the runs at or below it.

    `on_phase` is told of each step as it begins. `run` begins the id of a run to single out.
    """
    check_folder(out)
    if not path.is_dir():
        problem = "is not a folder" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}", "name a run, a folder of runs or a bundle")
    if is_bundle(path):
        with blaming_the_runs(path):
            contents = _choosing(_read_bundle(path, on_phase), run)
            charts = draw_charts(contents)
            pages = render_pages(contents, charts)
    else:
        contents = _choosing(_read_runs(path, out, public, on_phase), run)
        charts = draw_charts(contents)
        pages = render_pages(contents, charts)
    export_files(charts | pages, out, "report")
    runs = [record.run for record in contents.records]
    return Report(out / HTML, out / MARKDOWN, [out / name for name in charts], runs)


def _choosing(contents: Contents, run: str | None) -> Contents:
    if run is None:
        return contents
    found = [record.run for record in contents.records if record.run.startswith(run.lower())]
    if len(found) != 1:
        hint = "take an id from the table at the end of the report"
        raise InputError(f"{len(found)} runs have an id that begins {run!r}", hint)
    return replace(contents, chosen=found[0])


def _read_bundle(path: Path, on_phase: Callable[[str], None]) -> Contents:
    """The bundle's own views are not compared, since these take their place."""
    result = Verification()
    checked = check_bundle(result, path, Options(on_phase=on_phase))
    if checked is None:
        raise EvidenceError(f"{path} does not verify", "restore it from a copy", result.findings)
    manifest, tables = checked
    return Contents.read(path, tables, manifest["weights"], manifest["signer"])


def report_alone(folder: RunFolder) -> bytes:
    """The HTML report of one run, with no look at the others of its experiment."""
    runs = read_runs([folder.path], [folder], False, (), lambda phase: None)
    contents = replace(_contents(runs, [own_account(runs[0].history)], Path(HTML)), accounted=False)
    return render_pages(contents, draw_charts(contents))[HTML]


def _read_runs(
    path: Path, out: Path, public: Sequence[str], on_phase: Callable[[str], None]
) -> Contents:
    folders = find_runs([path])
    runs = read_runs([path], folders, False, public, on_phase)
    contents = _contents(runs, account_for(runs, folders), out)
    check_released(public, [run.redaction.allowed for run in runs])
    return contents


def _contents(runs: list[Run], accounts: list[Account], out: Path) -> Contents:
    """By way of the tables that publishing would write, so that no more can leave than there."""
    with TemporaryDirectory() as scratch:
        draft = Path(scratch)
        tables = write_tables(draft, runs, accounts, decisions=[])
        guard(draft, out)
        return replace(Contents.read(draft, tables, weights=[], signer=None), bundled=False)
