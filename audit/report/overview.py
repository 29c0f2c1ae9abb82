"""The report's opening: what was claimed, what that rests on, and how to check it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from audit.base.wording import count, listed
from audit.bundle.accounting import ONE_SEED, lone_seeds
from audit.envs.gameboy.profile import Profile
from audit.exams.claims import can_reexamine, verdict, why_not_reexamined, why_not_replayed
from audit.exams.reasons import cautions, shortcomings
from audit.exams.run_record import RunRecord
from audit.record.history import CLAIMS
from audit.report.comparison_page import grid_blocks, headline, overall_headline
from audit.report.contents import Contents
from audit.report.markup import (
    Badge,
    Block,
    Code,
    Commands,
    Facts,
    Heading,
    Link,
    Paragraph,
    Span,
    Table,
    Text,
)
from audit.report.returns_table import returns_table

ABOUT = (
    "playaudit records the training of an agent, examines its frozen policy against controls, and "
    "computes what may be claimed. Nobody typed these verdicts."
)
_MEANINGS = (
    "Activity: training changed the model. Discovery: a milestone replayed from {0}. Retention: "
    "the frozen policy is competent at a skill, and beats chance and its untrained self at it. "
    "Composition: it joins two or more such skills from {0}."
)
_MAX_QUESTIONS = 6


def study_claims(contents: Contents) -> Iterator[Block]:
    """For several runs. A single one has its own verdicts."""
    records, comparison = contents.records, contents.comparison
    questions = dict.fromkeys(each.declaration.as_json()["question"] for each in records)
    for question in list(questions)[:_MAX_QUESTIONS]:
        yield Paragraph(question, "question" if len(questions) == 1 else "aside")
    if comparison and len(comparison.rankings) > 1:
        yield from grid_blocks(returns_table(comparison))
    if comparison and comparison.aggregate:
        verdict_across = overall_headline(comparison.aggregate)
        yield Paragraph((f"Across environments: {verdict_across}", Link("See why", "comparison")))
    elif comparison and len(comparison.rankings) == 1:
        yield Paragraph(
            (headline(comparison.rankings[0]), Link("See the comparison", "comparison"))
        )
    yield _claims_by_group(contents)
    origins = sorted({record.profile.origin for record in records}, reverse=True)
    yield Paragraph(_MEANINGS.format(" or ".join(origins)), "aside")
    for caution, who in shared(contents, lambda each: (*cautions(each), shortcomings(each))):
        yield Paragraph((Badge("caution", "warn"), f"{who}: {caution}."))


def shared(
    contents: Contents, said_of: Callable[[RunRecord], Iterable[str | None]]
) -> Iterator[tuple[str, str]]:
    """Each thing that is said of some runs, once, with their names."""
    found: dict[str, list[str]] = {}
    for record in contents.records:
        for words in filter(None, said_of(record)):
            found.setdefault(words, []).append(contents.titles[record.run])
    for words, titles in found.items():
        yield words, "Every run" if len(titles) == len(contents.records) else listed(titles, "; ")


def gaps(contents: Contents) -> Iterator[Block]:
    if names := listed(lone_seeds(contents.records), "; "):
        text = f"{names}: {ONE_SEED}."
        yield Paragraph((Badge("one seed", "warn"), text))
    yield from _searches(contents.records)
    if absent := [each for each in contents.accounts if not each.published]:
        missing = sum(each.status == "missing" for each in absent)
        counts = (len(absent) - missing, "run", "left out"), (missing, "seed", "missing")
        text = ", ".join(f"{count(n, noun)} {fate}" for n, noun, fate in counts if n) + "."
        yield Paragraph((Badge("incomplete", "warn"), text, Link("See every run", "accounting")))


def basis(contents: Contents) -> Iterator[Block]:
    why_nots = Counter(why_not_reexamined(each) for each in contents.records if each.final)
    exams = [
        f"The publisher's word for {count(runs, 'run')}: nobody else can have the policy play "
        f"again, since {why}."
        if why
        else f"Checkable for {count(runs, 'run')}: anyone can have the policy play again."
        for why, runs in why_nots.items()
    ]
    if why_nots and not contents.bundled:
        exams = ["Those of policy files become checkable when they are published with --weights."]
    routes = "Checkable: the stored actions replay to the stored results."
    if hidden := [why for each in contents.records if (why := why_not_replayed(each))]:
        routes = f"The publisher's word for {count(len(hidden), 'run')}, since {hidden[0]}."
    signed: Text = "Not signed."
    if contents.signer:
        key = "which shows who published only if you know the key by another way."
        signed = "Signed by the Ed25519 key", Code(contents.signer), key
    yield Heading(2, "What that rests on")
    yield Facts(
        [
            ("Exams", " ".join(exams) or "No run has had its final sitting."),
            ("Routes and attempts", routes),
            ("Training", "The publisher's word: its counts, curves and labels cannot be checked."),
            ("Publisher", signed if contents.bundled else None),
            (
                "Not shown by any check",
                "That no other run was hidden, or that an actor in the same process kept to what "
                "it was given.",
            ),
        ]
    )


def how_to_check(contents: Contents) -> Iterator[Block]:
    records = contents.records
    yield Heading(2, "Check it yourself", "check")
    if not contents.bundled:
        yield Paragraph(
            "This page was made from private runs that were intact, and is not proof by itself. "
            "For evidence that others can check, with every route and attempt, publish a bundle:"
        )
        yield Commands(["audit publish RUNS --out evidence --weights"])
        return
    yield Paragraph(
        "This page is not proof by itself. With Python 3.11 or later, install playaudit from a "
        "clone of its repository, and verify the folder that this page came in:"
    )
    cartridges = [each for each in records if isinstance(each.profile, Profile)]
    # By the declared name: a report must not depend on which cartridges its verifier has.
    games = (each.declaration.as_json()["game"] for each in cartridges)
    rom = "" if all(game.startswith("practice") for game in games) else " --rom FILE"
    key = " --key PUBLISHERS_KEY.pub" if contents.signer else ""
    lines = [
        "pip install PATH/TO/playaudit",
        "sha256sum -c SHA256SUMS",
        f"audit verify .{rom}{key}",
    ]
    own_exam = any(each.final and can_reexamine(each) for each in records)
    yield Commands(lines + [f"audit exam .{rom}"] * own_exam)
    needs = sorted({each.profile.describe_engine(each.binding["emulator"]) for each in records})
    needs += ["your own copy of the ROM"] * bool(rom)
    yield Paragraph(
        "Verifying checks every hash, computes every figure again and replays the stored actions"
        + (". The last command holds an exam of your own. " if own_exam else ". ")
        + f"Replay needs {' and '.join(needs)}.",
        "aside",
    )


def _claims_by_group(contents: Contents) -> Table:
    groups: dict[str, list[RunRecord]] = {}
    for record in contents.records:
        groups.setdefault(contents.group_titles[record.run], []).append(record)
    claims = [c for c in CLAIMS if any(_is_at_stake(c, each) for each in contents.records)]

    def row(title: str, own: Sequence[RunRecord]) -> tuple[Text, ...]:
        verdicts = list(map(verdict, own))
        cells: dict[str, tuple[Span, ...]] = {}
        for claim in claims:
            held = sum(each.claims[claim] for each in verdicts)
            tone = "good" if held == len(own) else "plain"
            cells[claim] = (Badge(f"{held}/{len(own)}", tone),)
        if unseen := sum(bool(each.needed_no_sight) for each in verdicts):
            cells["retention"] += (f"{unseen} with a skill that needed no sight",)
        return title, *cells.values()

    header = "Runs for which each holds", *map(str.capitalize, claims)
    return Table(header, [row(*each) for each in groups.items()])


def _is_at_stake(claim: str, record: RunRecord) -> bool:
    """Whole episodes are one skill, and need a rule of success to be discovered."""
    if not record.whole_episodes or claim in ("activity", "retention"):
        return True
    return claim == "discovery" and bool(record.exam("final").pass_mark)


def _searches(records: Sequence[RunRecord]) -> Iterator[Block]:
    """Settings that were picked from many are not shown without the number that was tried."""
    picked: dict[str, None] = {}
    trials = 0
    for record in records:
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
