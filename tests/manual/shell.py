"""A real bash, whose `audit` is a function of this process, so that torch is imported only once."""

import os
import signal
import subprocess
import sys
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

_PRELUDE = """\
set -euo pipefail
trap 'echo over >&{asks}' EXIT  # a job in the background may keep the pipe open
audit() {{
    printf '%s\\0' "$@" >'{mail}/arguments'
    env -0 >'{mail}/environment'
    echo >&{asks}
    read -r -u {answers}
    cat '{mail}/printed'
}}
"""


def run_shell(script, audit):
    """Returns what the script printed. `audit` returns a command's output, or raises."""
    (asked, asks), (answers, answer) = os.pipe(), os.pipe()
    with (
        TemporaryDirectory() as name,
        os.fdopen(asked) as questions,
        os.fdopen(answer, "w") as replies,
    ):
        mail = Path(name)
        with (mail / "out").open("w") as out, (mail / "err").open("w") as err:
            prelude = _PRELUDE.format(mail=mail, asks=asks, answers=answers)
            bash = subprocess.Popen(
                ["bash", "-c", prelude + script],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                pass_fds=(asks, answers),
                env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
                process_group=0,
            )
        os.close(asks)
        os.close(answers)
        try:
            while questions.readline() == "\n":
                _call(audit, mail)
                print(file=replies, flush=True)
            assert bash.wait() == 0, f"{script}\n{(mail / 'err').read_text()}"
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(bash.pid, signal.SIGKILL)
            bash.wait()
        return (mail / "out").read_text()


def _call(audit, mail):
    arguments, variables = (
        (mail / name).read_text().split("\0")[:-1] for name in ("arguments", "environment")
    )
    environment = dict(each.split("=", 1) for each in variables)
    with patch.dict(os.environ, environment), chdir(environment["PWD"]):
        (mail / "printed").write_text(audit(arguments))
