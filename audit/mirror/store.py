"""The mirror's use of `MlflowClient`, which adds no user name, script or git remote."""

import math
import socket
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from audit.base.errors import AuditError, InputError
from audit.base.files import create_file, replace_file
from audit.base.mlflow import RUN_TAG, import_mlflow
from audit.mirror.destination import (
    VARIABLE,
    Destination,
    MirrorError,
    without_passwords,
)
from audit.mirror.translation import Point

REPORT = "report.html"

_RELATIVE = "mlflow-artifacts:/"
"""Artifacts by this scheme lie wherever the server is told, so the embedded store can be moved."""
_TRAINING_VIEW = {"mlflow.experimentKind": "custom_model_development"}


@dataclass(frozen=True)
class Remote:
    """A run in MLflow."""

    id: str
    tags: Mapping[str, str]
    deleted: bool
    artifacts: str


class Store:
    """Every method raises `MirrorError` for whatever goes wrong in MLflow."""

    def __init__(self, destination: Destination) -> None:
        self.destination = destination
        self._experiments: dict[str, str] = {}
        with self._asking():
            _check_reachable(destination)
            import_mlflow()
            from mlflow import MlflowClient

            if destination.named is None:
                destination.make_home()
            if destination.database and destination.needs_creating:
                _create(destination.database, "./mlruns" if destination.named else _RELATIVE)
            self._client = MlflowClient(destination.uri)

    def find(self, experiment: str, run: str) -> list[Remote]:
        """MLflow's runs, deleted ones too, that mirror the run with this hash."""
        from mlflow.entities import ViewType

        with self._asking():
            found = self._client.search_runs(
                [self._experiment(experiment)], f"tags.`{RUN_TAG}` = '{run}'", ViewType.ALL
            )
        return [
            Remote(
                each.info.run_id,
                each.data.tags,
                each.info.lifecycle_stage != "active",
                each.info.artifact_uri,
            )
            for each in found
        ]

    def create(self, experiment: str, name: str, started: int, tags: dict[str, str]) -> Remote:
        with self._asking():
            info = self._client.create_run(self._experiment(experiment), started, tags, name).info
        return Remote(info.run_id, tags, False, info.artifact_uri)

    def delete(self, remote: Remote) -> None:
        """MLflow only hides it, and lists it under Deleted."""
        with self._asking():
            self._client.delete_run(remote.id)

    def log(
        self,
        remote: Remote,
        points: Iterable[Point] = (),
        parameters: Mapping[str, str] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag
        from mlflow.exceptions import MlflowException

        metrics = [Metric(*point) for point in points]
        more = (
            [Param(*pair) for pair in (parameters or {}).items()],
            [RunTag(*pair) for pair in (tags or {}).items()],
        )
        with self._asking():
            try:
                self._client.log_batch(remote.id, metrics, *more)
            except MlflowException:  # older stores pass over any point that they have, but a NaN
                if not (keys := {each.key for each in metrics if math.isnan(each.value)}):
                    raise
                history = (
                    e for key in keys for e in self._client.get_metric_history(remote.id, key)
                )
                held = {(each.key, each.step, each.timestamp) for each in history}
                new = [
                    each for each in metrics if (each.key, each.step, each.timestamp) not in held
                ]
                self._client.log_batch(remote.id, new, *more)

    def set_status(self, remote: Remote, status: str, time: int) -> None:
        with self._asking():
            if status == "RUNNING":
                self._client.update_run(remote.id, status)
            else:
                self._client.set_terminated(remote.id, status, time)

    def attach(self, remote: Remote, report: Path) -> None:
        with self._asking():
            if self.destination.named is None and remote.artifacts.startswith(_RELATIVE):
                folder = self.destination.artifacts / remote.artifacts.removeprefix(_RELATIVE)
                replace_file(folder / REPORT, report.read_bytes())
            else:
                self._client.log_artifact(remote.id, str(report))

    def _experiment(self, name: str) -> str:
        if name not in self._experiments:
            if (found := self._client.get_experiment_by_name(name)) is None:
                location = None if self.destination.named else _RELATIVE + name
                self._experiments[name] = self._create_experiment(name, location)
            elif found.lifecycle_stage == "active":
                self._experiments[name] = found.experiment_id
            else:
                hint = f"restore it: mlflow experiments restore -x {found.experiment_id}"
                raise InputError(f"the experiment {name} was deleted in MLflow", hint)
        return self._experiments[name]

    def _create_experiment(self, name: str, location: str | None) -> str:
        from mlflow.exceptions import MlflowException

        try:
            return self._client.create_experiment(name, location, _TRAINING_VIEW)
        except MlflowException:  # another mirror may have been quicker
            if (found := self._client.get_experiment_by_name(name)) is None:
                raise
            return str(found.experiment_id)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except AuditError:
            raise
        except Exception as error:  # from MLflow, requests, SQLAlchemy or a plugin
            self._experiments.clear()
            reason = without_passwords(str(error).strip().partition("\n")[0])[:300]
            hint = (
                f"check {VARIABLE} and the server, then run `audit mlflow sync`"
                if self.destination.named
                else f"delete {self.destination.home}, and `audit mlflow sync` makes it again"
            )
            raise MirrorError(f"cannot mirror to {self.destination}: {reason}", hint) from error


def _check_reachable(destination: Destination) -> None:
    """Fails at once for a server that is down, which spares the seconds of importing MLflow."""
    address = urlsplit(destination.uri)
    if destination.is_server and (not getproxies() or proxy_bypass(address.hostname or "")):
        port = address.port or {"http": 80, "https": 443}[address.scheme]
        socket.create_connection((address.hostname or "", port), timeout=5).close()


def _create(database: Path, artifacts: str) -> None:
    """In memory, and then whole or not at all: MLflow cannot open a store that is half made."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    store = SqlAlchemyStore("sqlite:///:memory:", artifacts)  # type: ignore[no-untyped-call]
    create_file(database, store.engine.raw_connection().serialize())
