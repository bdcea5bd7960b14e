"""Misses on real traces, with room for about 5% and 20% of each one's keys."""

import lzma
import os
import statistics
from collections import OrderedDict
from pathlib import Path

from bench.figures import Figures
from bench.load import Load, request_file
from bench.measures.eviction import best_policies
from bench.workload import NOISE, key
from integration.harness.client import encode
from integration.harness.server import Server
from integration.harness.talk import do

TRACE_FILES = "*.txt.xz"
_VALUE = NOISE[:224]
_BUDGET_PER_KEY = 320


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


def _replay(binary: str, policy: str, requests: str, budget: int) -> tuple[float, int]:
    """Misses, and keys held at the end, with `budget` bytes more than the empty server uses."""
    with Server(binary, "--maxmemory-policy", policy) as server:
        do(server.client, "SET warm up", "DEL warm")
        server.used_memory()  # The first call of a command allocates its statistics.
        server.client("CONFIG", "SET", "maxmemory", server.used_memory() + budget)
        misses = Load(server, requests, connections=1, depth=32, seconds=0).wait()["misses"]
        return misses, server.client("DBSIZE")


def hit_ratio(traces: Path, binary: str) -> Figures:
    """Misses under the server's best policy, and against exact LRU holding as many keys.

    A request is `SET key value NX GET`, which reads the key and stores it on a miss. The replay is
    far faster than the traces were recorded, which costs the peers: their LRU clock ticks in
    seconds, and their LFU decays by the minute. The comparison with exact LRU is the fairer one.
    """
    misses_pct: dict[str, list[float]] = {policy: [] for policy in best_policies(binary)}
    gains_pct: dict[str, list[float]] = {policy: [] for policy in misses_pct}
    for path in sorted(traces.glob(TRACE_FILES)):
        trace = list(map(int, lzma.decompress(path.read_bytes()).split()))
        requests = request_file(encode(b"SET", key(n), _VALUE, b"NX", b"GET") for n in trace)
        for share in (0.05, 0.2):
            budget = int(share * len(set(trace)) * _BUDGET_PER_KEY)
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
