"""The `audit` command: argument handling and printing only.

A command's module is imported when that command is asked for, and imports its heavy parts inside
the function, so that `audit --help` and the git hook start quickly.
"""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from audit.base.errors import MALFORMED, AuditError, InputError
from audit.base.process import claim
from audit.base.version import VERSION
from audit.cli.output import note_error, say

# Each command, in the order of the help, and the module that has a function of its name.
COMMANDS = {
    "init": "workspace",
    "new": "workspace",
    "check": "check",
    "doctor": "harness",
    "smoke-test": "harness",
    "bootstrap-test": "harness",
    "demo": "demo",
    "run": "run",
    "resume": "run",
    "exam": "run",
    "replay": "replay",
    "train": "train",
    "eval": "eval",
    "serve": "serve",
    "ls": "read",
    "show": "read",
    "diff": "read",
    "verify": "verify",
    "compare": "compare",
    "benchmark": "benchmark",
    "publish": "publish",
    "guard": "guard",
    "decide": "decisions",
    "decisions": "decisions",
    "mlflow": "mlflow",
}
EXIT_CODES = (
    "Exit 0: all is well. Exit 1: a check found something, or a run failed. "
    "Exit 2: bad usage or input."
)


def main() -> None:
    claim()
    sys.exit(invoke(sys.argv[1:]))


def command_line(asked: str | None = None) -> Any:
    """The parser of every command, or of one alone, which is quicker to make."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None, epilog=EXIT_CODES)
    app.callback()(_options)
    for name in [asked] if asked else COMMANDS:
        found = _function(name)
        if isinstance(found, typer.Typer):  # it has commands of its own
            app.add_typer(found, name=name, epilog=EXIT_CODES)
        else:
            app.command(name, epilog=EXIT_CODES)(found)
    return typer.main.get_command(app)


def invoke(arguments: list[str]) -> int:
    """Runs one command line and returns its exit code."""
    asked = arguments[0] if arguments and arguments[0] in COMMANDS else None
    try:
        if asked and (given := _plainly(arguments)) is not None:
            _function(asked)(**given)
            return 0
        code = command_line(asked).main(
            arguments or ["--help"],
            "audit",
            standalone_mode=False,
            help_option_names=["-h", "--help"],
        )
        return int(code or 0)
    except typer.Exit as done:
        return done.exit_code
    except KeyboardInterrupt:
        return 130
    except AuditError as error:
        failure = error
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        hint = "check the path, its permissions and the free space"
        failure = InputError(f"{place}{error.strerror or error}", hint)
    except typer.TyperException as error:
        usage = f"audit {asked} --help" if asked else "audit --help"
        failure = InputError(error.format_message(), f"see `{usage}`")
    except MALFORMED:
        from audit.verify.diagnosis import diagnose

        if (damage := diagnose(map(Path, arguments[1:]))) is None:
            raise
        failure = damage
    except RuntimeError as error:
        if not str(error).startswith("Symlink loop"):  # from 3.13 on, Python raises OSError
            raise
        failure = InputError(str(error), "mend or remove the link")
    note_error(failure)
    return failure.exit_code


def _plainly(arguments: list[str]) -> dict[str, Any] | None:
    """The parameters of the commonest short commands, which run as quickly as the parser loads."""
    match arguments:
        case ["guard", "--staged"]:
            return {"staged": True}
        case [*_] if any(each.startswith("-") for each in arguments):
            return None
        case ["show" | "verify", path]:
            return {"path": Path(path)}
        case ["check", *files]:
            return {"files": list(map(Path, files))}
    return None


def _function(name: str) -> Any:
    return getattr(import_module(f"audit.cli.{COMMANDS[name]}"), name.replace("-", "_"))


def _show_version(asked: bool) -> None:
    if asked:
        say(f"playaudit {VERSION}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version)
    ] = False,
) -> None:
    """Turn "my agent learned to play" into a claim that a stranger can check."""
