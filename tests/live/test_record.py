"""A live game is an ordinary run: the same commands show, replay, verify and publish it."""

import shutil
from dataclasses import replace

import pytest
from PIL import Image

from audit.bundle.tables import read_tables
from audit.declare.declaration import Declaration
from audit.exams.labels import labels
from audit.exams.run_record import read_record
from audit.record.folder import RunFolder
from tests.evidence.bundles import everything_in
from tests.live.games import WALKTHROUGH, create, opened, press
from tests.runs import forge

PRIVATE = ("the cellar's code is 4711", "/srv/lab/notes", "an-unshaped-secret", "what it thought")
UNSEEN = {"pixels_only", "from_scratch", "no_scripted_play", "no_online_model", "no_human_action"}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A game with a shared save, a load, a branch, a person's press and a model's calls."""
    home = tmp_path_factory.mktemp("played")
    with opened(create(home, "other")) as other:
        other.play(WALKTHROUGH[:25])
        other.save("gift", shared=True)
    settings = {"style": PRIVATE[0], "notes": [{"at": PRIVATE[1]}], "hub_token": PRIVATE[2]}
    agent = {"kind": "live", "model": "org/small", "settings": settings | {"provider": "ollama"}}
    folder = create(home, agent=agent, assistance=["restores", "navigator"], sees=["pixels"])
    with opened(folder) as game:
        game.load("gift")
        mark = game.play(WALKTHROUGH[25:40])["seq"]
        game.begin_turn(PRIVATE[3])
        game.emit("model_call", {"input_tokens": 90, "output_tokens": 10, "messages": PRIVATE})
        game.end_turn(memory=PRIVATE)
        game.load("bedroom")
        press(game, "select", by="human")
        game.rewind(mark, "again")
        game.state()
        game.play([{"wait": 7}, *WALKTHROUGH[40:45]])
        game.close("done")
    return folder


def standing(record, wanted):
    return {label.key for label in labels(record) if label.standing == wanted}


@pytest.mark.parametrize(
    ("deed", "refuted"),
    [
        (lambda game: press(game, "a"), set()),
        (lambda game: press(game, "a", by="human"), {"no_human_action"}),
        (lambda game: game.remember("a tip", by="human"), {"no_human_action"}),
        (lambda game: game.save("here", by="human"), set()),
        (lambda game: game.save("here", memory="a tip", by="human"), {"no_human_action"}),
        (lambda game: game.introduce({"prompt": "a tip"}, by="human"), {"no_human_action"}),
        (lambda game: game.rewind(0, by="agent"), {"no_save_state_start"}),
        (lambda game: game.rewind(0), {"no_save_state_start", "no_human_action"}),
        (lambda game: game.emit("model_call", {}), {"no_online_model", "from_scratch"}),
    ],
)
def test_each_deed_refutes_its_labels_at_once(tmp_path, deed, refuted):
    folder = create(tmp_path, sees=["pixels"])
    with opened(folder) as game:
        deed(game)
    record = read_record(folder)
    assert standing(record, "refuted") == refuted
    assert standing(record, "declared only") == UNSEEN - refuted


@pytest.mark.parametrize(
    ("kind", "assistance", "refuted"),
    [("custom", [], set()), ("live", ["navigator"], {"no_scripted_play"})],
)
def test_code_that_cannot_be_seen_into_is_declared_only(tmp_path, kind, assistance, refuted):
    record = read_record(create(tmp_path, sees=["pixels"], assistance=assistance))
    declared = Declaration.from_json(record.declaration.as_json() | {"agent": {"kind": kind}})
    record = replace(record, declaration=declared)
    assert standing(record, "refuted") == refuted
    assert standing(record, "supported") == {"no_save_state_start"}


def test_it_is_shown_and_replayed_through_its_branches(played, audit, tmp_path):
    assert "1, in 0.0 s; tokens: 100; cost: unknown" in audit("show", played.path).out
    whole = audit("replay", played.path, "--out", tmp_path, "--json").json
    assert (whole["title"], whole["actions"]) == ("power-on to the end of branch 3", 46)
    assert Image.open(whole["path"]).n_frames == 47
    assert audit("replay", played.path, "--branch", 9).code == 2
    assert "3 training episodes" in audit("verify", played.path, "--replay").out


def test_a_bundle_keeps_the_labels_and_no_words(played, audit, tmp_path):
    bundle = tmp_path / "bundle"
    assert audit("publish", played.path, "--out", bundle).code == 0
    assert audit("verify", bundle, "--replay").code == 0
    public = everything_in(bundle)
    assert not [text for text in (*PRIVATE, str(played.path.parent)) if text in public]
    assert "ollama" in public
    assert "| Cost | unknown |" in (bundle / "report.md").read_text()
    standings = {row["label"]: row["standing"] for row in read_tables(bundle)["labels"]}
    assert standings == dict.fromkeys(standings, "refuted") | {"pixels_only": "declared only"}


def piece(entries, steps):
    return next(p for e in entries for p in e.get("pieces", ()) if p["steps"] == steps)


def loaded(entries):
    return next(e["event"]["payload"] for e in entries if "pieces" in e)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda entries: piece(entries, "2+2:E").update(steps="2+3:E"), "recorded RAM"),
        (lambda entries: piece(entries, "2+2:E").update(screen="0" * 64), "recorded screen"),
        (lambda entries: loaded(entries).update(source="opening"), "steps from elsewhere"),
    ],
)
def test_a_forged_frame_screen_or_import_is_found(played, audit, tmp_path, change, told):
    folder = RunFolder(shutil.copytree(played.path, tmp_path / "copy"))
    forge(folder, change)
    result = audit("verify", folder.path, "--replay")
    assert (result.code, told in result.out) == (1, True)
    assert audit("replay", folder.path).code == told.startswith("recorded")
