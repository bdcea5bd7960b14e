"""Replicas hide expired keys, and remove them only when their primary says so."""

import pytest

from integration.harness.expiry import add_heavy_keys, replica_with_expired_keys
from integration.harness.replication import agree, catch_up
from integration.harness.talk import do, expect
from integration.harness.waiting import HOUR_MS, eventually, give_a_reaper_time, outlast

pytestmark = pytest.mark.quick

DOOMED_STRINGS = {f"gone:{i}": f"SET gone:{i} 12345" for i in range(50)}


def test_replica_hides_expired_strings(lab):
    """Every keyed read on a replica treats an expired key as missing before the primary's DEL
    arrives.
    """
    with replica_with_expired_keys(lab, DOOMED_STRINGS, "SET live v") as replica:
        expect(
            replica,
            ("GET gone:0", None),
            ("MGET gone:1 live", [None, b"v"]),
            ("EXISTS gone:2", 0),
            ("TYPE gone:3", "none"),
            ("STRLEN gone:4", 0),
            ("GETRANGE gone:5 0 -1", b""),
            ("TTL gone:6", -2),
            ("PTTL gone:7", -2),
            ("PEXPIRETIME gone:8", -2),
            ("TOUCH gone:9", 0),
        )


def test_replica_scan_and_keys_hide_expired(lab):
    """SCAN and KEYS on a replica list only live keys."""
    with replica_with_expired_keys(lab, DOOMED_STRINGS, "SET live v") as replica:
        for options in ((), ("MATCH", "*e*"), ("TYPE", "string")):
            cursor, seen = replica("SCAN", 0, *options)
            while cursor != b"0":
                cursor, more = replica("SCAN", cursor, *options)
                seen += more
            assert set(seen) == {b"live"}, f"SCAN {options}"
        expect(replica, ("KEYS *", [b"live"]), ("KEYS gone:1", []))


def test_replica_holds_expired_keys_until_the_del(lab):
    """A replica whose primary is silent hides expired keys, even after reads of them, but removes
    none.
    """
    with replica_with_expired_keys(lab, DOOMED_STRINGS, "SET live v") as replica:
        expect(replica, ("EXISTS " + " ".join(DOOMED_STRINGS), 0))
        give_a_reaper_time()
        expect(replica, ("DBSIZE", len(DOOMED_STRINGS) + 1))


def test_replica_randomkey_hides_expired(lab):
    """RANDOMKEY gives nil, rather than spinning, on a replica that holds only expired keys."""
    with replica_with_expired_keys(lab, DOOMED_STRINGS) as replica:
        expect(replica, ("RANDOMKEY", None), ("PING", "PONG"))


def test_lag_does_not_stretch_a_ttl(lab):
    """A relative TTL that reaches a replica late ends at the same instant as on the primary."""
    primary, replica = lab.pair()
    with replica.held():
        do(primary.client, "SET a v EX 100", "SETEX b 100 v", "PSETEX c 100000 v", "MSET d v e v")
        do(primary.client, "EXPIRE d 100", "GETEX e EX 100")
        outlast(lab.soon(200))
    agree(primary, replica)


def test_replica_keeps_hidden_keys_for_a_late_extension(lab):
    """A key that a replica already hides comes back intact when the primary's earlier extension
    arrives.
    """
    primary, middle = lab.pair()
    leaf = lab.replica(middle)
    deadline = lab.soon(500)
    do(primary.client, *(f"SET {key} 10 PXAT {deadline}" for key in "abc"))
    catch_up(primary, middle, leaf)
    with middle.held():
        do(primary.client, "PERSIST a", f"PEXPIRE b {HOUR_MS}", "INCR c", "PERSIST c")
        do(primary.client, f"SET d 10 PXAT {deadline}", "INCR d", "PERSIST d")
        outlast(deadline)
        expect(leaf.client, ("MGET a b c", [None] * 3), ("KEYS *", []))
        give_a_reaper_time()
    agree(primary, middle, leaf)
    expect(leaf.client, ("MGET a b c d", [b"10", b"10", b"11", b"11"]))


def test_full_sync_keeps_keys_for_a_late_extension(lab):
    """A replica that syncs from a lagging replica still ends up with a key the primary made lasting
    in time.
    """
    primary, first = lab.pair()
    second = lab.replica(first)
    deadline = lab.soon(250)
    do(primary.client, f"SET k v PXAT {deadline}")
    catch_up(primary, first, second)
    with first.held():
        expect(primary.client, ("PERSIST k", 1))
        outlast(deadline)
        late = lab.replica(second)
    agree(primary, first, second, late)
    expect(late.client, ("GET k", b"v"))


def test_reaped_keys_are_freed_down_a_chain(lab):
    """Keys nobody touches are reaped by the primary and their memory is freed on every replica of a
    chain.
    """
    primary, middle = lab.pair()
    leaf = lab.replica(middle)
    deadline, freed = add_heavy_keys(lab, primary, middle, leaf)
    outlast(deadline)
    eventually(freed, "a replica still holds the expired keys")
