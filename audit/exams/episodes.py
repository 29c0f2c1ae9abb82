"""Grading attempts that are whole episodes, by version 2 of the rules. The manual says why."""

from collections.abc import Sequence

from audit.declare.declaration import ExamSettings
from audit.exams.controls import PLAYERS, Chance
from audit.exams.grades import Grade
from audit.exams.results import POLICY, RETURN_TOLERANCE, Attempt
from audit.exams.statistics import ALPHA, mean, paired_permutation, unpaired_permutation

FINAL_ATTEMPTS = 100
SHORT_EPISODE, FINAL_ATTEMPTS_IF_SHORT = 5, 1000
"""An episode of fewer actions than this, such as a hand of cards, is cheap and tells little."""
HEAD_START_MARGIN = 0.05
"""The share of a control's own lead over chance that the policy must add to it."""


def final_attempts(settings: ExamSettings, actions: int, episodes: int) -> int:
    """By the length of training's episodes, which is known before any of the sitting is."""
    short = 0 < actions < SHORT_EPISODE * episodes
    return settings.final_attempts or (FINAL_ATTEMPTS_IF_SHORT if short else FINAL_ATTEMPTS)


def grade_episodes(attempts: Sequence[Attempt], pass_mark: int, by_return: bool) -> Grade:
    """From every player's attempts, of which each has as many."""
    by_player: dict[str, list[Attempt]] = {}
    for attempt in sorted(attempts, key=lambda attempt: attempt.number):
        by_player.setdefault(attempt.player, []).append(attempt)
    players = [player for player in PLAYERS.values() if player.name in by_player]
    passed = {name: _checked_passes(rows) for name, rows in by_player.items()}
    returns = checked_returns(attempts)
    scores = returns if by_return else passed
    p_values = {p.name: _p_value(scores, p.name) for p in players if p.must_be_beaten}
    passes = {player.name: round(sum(passed[player.name])) for player in players}
    sightless = [player.name for player in players if player.sightless]
    if pass_mark:
        matched = any(min(passes[POLICY], passes[name]) >= pass_mark for name in sightless)
    else:
        matched = p_values[Chance.name] <= ALPHA and any(
            _p_value(scores, name) > ALPHA for name in sightless
        )
    known = {row.player for row in attempts if row.replays and row.total is not None}
    return Grade(
        kind=attempts[0].kind,
        skill=attempts[0].skill,
        attempts=len(by_player[POLICY]),
        pass_mark=pass_mark,
        passes=passes,
        p_value=max(p_values.values()),
        p_values=p_values,
        needs_no_sight=matched,
        returns={p.name: mean(returns[p.name]) for p in players if p.name in known},
        by_return=by_return,
    )


def _checked_passes(attempts: Sequence[Attempt]) -> list[float]:
    """An attempt that cannot be checked is a failure for the policy, and a pass for a control."""
    return [float(row.passed if row.replays else row.player != POLICY) for row in attempts]


def checked_returns(attempts: Sequence[Attempt]) -> dict[str, list[float]]:
    """By player. An unchecked one is the sitting's lowest for the policy, and else its highest."""
    known = [row.total for row in attempts if row.total is not None] or [0.0]
    lowest, highest = min(known), max(known)
    returns: dict[str, list[float]] = {}
    for row in sorted(attempts, key=lambda attempt: attempt.number):
        unchecked = lowest if row.player == POLICY else highest
        total = row.total if row.replays and row.total is not None else unchecked
        returns.setdefault(row.player, []).append(total)
    return returns


def _p_value(scores: dict[str, list[float]], control: str) -> float:
    """That the policy's mean is above the control's by a margin, under both tests.

    Players share their seeds, so the paired test is the valid one. But it would find any steady
    gain, however small beside the spread of the returns, and the unpaired one does not.
    """
    ours, theirs = scores[POLICY], scores[control]
    head_start = mean(theirs) - mean(scores[Chance.name])
    rounding = 2 * RETURN_TOLERANCE * max(abs(mean(ours)), abs(mean(theirs)), 1e-3)
    margin = max(HEAD_START_MARGIN * head_start, rounding)
    to_beat = [score + margin for score in theirs]
    return max(paired_permutation(ours, to_beat), unpaired_permutation(ours, to_beat))
