"""Collections, transactions, notifications and blocking commands."""

import pytest

from integration.harness.expiry import expect_on_waking, replica_with_expired_keys
from integration.harness.keyspace import add_ballast
from integration.harness.replication import catch_up
from integration.harness.talk import Error, ask, do, expect, receive, send
from integration.harness.waiting import eventually

pytestmark = pytest.mark.quick

COLLECTIONS = {"h": "HSET h f v", "l": "RPUSH l a", "s": "SADD s a", "z": "ZADD z 1 a"}


def test_write_over_expired_collection_starts_afresh(lab):
    """Adding to an expired collection, even as another type, makes a new key without a TTL on both
    nodes.
    """
    primary, replica = lab.pair()
    add_ballast(primary)
    deadline = lab.soon(200)
    do(
        primary.client,
        *COLLECTIONS.values(),
        "SET t v",
        *(f"PEXPIREAT {key} {deadline}" for key in "hlszt"),
    )
    writes = ("HSET h g w", "RPUSH l b", "SADD s b", "ZADD z 2 b", "RPUSH t b")
    expect_on_waking(primary, deadline, *((write, 1) for write in writes))
    catch_up(primary, replica)
    reads = ("HVALS h", "LRANGE l 0 -1", "SMEMBERS s", "ZRANGE z 0 -1", "LRANGE t 0 -1")
    for server in (primary, replica):
        assert ask(server.client, reads) == [[b"w"], [b"b"], [b"b"], [b"b"], [b"b"]]
        expect(server.client, *((f"TTL {key}", -1) for key in "hlszt"))


def test_replica_hides_expired_collections(lab):
    """Collection reads on a replica, multi-key and wrong-type ones included, treat an expired key
    as missing.
    """
    with replica_with_expired_keys(lab, COLLECTIONS, "SADD live a b") as replica:
        expect(
            replica,
            *(
                (read, [])
                for read in (
                    "HGETALL h",
                    "LRANGE l 0 -1",
                    "SMEMBERS s",
                    "ZRANGE z 0 -1",
                    "SINTER live s",
                )
            ),
            *(
                (read, 0)
                for read in (
                    "HLEN h",
                    "LLEN l",
                    "SCARD s",
                    "ZCARD z",
                    "SISMEMBER s a",
                    "HEXISTS h f",
                )
            ),
            *(
                (read, None)
                for read in ("HGET h f", "LINDEX l 0", "SRANDMEMBER s", "ZSCORE z a", "GET h")
            ),
            *((read, [b"0", []]) for read in ("HSCAN h 0", "SSCAN s 0", "ZSCAN z 0")),
        )
        assert sorted(replica("SDIFF", "live", "s")) == [b"a", b"b"]


def test_nulls_have_the_right_wire_type(lab):
    """RESP2 tells a null string from a null array, and RESP3 sends its one null for both."""
    client = lab.server().client
    commands = ("GET k", "LPOP k", "LPOP k 2", "BLPOP k 0.01")
    send(client, commands)
    assert [client.input.readline() for _ in commands] == [b"$-1\r\n"] * 2 + [b"*-1\r\n"] * 2
    send(client, ("HELLO 3", "PING", *commands))
    assert client.input.readline().startswith(b"%"), "HELLO 3 did not answer with a map"
    while client.input.readline() not in (b"+PONG\r\n", b""):
        pass
    assert [client.input.readline() for _ in commands] == [b"_\r\n"] * 4


def test_watched_key_that_expires_aborts_exec(lab):
    """EXEC aborts when a watched key has expired since WATCH, reaped or not."""
    server = lab.server()
    add_ballast(server)
    deadline = lab.soon(200)
    do(server.client, f"SET k 1 PXAT {deadline}", "WATCH k", "MULTI", "INCR k")
    expect_on_waking(server, deadline, ("EXEC", None), ("EXISTS k", 0))


def test_watch_sees_swapdb_flush_and_eviction(lab):
    """EXEC aborts when a watched key was swapped away, flushed or evicted."""
    server = lab.server("--maxmemory-policy", "allkeys-lru")
    watcher = lab.connect(server)
    for removal in ("SWAPDB 0 1", "FLUSHALL", "CONFIG SET maxmemory 1"):
        do(watcher, "SET k v", "WATCH k")
        do(server.client, removal)
        eventually(lambda: not server.client("EXISTS", "k"), f"the key survived {removal}")
        do(server.client, "CONFIG SET maxmemory 0")
        assert ask(watcher, ["MULTI", "PING", "EXEC"])[-1] is None, f"EXEC after {removal}"


def test_time_stands_still_inside_exec(lab):
    """A key alive at the start of a transaction stays alive to its end, however long it runs."""
    server = lab.server()
    add_ballast(server, 10_000)
    slow = ["KEYS *none*"] * 100
    do(
        server.client,
        "MULTI",
        "RPUSH l a",
        "PEXPIRE l 2",
        *slow,
        "LMOVE l l LEFT RIGHT",
        "LLEN l",
        "PTTL l",
    )
    assert server.client("EXEC")[-3:] == [b"a", 1, 2]


def test_each_removal_is_announced_once_by_its_cause(lab):
    """Lazy and active expiry each announce one `expired`, and eviction one `evicted`."""
    server = lab.server("--notify-keyspace-events", "Exe", "--maxmemory-policy", "allkeys-lru")
    listener = lab.connect(server)
    listener("PSUBSCRIBE", "__keyevent@0__:*")
    deadline = lab.soon(200)
    do(
        server.client,
        f"SET read v PXAT {deadline}",
        f"SET unread v PXAT {deadline}",
        "SET victim v",
    )
    expect_on_waking(server, deadline, ("GET read", None), ("GET read", None))
    expired = sorted(listener.read()[2:] for _ in range(2))
    assert expired == [[b"__keyevent@0__:expired", key] for key in (b"read", b"unread")]
    do(server.client, "CONFIG SET maxmemory 1")
    assert listener.read()[2:] == [b"__keyevent@0__:evicted", b"victim"]
    assert listener("PING") == [b"pong", b""]


def test_demotion_cancels_blocked_and_queued_writes(lab):
    """A BLPOP or MULTI begun on a primary cannot write once that server has become a replica."""
    primary, demoted = lab.server(), lab.server()
    blocked, queued = lab.connect(demoted), lab.connect(demoted)
    send(blocked, ["BLPOP l 0"])
    do(queued, "MULTI", "SET stray v")
    demoted.await_blocked_clients(1)
    demoted.client("REPLICAOF", "127.0.0.1", primary.port)
    catch_up(primary, demoted)
    do(primary.client, "RPUSH l a b")
    catch_up(primary, demoted)
    assert receive(blocked) == Error("UNBLOCKED")
    expect(queued, ("EXEC", Error("EXECABORT")))
    expect(demoted.client, ("LRANGE l 0 -1", [b"a", b"b"]), ("EXISTS stray", 0))
