"""Replay, exams and claims."""
