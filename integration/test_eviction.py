"""What maxmemory evicts, refuses and leaves alone."""

import re

import pytest

from integration.harness.keyspace import MB, fill, leave_room, noise
from integration.harness.replication import agree, catch_up
from integration.harness.talk import Error, ask, do, expect, send
from integration.harness.waiting import HOUR_MS, eventually

pytestmark = pytest.mark.quick


def test_volatile_policies_spare_keys_without_ttl(lab):
    """With no TTL key left to evict, a volatile policy refuses writes but still serves reads and
    deletes.
    """
    for policy in ("volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl"):
        server = lab.server("--maxmemory-policy", policy)
        do(
            server.client,
            "SET plain v",
            "SET persisted v EX 100",
            "PERSIST persisted",
            "SET timed v EX 100",
        )
        do(server.client, "CONFIG SET maxmemory 1")
        eventually(
            lambda s=server: ask(s.client, ["SET new v"]) == [Error("OOM")],
            f"{policy} never refused a write",
        )
        expect(server.client, ("MGET plain persisted timed", [b"v", b"v", None]), ("DEL plain", 1))


def test_only_the_primary_evicts(lab):
    """A replica drops exactly the keys its primary evicts, whatever its own maxmemory says."""
    primary = lab.server("--maxmemory-policy", "allkeys-lru", "--repl-backlog-size", "64kb")
    replica = lab.replica(primary, "--maxmemory", "1mb", "--maxmemory-policy", "allkeys-random")
    leave_room(primary, 3 * MB)
    fill(primary, "k", 2000, "PX", HOUR_MS)
    do(primary.client, "CONFIG SET maxmemory 0")
    assert 300 < primary.client("DBSIZE") < 1500, (
        "the primary did not evict down to about its limit"
    )
    agree(primary, replica)


def test_stalled_replica_does_not_cause_eviction(lab):
    """The stream queued for a stalled replica pushes no key out of a primary whose data fits."""
    primary, replica = lab.pair("--maxmemory-policy", "allkeys-lru", "--repl-backlog-size", "64kb")
    fill(primary, "k", 500)
    catch_up(primary, replica)
    leave_room(primary, 4 * MB)
    value = noise(100_000)
    with replica.held():
        for _ in range(300):
            primary.client("SET", "hot", value)
        assert primary.client("DBSIZE") == 501
    agree(primary, replica)


def test_slow_reader_does_not_cause_eviction(lab):
    """Replies queued for a client that does not read do not push keys out of a server whose data
    fits.
    """
    server = lab.server("--maxmemory-policy", "allkeys-lru")
    fill(server, "k", 500)
    leave_room(server, 4 * MB)
    send(lab.connect(server), [("MGET", *(f"k:{i}" for i in range(100)))] * 80)
    eventually(
        lambda: re.search(rb"omem=[1-9]", server.client("CLIENT", "LIST")), "no reply was queued"
    )
    ask(server.client, ["SET k:0 v"])
    assert server.client("DBSIZE") == 500


def test_a_small_cache_takes_every_write_and_its_replica_holds_the_same_keys(lab):
    primary, replica = lab.pair("--maxmemory", "1mb", "--maxmemory-policy", "allkeys-lru")
    value = noise(1024)
    do(primary.client, *(("SET", f"key:{i}", value) for i in range(10_000)))
    agree(primary, replica)
    held = primary.client("DBSIZE")
    assert 700 <= held < 1024
    assert replica.client("DBSIZE") == held
    assert primary.stat("stats", "evicted_keys") == 10_000 - held


def test_noeviction_refuses_writes_and_loses_nothing(lab):
    server = lab.server("--maxmemory", "1mb")
    value = noise(1024)
    replies = ask(server.client, (("SET", f"key:{i}", value) for i in range(10_000)))
    stored = replies.count("OK")
    assert 700 <= stored < 1024
    assert replies[stored:] == [Error("OOM")] * (10_000 - stored)
    expect(server.client, ("DBSIZE", stored), ("GET key:0", value), ("DEL key:0", 1))
