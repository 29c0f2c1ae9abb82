"""The page as a daily tracker, in Chromium: it follows runs, tells them apart and overlays them."""

import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from torch.utils.tensorboard import SummaryWriter

from audit.cli import invoke
from tests.page.driving import MARKUP, Server, assert_usable
from tests.runs import declare, launch, run_past
from tests.tracker.loops import train

LONG = "a/very/long/name/of/a/metric/that/differs/only/at/its/very/"


def log_all_kinds(run):
    for step in range(28):
        run.log({"close": 0.999 + step * 2e-5 * 28 / 27, f"{LONG}end": 1, f"{LONG}tip": 2}, step)
        run.log(step=1_000_100 + 100 * step, late=step % 3)
        run.log(step=step, decay=10.0 ** (-step / 4) * (1 + step % 2))
    for step in (1, 2):
        run.log_image("frame", np.full((4 * step, 8, 3), 99, np.uint8), step)
    run.log_video("episode", [np.eye(5), 1 - np.eye(5)])
    run.log_histogram("weights", [-2, 0, 0, 3])
    run.log_text("thought", MARKUP)


def raise_an_error(run):
    raise ValueError(f"the loss exploded {MARKUP}")


@pytest.fixture(scope="module")
def tracker(tmp_path_factory):
    home = tmp_path_factory.mktemp("tracker")
    runs = home / "runs"
    paths = {
        (rate, seed): train(runs, seed, log_all_kinds, rate=rate).path
        for rate in (0.1, -9)
        for seed in (1, 2)
    }
    rule = {"name": "strict", "success": {"return": 41}}
    paths["strict"] = train(runs, declared=rule, overrides=["budget.actions=777"]).path
    with pytest.raises(ValueError, match="exploded"):
        train(runs, during=raise_an_error, declared={"name": "crash"})
    with SummaryWriter(home / "logs" / "dqn_1") as writer:
        for step in range(5):
            writer.add_scalar("rollout/ep_rew_mean", 10 + step, 15 * step)
    assert invoke(["import", str(home / "logs"), "--game", "CartPole-v1", "--runs", str(runs)]) == 0
    server = Server(home)
    server.paths = paths
    server.keys = {run["title"]: run["key"] for run in server.ask("/runs")["runs"]}
    yield server
    server.kill()


def open_run(tracker, page, title):
    tracker.show(page, f"runs/{tracker.keys[title]}")
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def test_a_run_is_followed_through_a_kill_and_a_resume_to_its_end(page, tmp_path):
    exams = {"every": 300, "attempts": 1, "share": 0.9, "shorten": 100}
    declaration = declare(tmp_path, "archive", 500_000, exams=exams, frames=24)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path}
    server, training = Server(tmp_path), launch("run", declaration, **quiet)
    try:
        folder = run_past(tmp_path / "runs", 700)
        training.send_signal(signal.SIGSTOP)  # so that the run stays small while the page looks
        place = f"runs/{server.ask('/runs')['runs'][0]['key']}"
        server.ask(f"/{place}")  # the first answer is slow, and the page would then rest for long
        server.show(page, place)
        status = page.locator(".run-heading .row > .badge").first
        expect(status).to_have_text("running")
        training.kill()
        expect(status).to_have_text("dead")
        command = page.locator(".caution code")
        expect(command).to_have_text(re.compile("^audit resume "))
        page.locator("button.grade").first.click()
        reading, sittings = (
            page.locator(".attempts h3").text_content(),
            page.locator(".exam-grid thead th").count(),
        )
        points = page.get_by_role("img", name=re.compile("^cells: ")).get_attribute("aria-label")
        sealed = folder.summary()["actions"]
        training = launch(*command.text_content().split()[1:], **quiet)
        run_past(tmp_path / "runs", sealed + 300)
        training.send_signal(signal.SIGSTOP)
        expect(status).to_have_text("running")
        (folder.path / "STOP").touch()
        training.send_signal(signal.SIGCONT)
        training.wait()
        assert invoke(["exam", str(folder.path), "--final"]) == 0
        expect(status).to_have_text("finished")
        actions = f"{folder.summary()['actions']:,}"
        expect(page.get_by_role("region", name="Visited positions")).to_contain_text(
            f" of {actions} actions"
        )
        expect(page.get_by_role("row", name="Intact")).to_contain_text("passed")
        expect(page.get_by_role("region", name="Integrity")).not_to_contain_text("running")
        expect(page.get_by_role("img", name=re.compile("^cells: "))).not_to_have_attribute(
            "aria-label", points
        )
        assert page.locator(".exam-grid thead th").count() > sittings
        expect(page.locator(".attempts h3")).to_have_text(reading)
        expect(command).to_have_count(0)
    finally:
        training.kill()
        training.wait()
        server.kill()


