"""`audit decide` and `audit decisions`."""

import sys
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from audit.base.errors import InputError
from audit.cli.output import JsonFlag, note, say, say_json, say_table

if TYPE_CHECKING:
    from audit.base.document import Document
    from audit.decisions.entry import Decision

_DEFAULT = Path("decisions")

Register = Annotated[Path, Option("--register", metavar="DIR", help="The register's folder.")]
Text = str | None
Texts = list[str] | None


def decide(
    title: Annotated[Text, Option(metavar="TEXT", help="The decision in one line.")] = None,
    status: Annotated[
        Text,
        Option(
            metavar="WORD",
            help="accepted, trialing, completed, deferred, rejected, retired, superseded or "
            "failed-to-qualify.",
        ),
    ] = None,
    choice: Annotated[Text, Option(metavar="TEXT", help="What was chosen.")] = None,
    alternative: Annotated[Texts, Option(metavar="TEXT", help="What was not chosen. +")] = None,
    observed: Annotated[Texts, Option(metavar="TEXT", help="What was seen or measured. +")] = None,
    inferred: Annotated[Texts, Option(metavar="TEXT", help="What you conclude from it. +")] = None,
    consequence: Annotated[Text, Option(metavar="TEXT", help="What follows from it.")] = None,
    revisit: Annotated[Text, Option(metavar="TEXT", help="When to think again.")] = None,
    date: Annotated[Text, Option(metavar="DAY", help="When it was made; default today.")] = None,
    evidence: Annotated[
        Texts, Option(metavar="PATH|HASH", help="A run or a bundle, or its SHA-256. +")
    ] = None,
    supersedes: Annotated[Texts, Option(metavar="ID", help="An entry to replace. +")] = None,
    updates: Annotated[Texts, Option(metavar="ID", help="An entry to give this status. +")] = None,
    corrects: Annotated[Texts, Option(metavar="ID", help="An entry with an error. +")] = None,
    builds_on: Annotated[Texts, Option(metavar="ID", help="An entry this rests on. +")] = None,
    file: Annotated[
        Path | None,
        Option("--file", "-f", metavar="FILE", help="A draft in YAML or JSON; - reads stdin."),
    ] = None,
    edit: Annotated[bool, Option("--edit", help="Open the draft in your editor first.")] = False,
    register: Register = _DEFAULT,
    as_json: JsonFlag = False,
) -> None:
    """Append a decision to the register.

    Give --title, --status and --choice, or a file, or nothing to use your editor. Flags take the
    place of the same keys in a file. Those marked + can be repeated.
    """
    from audit.decisions.append import append_decision
    from audit.decisions.editor import edited_draft

    given = {
        "title": title,
        "status": status,
        "choice": choice,
        "alternatives": alternative,
        "observed": observed,
        "inferred": inferred,
        "consequence": consequence,
        "revisit": revisit,
        "date": date,
        "evidence": evidence,
        "supersedes": supersedes,
        "updates": updates,
        "corrects": corrects,
        "builds_on": builds_on,
    }
    flags = {key: value for key, value in given.items() if value is not None}
    if edit and file == Path("-"):
        raise InputError("standard input cannot be edited", "drop --edit, or name a file")
    if edit or not (flags or file):
        with edited_draft(flags, file, register) as path:
            decision = append_decision(register, _document(path), flags if file else {}, _cite)
    else:
        decision = append_decision(register, _document(file) if file else None, flags, _cite)
    for citation in decision.evidence:
        if citation.kind and citation.path is None:
            note(
                f"note: {citation.kind} {citation.sha256} is not below the register's parent, "
                "so it is cited by its hash alone and will not be checked"
            )
    if as_json:
        say_json({"path": str(register / decision.file), **decision.as_json()})
    else:
        say(f"Recorded {decision.short_id} in {register / decision.file}")


