import pytest

from audit.live.llm.meter import metering
from tests.live.models import Calls, model_server, says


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
