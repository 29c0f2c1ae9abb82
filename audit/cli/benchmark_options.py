"""The options that the commands of `audit benchmark` share."""

from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from audit.cli.options import (
    RUNS,
    Cluster,
    GameName,
    RomArgument,
    TlsCaFile,
    TlsCert,
    TlsKey,
    Workers,
)
from audit.cli.output import JsonFlag


class BenchmarkOptions:
    """`settings` holds those that a benchmark file can also give, under its names for them."""

    def __init__(
        self,
        rom: RomArgument = None,
        tier: Annotated[
            str | None,
            Option(
                "--tier", metavar="TIER", help="bronze (the default), silver, gold or champion."
            ),
        ] = None,
        max_steps: Annotated[
            int | None,
            Option(metavar="N", min=1, max=10**12, help="Training actions for each run."),
        ] = None,
        envs: Annotated[
            int | None, Option(metavar="N", min=1, max=256, help="Emulators in each run.")
        ] = None,
        seed: Annotated[
            list[int] | None,
            Option(metavar="N", min=0, max=2**32 - 1, help="A seed; by default 42. Repeatable."),
        ] = None,
        early_stop: Annotated[
            bool | None,
            Option(
                "--early-stop/--no-early-stop",
                help="End training once the tier is discovered (the default), "
                "or use the whole budget.",
            ),
        ] = None,
        game: GameName = None,
        name: Annotated[
            str | None,
            Option("--name", "--study-name", metavar="NAME", help="The experiment's name."),
        ] = None,
        overrides: Annotated[
            list[str] | None,
            Option("--set", metavar="KEY=VALUE", help="Set a key of the declaration."),
        ] = None,
        runs: Annotated[
            Path,
            Option("--runs", "--output", metavar="DIR", help="Where runs and results are kept."),
        ] = RUNS,
        workers: Workers = None,
        cluster: Cluster = None,
        tls_ca_file: TlsCaFile = None,
        tls_cert: TlsCert = None,
        tls_key: TlsKey = None,
        dry_run: Annotated[
            bool, Option("--dry-run", help="Print the declaration, and run nothing.")
        ] = False,
        as_json: JsonFlag = False,
    ) -> None:
        from audit.studies.scheduler import name_scheduler

        self.rom, self.game, self.overrides, self.runs = rom, game, overrides or [], runs
        self.workers, self.dry_run, self.as_json = workers, dry_run, as_json
        self.cluster = name_scheduler(cluster, tls_ca_file, tls_cert, tls_key)
        typed = {"tier": tier, "max_steps": max_steps, "n_envs": envs, "seeds": seed or None}
        typed |= {"early_stop": early_stop, "name": name}
        self.settings: dict[str, Any] = {k: v for k, v in typed.items() if v is not None}


def with_shared_options(function: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options, so the shared ones take the first parameter's place."""
    _, *own = signature(function).parameters.values()
    shared = signature(BenchmarkOptions).parameters

    @wraps(function)
    def command(**given: Any) -> None:
        function(BenchmarkOptions(**{name: given.pop(name) for name in shared}), **given)

    command.__signature__ = Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return command
