"""Deadlines on a primary: setting, keeping and reaping them."""

import pytest

from integration.harness.expiry import expect_on_waking
from integration.harness.keyspace import add_ballast, contents
from integration.harness.replication import agree
from integration.harness.talk import Error, do, expect
from integration.harness.waiting import HOUR_MS, eventually, now_ms, outlast

pytestmark = pytest.mark.quick

INT64_MAX = 2**63 - 1


def test_overflowing_ttl_is_refused(lab):
    """A TTL that overflows 64-bit milliseconds is an error and leaves the key alone."""
    client = lab.server().client
    wraps_to_small = 2**64 // 1000 + 10
    client("SET", "k", "v")
    for command in (
        f"EXPIRE k {wraps_to_small}",
        f"EXPIRE k {-wraps_to_small}",
        f"EXPIRE k {INT64_MAX // 1000}",
        f"PEXPIRE k {INT64_MAX}",
        f"EXPIREAT k {INT64_MAX}",
        f"SETEX k {wraps_to_small} other",
        f"SET k other EX {10**16}",
        f"GETEX k EX {10**16}",
    ):
        expect(client, (command, Error("ERR")), ("GET k", b"v"), ("TTL k", -1))


def test_past_deadline_deletes_everywhere(lab):
    """A deadline in the past deletes the key on primary and replica, while SET refuses a TTL below
    one.
    """
    primary, replica = lab.pair()
    do(primary.client, "MSET a v b v c v d v e v kept v")
    expect(
        primary.client,
        ("EXPIRE a -1", 1),
        ("PEXPIRE b 0", 1),
        ("PEXPIREAT c 0", 1),
        ("GETEX d PXAT 1", b"v"),
        ("SET e other EXAT 1 GET", b"v"),
        ("SET new v PXAT 1", "OK"),
        ("SET kept other EX 0", Error("ERR")),
        ("SETEX kept -1 other", Error("ERR")),
        ("EXISTS a b c d e new", 0),
        ("GET kept", b"v"),
    )
    agree(primary, replica)
    assert replica.client("DBSIZE") == 1


def test_expired_key_cannot_be_revived(lab):
    """No command brings back, or reports as present, a key that expired but was not yet reaped."""
    server = lab.server()
    add_ballast(server)
    deadline = lab.soon(200)
    do(server.client, *(f"SET {key} v PXAT {deadline}" for key in "abcdefgh"))
    expect_on_waking(
        server,
        deadline,
        ("PERSIST a", 0),
        ("EXPIRE b 100", 0),
        ("GETEX c PERSIST", None),
        ("SET d other XX", None),
        ("RENAME e renamed", Error("ERR")),
        ("COPY f copied", 0),
        ("DEL g", 0),
        ("GETDEL h", None),
        ("EXISTS a b c d e f g h renamed copied", 0),
    )


def test_write_over_expired_string_starts_afresh(lab):
    """A write to an expired key inherits neither value nor deadline, on primary or replica."""
    primary, replica = lab.pair()
    add_ballast(primary)
    deadline = lab.soon(200)
    do(primary.client, *(f"SET {key} 41 PXAT {deadline}" for key in "abcde"))
    expect_on_waking(
        primary,
        deadline,
        ("INCRBY a 0", 0),
        ("APPEND b xyz", 3),
        ("SETRANGE c 1 x", 2),
        ("SET d new KEEPTTL", "OK"),
        ("SETNX e new", 1),
        ("MGET a b c d e", [b"0", b"xyz", b"\0x", b"new", b"new"]),
        *((f"TTL {key}", -1) for key in "abcde"),
    )
    agree(primary, replica)


def test_edits_keep_the_deadline_and_overwrites_clear_it(lab):
    """In-place edits, KEEPTTL and plain GETEX keep the deadline, overwrites drop it, and the
    replica matches.
    """
    primary, replica = lab.pair()
    deadline = now_ms() + HOUR_MS
    keeping = (
        "INCR {}",
        "INCRBYFLOAT {} 0.5",
        "APPEND {} 0",
        "SETRANGE {} 0 9",
        "SET {} 2 KEEPTTL",
        "GETEX {}",
    )
    clearing = ("SET {} 2", "GETSET {} 2", "MSET {} 2", "GETEX {} PERSIST")
    for command in (*keeping, *clearing):
        key = command.format("_").replace(" ", "")
        do(primary.client, f"SET {key} 1 PXAT {deadline}", command.format(key))
        wanted = deadline if command in keeping else -1
        assert primary.client("PEXPIRETIME", key) == wanted, f"deadline after {command}"
    agree(primary, replica)


def test_deadline_follows_rename_and_copy(lab):
    """RENAME and COPY give the target the source's deadline, or none, never its own old one."""
    primary, replica = lab.pair()
    far, near = now_ms() + HOUR_MS, lab.soon(300)
    do(
        primary.client,
        f"SET timed v PXAT {far}",
        "SET plain v",
        *(f"SET {key} old PXAT {near}" for key in "abcd"),
    )
    do(
        primary.client,
        "COPY timed a REPLACE",
        "COPY plain b REPLACE",
        "RENAME timed c",
        "RENAME plain d",
    )
    outlast(near)
    assert contents(primary.client) == {
        b"a": (b"v", far),
        b"b": (b"v", -1),
        b"c": (b"v", far),
        b"d": (b"v", -1),
    }
    agree(primary, replica)


def test_reaper_follows_changed_deadlines(lab):
    """Untouched keys are reaped at their latest deadline, never at one that was replaced."""
    server = lab.server()
    near = lab.soon(400)
    for i in range(50):
        do(
            server.client,
            *(f"SET shortened:{i} v PX {HOUR_MS}", f"PEXPIREAT shortened:{i} {near}"),
            *(f"SET extended:{i} v PXAT {near}", f"PEXPIRE extended:{i} {HOUR_MS}"),
            *(f"SET recreated:{i} v PXAT {near}", f"DEL recreated:{i}", f"SET recreated:{i} v"),
        )
    outlast(near)
    eventually(lambda: server.stat("stats", "expired_keys") >= 50, "untouched keys were not reaped")
    assert {key.split(b":")[0] for key in server.client("KEYS", "*")} == {b"extended", b"recreated"}
    assert server.client("DBSIZE") == 100
