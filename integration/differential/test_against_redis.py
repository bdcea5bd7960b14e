"""Sends the same random commands to mayfly and to Redis, and compares what they answer."""

import os
from random import Random

import pytest

from integration.differential.arguments import PACKED_BYTES, PACKED_ENTRIES
from integration.differential.families import FAMILIES, STOCK, geo, hash_expiry, streams
from integration.differential.newer import REDIS_8_RULES
from integration.differential.session import DATABASES, Mismatch, Session
from integration.harness import programs
from integration.harness.replication import agree, catch_up

SEED = os.environ.get("MAYFLY_SEED", "1")
ROUNDS = int(os.environ.get("MAYFLY_ROUNDS", 10))
STEPS = 120
EVERY_RULE = [rule for rules in FAMILIES.values() for rule in rules]
HAS_REFERENCE = programs.peer(programs.REFERENCE) is not None
# The families in which Redis 7.0 answers as 7.4 does, encodings aside.
SAME_IN_REDIS_7_0 = {"expiry", "keys", "pubsub", "sets", "sort", "strings"}

# The replica has this too, since it decides the bytes of a HyperLogLog.
SPARSE_LIMIT = ("--hll-sparse-max-bytes", 150)
SETTINGS = [
    *("--hz", 500),  # Redis times blocked clients out on its tick.
    *("--notify-keyspace-events", "KEAmn"),
    *("--hash-max-listpack-entries", PACKED_ENTRIES, "--hash-max-listpack-value", PACKED_BYTES),
    *("--zset-max-listpack-entries", PACKED_ENTRIES, "--zset-max-listpack-value", PACKED_BYTES),
    *SPARSE_LIMIT,
    *("--stream-node-max-entries", 3, "--stream-node-max-bytes", 0),
    *("--set-max-intset-entries", PACKED_ENTRIES, "--list-max-listpack-size", PACKED_ENTRIES),
]
if HAS_REFERENCE:
    SETTINGS += ["--set-max-listpack-entries", PACKED_ENTRIES]
    SETTINGS += ["--set-max-listpack-value", PACKED_BYTES]


def play(session, rng, rules, stock):
    for step in range(STEPS):
        session.step(rng, rng.choice(stock if step < 15 or rng.random() < 0.15 else rules))


def check_replicas(primary, *replicas):
    for database in DATABASES:
        for server in (primary, *replicas):
            server.client("SELECT", database)
        agree(primary, *replicas)


def compare(lab, binary, rules, protocol, rounds, with_replica=True, reference=None, stock=STOCK):
    """Each round starts from nothing, so one run can report several differences."""
    ours = lab.server(*SETTINGS, binary=binary)
    # Redis's own replicas drift: it does not pass on a failed BITFIELD that lengthened a string.
    replicas = [lab.replica(ours, *SPARSE_LIMIT)] if with_replica else []
    locale = ("--locale-collate", "C") if HAS_REFERENCE else ()
    theirs = lab.server(*SETTINGS, *locale, binary=reference or programs.redis())
    reports = {}
    for number in range(rounds):
        with Session(ours, theirs, protocol, encodings=HAS_REFERENCE and not reference) as session:
            try:
                play(session, Random(f"{SEED} {protocol} {number}"), rules, stock)
                for replica in replicas:
                    catch_up(ours, replica)
                for other in (theirs, *replicas):
                    session.compare_data(other, with_fields=HAS_REFERENCE)
                check_replicas(ours, *replicas)
            except Exception as error:
                last = "\n".join(f"    {command!r:.200}" for command in session.history[-8:])
                report = f"MAYFLY_SEED={SEED}, round {number}, after\n{last}\n{error}"
                if not isinstance(error, Mismatch | AssertionError):
                    error.add_note("\n\n".join([*reports.values(), report]))
                    raise
                reports.setdefault(session.history[-1][0].upper(), report)
    if reports:
        pytest.fail("\n\n".join(reports.values()), pytrace=False)


@pytest.mark.parametrize("protocol", [2, 3], ids=["resp2", "resp3"])
@pytest.mark.parametrize("family", FAMILIES)
def test_family(lab, family, protocol):
    if not HAS_REFERENCE and family not in SAME_IN_REDIS_7_0:
        pytest.skip(f"{family}: needs Redis 7.4, from scripts/peers")
    compare(lab, programs.SERVER, FAMILIES[family], protocol, ROUNDS)


@pytest.mark.parametrize("protocol", [2, 3], ids=["resp2", "resp3"])
def test_hash_commands_of_redis_8(lab, peer, protocol):
    rules = hash_expiry.NEWER_RULES
    compare(lab, programs.SERVER, rules, protocol, ROUNDS, reference=peer("redis"))


@pytest.mark.parametrize("protocol", [2, 3], ids=["resp2", "resp3"])
def test_stream_commands_of_redis_8(lab, peer, protocol):
    rules = streams.NEWER_RULES
    compare(lab, programs.SERVER, rules, protocol, ROUNDS, reference=peer("redis"))


@pytest.mark.parametrize("protocol", [2, 3], ids=["resp2", "resp3"])
def test_string_and_sorted_set_commands_of_redis_8(lab, peer, protocol):
    compare(lab, programs.SERVER, REDIS_8_RULES, protocol, ROUNDS, reference=peer("redis"))


def test_polygons_of_valkey(lab, peer):
    """With no other commands, since Valkey has its own events for some."""
    rules = geo.VALKEY_RULES
    compare(lab, programs.SERVER, rules, 3, ROUNDS // 2, reference=peer("valkey"), stock=rules)


@pytest.mark.quick
@pytest.mark.parametrize("protocol", [2, 3], ids=["resp2", "resp3"])
def test_all_families_mixed(lab, peer, protocol):
    peer(programs.REFERENCE)
    compare(lab, programs.SERVER, EVERY_RULE, protocol, 2 * ROUNDS)


@pytest.mark.parametrize("protocol", [2, 3], ids=["resp2", "resp3"])
def test_redis_agrees_with_itself(lab, peer, protocol):
    """So a difference in the other tests is mayfly's, and not chance."""
    compare(lab, peer(programs.REFERENCE), EVERY_RULE, protocol, ROUNDS, with_replica=False)


def test_every_data_command_has_a_rule(lab):
    """Commands newer than the reference cannot be compared with it."""
    table = lab.server().client("COMMAND")
    shared = {row[0].decode() for row in lab.server(binary=programs.redis()).client("COMMAND")}
    marks = {"write", "readonly", "pubsub", "@transaction"}
    data_commands = {row[0].decode() for row in table if marks.intersection(row[2] + row[6])}
    assert {"get", "set", "publish", "watch"} <= data_commands
    # LOLWUT is in tests/server/small_commands_test.cpp, and MIGRATE in test_other_commands.py.
    tested_apart = {"lolwut", "migrate"}
    assert data_commands & shared - {rule.name for rule in EVERY_RULE} == tested_apart
