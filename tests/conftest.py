import gc
import os
import random
import signal
import sys
from dataclasses import dataclass
from json import loads

import absl.logging
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from audit.base.process import tune_process
from audit.cli import invoke

tune_process()  # as the command does, which most tests call in this process

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws the literals of whichever of our modules are imported, so its examples
# would depend on which tests ran before.
pytest.MonkeyPatch().setattr(providers, "_get_local_constants", providers.Constants)

os.environ["AUDIT_MLFLOW"] = "off"  # tests/mirror turns it on
os.environ["OMP_NUM_THREADS"] = "1"  # other tests have the other cores
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.pop("MLFLOW_TRACKING_URI", None)

# TensorBoard's logger would hold pytest's capture, and close it when a library configures logging.
absl.logging.get_absl_handler().python_handler.setStream(sys.__stderr__)

# In the background or under nohup these are ignored, and so would be by the runs that tests stop
# with them. Unlike ignoring, a handler is not inherited.
for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    """The folders with long tests go first, so that the cores finish together."""
    long = {"envs", "external", "manual", "mirror", "page", "runner", "studies", "tests"}
    items.sort(key=lambda item: item.path.parent.name not in long)


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would visit all that the tests have imported


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """A test and its fixtures draw the same numbers, whichever tests ran before."""
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keeps signing keys and git settings apart from those of whoever runs the tests."""
    home = tmp_path_factory.mktemp("home")
    (home / "gitconfig").write_text(
        "[user]\nname = playaudit tests\nemail = tests@example.invalid\n"
        "[init]\ndefaultBranch = main\n"
    )
    os.environ["XDG_CONFIG_HOME"] = str(home / "config")
    os.environ["GIT_CONFIG_GLOBAL"] = str(home / "gitconfig")
    os.environ["GIT_CONFIG_NOSYSTEM"] = "1"


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return loads(self.out)


@pytest.fixture
def audit(capsys):
    """Runs the `audit` command in this process."""

    def call(*arguments):
        capsys.readouterr()
        code = invoke([str(argument) for argument in arguments])
        return Result(code, *capsys.readouterr())

    return call
