"""`audit guard`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from audit.base.errors import EvidenceError, InputError
from audit.base.wording import count
from audit.cli.output import JsonFlag, conclude, say, say_json


def guard(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="Files and folders; by default the current folder. "
            "With --staged, --history or --install, the repository.",
            readable=False,
        ),
    ] = None,
    staged: Annotated[
        bool, typer.Option("--staged", help="Scan what the next commit adds or changes.")
    ] = False,
    history: Annotated[
        bool, typer.Option("--history", help="Scan every commit of every branch and tag.")
    ] = False,
    install: Annotated[
        bool, typer.Option("--install", help="Add the git hook, keeping an existing one.")
    ] = False,
    allow: Annotated[
        bool, typer.Option("--allow", help="Add files, or a bundle's weights, to the exceptions.")
    ] = False,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why the allowed files may be public.")
    ] = None,
    exceptions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Use this in place of the project's .audit-guard.yaml."),
    ] = None,
    as_json: JsonFlag = False,
    sarif: Annotated[bool, typer.Option("--sarif", help="Print SARIF 2.1.0.")] = False,
) -> None:
    """Keep ROMs, weights and keys from becoming public.

    It also finds saves, recordings and private paths, and judges each file by its content.
    """
    from audit.guard import checks
    from audit.guard.repository import find_root

    # Pictures are judged with small matrices, on which threads only get in each other's way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _at_most_one(staged=staged, history=history, install=install, allow=allow)
    _at_most_one(json=as_json, sarif=sarif, install=install, allow=allow)
    if allow:
        _allow(paths or [], reason or "", exceptions)
        return
    if reason is not None:
        raise InputError("--reason goes with --allow", "add --allow, or leave --reason out")
    if exceptions and not exceptions.is_file():
        raise InputError(f"{exceptions} is not a file", "check the path after --exceptions")
    paths = paths or [Path()]
    if (staged or history or install) and (len(paths) > 1 or not paths[0].is_dir()):
        raise InputError("that option applies to a whole repository", "name its folder, or nothing")
    if install:
        _install(find_root(paths[0]))
        return

    if staged:
        from audit.decisions.rewrites import staged_rewrites

        root = find_root(paths[0])
        scan = checks.check_index(root, exceptions)
        scan.findings += staged_rewrites(root)
    elif history:
        scan = checks.check_history(find_root(paths[0], bare=True), exceptions)
    else:
        scan = checks.check_paths(paths, exceptions)

    if sarif:
        from audit.guard.sarif import as_sarif

        say_json(as_sarif(scan.findings))
        raise typer.Exit(1 if scan.findings else 0)
    noun = "staged file" if staged else "stored version" if history else "file"
    clean = f"nothing found in {count(scan.files, noun)}"
    if scan.excepted:
        clean += f" ({scan.excepted:,} allowed by exception)"
    conclude(scan.findings, as_json, clean, files=scan.files, allowed=scan.excepted)


def _at_most_one(**options: bool) -> None:
    given = [f"--{name}" for name, value in options.items() if value]
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} do not go together", "choose one")


def _allow(files: list[Path], reason: str, listing: Path | None) -> None:
    from audit.bundle.layout import is_bundle
    from audit.guard.checks import find_listing
    from audit.guard.exceptions import allow

    if not files:
        raise InputError("--allow needs a file", "audit guard --allow FILE --reason TEXT")
    listing = listing or find_listing(files[0])
    if all(map(is_bundle, files)):
        files = [file for bundle in files for file in _weights_of(bundle)]
        reason = reason or "published in a bundle, so that anyone can check its claims"
    added = allow(files, reason, listing)
    for file in files:
        say(f"allowed {file}" if file in added else f"{file} is allowed already")
    if added:
        say(f"stage {listing} for the hook to see it")


def _weights_of(bundle: Path) -> list[Path]:
    """Only those that it verifies with, so that nothing else gets in by lying in its folder."""
    from audit.bundle.layout import POLICIES, WEIGHTS
    from audit.verify.bundle import check_bundle
    from audit.verify.levels import Options, Verification

    if (checked := check_bundle(result := Verification(), bundle, Options())) is None:
        raise EvidenceError(f"{bundle} does not verify", "publish it again", result.findings)
    names = [
        name for name in checked[0]["files"] if name.startswith((f"{WEIGHTS}/", f"{POLICIES}/"))
    ]
    if not names:
        say(f"{bundle} has no weights, so it needs no exception")
    return [bundle / name for name in names]


def _install(root: Path) -> None:
    from audit.guard.hook import install

    for hook, kept in install(root):
        say(f"installed {hook}")
        if kept:
            say(f"your earlier hook is now {kept.name}, and runs first")
