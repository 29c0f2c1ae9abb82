"""Outcomes whose scores are known: a game of four milestones, and 20 final attempts at each."""

from itertools import count

from audit.compare.compare import compare
from audit.compare.outcome import Design, Exam, Game, Outcome, PassCounts
from audit.compare.rows import to_tables

GAME = Game("0" * 64, "0" * 64, "A game", tuple((key, key.upper()) for key in "abcd"))
DECLARED = {
    "budget": {"actions": 1000},
    "sees": ["pixels"],
    "assistance": [],
    "agent": {"kind": "random"},
    "exams": {"attempts": 10, "pass": 8, "shorten": 20_000},
}

_ids = count()


def exam(passes, actions=1000):
    """Spreads passes, out of 80, over the milestones in order."""
    cuts = range(0, max(passes, 1), 20)
    tallies = {
        key: PassCounts(20, min(20, passes - cut), 0)
        for key, cut in zip("abcd", cuts, strict=False)
    }
    return Exam(actions, tallies)


def outcome(variant, seed, passes, declared=None, game=GAME, digest="1", **more):
    """`passes` is None for a run with no final sitting."""
    final = None if passes is None else exam(passes)
    values = {
        "design": Design("study", variant, digest * 64, None, game),
        "declared": DECLARED | {"seeds": [seed]} | (declared or {}),
        "exam_rules": str((DECLARED | (declared or {}))["exams"]),
        "declaration_sha256": digest * 64,
        "run": f"{next(_ids):08x}" * 8,
        "ancestors": (),
        "seed": seed,
        "started": "2026-01-01",
        "status": "finished",
        "actions": 1000,
        "discovered": dict.fromkeys(final.tallies if final else (), 100),
        "training": (),
        "final": final,
    }
    return Outcome(**values | more)


def group(variant, passes, **more):
    return [outcome(variant, seed, each, **more) for seed, each in enumerate(passes)]


def tables(outcomes, **options):
    return to_tables(compare(outcomes, **options))


def warned(found):
    return {row["rule"]: row["message"] for row in found["warnings"]}
