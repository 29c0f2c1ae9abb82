"""Why a live game did not do what was asked. A refused request changes nothing."""

from typing import Any, Literal

from audit.base.errors import InputError

Code = Literal[
    "invalid",
    "too_large",
    "not_found",
    "unauthorized",
    "forbidden",
    "paused",
    "rewound",
    "over",
    "conflict",
    "storage",
]


class Refusal(InputError):
    """`code` is for programs to act on."""

    def __init__(self, code: Code, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.code: Code = code

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can come back from a worker."""
        return Refusal, (self.code, self.message, self.hint)


def reused_key() -> Refusal:
    message = "this idempotency key was used for another request"
    return Refusal("conflict", message, "give each request a key of its own")
