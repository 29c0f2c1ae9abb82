"""Stable-Baselines3 in one line: `model.learn(steps, callback=AuditCallback(declaration))`."""

from audit.base.extras import require

require("sb3", "audit.sb3")

from audit.sb3.callback import AuditCallback  # noqa: E402

__all__ = ["AuditCallback"]
