"""Picking up what a program writes for TensorBoard: scalars, images, videos, histograms, texts."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import wraps
from inspect import signature
from typing import Any, NamedTuple

from audit.base.errors import InputError
from audit.tracker import encoding
from audit.tracker.media import Encoded


class Listener(NamedTuple):
    log: Callable[[Mapping[str, Any], int | None], None]
    log_media: Callable[[str, Callable[[], Encoded], int | None], None]


_MODULES = ("torch.utils.tensorboard.writer", "tensorboardX.writer")
_MEDIA: dict[str, Callable[[Mapping[str, Any]], Encoded]] = {
    "add_text": lambda given: encoding.text(given["text_string"]),
    "add_histogram": lambda given: encoding.histogram(given["values"]),
    "add_image": lambda given: _image(given),
    "add_images": lambda given: _image(given),
    "add_video": lambda given: encoding.from_batch_of_videos(given["vid_tensor"], given["fps"]),
}
_listeners: list[Listener] = []
"""Of the open runs. The newest is told."""
_originals: dict[tuple[type, str], Any] = {}


@contextmanager
def picking_up(listener: Listener) -> Iterator[None]:
    """From every writer, also one that is made later."""
    _listeners.append(listener)
    listen()
    try:
        yield
    finally:
        _listeners.remove(listener)
        while _originals and not _listeners:
            (kind, name), original = _originals.popitem()
            setattr(kind, name, original)


def listen() -> None:
    """To each kind of writer that the program has imported by now."""
    for kind in _writers() if _listeners else ():
        for name in ("add_scalar", "add_scalars", *_MEDIA):
            if (kind, name) not in _originals:
                method = _originals[kind, name] = getattr(kind, name)
                tell = {"add_scalar": _one, "add_scalars": _several}.get(name)
                setattr(kind, name, _telling_too(method, tell or _media(method, _MEDIA[name])))


def _writers() -> list[type]:
    return [sys.modules[name].SummaryWriter for name in _MODULES if name in sys.modules]


def _telling_too(method: Callable[..., Any], tell: Callable[..., None]) -> Callable[..., Any]:
    @wraps(method)
    def add(writer: Any, *arguments: Any, **options: Any) -> Any:
        result = method(writer, *arguments, **options)
        with suppress(InputError):  # what TensorBoard takes must not fail the program
            if _listeners:
                tell(*arguments, **options)
        return result

    return add


def _one(tag: str, scalar_value: Any, global_step: Any = None, *_: Any, **__: Any) -> None:
    _listeners[-1].log({tag: scalar_value}, global_step)


def _several(
    main_tag: str, tag_scalar_dict: Any, global_step: Any = None, *_: Any, **__: Any
) -> None:
    _listeners[-1].log(
        {f"{main_tag}/{k}": each for k, each in tag_scalar_dict.items()}, global_step
    )


def _media(
    method: Callable[..., Any], encode: Callable[[Mapping[str, Any]], Encoded]
) -> Callable[..., None]:
    def tell(*arguments: Any, **options: Any) -> None:
        call = signature(method).bind(None, *arguments, **options)
        call.apply_defaults()
        given = call.arguments
        _listeners[-1].log_media(given["tag"], lambda: encode(given), given["global_step"])

    return tell


def _image(given: Mapping[str, Any]) -> Encoded:
    return encoding.image(encoding.from_layout(given["img_tensor"], given["dataformats"]))
