"""`audit compare`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from audit.base.errors import InputError
from audit.cli.options import RUNS, Conditions, Public, Tags
from audit.cli.output import JsonFlag, describe, note, say, say_json, say_table
from audit.cli.publish import say_withheld

if TYPE_CHECKING:
    from audit.report.markup import Block, Text

_WIDTH = 100


def compare(
    paths: Annotated[
        list[Path] | None,
        Argument(
            metavar="[RUN|RUNS_DIR|BUNDLE]...", help="What to compare.", show_default=str(RUNS)
        ),
    ] = None,
    runs: Annotated[
        Path | None, Option("--runs", metavar="DIR", help="The same as RUNS_DIR.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="GROUP", help="Test each group against this one alone.")
    ] = None,
    out: Annotated[
        Path | None,
        Option("--out", metavar="DIR", help="Also write CSV, LaTeX, PDF figures, HTML and more."),
    ] = None,
    references: Annotated[
        Path | None,
        Option(metavar="FILE", help="The returns that count as 0 and 1, by environment."),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option("--metric", metavar="NAME", help="Draw this logged metric too; can be repeated."),
    ] = None,
    tags: Tags = None,
    where: Conditions = None,
    public: Public = None,
    seed: Annotated[
        int, Option("--bootstrap-seed", metavar="N", min=0, help="The seed of the resampling.")
    ] = 0,
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Compare methods by their final exams.

    Each seed counts once. One that failed scores lowest, and one that is yet to finish leaves its
    method without a verdict. Exits with 1 if a run or a bundle is damaged.
    """
    from audit.compare.compare import compare as compare_outcomes
    from audit.compare.reading import filtered_out, read_evidence
    from audit.compare.references import read_references
    from audit.compare.rows import to_json
    from audit.declare.declaration import WITHHELD
    from audit.privacy.allow_list import check_released
    from audit.privacy.disguise import disguised_account
    from audit.report.comparison_page import comparison_page
    from audit.report.markup import to_markdown
    from audit.tracker.curves import TRAINING_RETURN
    from audit.tracker.finding import find_some
    from audit.tracker.listing import narrow

    if markdown and as_json:
        raise InputError("--markdown and --json both print", "drop one, or write both with --out")
    if out:
        from audit.report.export import check_folder, export_comparison

        check_folder(out)
    if metrics and not (out or as_json):
        raise InputError("--metric is for figures, which a terminal cannot show", "add --out DIR")
    stated = read_references(references) if references else None
    every = find_some([*(paths or ()), *([runs] if runs else ())] or [RUNS])
    found = narrow(every, tags, where)
    curves = [TRAINING_RETURN, *(metrics or ())] if out or as_json else []
    redacted = out or as_json or markdown or found.bundles  # so that a run pools with its bundle
    evidence = read_evidence(found, curves, (public or []) if redacted else None)
    check_released((public or ()) if evidence.allowed else (), evidence.allowed)
    accounts = evidence.accounts + filtered_out(every, found)
    if any(each.withheld for each in evidence.allowed):
        shown = {
            d for each in evidence.outcomes for d in (each.declaration_sha256, each.design.sha256)
        }
        accounts = [disguised_account(each, shown) for each in accounts]
    comparison = compare_outcomes(evidence.outcomes, accounts, baseline, seed, stated)
    if unknown := [name for name in metrics or () if name not in comparison.metrics]:
        hint = "`audit.load(PATH).metrics` has their names, and so has the page"
        raise InputError(f"no run has a finite value of a metric called {unknown[0]!r}", hint)
    if out:
        export_comparison(comparison, out)
    page = comparison_page(comparison, with_charts=False)
    if as_json:
        findings = [each.as_json() for each in evidence.findings]
        say_json(to_json(comparison) | {"ok": not findings, "findings": findings})
    elif markdown:
        say(to_markdown(page).decode().rstrip())
    else:
        for place, block in enumerate(page.blocks):
            if place:
                say()
            _say_block(block)
    if out:
        note(f"wrote {out / 'comparison.html'}, with scores.csv, table.tex and figures/ beside it")
    names = " ".join(group.name + group.design.game.title for group in comparison.groups)
    if WITHHELD[:-1] in names:
        keys = list(dict.fromkeys(key for each in evidence.allowed for key in each.withheld))
        telling = [key for key in keys if f"{key.rpartition('.')[2]}={WITHHELD[:-1]}" in names]
        say_withheld(telling or keys, public or (), note)
    if evidence.findings:
        note("error: what is damaged was not read, so its group gets no verdict")
        for finding in evidence.findings:
            note(describe(finding))
        note("hint: restore it from a copy")
        raise Exit(1)


def _say_block(block: "Block") -> None:
    from audit.report.markup import Bullets, Heading, Paragraph, Table

    match block:
        case Heading(_, text) | Paragraph(text):
            say(textwrap.fill(_plain(text), _WIDTH, break_on_hyphens=False))
        case Bullets(items):
            for item in items:
                line = f"warning: {_plain(item)}"
                say(textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False))
        case Table(header, rows):
            say_table(header, (list(map(_plain, row)) for row in rows))


def _plain(text: "Text") -> str:
    spans = text if isinstance(text, tuple) else (text,)
    return " ".join(span if isinstance(span, str) else span.text for span in spans)
