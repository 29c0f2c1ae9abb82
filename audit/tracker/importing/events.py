"""TensorBoard's event files, read by TensorBoard."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from audit.base.extras import require
from audit.tracker.importing.log import Log

Metrics = dict[str, list[tuple[int, float]]]

_FRAMING = 16  # bytes of length and checksums around each record
_TABLE_ROW = re.compile(r"^\|([^|]+)\|(.*)\|$", re.MULTILINE)
_SETTINGS_AS_TEXT = "hyperparameters/text_summary"


def is_event_file(name: str) -> bool:
    return "tfevents" in name and not name.endswith(".profile-empty")


def read_events(files: Sequence[Path], log: Log) -> None:
    """The files of one folder are one run. Its scalars and settings are taken."""
    require("tensorboard", "reading event files")
    metrics: Metrics = defaultdict(list)
    for file in sorted(files, key=_began):
        own: Metrics = defaultdict(list)
        for event in _events(file, log):
            log.note_time(event.wall_time)
            if event.session_log.status == event.session_log.START:  # training went back to here
                for points in (*metrics.values(), *own.values()):
                    points[:] = [point for point in points if point[0] < event.step]
            for value in event.summary.value:
                _take(value, event.step, own, log)
        replaced = 0
        for name, points in (each for each in own.items() if each[1]):
            earlier = [point for point in metrics[name] if point[0] < points[0][0]]
            replaced += len(metrics[name]) - len(earlier)
            metrics[name] = earlier + points
        if replaced:
            log.endings.append(f"{file} goes back in its steps, and replaces {replaced:,} points")
    log.take_metrics("TensorBoard", metrics)


def _began(file: Path) -> float:
    """Names do not tell: after the second, they sort by host, process and a count, as text."""
    first = next(_events(file, Log("", [])), None)
    return 0.0 if first is None else float(first.wall_time)


def _events(file: Path, log: Log) -> Iterator[Any]:
    from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
    from tensorboard.compat.proto.event_pb2 import Event

    read = step = 0
    try:
        for record in RawEventFileLoader(str(file.absolute())).Load():
            event = Event.FromString(record)
            read, step = read + len(record) + _FRAMING, max(step, event.step)
            yield event
    except Exception as error:  # its errors have no common class
        log.endings.append(f"{file} cannot be read past step {step:,}: {error!s:.100}")
        return
    if read < (size := file.stat().st_size):
        place = f"byte {read:,} of {size:,}, after step {step:,}"
        log.endings.append(f"{file} is cut off or damaged at {place}")


def _take(value: Any, step: int, metrics: Metrics, log: Log) -> None:
    from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
    from tensorboard.util.tensor_util import make_ndarray

    plugin = value.metadata.plugin_data
    if value.HasField("simple_value"):
        metrics[value.tag].append((step, value.simple_value))
    elif plugin.plugin_name == "scalars" or (value.tag in metrics and value.HasField("tensor")):
        metrics[value.tag].append((step, float(make_ndarray(value.tensor).ravel()[0])))
    elif plugin.plugin_name == "hparams":
        settings = HParamsPluginData.FromString(plugin.content).session_start_info.hparams
        log.add_settings((key, _plain(each)) for key, each in sorted(settings.items()))
    elif value.tag == _SETTINGS_AS_TEXT and value.tensor.string_val:  # as CleanRL writes them
        table = value.tensor.string_val[0].decode(errors="replace")
        log.add_settings(_TABLE_ROW.findall(table)[2:])


def _plain(value: Any) -> Any:
    held = getattr(value, value.WhichOneof("kind") or "string_value")
    if isinstance(held, float):
        return int(held) if held.is_integer() else held
    return held if isinstance(held, bool) else str(held)
