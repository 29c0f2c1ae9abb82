"""What MLflow holds, and what the ledger says that it should."""

from audit.mirror.destination import Destination
from audit.mirror.names import OURS, key_of
from audit.record.metrics import series_of


def client_of(runs):
    from mlflow import MlflowClient

    return MlflowClient(Destination.of(runs).uri)


def mirrored(client, deleted=False):
    from mlflow.entities import ViewType

    experiments = [each.experiment_id for each in client.search_experiments()]
    view = ViewType.DELETED_ONLY if deleted else ViewType.ACTIVE_ONLY
    return sorted(client.search_runs(experiments, "", view), key=lambda run: run.info.run_name)


def points_in_mlflow(client, run):
    return sorted(
        (key, point.step, str(point.value))
        for key in run.data.metrics
        if not key.startswith(OURS)
        for point in client.get_metric_history(run.info.run_id, key)
    )


def points_in_ledger(folder):
    return sorted(
        (key_of(name), step, str(value))
        for entry, sealed in folder.entries(folder.read_history(), "metrics")
        if sealed
        for name, steps, values in series_of(entry)
        for step, value in zip(steps, values, strict=True)
    )
