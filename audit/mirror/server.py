"""MLflow's own server over an SQLite store, on loopback, for as long as this process lives."""

import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryFile

from audit.base.children import Child
from audit.base.errors import InputError
from audit.base.mlflow import PRIVATE
from audit.mirror.destination import MirrorError

HOST = "127.0.0.1"

_START_SECONDS = 180


@contextmanager
def serving(uri: str, artifacts: Path, port: int = 0) -> Iterator[tuple[str, Child]]:
    """Yields its address and its process, once it answers. Port 0 is any that is free."""
    port = free_port(port)
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", uri]
    command += ["--artifacts-destination", artifacts.resolve().as_uri()]
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_")}
    with TemporaryFile() as log:
        server = Child(command, Path(), inherited | PRIVATE | {"PYTHONSAFEPATH": "1"}, log)
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(port):
                if server.code is not None or time.monotonic() > deadline:
                    log.seek(0)
                    last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                    hint = "check that `mlflow server` works by itself"
                    raise MirrorError(f"MLflow's server did not start: {last[:300]}", hint)
                time.sleep(0.1)
            yield f"http://{HOST}:{port}", server
        finally:
            server.close(patience=0)


def free_port(wanted: int = 0) -> int:
    try:
        with socket.create_server((HOST, wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        hint = "leave out --port to take a free one"
        raise InputError(f"cannot listen on port {wanted}: {reason}", hint) from None


def _answers(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
