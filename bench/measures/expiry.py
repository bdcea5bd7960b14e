"""How promptly, and how gently, expired keys are removed."""

import statistics
import time
from collections.abc import Callable
from contextlib import suppress

from bench.figures import Figures
from bench.load import SERVER_CORE, play, probe, request_file
from bench.workload import KEYS, fill, hundreds, key, value
from integration.harness.client import Client, encode
from integration.harness.server import Server
from integration.harness.talk import do
from integration.harness.waiting import eventually, now_ms

EVENTS = 1000
EVENT_PATIENCE_MS = 5000
_BLANK = b"T" * 13  # Stands for a deadline.


def _sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.time()))


def _store_until_soon(server: Server, numbers: range) -> float:
    """Stores keys that share one deadline a little ahead, and returns that deadline."""
    requests = b"".join(encode(b"SET", key(n), value(n), b"PXAT", _BLANK) for n in numbers)
    return _play_until_soon(server, requests, len(numbers))


def _play_until_soon(server: Server, requests: bytes, count: int) -> float:
    deadline = time.time() + 3 + count * 6e-6
    play(server, request_file([requests.replace(_BLANK, b"%d" % int(deadline * 1000))]))
    if time.time() > deadline - 0.3:
        raise RuntimeError("the keys were not stored before their deadline; the machine is busy")
    _sleep_until(deadline - 0.2)
    return deadline


def _drain(server: Server, deadline: float, reaped: Callable[[], bool]) -> Figures:
    pings = probe(server)
    eventually(reaped, "some remain", 55, 0.05)
    drain_s = time.time() - deadline
    waits = pings.stop()
    return {
        "drain_s": drain_s,
        "worst_wait_ms": waits["worst_ms"],
        "stalled_ms": waits["stalled_ms"],
    }


def stale(binary: str) -> Figures:
    """A twentieth as many keys expire among the long-lived ones: the share still held."""
    short_lived = KEYS // 20
    with Server(binary, core=SERVER_CORE) as server:
        play(server, fill())
        deadline = _store_until_soon(server, range(KEYS, KEYS + short_lived))

        def dead_after(seconds: float) -> float:
            _sleep_until(deadline + seconds)
            return 100 * (1 - server.stat("stats", "expired_keys") / short_lived)

        return {"dead_after_100ms_pct": dead_after(0.1), "dead_after_5s_pct": dead_after(5)}


def mass_expiry(binary: str) -> Figures:
    """All keys expire at once: time to drain, the worst wait, and the sum of those over 2 ms."""
    with Server(binary, core=SERVER_CORE) as server:
        deadline = _store_until_soon(server, range(KEYS))
        return _drain(server, deadline, lambda: server.stat("stats", "expired_keys") == KEYS)


def mass_field_expiry(binary: str) -> Figures:
    """The same for as many fields of one hash, which has one more field that stays."""
    requests = b"".join(
        encode(
            *(b"HSETEX", b"big", b"PXAT", _BLANK, b"FIELDS", len(numbers)),
            *(word for n in numbers for word in (key(n), value(n))),
        )
        for numbers in hundreds()
    )
    with Server(binary, core=SERVER_CORE) as server:
        server.client("HSET", "big", "lasting", "v")
        deadline = _play_until_soon(server, requests, KEYS)

        def reaped() -> bool:
            stats = server.client.info("stats")  # Valkey has a name of its own for the count.
            return int(stats.get("expired_subkeys") or stats["expired_fields"]) == KEYS

        return _drain(server, deadline, reaped)


def expired_events(binary: str) -> Figures:
    """How late `expired` events are for 1,000 keys, due 2 ms apart, among the long-lived ones.

    An event that is more than 5 s late counts as 5 s late.
    """
    flags = ("--notify-keyspace-events", "Ex")
    with Server(binary, *flags, core=SERVER_CORE) as server, Client(server.port) as listener:
        play(server, fill())
        listener("SUBSCRIBE", "__keyevent@0__:expired")
        first = now_ms() + 1000
        deadlines = {key(KEYS + n): first + 2 * n for n in range(EVENTS)}
        do(server.client, *(("SET", name, "v", "PXAT", at) for name, at in deadlines.items()))
        give_up = max(deadlines.values()) + EVENT_PATIENCE_MS
        late_ms: list[float] = []
        with suppress(TimeoutError):
            while len(late_ms) < EVENTS and (left := give_up - now_ms()) > 0:
                listener.socket.settimeout(left / 1000)
                name = listener.read()[2]
                late_ms.append(min(time.time() * 1000 - deadlines[name], EVENT_PATIENCE_MS))
    late_ms += [EVENT_PATIENCE_MS] * (EVENTS - len(late_ms))
    return {
        "p99_late_ms": statistics.quantiles(late_ms, n=100, method="inclusive")[-1],
        "over_20ms_late_pct": 100 * sum(late > 20 for late in late_ms) / EVENTS,
    }
