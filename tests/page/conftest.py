import os
import shutil

import gymnasium
import pytest
from playwright.sync_api import expect, sync_playwright

import audit as toolkit
from audit.cli import invoke
from tests.live.games import WALKTHROUGH, create, opened
from tests.page.driving import CHROMIUM, MARKUP, Server, launch_chromium
from tests.runs import declare, execute

PATIENCE_MS = 180_000  # after a slow answer, the page rests five times as long before it asks again
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def tab():
    """For one module, because Playwright keeps an event loop running in this thread."""
    if CHROMIUM is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        tab = launch_chromium(playwright).new_page(reduced_motion="reduce")
        tab.set_default_timeout(PATIENCE_MS)
        tab.faults = faults = []
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield tab


@pytest.fixture
def page(tab):
    """Fails the test if a script throws, or if the page breaks its own security policy."""
    tab.set_viewport_size({"width": 900, "height": 860})  # the narrowest that is promised
    tab.faults.clear()
    yield tab
    tab.context.set_offline(False)
    tab.evaluate("location.hash = '#/nowhere'")
    assert tab.faults == []


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A server over a run of each kind, with `keys` by the first part of each run's path."""
    home = tmp_path_factory.mktemp("site")
    runs, outside = home / "runs", tmp_path_factory.mktemp("outside")
    archive = execute(declare(home / "archive", "archive", question=MARKUP), runs)
    _own_loop(runs)
    with opened(create(home, "suspended")) as game:
        game.play(WALKTHROUGH[:40])
        game.suspend("for the test")
    for name, victim in (("torn", "seal.json"), ("rotten", "checkpoints/000000/arena.json")):
        shutil.copytree(archive.path, runs / name)
        (runs / name / victim).write_text("{}")
    (runs / "linked").symlink_to(shutil.copytree(archive.path, outside / "run"))
    decide = ["decide", "--register", str(home / "decisions"), "--status", "accepted"]
    assert invoke([*decide, "--title", "Use the archive", "--choice", MARKUP]) == 0
    assert invoke([*decide, "--title", "Use PPO", "--choice", "PPO", "--supersedes", "1"]) == 0
    server = Server(home)
    listed = server.ask("/runs")["runs"]
    server.first_listed = {run["path"].split("/")[0].rsplit("-", 1)[0]: run for run in listed}
    server.keys = {name: run["key"] for name, run in server.first_listed.items()}
    server.archive = archive
    yield server
    server.kill()


def _own_loop(runs):
    declared = {
        "name": "pole",
        "question": "Does it hold?",
        "game": {"gymnasium": "CartPole-v1"},
        "agent": {"kind": "external"},
        "success": {"return": 475},
        "budget": {"actions": 1000},
        "exams": {"attempts": 2},
    }

    def balance(seen):
        return int(seen[2] + 0.5 * seen[3] + 0.05 * seen[1] > 0)

    with toolkit.start(declared, runs=runs) as run:
        env = run.record(gymnasium.make("CartPole-v1"))
        run.track(model=None)
        (seen, _), over = env.reset(), False
        while not over:
            seen, _, *ends, _ = env.step(balance(seen))
            over = any(ends)
        for step, loss in enumerate([4.0, 2.0, float("nan"), 1.0]):
            run.log(step=step, loss=loss)
        run.finish(balance)
