"""When a failed request is sent again."""

import random
from dataclasses import dataclass

from audit.live.llm.replies import LLMError


@dataclass(frozen=True)
class Retries:
    """When a failed request is sent again. A wait that the server asks for is heeded."""

    times: int = 4
    """The most requests that follow a call's first."""
    first: float = 1.0
    """Seconds before the first retry. Each wait doubles, less up to a quarter at random."""
    longest: float = 120.0
    """A server that asks for a longer wait is not tried again."""

    def wait(self, error: LLMError, done: int) -> float | None:
        """Seconds until the next request, after `done` retries. None if there is to be none."""
        if not error.retryable or done >= self.times or (error.retry_after or 0) > self.longest:
            return None
        if error.retry_after is not None:
            return error.retry_after
        jitter = random.SystemRandom().uniform(0.75, 1)  # leaves an agent's seeded draws alone
        return min(self.first * 2.0**done, self.longest) * jitter
