"""The routes of what is no evidence: tags, notes, media and imported runs."""

import pathlib
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Response
from pydantic import BaseModel, ConfigDict, Field

from audit.live.game.refusals import Refusal
from audit.server.views.models import ViewModel
from audit.tracker import annotations, media
from audit.tracker.imported import ImportedRun, is_imported

MAX_STEPS = 500
"""Of one name's media, the latest so many are listed."""

_AS_DATA = {"Content-Security-Policy": "sandbox", "X-Content-Type-Options": "nosniff"}


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class TagChange(_Body):
    add: list[str] = Field([], max_length=annotations.MAX_TAGS)
    remove: list[str] = Field([], max_length=annotations.MAX_TAGS)


class NoteChange(_Body):
    text: str = Field(max_length=annotations.MAX_NOTE)
    remove: bool = Field(False, description="Remove the note that has this text, and add none.")


class Note(ViewModel):
    time: str
    text: str


class Annotations(ViewModel):
    tags: list[str]
    notes: list[Note]


class Logged(ViewModel):
    name: str
    kind: str
    """`image`, `video`, `histogram` or `text`."""
    steps: list[int]
    files: list[str]


class Media(ViewModel):
    media: list[Logged]


class Imported(ViewModel):
    name: str
    seed: int | None
    game: str | None
    settings: dict[str, Any]
    formats: list[str]
    steps: int
    training_return: float | None
    """The mean over the last tenth of training."""
    endings: list[str]
    """Where each damaged file ended."""


def tracking_router(find: Callable[..., pathlib.Path]) -> APIRouter:
    """These read little, so they are answered in the server's own threads."""
    Run = Annotated[pathlib.Path, Depends(find)]
    router = APIRouter()

    @router.get("/runs/{key}/annotations")
    def read_annotations(run: Run) -> Annotations:
        """A run's tags and notes."""
        return Annotations.model_validate(annotations.read_annotations(run))

    @router.post("/runs/{key}/tags")
    def change_tags(run: Run, change: TagChange) -> Annotations:
        """Adds and removes tags. It changes no evidence."""
        return Annotations.model_validate(annotations.change_tags(run, change.add, change.remove))

    @router.post("/runs/{key}/notes")
    def change_notes(run: Run, change: NoteChange) -> Annotations:
        """Adds a note, unless the run has it, or removes one. It changes no evidence."""
        act = annotations.remove_note if change.remove else annotations.add_note
        return Annotations.model_validate(act(run, change.text))

    @router.get("/runs/{key}/media")
    def list_media(run: Run) -> Media:
        """The images, videos, histograms and texts that a run logged."""
        series: dict[tuple[str, str], list[media.Item]] = {}
        for item in media.read_items(run):
            series.setdefault((item.name, item.kind), []).append(item)
        shown = ((*key, items[-MAX_STEPS:]) for key, items in series.items())
        return Media(
            media=[
                Logged(
                    name=name, kind=kind, steps=[e.step for e in own], files=[e.file for e in own]
                )
                for name, kind, own in shown
            ]
        )

    @router.get("/runs/{key}/media/{file}", response_class=Response)
    def read_media(run: Run, file: Annotated[str, Path(max_length=80)]) -> Response:
        """One of the files that the list of media names."""
        if (path := media.file_of(run, file)) is None:
            raise Refusal("not_found", "there is no such file", "see the run's list of media")
        return Response(path.read_bytes(), 200, _AS_DATA, media.TYPES[path.suffix[1:]])

    @router.get("/imported/{key}")
    def read_imported(run: Run) -> Imported:
        """A run that another tool logged. It has no claims."""
        if not is_imported(run):
            raise Refusal("not_found", "that run was not imported", "see /runs/KEY")
        return Imported.model_validate(vars(ImportedRun.read(run)))

    return router
