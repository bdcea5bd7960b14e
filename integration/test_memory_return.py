"""Resident memory follows `used_memory` down."""

import pytest

from integration.harness import programs, skips
from integration.harness.keyspace import MB
from integration.harness.talk import do
from integration.harness.waiting import eventually

pytestmark = skips.by_design(programs.SANITIZED, "the allocator is not ours")

KEYS = 100_000


def value(number, size):
    return (b"%d." % number * size)[:size]


def grown(server, count, size):
    """Fills the server, and returns a function for the share of that growth still resident."""
    empty = server.anonymous_bytes()
    for start in range(0, count, 1000):
        numbers = range(start, start + 1000)
        do(server.client, ("MSET", *(word for n in numbers for word in (n, value(n, size)))))
    full = server.anonymous_bytes()
    return lambda: (server.anonymous_bytes() - empty) / (full - empty)


def test_eviction_leaves_sparse_pages_that_activedefrag_packs(lab):
    server = lab.server("--maxmemory-policy", "allkeys-random", "--activedefrag", "no")
    resident = grown(server, KEYS, 500)
    server.client("CONFIG", "SET", "maxmemory", 10 * MB)
    eventually(lambda: server.used_memory() <= 10 * MB, "it did not evict")
    assert resident() > 0.8

    server.client("CONFIG", "SET", "activedefrag", "yes")
    eventually(lambda: resident() < 0.35, "the memory did not go back")
    eventually(lambda: server.stat("stats", "active_defrag_passes") > 0, "no pass was counted")
    keys = server.client("KEYS", "*")
    assert len(keys) > KEYS // 10
    assert server.client("MGET", *keys) == [value(int(key), 500) for key in keys]


@pytest.mark.parametrize(("count", "size"), [(KEYS, 500), (1000, 50_000)])
def test_a_flush_gives_the_pages_back(lab, count, size):
    server = lab.server()
    resident = grown(server, count, size)
    server.client("FLUSHALL")
    eventually(lambda: resident() < 0.2, "the memory did not go back")


@pytest.mark.parametrize("kind", ["strings", "hashes"])
def test_values_outside_the_entry_heap_are_packed_too(lab, kind):
    server = lab.server()
    empty = server.anonymous_bytes()
    count = 12_000
    for start in range(0, count, 1000):
        numbers = range(start, start + 1000)
        if kind == "strings":
            do(server.client, *(("SET", n, value(n, 8000)) for n in numbers))
        else:
            do(server.client, *(("HSET", n, 1, value(n, 3000), 2, "v" * 3000) for n in numbers))
    full = server.anonymous_bytes() - empty
    server.client("DEL", *(n for n in range(count) if n % 10))
    eventually(lambda: server.anonymous_bytes() - empty < 0.4 * full, "the memory did not go back")
    last = count - 10
    held = server.client("GET", last) if kind == "strings" else server.client("HGET", last, 1)
    assert held == value(last, 8000 if kind == "strings" else 3000)
