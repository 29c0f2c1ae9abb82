"""Checks that the docs' links lead somewhere, and that their commands and options exist.

python scripts/check_docs.py [FILE]...
"""

import re
import sys
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path
from urllib.parse import unquote

from audit.cli import invoke

ROOT = Path(__file__).parent.parent
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
INLINE = re.compile(r"`([^`]+)`")
LINK = re.compile(r"\]\(([^)\s]+)\)")
OURS = re.compile(r"(?<![\w./-])((?:scripts|examples|schemas)/[\w./-]*\w)")


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@cache
def help_of(*command: str) -> str | None:
    with redirect_stdout(StringIO()) as shown, redirect_stderr(StringIO()):
        code = invoke([*command, "--help"])
    return None if code else shown.getvalue()


def link_faults(page: Path, prose: str) -> Iterator[str]:
    for link in LINK.findall(INLINE.sub("", prose)):
        if not re.match(r"\w+:", link):
            name, _, anchor = unquote(link).partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"the link {link} leads nowhere"


def command_faults(code: str) -> Iterator[str]:
    for path in OURS.findall(code):
        if not (ROOT / path).exists() and not re.search("[A-Z]{3}", path):  # NAME is a placeholder
            yield f"{path} does not exist"
    for line in re.findall(r"(?:^|[\s/])audit ([a-z][^\n#&;]*)", code.replace("\\\n", " ")):
        words = line.partition(" | ")[0].split()
        shown = help_of(words[0])
        if shown and "Commands:" in shown and words[1:] and words[1].isalpha():
            shown = help_of(*words[:2])
        if shown is None:
            yield f"`audit {line.strip()}` is no command"
            continue
        for option in re.findall(r"(?<![\w-])--[a-z][a-z-]*", " ".join(words)):
            if not re.search(rf"{option}(?![a-z-])", shown):
                yield f"`audit {words[0]}` has no option {option}"


def faults(page: Path) -> Iterator[str]:
    text = page.read_text()
    prose = FENCED.sub("", text)
    yield from link_faults(page, prose)
    blocks = [code for language, code in FENCED.findall(text) if language in ("sh", "console")]
    for code in blocks + [" ".join(each.split()) for each in INLINE.findall(prose)]:
        yield from command_faults(code)


def main(names: list[str]) -> int:
    pages = list(map(Path, names)) or [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    found = [f"{page}: {fault}" for page in pages for fault in faults(page)]
    print("\n".join(found) or f"ok: {len(pages)} pages")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
