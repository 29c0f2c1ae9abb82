"""`audit verify`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from audit.base.errors import InputError
from audit.cli.options import Modules, Rom, import_modules
from audit.cli.output import JsonFlag, conclude, note, say, say_json, say_table

if TYPE_CHECKING:
    from audit.verify.levels import Verification

_EVALUATORS = ("onnxruntime", "reference")
_TO_CHECK = {
    "signed": "only a signed bundle has a signature",
    "replayed": "--replay does this, for a run or a bundle",
    "re-examined": "--reexamine does this, for a run or a bundle with sittings",
}


def verify(
    path: Annotated[
        Path, Argument(metavar="PATH", help="A run, runs, a checkpoint, a bundle or a register.")
    ],
    replay: Annotated[
        bool, Option("--replay", help="Insist on replaying every route and exam attempt.")
    ] = False,
    training: Annotated[
        bool, Option("--replay-training", help="As --replay, and all of a run's training too.")
    ] = False,
    reexamine: Annotated[
        bool, Option("--reexamine", help="As --replay, and on the policy playing them again.")
    ] = False,
    hashes_only: Annotated[
        bool, Option("--hashes-only", help="Play nothing: check hashes, signature and counts.")
    ] = False,
    evaluator: Annotated[
        str, Option(metavar="NAME", help="For policy files: onnxruntime, or ONNX's slow reference.")
    ] = "onnxruntime",
    key: Annotated[
        Path | None, Option(metavar="FILE", help="The public key that must have signed.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="REV", help="A git revision whose decisions must all remain.")
    ] = None,
    modules: Modules = None,
    rom: Rom = None,
    as_json: JsonFlag = False,
) -> None:
    """Re-check stored evidence, and say what was checked.

    A bundle gets every level that can be run here. One that is asked for must come to an answer.
    """
    from audit.bundle.layout import is_bundle
    from audit.verify.levels import Options
    from audit.verify.paths import verify as verify_path

    if hashes_only and (replay or training or reexamine):
        raise InputError("--hashes-only plays nothing", "leave it out, or what asks for play")
    if evaluator not in _EVALUATORS:
        raise InputError(f"there is no evaluator {evaluator!r}", f"give {' or '.join(_EVALUATORS)}")
    import_modules(modules)
    every_level = not hashes_only and is_bundle(path.parent if path.is_file() else path)
    options = Options(replay, training, reexamine, every_level, evaluator, rom, key, on_phase=note)
    result = verify_path(path, options, against)
    ok = not (result.findings or result.unanswered)
    if as_json:
        findings = [finding.as_json() for finding in result.findings]
        say_json({"ok": ok} | asdict(result) | {"findings": findings})
    else:
        _say_levels(result)
        if result.claims and not result.findings:
            _say_claims(result)
        conclude(result.findings, False, _verdict(result))
    if not ok:
        raise Exit(1)


def _say_levels(result: "Verification") -> None:
    from audit.verify.levels import NOT_CHECKED

    for name, level in result.levels.items():
        untold = not level.details and level.standing == NOT_CHECKED and not result.findings
        first, *rest = [_TO_CHECK.get(name, "")] if untold else level.details or [""]
        say(f"{name:<13}{level.standing:<14}{first}".rstrip())
        for detail in rest:
            say(" " * 27 + detail)
    for text in result.notes:
        say(f"note: {text}")


def _say_claims(result: "Verification") -> None:
    """A claim that stands alike in every run takes one row."""
    runs = len({each.run for each in result.claims})
    alike = Counter((each.claim, each.holds, each.checked, each.why) for each in result.claims)
    rows = {}
    for each in result.claims:
        is_shared = alike[each.claim, each.holds, each.checked, each.why] == runs > 1
        rows[each.claim, is_shared or each.run] = (
            ("both runs" if runs == 2 else f"all {runs:,} runs") if is_shared else each.title,
            each.claim,
            "yes" if each.holds else "no",
            "checked here" if each.checked else "publisher's word",
            each.why,
        )
    say()
    say_table(("run", "claim", "holds", "basis", "why"), rows.values())
    say()


def _verdict(result: "Verification") -> str:
    """For a verification with no findings."""
    if result.unanswered:
        levels = " and ".join(f"“{name}”" for name in result.unanswered)
        return f"inconclusive: {levels} could not be answered here, so this is no pass"
    holding = [each for each in result.claims if each.holds]
    checked = sum(each.checked for each in holding)
    if holding:
        claims = (
            f"claims that hold: {checked:,} checked here, "
            f"{len(holding) - checked:,} on the publisher's word"
        )
    else:
        claims = "no claim holds" if result.claims else "this holds no claims to recompute"
    return "; ".join(["nothing found", *result.views.details, claims])
