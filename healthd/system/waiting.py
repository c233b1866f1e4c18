"""How long to wait before trying again."""

import time
from collections.abc import Callable


def backoff(failures: int, first: float, longest: float) -> float:
    """The pause after so many failures in a row, for retries that a scheduler or the user's agent makes.

    A loop that can sleep between its tries uses `tenacity.Retrying` itself.
    """
    import tenacity

    state = tenacity.RetryCallState(tenacity.Retrying(), None, (), {})
    state.attempt_number = max(failures, 1)
    return float(tenacity.wait_exponential(first, longest)(state))


def wait_until(condition: Callable[[], object], seconds: float, every: float = 0.01) -> bool:
    """For what gives no event. False if the time ran out first."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(every)
    return True
