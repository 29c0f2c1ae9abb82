"""Measures the page's frame times in Chromium, on a game of 10,000 turns and on one of 100.

python -m scripts.benchmarks.page [--turns 10000] [--frames 300]

Each turn has a decision and a press. The list is scrolled, the scrubber is dragged across the whole
game, and a search is typed, each with one step a frame. At 60 Hz a frame lasts 16.7 ms. It needs
the `dev` extra and Chromium on PATH, and draws in software.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import Browser, sync_playwright

from tests.page.driving import Server, launch_chromium, long_game

_FRAME_TIMES = """async ([motion, frames]) => {
  const find = (selector) => document.querySelector(selector);
  const enter = (input, value) => {
    input.value = value;
    input.dispatchEvent(new Event("input"));
  };
  const [list, slider, search] = [".window", ".scrubber input", ".filters > input"].map(find);
  const step = {
    scrolling: (n) => (list.scrollTop = list.scrollHeight - list.clientHeight - 50 * n),
    scrubbing: (n) => enter(slider, Math.round((slider.max * n) / frames)),
    searching: (n) => enter(search, `goal-${n}`),
  }[motion];
  const times = [await new Promise(requestAnimationFrame)];
  for (let n = 1; n <= frames; n++) {
    step(n);
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, n) => time - times[n]);
}"""


def measure(browser: Browser, turns: int, frames: int) -> None:
    with tempfile.TemporaryDirectory() as home, browser.new_page() as page:
        game, server = long_game(Path(home), turns), Server(Path(home))
        try:
            page.set_viewport_size({"width": 1440, "height": 900})
            began = time.perf_counter()
            page.goto(f"{server.url}#/play/{game}")
            page.locator(".card").first.wait_for(timeout=600_000)
            seconds = time.perf_counter() - began
            page.locator(".screen[data-seq]").wait_for(timeout=600_000)
            print(f"{turns:,} turns: open in {seconds:.1f} s, {page.locator('*').count()} elements")
            for motion in ("scrolling", "scrubbing", "searching"):
                times = page.evaluate(_FRAME_TIMES, [motion, frames])
                told = (
                    f"median {median(times):.1f}, 95th percentile {quantiles(times, n=20)[-1]:.1f}"
                )
                print(f"  {motion}: {told}, longest {max(times):.1f} ms a frame")
        finally:
            server.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--frames", type=int, default=300)
    options = parser.parse_args()
    os.environ["AUDIT_MLFLOW"] = "off"
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for turns in (100, options.turns):
            measure(browser, turns, options.frames)


if __name__ == "__main__":
    main()
