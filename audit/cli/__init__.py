"""The `audit` command: argument handling and printing only.

Each command imports its heavy parts inside its function, so that `audit --help` and the git hook
start quickly.
"""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from audit.base.errors import MALFORMED, AuditError, InputError
from audit.base.process import tune_process
from audit.base.version import VERSION
from audit.cli import (
    annotate,
    benchmark,
    check,
    compare,
    decisions,
    demo,
    eval,
    guard,
    harness,
    importing,
    mcp,
    mlflow,
    publish,
    read,
    replay,
    report,
    run,
    serve,
    train,
    verify,
    workspace,
)
from audit.cli.conversion import LIGHT_SETTINGS, LightCommand
from audit.cli.output import note_error, only_json_on_stdout, say

# In the order of the help.
COMMANDS: dict[str, Callable[..., None] | typer.Typer] = {
    "init": workspace.init,
    "new": workspace.new,
    "check": check.check,
    "doctor": harness.doctor,
    "smoke-test": harness.smoke_test,
    "bootstrap-test": harness.bootstrap_test,
    "demo": demo.demo,
    "run": run.run,
    "resume": run.resume,
    "exam": run.exam,
    "replay": replay.replay,
    "train": train.train,
    "eval": eval.eval,
    "serve": serve.serve,
    "mcp": mcp.mcp,
    "ls": read.ls,
    "show": read.show,
    "diff": read.diff,
    "tag": annotate.tag,
    "note": annotate.add_note,
    "import": importing.import_logs,
    "verify": verify.verify,
    "compare": compare.compare,
    "benchmark": benchmark.benchmark,
    "publish": publish.publish,
    "report": report.report,
    "guard": guard.guard,
    "decide": decisions.decide,
    "decisions": decisions.decisions,
    "mlflow": mlflow.mlflow,
}
EXIT_CODES = (
    "Exit 0: all is well. Exit 1: a check found something, or a run failed. "
    "Exit 2: bad usage or input."
)


def main() -> None:
    tune_process()
    sys.exit(invoke(sys.argv[1:]))


def command_line(asked: str | None = None) -> Any:
    """The parser of every command, or of one alone, which is quicker to make."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None, epilog=EXIT_CODES)
    app.callback(context_settings=LIGHT_SETTINGS)(_options)
    for name in [asked] if asked else COMMANDS:
        command = COMMANDS[name]
        if isinstance(command, typer.Typer):  # it has commands of its own
            app.add_typer(command, name=name, epilog=EXIT_CODES)
        else:
            register = app.command(
                name, cls=LightCommand, context_settings=LIGHT_SETTINGS, epilog=EXIT_CODES
            )
            register(command)
    return typer.main.get_command(app)


def invoke(arguments: list[str]) -> int:
    """Runs one command line and returns its exit code."""
    is_json = {"--json", "--sarif"}.intersection(arguments) and {"-h", "--help"}.isdisjoint(
        arguments
    )
    with only_json_on_stdout() if is_json else nullcontext():
        return _invoke(arguments)


def _invoke(arguments: list[str]) -> int:
    asked = arguments[0] if arguments and arguments[0] in COMMANDS else None
    try:
        code = command_line(asked).main(
            arguments or ["--help"],
            "audit",
            standalone_mode=False,
            help_option_names=["-h", "--help"],
        )
        return int(code or 0)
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
