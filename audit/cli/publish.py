"""`audit publish`."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from audit.base.errors import InputError
from audit.base.wording import count, listed
from audit.cli.options import Public
from audit.cli.output import JsonFlag, note, say, say_json, say_table

if TYPE_CHECKING:
    from audit.publish.preview import Preview
    from audit.publish.publish import Published

_REGISTER = Path("decisions")


def publish(
    paths: Annotated[
        list[Path],
        Argument(metavar="RUN|RUNS_DIR...", help="Runs, or folders of runs.", show_default=False),
    ],
    out: Annotated[Path | None, Option("--out", metavar="DIR", help="The bundle's folder.")] = None,
    weights: Annotated[
        bool, Option("--weights", help="Include the policy files, so that anyone can check them.")
    ] = False,
    media: Annotated[
        bool, Option("--media", help="Include logged images, videos, histograms and texts.")
    ] = False,
    public: Public = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show all that would leave, and write nothing.")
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

    if out is None and not dry_run:
        raise InputError(
            "--out is missing", "name the bundle's folder, or look first with --dry-run"
        )
    own_key = default_key_path()
    had_key = bool(key or unsigned or dry_run) or own_key.exists()
    done = publish_runs(
        paths,
        out or Path("bundle"),
        weights=weights,
        media=media,
        public=public or (),
        dry_run=dry_run,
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
        shown = {"preview": done.preview and done.preview._asdict()}
        say_json(asdict(done) | {"path": str(done.path), "report": str(done.report)} | shown)
        return
    if done.preview:
        _say_preview(done.preview)
    else:
        _say_bundle(done)
    _say_unchecked(done)
    say_withheld(done.withheld, public or (), say)


def say_withheld(keys: Sequence[str], public: Sequence[str], tell: Callable[[str], None]) -> None:
    """The names of source files are always withheld, and nobody misses them."""
    from audit.privacy.allow_list import is_sensitive

    if not (keys := [key for key in keys if key != "source"]):
        return
    tell(f"Withheld as private: {listed(keys, most=100)}")
    if barred := [key for key in keys if {key, key.removeprefix("agent.")} & set(public)]:
        tell(f"  {listed(barred)} cannot be released, for a credential or a home path in it.")
    keys = [key for key in keys if key not in barred]
    needed = [key for key in keys if key.startswith("game.options.")]
    harmless = [key for key in keys if not any(map(is_sensitive, key.split(".")))]
    if options := " ".join(f"--public {shlex.quote(key)}" for key in needed or harmless[:1]):
        what = (
            "Replay needs the environment's options. To release them"
            if needed
            else "To release one"
        )
        tell(f"  {what}, add {options}, or list it under `public` in the declaration.")


def _say_preview(preview: "Preview") -> None:
    say("These would leave, beside hashes, numbers and recorded actions:\n")
    for key, values in preview.values.items():
        say(f"{key}: {' | '.join(map(str, values))}")
    say()
    say_table(("file", "bytes"), ((name, f"{size:,}") for name, size in preview.files.items()))
    say("\nNothing was written.")


def _say_bundle(done: "Published") -> None:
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


def _say_unchecked(done: "Published") -> None:
    titles: dict[tuple[str, str], list[str]] = {}
    for each in done.unchecked:
        titles.setdefault((each.claim, each.why), []).append(each.title)
    say(
        "\nA stranger cannot check:" if titles else "\nA stranger can check every claim that holds."
    )
    for (claim, why), runs in titles.items():
        say(f"  {claim} of {runs[0] if len(runs) == 1 else count(len(runs), 'run')}, since {why}")
