"""Every way in which following the manual here differs from following it at home, on any page.

What one page alone replaces is in its walk, in test_pages.py.
"""

from tests.studies.small import TINY

BRIEF = ["--set=budget.actions=160", "--set=exams={attempts: 1, shorten: 100}"]
SMALL_PPO = [*TINY, "--max-steps=16"]

ADDED = {
    "run": BRIEF,
    "benchmark single": SMALL_PPO,
    "benchmark run": SMALL_PPO,
    "benchmark search": [*SMALL_PPO, "--confirm=1"],
    "serve": ["--port=0"],
}
"""Options that go before the page's own, which therefore win."""

SERVERS = {"serve": "audit.cli.serve.say", "mlflow ui": "webbrowser.open"}
"""Where each hands over its address. The page there is fetched, and the server is then stopped."""

ROMS = ("red.gb",)
"""Each is a copy of the practice cartridge."""

PUBLISHED = r"experiments/[\w-]+/evidence/?"
"""`audit verify` gets a small bundle in the place of one of these, which take minutes to replay.

tests/test_experiments.py verifies them.
"""

CORES = {0}
"""All that the commands see, so that they start no worker that they were not asked for."""

NOT_RUN = {
    r"\.ci/run": "It is CI, which runs these tests.",
    r"scripts/(setup|test|test_lowest)\b.*": "CI runs them, and so these tests.",
    r"scripts/demo": "CI runs its two steps: scripts/setup, and the demo in tests/test_demo.py.",
    r"POKEMON_RED_ROM=\S+ scripts/test -m integration": "It needs the real game.",
    r"(python )?scripts/(benchmark|kills\.py|fuzz\.py).*": "They take an idle machine for minutes.",
}
"""Whole lines of `sh` blocks, and why. test_references.py still checks their files and options."""
