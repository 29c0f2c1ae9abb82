"""The links, files, commands and options that the pages name, in prose and in blocks, exist."""

import re
import shlex
import tomllib
from functools import cache
from urllib.parse import unquote

import pytest
import typer

from audit.cli import command_line
from tests.manual.pages import PAGES, ROOT, Page

OURS = re.compile(
    r"(?<![\w./-])((?:audit|tests|experiments(?=/[\w-]+/evidence)|scripts|examples|schemas|\.ci)/[\w./-]*\w)(.*)"
)
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
_command_line = cache(command_line)


def link_faults(page):
    for link in page.links:
        if not re.match(r"\w+:", link):
            name, _, anchor = unquote(link).partition("#")
            target = page.path.parent / name if name else page.path
            if not target.exists() or (anchor and anchor not in Page(target).anchors):
                yield f"the link {link} leads nowhere"


def file_faults(code):
    for name, rest in OURS.findall(code):
        if re.search("[A-Z]{3}", name) or re.fullmatch(r"audit/\w+", name):
            continue  # a placeholder, or a metric in MLflow
        if not (ROOT / name).exists():
            yield f"{name} does not exist"
        elif name.startswith("scripts/") and name.endswith(".py"):
            source = (ROOT / name).read_text()
            options = OPTION.findall(rest.partition(" #")[0])
            yield from (f"{name} has no option {each}" for each in options if each not in source)


def command_faults(code):
    for line in re.findall(r"(?:^|[\s/])audit ([a-z-][^\n&;]*)", code.replace("\\\n", " ")):
        # In a synopsis, brackets and dots mark what is optional or repeated.
        words = shlex.split(re.sub(r"[\[\]]|\.\.\.", "", line.partition(" | ")[0]), comments=True)
        if fault := parse(words):
            yield f"`audit {' '.join(words)}`: {fault}"


def parse(words):
    """By the real parser. Values are not converted, as they may be placeholders."""
    command = _command_line()
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        if (command := command.commands.get(words[0])) is None:
            return "no such command"
        words = words[1:]
    context = command.make_context("audit", [], resilient_parsing=True)
    context.resilient_parsing = False
    try:
        _, extra, _ = command.make_parser(context).parse_args(list(words))
    except typer.TyperException as error:
        return error.message
    return extra and "too many arguments"


def faults(page):
    yield from link_faults(page)
    for code in [block.text for block in page.blocks if block.language == "sh"] + page.spans:
        yield from file_faults(code)
        yield from command_faults(code)


@pytest.mark.parametrize("name", PAGES)
def test_all_that_a_page_names_exists(name):
    assert list(faults(PAGES[name])) == []


def test_every_dependency_has_its_licence_listed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [names for extra, names in project["optional-dependencies"].items() if extra != "dev"]
    names = {
        re.match(r"[\w.-]+", each)[0] for of in (project["dependencies"], *extras) for each in of
    }
    listed = PAGES["docs/reference/licences.md"].path.read_text().lower()
    assert [name for name in names if name not in listed] == []


def test_what_does_not_exist_is_found(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# A title\n[fine](#a-title) [gone](gone.md) [lost](page.md#nowhere) `audit fly`\n"
        "`audit verify RUN --replay` `audit diff A B C` `python scripts/kills.py --gently`\n"
        "```sh\naudit run x --seed 1 --speed 2\nscripts/none\n```\n"
    )
    assert list(faults(Page(page))) == [
        "the link gone.md leads nowhere",
        "the link page.md#nowhere leads nowhere",
        "scripts/none does not exist",
        "`audit run x --seed 1 --speed 2`: No such option: --speed",
        "`audit fly`: no such command",
        "`audit diff A B C`: too many arguments",
        "scripts/kills.py has no option --gently",
    ]