def test_a_loop_that_raised_shows_its_curves_its_error_and_its_log(tracker, page):
    open_run(tracker, page, "crash, seed 1")
    expect(page.locator(".run-heading")).to_contain_text("0 sealed, and 60 played since")
    expect(page.locator(".failure strong")).to_have_text(f"ValueError: the loss exploded {MARKUP}")
    expect(page.locator(".failure pre")).to_contain_text("in raise_an_error")
    expect(page.locator(".failure")).to_contain_text("run its program again")
    expect(page.get_by_role("img", name="loss: 60 points")).to_be_visible()


def test_namesakes_differ_and_the_list_says_which_is_better(tracker, page):
    tracker.show(page, "runs?filter=pole-+seed%3D1+name%3Dpole")
    page.get_by_label("First").select_option("return")
    expect(page.locator(".run-name")).to_have_text(
        ["pole, seed 1, rate=0.1", "pole, seed 1, rate=-9"]
    )
    expect(page.get_by_role("row", name="rate=0.1")).to_contain_text("40mean return")
    assert_usable(page)
    open_run(tracker, page, "pole, seed 1, rate=-9")
    open_run(tracker, page, "strict, seed 1")
    heading = page.locator(".run-heading")
    for words in ("budget.actions=777", "strict-", "rule not met", "with a return of at least 41"):
        expect(heading).to_contain_text(words)


def test_close_values_late_steps_and_long_names_can_be_read(tracker, page):
    def figure(name):
        return page.locator("figure", has=page.get_by_role("img", name=f"{name}: "))

    open_run(tracker, page, "pole, seed 1, rate=0.1")
    expect(figure("close").locator("b")).to_have_text("0.99956")
    expect(figure("close").locator("text.end")).to_have_text(["0.999", "0.9992", "0.9994"])
    expect(figure("late").locator("text.middle")).to_have_text(["1.001M", "1.002M"])
    assert len(figure("late").locator(".line").get_attribute("points").split()) == 28
    caption = figure(f"{LONG}tip").locator("figcaption span")
    assert caption.evaluate("name => name.scrollWidth <= name.clientWidth")
    assert_usable(page)


def test_media_are_shown_step_by_step(tracker, page):
    open_run(tracker, page, "pole, seed 2, rate=0.1")
    media = page.get_by_role("region", name="Media")
    expect(media.get_by_role("img", name="frame at step 2")).to_have_js_property("naturalHeight", 8)
    media.get_by_label("Step of frame").press("Home")
    expect(media.get_by_role("img", name="frame at step 1")).to_have_js_property("naturalHeight", 4)
    expect(media.get_by_role("img", name="episode at step")).to_have_js_property("naturalWidth", 5)
    expect(media.get_by_role("img", name="weights: 4 values from -2 to 3")).to_be_visible()
    expect(media.locator("pre")).to_have_text(MARKUP)
    tracker.ask(f"/runs/{tracker.keys['crash, seed 1']}/media/..%2F..%2Fseal.json", status=404)


def test_tags_and_notes_are_edited_and_filters_and_ticks_are_kept(audit, tracker, page):
    open_run(tracker, page, "pole, seed 2, rate=-9")
    page.get_by_label("New tag").fill("best <b>x")
    page.keyboard.press("Enter")
    page.get_by_label("New note").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".notes .as-typed")).to_have_text(MARKUP)
    page.get_by_role("button", name="Remove the tag <b>x").click()
    expect(page.locator(".tag")).to_have_count(1)
    assert audit("tag", tracker.paths[-9, 2], "--json").json["runs"][0]["tags"] == ["best"]
    assert audit("verify", tracker.paths[-9, 2]).code == 0

    tracker.show(page, "runs")
    page.get_by_role("button", name="best", exact=True).click()
    expect(page.locator(".run-name")).to_have_text(["pole, seed 2, rate=-9"])
    page.get_by_label("Filter").fill("rate > 0")
    page.get_by_role("button", name="Compare all 2 shown").click()
    members = page.get_by_role("row").last
    expect(members.get_by_role("link")).to_have_text(["pole", "seed 1", "seed 2"])
    page.go_back()
    expect(page.get_by_label("Filter")).to_have_value("rate > 0")
    page.get_by_role("checkbox").first.check()
    page.get_by_role("button", name="Compare 1 run").click()
    expect(page.get_by_role("heading", name="Compare", exact=True)).to_be_visible()
    page.go_back()
    expect(page.get_by_role("checkbox").first).to_be_checked()
    page.get_by_role("button", name="Compare 1 run").click()
    page.get_by_role("link", name=re.compile("^seed ")).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("rate=0.1")


