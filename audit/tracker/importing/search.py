"""Finding other tools' logs below a path. Each folder that holds some is one run."""

import os
from collections.abc import Iterator
from pathlib import Path

from audit.base.errors import InputError
from audit.base.files import is_litter
from audit.record.folder import is_run
from audit.tracker.importing.events import is_event_file, read_events
from audit.tracker.importing.log import Log
from audit.tracker.importing.mlflow_store import is_store, read_store
from audit.tracker.importing.sb3_logs import (
    PROGRESS,
    is_monitor_file,
    read_monitors,
    read_progress,
)

_NAMES = 4


def find_logs(path: Path) -> list[Log]:
    if not path.exists():
        raise InputError(f"{path} does not exist", "name a log, or a folder of logs")
    if is_store(path):
        return read_store(path)
    if path.is_dir():
        return list(_below(path))
    return [log] if (log := _of_file(path)).formats or log.endings else []


def _of_file(file: Path) -> Log:
    log = _of_folder(file.parent, [file])
    log.source = str(file.resolve())
    log.names[:0] = filter(None, [_own_name(file)])
    return log


def _own_name(file: Path) -> str:
    """That of a Monitor's file such as ppo.monitor.csv. A vector environment's have numbers."""
    prefix = file.name.removesuffix("monitor.csv").strip("._-")
    return prefix if is_monitor_file(file.name) and not prefix.isdigit() else ""


def _below(root: Path) -> Iterator[Log]:
    logs: dict[Path, Log] = {}
    for top, folders, names in os.walk(root):
        folder = Path(top)
        files = [folder / name for name in sorted(names) if not is_litter(name)]
        inner = [folder / name for name in sorted(folders) if name[0] != "."]
        stores = list(filter(is_store, [*files, *inner]))
        folders[:] = [each.name for each in inner if each not in stores and not is_run(each)]
        for store in stores:
            yield from read_store(store)
        yield from map(_of_file, filter(_own_name, files))
        log = _of_folder(folder, [each for each in files if not _own_name(each)])
        if (log.formats or log.endings) and not _joins(log, folder, logs.get(folder.parent)):
            logs[folder] = log
    yield from logs.values()


def _of_folder(folder: Path, files: list[Path]) -> Log:
    place = folder.resolve()
    log = Log(str(place), list(reversed(place.parts[1:]))[:_NAMES])
    files = list(filter(Path.is_file, files))
    if monitors := [file for file in files if is_monitor_file(file.name)]:
        read_monitors(monitors, log)
    if folder / PROGRESS in files:
        read_progress(folder / PROGRESS, log)
    if events := [file for file in files if is_event_file(file.name)]:
        read_events(events, log)
    return log


def _joins(log: Log, folder: Path, outer: Log | None) -> bool:
    """`add_scalars` and `add_hparams` write to folders of their own, inside their run's."""
    if outer is None or "TensorBoard" not in outer.formats or log.formats != ["TensorBoard"]:
        return False
    name = next(iter(log.metrics), "")
    prefix = f"{name.replace('/', '_')}_"
    if len(log.metrics) == 1 and folder.name.startswith(prefix):
        outer.metrics[f"{name}/{folder.name.removeprefix(prefix)}"] = log.metrics[name]
    elif log.settings and all(len(points) == 1 for points in log.metrics.values()):
        outer.settings |= log.settings
        outer.metrics = log.metrics | outer.metrics
    else:
        return False
    outer.endings += log.endings
    return True
