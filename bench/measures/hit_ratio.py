"""Misses on real traces, with room for about 5% and 20% of each one's keys."""

import lzma
import os
import statistics
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.figures import Figures
from bench.load import Load, request_file
from bench.measures.eviction import best_policies
from bench.workload import NOISE, key
from integration.harness.client import encode
from integration.harness.replication import catch_up
from integration.harness.server import Server
from integration.harness.talk import ask, do

TRACE_FILES = "*.txt.xz"
_VALUE = NOISE[:224]
_BUDGET_PER_KEY = 320
_SCALES = {"quarter": 0.25, "half": 0.5, "double": 2, "quadruple": 4}


def exact_lru_misses(trace: list[int], capacity: int) -> int:
    cache: OrderedDict[int, None] = OrderedDict()
    misses = 0
    for number in trace:
        if number in cache:
            cache.move_to_end(number)
            continue
        misses += 1
        cache[number] = None
        if len(cache) > capacity:
            cache.popitem(last=False)
    return misses


def _traces(folder: Path) -> Iterator[list[int]]:
    for path in sorted(folder.glob(TRACE_FILES)):
        yield list(map(int, lzma.decompress(path.read_bytes()).split()))


def _request(number: int) -> tuple[bytes, ...]:
    return b"SET", key(number), _VALUE, b"NX", b"GET"


def _requests(trace: list[int]) -> str:
    return request_file(encode(*_request(n)) for n in trace)


def _budgets(trace: list[int]) -> list[int]:
    return [int(share * len(set(trace)) * _BUDGET_PER_KEY) for share in (0.05, 0.2)]


def _limit(server: Server, budget: int) -> int:
    """Allows `budget` bytes more than the empty server uses, and returns that `maxmemory`."""
    do(server.client, "SET warm up", "DEL warm")
    server.used_memory()  # The first call of a command allocates its statistics.
    limit = server.used_memory() + budget
    server.client("CONFIG", "SET", "maxmemory", limit)
    return limit


def _misses(server: Server, requests: str) -> float:
    return Load(server, requests, connections=1, depth=32, seconds=0).wait()["misses"]


def _replay(binary: str, policy: str, requests: str, budget: int) -> tuple[float, int]:
    """Misses, and keys held at the end."""
    with Server(binary, "--maxmemory-policy", policy) as server:
        _limit(server, budget)
        return _misses(server, requests), server.client("DBSIZE")


def hit_ratio(traces: Path, binary: str) -> Figures:
    """Misses under the server's best policy, and against exact LRU holding as many keys.

    A request is `SET key value NX GET`, which reads the key and stores it on a miss. The replay is
    far faster than the traces were recorded, which costs the peers: their LRU clock ticks in
    seconds, and their LFU decays by the minute. The comparison with exact LRU is the fairer one.
    """
    misses_pct: dict[str, list[float]] = {policy: [] for policy in best_policies(binary)}
    gains_pct: dict[str, list[float]] = {policy: [] for policy in misses_pct}
    for trace in _traces(traces):
        requests = _requests(trace)
        for budget in _budgets(trace):
            for policy in misses_pct:
                misses, held = _replay(binary, policy, requests, budget)
                misses_pct[policy].append(100 * misses / len(trace))
                gains_pct[policy].append(100 * (1 - misses / exact_lru_misses(trace, held)))
        os.remove(requests)
    best = min(misses_pct, key=lambda policy: statistics.geometric_mean(misses_pct[policy]))
    return {
        "miss_pct": statistics.geometric_mean(misses_pct[best]),
        "fewer_than_lru_pct": statistics.mean(gains_pct[best]),
        "fewer_than_lru_worst_pct": min(gains_pct[best]),
    }


def curve(traces: Path, binary: str) -> Figures:
    """Points between the hit ratios that INFO estimates at other sizes and those measured."""
    policy = best_policies(binary)[0]
    errors = []
    for trace in _traces(traces):
        requests = _requests(trace)
        for budget in _budgets(trace):
            with Server(binary, "--maxmemory-policy", policy) as server:
                limit = _limit(server, budget)
                _misses(server, requests)
                stats = server.client.info("stats")
            if "estimated_hit_ratio_current" not in stats:
                return {}
            for name, scale in _SCALES.items():
                flags = ("--maxmemory-policy", policy, "--maxmemory", int(limit * scale))
                with Server(binary, *flags) as server:
                    measured = 1 - _misses(server, requests) / len(trace)
                errors.append(100 * abs(float(stats[f"estimated_hit_ratio_{name}"]) - measured))
        os.remove(requests)
    return {"error_points": statistics.mean(errors), "error_worst_points": max(errors)}


def _play_paced(server: Server, trace: list[int]) -> None:
    """At no more than 100,000 requests a second."""
    for start in range(0, len(trace), 1000):
        ask(server.client, map(_request, trace[start : start + 1000]))
        time.sleep(0.01)


def failover_warmth(traces: Path, binary: str) -> Figures:
    """Points by which a replica that was just promoted misses more than its old primary.

    It is promoted halfway through a trace, or after 200,000 requests. Both then get the same next
    requests, twice as many as the keys that they hold.
    """
    flags = ("--maxmemory-policy", best_policies(binary)[0], "--repl-diskless-sync-delay", 0)
    losses = []
    for trace in _traces(traces):
        middle = min(len(trace) // 2, 200_000)
        for budget in _budgets(trace):
            with (
                Server(binary, *flags) as primary,
                Server(binary, *flags, "--replicaof", "127.0.0.1", primary.port) as replica,
            ):
                catch_up(primary, replica)
                replica.client("CONFIG", "SET", "maxmemory", _limit(primary, budget))
                _play_paced(primary, trace[:middle])
                catch_up(primary, replica)
                replica.client("REPLICAOF", "NO", "ONE")
                after = trace[middle : middle + 2 * primary.client("DBSIZE")]
                if not after:
                    continue  # A peer's buffers left it no room for keys.
                requests = _requests(after)
                more = _misses(replica, requests) - _misses(primary, requests)
                losses.append(100 * more / len(after))
    return {"more_misses_points": statistics.mean(losses), "more_misses_worst_points": max(losses)}


TRACE_MEASURES: dict[str, Callable[[Path, str], Figures]] = {
    "hit-ratio": hit_ratio,
    "curve": curve,
    "failover-warmth": failover_warmth,
}
