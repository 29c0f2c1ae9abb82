"""Button lists: one name a line, in any letter case. Blank lines and # comments are skipped."""

from pathlib import Path

from audit.base.errors import DocumentError
from audit.base.findings import Finding
from audit.base.text import loose, read_text, suggest
from audit.envs.gameboy.steps import BUTTONS, LETTERS

MAX_BYTES = 16 * 1024 * 1024
MAX_FINDINGS = 20

_LETTER = dict(zip(BUTTONS, LETTERS, strict=True))


def read_script(path: Path) -> str:
    """The buttons of a script, one letter each."""
    letters, findings = [], []
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        # A spreadsheet quotes its cells and pads its rows with separators.
        word = line.partition("#")[0].strip().strip(",;").strip().strip("\"'").lower()
        if letter := _LETTER.get(word) or _LETTER.get(loose(word)):
            letters.append(letter)
        elif word:
            hint = "write one button a line" if " " in word else suggest(word, BUTTONS)
            message = f"{word[:40]!r} is not a button"
            findings.append(Finding(str(path), "unknown-button", message, number, None, hint))
            if len(findings) == MAX_FINDINGS:
                break
    if not letters and not findings:
        findings.append(Finding(str(path), "empty-script", "no buttons", 1, None, "list some"))
    if findings:
        raise DocumentError(findings)
    return "".join(letters)
