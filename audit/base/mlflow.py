"""Importing MLflow, for the mirror and for `audit import`."""

import logging
import os
from importlib import import_module

RUN_TAG = "audit.run"
"""Marks a run in MLflow as the mirror of one of ours."""
PRIVATE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
}
"""In the environment of every process of ours that imports MLflow, whatever the user's says."""

_QUIET = {
    "MLFLOW_ENABLE_ASYNC_LOGGING": "false",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
}
_IMPATIENT = {  # MLflow's own values wait four minutes for a server that is down
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}


def import_mlflow() -> None:
    """With its telemetry and its messages off. It takes seconds."""
    os.environ.update(_IMPATIENT | os.environ | _QUIET | PRIVATE)
    import_module("mlflow")
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)