def test_any_metric_is_overlaid_with_smoothing_a_log_scale_and_the_settings_that_differ(
    tracker, page
):
    def heights():
        points = page.locator(".plot .line").first.get_attribute("points").split()
        return np.array([float(each.split(",")[1]) for each in points])

    tracker.show(page, "runs?filter=name%3Dpole")
    page.get_by_role("button", name="Curves of all 4 shown").click()
    expect(page.get_by_role("row")).to_contain_text(
        ["LineRunsLastrate", "pole@rate=-92", "pole@rate=0.12"]
    )
    expect(page.locator(".plot .line")).to_have_count(2)
    page.get_by_label("Metric").select_option("decay")
    page.get_by_label("Lines").select_option("run")
    expect(page.get_by_role("img", name="decay").locator(".line")).to_have_count(4)
    page.get_by_label("Log scale").check()
    expect(page.locator(".plot text.end")).to_contain_text(["1e-6", "0.001", "1"])
    assert (np.diff(heights()) < 0).any()
    page.get_by_label("Smoothing").fill("0.9")
    assert (np.diff(heights())[2:] > 0).all()
    page.get_by_role("checkbox", name="Show pole, seed 1, rate=0.1").uncheck()
    expect(page.locator(".plot .line")).to_have_count(3)
    assert_usable(page)
    page.reload()
    expect(page.get_by_label("Metric")).to_have_value("decay")
    expect(page.get_by_label("Log scale")).to_be_checked()


def test_an_imported_run_is_marked_wherever_it_stands(tracker, page):
    tracker.show(page, "curves")
    page.get_by_role("link", name="dqn (imported)").click()
    expect(page.locator(".question")).to_contain_text("it earns no claim")
    expect(page.get_by_role("img", name="episode_return: 5 points, the last 14")).to_be_visible()
    tracker.show(page, "compare")
    expect(page.get_by_role("row", name="dqn (imported)").first).to_contain_text("14.0")
    assert_usable(page)


def test_damage_is_named_at_the_top_and_marks_the_list_compare_and_decisions(tracker, page):
    def decide(*options):
        register = ["--register", str(tracker.home / "decisions"), "--status", "accepted"]
        assert invoke(["decide", *register, "--choice", "It", *map(str, options)]) == 0

    run = tracker.paths[0.1, 2]
    tracker.show(page, "decisions")
    expect(page.get_by_text("No decisions yet")).to_be_visible()
    decide("--title", "Use a low rate", "--evidence", run)
    decide("--title", "Use it still", "--corrects", 1)
    entry = page.locator("details", has=page.locator("summary", has_text="Use a low rate"))
    expect(entry.locator(".badge")).to_have_text(["accepted", "corrected"])
    entry.locator("summary").click()
    victim = next(Path(run, "checkpoints/000000").glob("model.*"))
    sound = victim.read_bytes()
    victim.unlink()
    try:
        expect(entry.locator(".badge").last).to_have_text("evidence fails")
        entry.get_by_role("link", name=re.compile("^run ")).click()
        alarm = page.locator(".failure")
        expect(alarm).to_contain_text(victim.name)
        expect(alarm).to_be_in_viewport()
        page.get_by_role("link", name="All runs").click()
        row = page.get_by_role("row", name="pole, seed 2, rate=0.1")
        expect(row.locator(".badge")).to_have_text(["damaged"])
        tracker.show(page, "compare")
        expect(page.locator(".failure")).to_contain_text(victim.name)
        expect(page.get_by_text("seed 2 (damaged)", exact=True)).to_be_visible()
    finally:
        victim.write_bytes(sound)
    open_run(tracker, page, "pole, seed 2, rate=0.1")
    expect(page.locator(".run-heading")).to_contain_text("intact")
    assert "damaged" not in {each["status"] for each in tracker.ask("/runs")["runs"]}


@pytest.mark.parametrize("runs", [1, 4])
def test_a_report_opens_with_claims_basis_and_check_and_reads_on_a_phone(
    tracker, page, tmp_path, runs
):
    chosen = [str(path) for path in tracker.paths.values()][:runs]
    assert invoke(["publish", *chosen, "--out", str(tmp_path / "bundle")]) == 0
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto((tmp_path / "bundle/report.html").as_uri())
    first = ["What was claimed", "What that rests on", "Check it yourself"]
    assert page.get_by_role("heading", level=2).all_text_contents()[:3] == first
    expect(page.get_by_text("playaudit records the training")).to_be_in_viewport()
    page.get_by_role("link", name="Check them yourself").click()
    expect(page.locator("pre", has_text="pip install")).to_be_in_viewport()
    assert page.locator("#check").evaluate("heading => heading.offsetTop") < 4 * 740
    spilling = (
        "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).map(e => e.textContent)"
    )
    assert page.locator("html, .scroll").evaluate_all(spilling) == []
    assert "Chart" not in page.locator("img").evaluate_all("all => all.map(each => each.alt)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")
    page.emulate_media(color_scheme="light")
