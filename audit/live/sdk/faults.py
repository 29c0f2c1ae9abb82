"""What an agent's own code raises, in words that hold no key."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from audit.base.errors import AuditError, RunError, StoppedError
from audit.live.llm.keys import scrub

_MAX_MESSAGE = 1000
_CLIENTS = frozenset(
    [
        "aiohttp",
        "anthropic",
        "botocore",
        "cohere",
        "google",
        "groq",
        "http",
        "httpcore",
        "httpx",
        "httpx2",
        "litellm",
        "mistralai",
        "ollama",
        "openai",
        "requests",
        "socket",
        "ssl",
        "urllib",
        "urllib3",
    ]
)


class AgentError(RunError):
    """Its note is the traceback."""

    reason = "the agent raised an error"


def describe(error: BaseException) -> str:
    words = str(error) if isinstance(error, AuditError) else f"{type(error).__name__}: {error}"
    return scrub(words)[:_MAX_MESSAGE]


def trace(error: BaseException) -> str:
    return scrub("".join(traceback.format_exception(error)))


def is_outage(error: BaseException | None) -> bool:
    """Whether it came of a client or a connection of the agent's own, which we do not see into."""
    while error is not None:
        package = type(error).__module__.partition(".")[0]
        if package in _CLIENTS or isinstance(error, ConnectionError | TimeoutError):
            return True
        error = error.__cause__ or error.__context__
    return False


def is_clean_exit(error: BaseException) -> bool:
    return isinstance(error, SystemExit) and not error.code


@contextmanager
def agents_code() -> Iterator[None]:
    """Raises `AgentError` for all but playaudit's own errors, and drops their causes."""
    try:
        yield
    except AuditError as error:
        raise error from None
    except StoppedError:
        raise
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        fault = AgentError(
            f"the agent raised {describe(error)}", f"see line {place.lineno} of {place.filename}"
        )
        fault.add_note(trace(error))
        fault.waits = is_outage(error)
        raise fault from None
