"""`audit publish`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from audit.base.wording import count
from audit.cli.output import JsonFlag, note, say, say_json, say_table

_REGISTER = Path("decisions")


def publish(
    paths: Annotated[
        list[Path],
        Argument(metavar="RUN|RUNS_DIR...", help="Runs, or folders of runs.", show_default=False),
    ],
    out: Annotated[Path, Option("--out", metavar="DIR", help="The bundle's folder.")],
    weights: Annotated[
        bool, Option("--weights", help="Include the policy files, so that anyone can check them.")
    ] = False,
    media: Annotated[
        bool, Option("--media", help="Include logged images, videos, histograms and texts.")
    ] = False,
    key: Annotated[
        Path | None,
        Option(metavar="FILE", help="An Ed25519 private key; by default yours, made on first use."),
    ] = None,
    unsigned: Annotated[bool, Option("--unsigned", help="Do not sign.")] = False,
    decisions: Annotated[
        Path | None,
        Option(metavar="DIR", help="The register to list decisions from; default ./decisions."),
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Replace a different bundle that is in the folder.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write runs as a signed bundle, with a report."""
    from audit.publish.publish import publish as publish_runs
    from audit.publish.signing_key import default_key_path
    from audit.tracker.finding import find

    own_key = default_key_path()
    had_key = bool(key or unsigned) or own_key.exists()
    done = publish_runs(
        paths,
        out,
        weights=weights,
        media=media,
        key=key,
        unsigned=unsigned,
        decisions=decisions or (_REGISTER if _REGISTER.is_dir() else None),
        replace=replace,
        on_phase=note,
    )
    if imported := find(paths).imported:
        note(f"note: left out {count(len(imported), 'imported run')}, which nobody can check")
    if not had_key:
        note(f"made a signing key at {own_key}; give readers {own_key.with_suffix('.pub')}")
    if as_json:
        say_json(asdict(done) | {"path": str(done.path), "report": str(done.report)})
        return
    rows = (
        (
            run.experiment,
            run.variant or "-",
            "-" if run.seed is None else run.seed,
            (run.run or "-")[:8],
            run.summary,
        )
        for run in done.accounts
    )
    say_table(("experiment", "variant", "seed", "run", "standing"), rows)
    say(f"\nbundle  {done.sha256}" + ("" if done.changed else " (already there, unchanged)"))
    say(f"signer  {done.signer or 'none'}")
    say(f"report  {done.report}")
    if done.has_weights:
        say(f"commit  audit guard --allow {shlex.quote(str(done.path))} lets its weights into git")
    titles: dict[tuple[str, str], list[str]] = {}
    for each in done.unchecked:
        titles.setdefault((each.claim, each.why), []).append(each.title)
    say(
        "\nA stranger cannot check:" if titles else "\nA stranger can check every claim that holds."
    )
    for (claim, why), runs in titles.items():
        say(f"  {claim} of {runs[0] if len(runs) == 1 else count(len(runs), 'run')}, since {why}")
