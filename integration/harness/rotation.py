"""A load for the runbooks of docs/operations.md, which notices any request that fails."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from integration.harness.client import Client
from integration.harness.waiting import eventually


class Traffic:
    """For the length of a `with` block, writes on one lasting connection to the primary, and on new
    connections to it, and reads on new connections to the replicas. The first failure is raised.

    `connect` takes a port, and gives a client that has logged in.
    """

    def __init__(self, connect: Callable[[int], Client], primary: int, replicas: Sequence[int]):
        self._connect, self._primary, self._replicas = connect, primary, replicas
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(1)
        self._rounds = 0

    def __enter__(self) -> Self:
        self._running = self._pool.submit(self._run)
        self.go_on()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._pool.shutdown()
        self._running.result()

    def go_on(self, connect: Callable[[int], Client] | None = None) -> None:
        """Waits until a whole round has run from now, with other credentials if they are given."""
        self._connect = connect or self._connect
        goal = self._rounds + 2
        eventually(lambda: self._rounds >= goal or self._running.done(), "the traffic stalled")
        if self._running.done():
            self._running.result()

    def _run(self) -> None:
        with self._connect(self._primary) as lasting:
            count = lasting("INCR", "rotation")
            while not self._stop.is_set():
                assert lasting("INCR", "rotation") == count + 1
                with self._connect(self._primary) as fresh:
                    assert fresh("INCR", "rotation") == count + 2
                count += 2
                for port in self._replicas:
                    with self._connect(port) as fresh:
                        fresh("GET", "rotation")
                self._rounds += 1