def decisions(
    entry: Annotated[
        Text, Argument(metavar="[ID]", help="Show one: the start of its id, its number or file.")
    ] = None,
    status: Annotated[
        Texts, Option(metavar="WORD", help="Only with this current status; can be repeated.")
    ] = None,
    search: Annotated[Text, Option(metavar="WORDS", help="Only with all these words.")] = None,
    since: Annotated[Text, Option(metavar="DAY", help="Only from this day on.")] = None,
    until: Annotated[Text, Option(metavar="DAY", help="Only up to this day.")] = None,
    evidence: Annotated[
        Text, Option(metavar="PATH|HASH", help="Only citing this path, or a hash that starts so.")
    ] = None,
    lineage: Annotated[bool, Option("--lineage", help="Draw the lineage as text.")] = False,
    mermaid: Annotated[bool, Option("--mermaid", help="Draw the lineage as Mermaid.")] = False,
    register: Register = _DEFAULT,
    as_json: JsonFlag = False,
) -> None:
    """List or show decisions, or draw their lineage."""
    from audit.decisions.lineage import as_mermaid, as_text, family
    from audit.decisions.query import find, select
    from audit.decisions.register import read_register

    everything = read_register(register)
    if register != _DEFAULT and not register.exists():
        raise InputError(f"there is no register at {register}", "check the path")
    chosen = everything if entry is None else [find(everything, entry)]
    chosen = select(chosen, status or (), search, since, until, evidence)
    drawing = None
    if lineage or mermaid:
        chosen = family(everything, chosen)
        drawing = as_mermaid(chosen) if mermaid else as_text(chosen)
    if as_json:
        drawn = {} if drawing is None else {"lineage": drawing}
        say_json({"decisions": [decision.as_json() for decision in chosen], **drawn})
    elif not chosen:
        note("No decision matches." if everything else "No decisions yet: see `audit decide -h`.")
    elif drawing:
        say(drawing)
    elif entry is None:
        _list(chosen)
    else:
        _show(chosen[0], everything, register)


def _document(path: Path) -> "Document":
    from audit.base.document import MAX_BYTES, parse_document, read_document
    from audit.base.text import decode

    if path != Path("-"):
        return read_document(path)
    data = sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
    if len(data) > MAX_BYTES:
        raise InputError(f"standard input is larger than {MAX_BYTES:,} bytes", "shorten the draft")
    return parse_document(decode(data, "standard input"), "standard input")


def _cite(path: Path) -> tuple[str, str]:
    from audit.verify.citations import cite

    return cite(path)


def _list(chosen: "list[Decision]") -> None:
    from audit.decisions.page import visible

    rows = (
        (
            decision.number,
            decision.short_id,
            decision.date,
            _status(decision),
            visible(decision.title),
        )
        for decision in chosen
    )
    say_table(("no", "id", "date", "status", "title"), rows)


def _show(decision: "Decision", everything: "list[Decision]", register: Path) -> None:
    from audit.decisions.page import visible

    names = {other.id: f"{other.short_id} {other.title}" for other in everything}
    facts = [
        ("id", decision.id),
        ("file", str(register / decision.file)),
        ("date", decision.date),
        ("status", _status(decision)),
        *((relation, names[other]) for relation, other in decision.links),
    ]
    cited = tuple(map(str, decision.evidence))
    lines = [decision.title, "", *(f"{name:<14} {value}" for name, value in facts)]
    for heading, texts in (decision.sections | {"Evidence": cited}).items():
        items = [f"  - {indent(text, '    ').lstrip()}" for text in texts]
        lines += ["", heading, *(items or ["  none recorded"])]
    say(visible("\n".join(lines)))


def _status(decision: "Decision") -> str:
    remarks = [] if decision.status == decision.current_status else [f"was {decision.status}"]
    if any(link.relation == "corrects" for link in decision.referred_by):
        remarks.append("corrected")
    return decision.current_status + (f" ({', '.join(remarks)})" if remarks else "")
