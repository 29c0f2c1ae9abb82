import pytest

from audit.live.llm.meter import metering
from tests.live.models import Calls, model_server, says


@pytest.fixture(autouse=True)
def patient_stop(monkeypatch):
    """A request to stop is answered only once the game is sealed, even on a busy disk."""
    monkeypatch.setattr("audit.server.manager._STOP_PATIENCE", 50)


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("MINE", "first")
    with model_server() as found:
        found.answer(says("noop"))
        yield found


@pytest.fixture
def calls():
    with metering(found := Calls()):
        yield found
