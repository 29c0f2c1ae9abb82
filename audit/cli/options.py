"""Arguments and options that several commands share."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from audit.base.errors import InputError

RUNS = Path("runs")

Run = Annotated[Path, Argument(metavar="RUN", help="A run's folder.", show_default=False)]
Rom = Annotated[
    Path | None,
    Option("--rom", metavar="FILE", help="Your own ROM; by default, the profile's variable."),
]
RomArgument = Annotated[
    Path | None, Argument(metavar="ROM", help="Your own ROM, if the game needs one.")
]
GameName = Annotated[
    str | None,
    Option(
        "--game",
        metavar="GAME",
        help="practice, practice-long, practice-hard, pokemon-red, pokemon-blue or a profile's "
        "path. By default the ROM's game, or else practice.",
    ),
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a setting. Recorded as a deviation."),
]
Spend = Annotated[
    list[str] | None,
    Option(
        "--spend",
        metavar="KEY=N",
        help="Let a model agent spend this much: model_calls, tokens or cost.",
    ),
]
Tags = Annotated[
    list[str] | None,
    Option("--tag", metavar="TAG", help="Only runs with this tag; can be repeated."),
]
Conditions = Annotated[
    list[str] | None,
    Option("--where", metavar="KEY=VALUE", help="Only runs with this setting; also != < <= > >=."),
]
Public = Annotated[
    list[str] | None,
    Option("--public", metavar="KEY", help="Release a key that is withheld; can be repeated."),
]
Workers = Annotated[
    int | None,
    Option(
        "--workers",
        metavar="N",
        min=1,
        help="Runs at a time, as far as the cores go. By default 1, or all that a cluster can do.",
    ),
]
Cluster = Annotated[
    str | None,
    Option("--cluster", metavar="ADDRESS", help="Send the runs to this Dask scheduler."),
]
TlsCaFile = Annotated[
    Path | None, Option("--tls-ca-file", metavar="FILE", help="The cluster's authority, as PEM.")
]
TlsCert = Annotated[
    Path | None, Option("--tls-cert", metavar="FILE", help="Your certificate for the cluster.")
]
TlsKey = Annotated[Path | None, Option("--tls-key", metavar="FILE", help="Its private key.")]
Modules = Annotated[
    list[str] | None,
    Option("--import", metavar="MODULE", help="A module that registers the environment."),
]


def import_modules(modules: list[str] | None) -> None:
    for module in modules or ():
        try:
            import_module(module)
        except (ImportError, TypeError, ValueError) as error:
            hint = "install it, or put its folder on PYTHONPATH"
            raise InputError(f"cannot import {module}: {error}", hint) from None
