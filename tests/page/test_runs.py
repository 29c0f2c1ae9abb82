"""Runs, the comparison and the decisions, in Chromium."""

import re

from playwright.sync_api import expect

from audit.exams.run_record import read_record
from tests.page.driving import MARKUP, assert_usable


def test_a_run_is_found_read_verified_and_replayed_by_keyboard(site, page):
    record = read_record(site.archive)
    site.show(page, "runs")
    expect(page.get_by_role("row").filter(has_text="torn")).to_contain_text("damaged")
    page.get_by_label("Filter").fill("small-archive-")
    expect(page.get_by_role("row")).to_have_count(2)
    page.get_by_role("link", name="small-archive, seed 1").press("Enter")

    expect(page.locator(".question")).to_have_text(MARKUP)
    expect(page.locator(".claim.holds h2")).to_have_text(["Discovery"])
    expect(page.locator(".milestone")).to_have_count(len(record.milestones))
    expect(page.get_by_role("img", name=re.compile("^cells: "))).to_be_visible()
    expect(page.get_by_role("row", name="Pixels only")).to_contain_text("refuted")
    positions = page.get_by_role("region", name="Visited positions")
    expect(positions).to_contain_text(f"Covers {record.actions} of {record.actions} actions")
    expect(positions.get_by_role("img", name="Map 38")).to_be_visible()
    page.get_by_role("button", name="Replay", exact=True).press("Enter")
    expect(page.locator(".run-heading")).to_contain_text("intact, replayed")

    page.locator(".grade[aria-pressed=true]").press("Home")
    page.keyboard.press("Enter")
    expect(page.locator(".attempts h3")).to_have_text("Started the game, sitting 0")
    attempt = page.get_by_role("button", name="Replay policy attempt 0")
    attempt.press("ArrowDown")
    page.keyboard.press("Enter")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("ends as recorded")
    expect(dialog).to_contain_text("Chance attempt 0")
    dialog.get_by_label("Frame").press("End")
    expect(dialog.locator(".place")).to_have_text(re.compile(r"Step (\d+) of \1"))
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Replay chance attempt 0")).to_be_focused()
    assert_usable(page)


def test_damaged_and_missing_runs_say_so(site, page):
    site.show(page, f"runs/{site.keys['rotten']}")
    expect(page.locator(".run-heading")).to_contain_text("fails verification")
    expect(page.locator(".findings")).to_contain_text("arena.json")
    site.show(page, f"runs/{site.keys['torn']}")
    expect(page.get_by_role("row", name="Intact")).to_contain_text("failed")
    expect(page.locator(".failure")).to_contain_text(["seal.json is damaged", "do not stand"])
    site.show(page, "runs/none")
    expect(page.locator(".failure:visible")).to_contain_text("There is no such run")


def test_an_environment_and_a_live_game_are_shown(site, page):
    site.show(page, f"runs/{site.keys['pole']}")
    expect(page.get_by_role("region", name="Curves")).to_contain_text("Not finite: 1 point")
    expect(page.get_by_role("region", name="Visited positions")).to_have_count(0)
    page.get_by_role("button", name="Replay policy attempt 0").click()
    expect(page.get_by_role("dialog")).to_contain_text("observation [")
    site.show(page, f"runs/{site.keys['suspended']}")
    page.get_by_role("link", name="Open its turns").click()
    expect(page.locator(".status")).to_contain_text("stopped")
    page.get_by_role("button", name="Open the run").click()
    expect(page).to_have_url(re.compile(site.keys["suspended"]))


def test_chosen_runs_are_compared_and_decisions_lead_to_each_other(site, page):
    site.show(page, "runs")
    page.get_by_role("checkbox", name="Choose pole").press("Space")
    page.get_by_role("button", name="Compare 1 run").press("Enter")
    expect(page.get_by_role("heading", level=2)).to_contain_text(["Comparison on CartPole-v1"])
    expect(page.get_by_role("row", name="pole").first).to_contain_text("500.0")
    expect(page.locator("svg.chart")).to_have_count(2)
    assert_usable(page)

    page.get_by_role("link", name="Decisions").press("Enter")
    expect(page.locator(".decision")).to_have_count(2)
    expect(page.locator(".loading")).to_have_count(0)  # the check of the evidence redraws the list
    page.locator("summary", has_text="Use PPO").press("Enter")
    page.get_by_role("link", name="Use the archive").press("Enter")
    expect(page.locator("details[open] .badge")).to_have_text("superseded")
    expect(page.locator("details[open]")).to_contain_text(MARKUP)
    assert_usable(page)


def test_the_token_leaves_the_address_and_a_wrong_one_is_asked_for_again(site, page):
    response = page.goto(f"{site.origin}/?token=wrong#/decisions")
    assert "script-src 'self';" in response.headers["content-security-policy"]
    expect(page.get_by_role("heading", name="The server refused the token")).to_be_visible()
    expect(page).to_have_url(f"{site.origin}/#/decisions")
    page.keyboard.insert_text(site.url)
    page.keyboard.press("Enter")
    expect(page.locator(".decision > summary")).to_have_count(2)
