"""The report: an overview, the sections of each run, and how to check them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from audit.base.wording import count
from audit.bundle.accounting import Account
from audit.bundle.run_files import run_slug
from audit.envs.gameboy.profile import Profile
from audit.exams.claims import can_reexamine, verdict, why_not_reexamined
from audit.exams.reasons import cautions, reasons, shortcomings
from audit.exams.run_record import RunRecord
from audit.record.history import CLAIMS
from audit.report.comparison_page import blocks as comparison_blocks
from audit.report.contents import Contents
from audit.report.markup import (
    Badge,
    Block,
    Bullets,
    Code,
    Commands,
    Facts,
    Heading,
    Link,
    Page,
    Paragraph,
    Table,
    Text,
)
from audit.report.run import RunReport
from audit.report.wording import run_title

_MEANINGS = (
    "Activity: training changed the model. Discovery: a milestone replayed from {0}. Retention: "
    "the frozen policy is competent at a skill, and beats chance and its untrained self at it. "
    "Composition: it joins two or more such skills from {0}. Each is computed from the evidence."
)
_PROOFS = (
    ("Intact", "The hashes show damage and careless edits. Every figure follows from the rows."),
    ("Signed", "The signature shows who published, if you know the key by another way."),
    ("Replayed", "The stored buttons reach the stored results."),
    ("Re-examined", "The frozen policy chose those buttons."),
)


def compose(contents: Contents) -> Page:
    records = contents.records
    names = list(dict.fromkeys(record.declaration.name for record in records))
    title = names[0] if len(names) == 1 else f"{count(len(names), 'experiment')} compared"
    sections = (_decisions, _integrity, _recheck) if contents.bundled else (_unpublished,)
    closing = [block for section in sections for block in section(contents)]
    return Page(title, [*_runs(contents), *_accounting(contents), *closing])


def _runs(contents: Contents) -> Iterator[Block]:
    records, heads = contents.records, {each.run: each.head for each in contents.accounts}
    several = len(records) > 1
    if several:
        yield from _overview(contents)
    yield from _searches(contents)
    if absent := [each for each in contents.accounts if not each.published]:
        missing = sum(each.status == "missing" for each in absent)
        gaps = (len(absent) - missing, "run", "left out"), (missing, "seed", "missing")
        text = ", ".join(f"{count(n, noun)} {fate}" for n, noun, fate in gaps if n) + "."
        yield Paragraph((Badge("incomplete", "warn"), text, Link("See every run", "accounting")))
    if contents.comparison:
        yield from comparison_blocks(contents.comparison)
    for record in records:
        if several:
            yield Heading(2, run_title(record), run_slug(record))
        metrics = contents.metrics[record.run]
        level = 3 if several else 2
        yield from RunReport(
            record, metrics, heads.get(record.run), level, contents.bundled
        ).blocks()


def _searches(contents: Contents) -> Iterator[Block]:
    """Settings that were picked from many are not shown without the number that was tried."""
    picked: dict[str, None] = {}
    trials = 0
    for record in contents.records:
        search = record.declaration.as_json().get("search", {})
        trials += "trial" in search
        if "tried" in search:
            fresh = not set(record.declaration.seeds) & set(search["seeds"])
            fresh &= record.seed not in search["seeds"]
            text = (
                f"Search {search['id']} tried {count(search['tried'], 'setting')} "
                f"({search['pruned']:,} pruned, {search['failed']:,} failed) and picked trial "
                f"{search['winner']}. It is run again here on seeds that the search "
                + ("never saw." if fresh else "also used, which confirms nothing.")
            )
            picked[text] = None
    yield from map(Paragraph, picked)
    if trials:
        text = f"Of these runs, a search made {trials:,}. The best one's score flatters it."
        yield Paragraph((Badge("trials", "warn"), text, Link("See every run", "accounting")))


def _overview(contents: Contents) -> Iterator[Block]:
    questions = dict.fromkeys(
        (each.declaration.name, each.declaration.as_json()["question"]) for each in contents.records
    )
    if len(questions) == 1:
        yield Paragraph(next(iter(questions))[1], "question")
    rows = list(map(_claims, contents.records))
    yield Table(("Run", *map(str.capitalize, CLAIMS)), rows, wide=True)
    for caution, titles in _cautions(contents.records).items():
        who = "Every run" if len(titles) == len(contents.records) else "; ".join(titles)
        yield Paragraph((Badge("caution", "warn"), f"{who}: {caution}."))
    origins = sorted({record.profile.origin for record in contents.records}, reverse=True)
    yield Paragraph(_MEANINGS.format(" or ".join(origins)), "aside")
    if len(questions) > 1:
        yield Facts(list(questions))


def _cautions(records: Sequence[RunRecord]) -> dict[str, list[str]]:
    """Each once, with the runs that it is about."""
    found: dict[str, list[str]] = {}
    for record in records:
        for caution in filter(None, (*cautions(record), shortcomings(record))):
            found.setdefault(caution, []).append(run_title(record))
    return found


def _claims(record: RunRecord) -> tuple[Text, ...]:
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
    return (Link(run_title(record), run_slug(record)), *unfinished), *cells.values()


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
    yield Table(header, list(map(row, contents.accounts)))


def _decisions(contents: Contents) -> Iterator[Block]:
    yield Heading(2, "Decisions that cite these runs")
    if not contents.decisions:
        yield Paragraph("None was listed when this was published.")
        return
    titles = {record.run: run_title(record) for record in contents.records}
    rows = [
        (
            Code(row["decision"][:12]),
            row["date"],
            row["title"],
            row["status"],
            titles.get(row["run"], ""),
        )
        for row in contents.decisions
    ]
    yield Table(("Entry", "Date", "Decision", "Status", "Cites"), rows)


def _integrity(contents: Contents) -> Iterator[Block]:
    yield Heading(2, "Integrity notes")
    yield Paragraph("This page is not proof by itself. Each level of verification shows one thing.")
    yield Facts(_PROOFS)
    notes: list[Text] = [
        ("Signed by the Ed25519 key with fingerprint", Code(contents.signer))
        if contents.signer
        else "The bundle is not signed."
    ]
    why_nots = Counter(why_not_reexamined(each) for each in contents.records if each.final)
    for why, runs in why_nots.items():
        able = f"Nobody else can have the policy of {count(runs, 'run')} play again, since {why}."
        notes.append(
            able if why else f"Anyone can have the policy of {count(runs, 'run')} play again."
        )
    notes += [
        "Training's buttons stay in the private runs. Its counts, metrics and labels rest on the "
        "publisher's record.",
        "No check shows that no other run was hidden, and an actor in the same process is not "
        "sandboxed.",
    ]
    yield Paragraph("Of this bundle:")
    yield Bullets(notes)


def _recheck(contents: Contents) -> Iterator[Block]:
    records = contents.records
    yield Heading(2, "Check it yourself")
    yield Paragraph("With playaudit installed, in the bundle's folder:")
    cartridges = [each for each in records if isinstance(each.profile, Profile)]
    # By the declared name: a report must not depend on which cartridges its verifier has.
    games = (each.declaration.as_json()["game"] for each in cartridges)
    rom = "" if all(game.startswith("practice") for game in games) else " --rom FILE"
    key = " --key PUBLISHERS_KEY.pub" if contents.signer else ""
    lines = ["sha256sum -c SHA256SUMS", f"audit verify .{rom}{key}"]
    if any(each.final and can_reexamine(each) for each in records):
        lines.append(f"audit exam .{rom}")
    yield Commands(lines)
    needs = sorted(
        {record.profile.describe_engine(record.binding["emulator"]) for record in records}
    )
    if rom:
        needs.append("your own copy of the ROM")
    yield Paragraph(f"Replay needs {' and '.join(needs)}.", "aside")


def _unpublished(contents: Contents) -> Iterator[Block]:
    yield Heading(2, "Integrity notes")
    yield Paragraph(
        "This page was made from private runs that were intact, and is not proof by itself. For "
        "evidence that others can check, with every route and attempt, publish a bundle:"
    )
    yield Commands(["audit publish RUNS --out evidence --weights"])
