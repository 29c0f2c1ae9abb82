"""The report: an overview, the comparison, the sections of each run, and the accounting."""

from collections.abc import Iterator

from audit.base.wording import count, listed
from audit.bundle.accounting import Account
from audit.bundle.run_files import run_slug
from audit.exams.claims import verdict
from audit.exams.reasons import reasons
from audit.exams.run_record import RunRecord
from audit.record.history import CLAIMS
from audit.report import overview
from audit.report.claims import limits
from audit.report.comparison_page import blocks as comparison_blocks
from audit.report.contents import Contents
from audit.report.markup import (
    Badge,
    Block,
    Bullets,
    Code,
    Fold,
    Heading,
    Link,
    Page,
    Paragraph,
    Table,
    Text,
)
from audit.report.run import RunReport

_MAX_OPEN_ROWS, _MAX_LIMITS = 30, 40


def compose(contents: Contents) -> Page:
    records, heads = contents.records, {each.run: each.head for each in contents.accounts}
    names = list(dict.fromkeys(record.declaration.name for record in records))
    title = listed(names) if len(names) <= 3 else f"{count(len(names), 'experiment')} compared"
    several = len(records) > 1
    reports = [
        RunReport(
            each, contents.metrics[each.run], heads.get(each.run), 2 + several, contents.bundled
        )
        for each in contents.detailed
    ]
    blocks: list[Block] = [
        Paragraph((overview.ABOUT, Link("Check them yourself.", "check")), "aside"),
        Heading(2, "What was claimed"),
        *(overview.study_claims(contents) if several else reports[0].lead()),
        *overview.gaps(contents),
        *overview.basis(contents),
        *overview.how_to_check(contents),
    ]
    if several:
        blocks += _study(contents)
    for report in reports:
        if several:
            record = report.record
            blocks += Heading(2, contents.titles[record.run], run_slug(record)), *report.lead()
        blocks += report.sections()
    blocks += _accounting(contents) if contents.accounted else ()
    return Page(title, [*blocks, *(_decisions(contents) if contents.bundled else ())])


def _study(contents: Contents) -> Iterator[Block]:
    if contents.comparison:
        yield Heading(2, "The comparison", "comparison")
        for block in comparison_blocks(contents.comparison, with_table=False):
            yield Heading(block.level + 1, block.text) if isinstance(block, Heading) else block
    yield Heading(2, "The runs", "runs")
    detailed = {each.run for each in contents.detailed}
    rows = [
        _claims(each, contents.titles[each.run], each.run in detailed) for each in contents.records
    ]
    yield _folded_if_long(Table(("Run", *map(str.capitalize, CLAIMS)), rows))
    if len(detailed) < len(contents.records):
        yield Paragraph(
            (
                "With so many runs, each one's sections are left out. To see those of one, take "
                "its id from the table at the end, and run",
                Code("audit report . --run ID --out DIR"),
            ),
            "aside",
        )
        said = [f"{words} ({who})" for words, who in overview.shared(contents, limits)]
        more = [f"{len(said) - _MAX_LIMITS:,} more, of single runs."] * (len(said) > _MAX_LIMITS)
        yield Heading(3, "What may not be claimed")
        yield Bullets(said[:_MAX_LIMITS] + more, "limits")


def _folded_if_long(table: Table) -> Block:
    return table if len(table.rows) <= _MAX_OPEN_ROWS else Fold(f"All {len(table.rows):,}", [table])


def _claims(record: RunRecord, title: str, linked: bool) -> tuple[Text, ...]:
    found = verdict(record)
    words = {
        "activity": "✓ yes",
        "discovery": f"✓ {len(found.discovered)} of {len(record.profile.milestones)}",
        "retention": "✓ yes"
        if record.whole_episodes
        else f"✓ {count(len(found.retained), 'skill')}",
        "composition": f"✓ {count(len(found.composed), 'skill')}",
    }
    unfinished = [] if record.status == "finished" else [Badge(record.status, "warn")]
    cells: dict[str, Text] = {
        claim: Badge(words[claim], "good") if holds else Badge("no")
        for claim, holds in found.claims.items()
    }
    if not found.retained:
        cells["retention"] = Badge("no"), reasons(record)["retention"]
    elif unseen := len(found.needed_no_sight):
        cells["retention"] = Badge(words["retention"], "good"), f"{unseen} needed no sight"
    return (Link(title, run_slug(record)) if linked else title, *unfinished), *cells.values()


def _accounting(contents: Contents) -> Iterator[Block]:
    def row(account: Account) -> tuple[Text, ...]:
        complete = account.published and account.status == "finished"
        summary = account.status if account.published and not contents.bundled else account.summary
        badge = Badge(summary, "plain" if complete else "warn")
        notes = [account.reason] if account.reason and not complete else []
        notes += ["fork"] if account.parent else []
        return (
            account.experiment,
            account.variant or "unknown",
            "unknown" if account.seed is None else str(account.seed),
            (badge, *notes),
            *(Code(sha[:8]) if sha else "–" for sha in (account.run, account.declaration_sha256)),
        )

    yield Heading(2, "Every run and declared seed", "accounting")
    yield Paragraph(
        "All runs of the same name that lay in the runs folder when this was made, under this "
        "declaration or a changed one, and each declared seed that had no run."
    )
    header = "Experiment", "Variant", "Seed", "Standing", "Run", "Declaration"
    yield _folded_if_long(Table(header, list(map(row, contents.accounts))))


def _decisions(contents: Contents) -> Iterator[Block]:
    yield Heading(2, "Decisions that cite these runs")
    if not contents.decisions:
        yield Paragraph("None was listed when this was published.")
        return
    rows = [
        (
            Code(row["decision"][:12]),
            row["date"],
            row["title"],
            row["status"],
            contents.titles.get(row["run"], ""),
        )
        for row in contents.decisions
    ]
    yield Table(("Entry", "Date", "Decision", "Status", "Cites"), rows)
