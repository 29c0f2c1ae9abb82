import os

import pytest

from audit.base.mlflow import PRIVATE

os.environ.update(PRIVATE)  # these tests import MLflow themselves


@pytest.fixture
def switched_on(monkeypatch):
    """Mirroring as a user has it, but with time enough for a busy machine."""
    monkeypatch.delenv("AUDIT_MLFLOW")
    monkeypatch.setenv("AUDIT_MLFLOW_WAIT", "300")
