"""The PPO run that two benchmarks train."""

import json


def declare(folder, actions, **exams):
    """Its settings are the defaults, with no annealing. Pause it at `actions`, before any exam."""
    declaration = {
        "name": "ppo",
        "question": "How fast does it train?",
        "game": "practice",
        "agent": {"kind": "ppo", "anneal": False},
        "assistance": ["shaped_reward"],
        "budget": {"actions": 2 * actions},
        "exams": {"every": 2 * actions, **exams},
    }
    (path := folder / "experiment.json").write_text(json.dumps(declaration))
    return path
