"""Keeps runs in other processes from finishing before a test has interrupted them."""

import os
from contextlib import contextmanager

_AT_START = """\
import pathlib, time

gate = pathlib.Path(__file__).with_name("gate")
try:
    limit = int(gate.read_text())
except FileNotFoundError:
    pass
else:
    from audit.runner.recorder import Recorder

    stop_reason = Recorder.stop_reason

    def wait_at_gate(recorder, **options):
        while not (reason := stop_reason(recorder, **options)):
            if recorder.actions < limit or not gate.exists():
                break
            time.sleep(0.02)
        return reason

    Recorder.stop_reason = wait_at_gate
"""


class Gate:
    """It holds the processes that have its `env`. Each of them runs `more` as it starts."""

    def __init__(self, folder, more=""):
        folder.mkdir(exist_ok=True)
        (folder / "sitecustomize.py").write_text(more + _AT_START)
        paths = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        self._file = folder / "gate"

    @contextmanager
    def closed(self, at):
        """A run that begins in the block waits at this count of actions, unless it is stopped."""
        self._file.write_text(str(at))
        try:
            yield
        finally:
            self._file.unlink()
