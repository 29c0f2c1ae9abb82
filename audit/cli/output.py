"""Printing. Data goes to stdout, the rest to stderr, and users' text is never read as markup."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Annotated, TextIO

import typer

from audit.base.errors import AuditError
from audit.base.findings import Finding
from audit.base.wording import count

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_data: list[TextIO] = []
"""The real standard output, while it is kept for JSON."""


def printable(text: str) -> str:
    """Spells out the characters that a terminal would obey rather than show."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str = "") -> None:
    _write(sys.stdout, text)


def note(text: str = "") -> None:
    _write(sys.stderr, text)


def say_json(value: object) -> None:
    _write(_data[-1] if _data else sys.stdout, json.dumps(value, indent=2, allow_nan=False))


@contextmanager
def only_json_on_stdout() -> Iterator[None]:
    """Whatever else is printed meanwhile, by Python, C or a child process, goes to stderr."""
    with ExitStack() as held:
        data: TextIO = sys.stdout
        if data is not None and data is sys.__stdout__ and sys.stderr is not None:
            data.flush()
            data = held.enter_context(os.fdopen(os.dup(1), "w"))
            os.dup2(2, 1)  # for good, since a library may print as the process exits
        _data.append(data)
        held.callback(_data.pop)
        held.enter_context(redirect_stdout(sys.stderr))
        yield


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never wrapped or cut, so that they can be piped and copied."""
    lines = [[printable(" ".join(str(cell).split())) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        say("  ".join(map(str.ljust, line, widths)).rstrip())


def describe(finding: Finding) -> str:
    return f"{finding}\n  hint: {finding.hint}" if finding.hint else str(finding)


def conclude(findings: Sequence[Finding], as_json: bool, clean: str, **more: object) -> None:
    """Ends a check: prints its findings, or the line `clean`, and exits with 1 if there are any."""
    if as_json:
        say_json(
            {"ok": not findings, "findings": [finding.as_json() for finding in findings], **more}
        )
    elif findings:
        for finding in findings:
            say(describe(finding))
        say(count(len(findings), "finding"))
    else:
        say(clean)
    if findings:
        raise typer.Exit(1)


def note_error(error: AuditError) -> None:
    note(f"error: {error.message}")
    for finding in error.findings:
        note(describe(finding))
    if error.hint:
        note(f"hint: {error.hint}")


def silence(stream: TextIO) -> None:
    """Sends a stream that nobody reads any more to the null device."""
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, stream.fileno())
    os.close(null)


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(printable(text).encode(encoding, "backslashreplace").decode(encoding) + "\n")
        stream.flush()
    except OSError:  # a closed pipe or terminal must not cost a run its final sitting
        silence(stream)
