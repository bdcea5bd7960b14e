"""Waiting for conditions and deadlines."""

import time
from collections.abc import Callable, Iterator

PATIENCE = 20.0  # Seconds allowed for any one reply or change of state.
HOUR_MS = 3_600_000


class TooSlow(Exception):
    """A test's set-up overran a deadline that it had to beat, so the attempt proves nothing."""


def eventually(
    condition: Callable[[], object], complaint: str, seconds: float = PATIENCE, every: float = 0.01
) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"after {seconds:g} s: {complaint}")
        time.sleep(every)


def moments(seconds: float, every: float = 0.05) -> Iterator[None]:
    """Yields at intervals for that long, to take samples by."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(every)
        yield


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def outlast(deadline: int) -> None:
    """Sleeps until just after a deadline, in Unix milliseconds, that must still lie ahead."""
    left = deadline - now_ms()
    if left <= 0:
        raise TooSlow(f"the set-up ended {-left} ms late")
    time.sleep((left + 30) / 1000)


def give_a_reaper_time() -> None:
    """Outlasts a reaper's longest sleep. No condition can show that one is not running."""
    time.sleep(0.3)
