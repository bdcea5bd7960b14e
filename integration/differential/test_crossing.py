"""Random writes to streams and geospatial indexes, carried to and from Redis and Valkey."""

import shutil
from random import Random

import pytest

from integration.differential.families import geo, streams
from integration.differential.syntax import parse
from integration.differential.test_against_redis import ROUNDS, SEED
from integration.harness.files import restart_from, rewrite_aof
from integration.harness.keyspace import contents
from integration.harness.replication import catch_up
from integration.harness.talk import ask, do

pytestmark = pytest.mark.parametrize("name", ["redis74", "redis", "valkey"])

SMALL_NODES = ("--stream-node-max-entries", 3)
STEPS = 150

RULES = [*geo.RULES, *streams.RULES]
# Redis 8 lowers a group's count of entries read to the stream's count, where 7.4 leaves it.
REDIS_8_RULES = [rule for rule in RULES + streams.NEWER_RULES if "ENTRIES" not in rule.syntax]


def write(server, rules, rng):
    """Each round has keys of its own, so that a later one does not hide what an earlier one did."""
    for database in range(ROUNDS):
        commands = (parse(rng.choice(rules).syntax)(rng) for _ in range(STEPS))
        ask(server.client, [("SELECT", database), *(c for c in commands if b"BLOCK" not in c)])


def assert_same(ours, theirs):
    for database in range(ROUNDS):
        for server in (ours, theirs):
            server.client("SELECT", database)
        held, wanted = contents(ours.client), contents(theirs.client)
        for key in held | wanted:
            assert held.get(key) == wanted.get(key), f"MAYFLY_SEED={SEED}, {database}, {key!r}"


@pytest.mark.parametrize("preamble", ["yes", "no"])
def test_their_writes_come_by_replication_and_by_aof(lab, peer, name, preamble):
    """They pass on some writes inexactly, so the measure is what they make of those themselves."""
    rng = Random(f"{SEED} {preamble}")
    rules = REDIS_8_RULES if name == "redis" else RULES
    flags = (*SMALL_NODES, "--databases", ROUNDS)
    logging = ("--appendonly", "yes", "--aof-use-rdb-preamble", preamble)
    primary = lab.server(*flags, *logging, binary=peer(name))
    # After some trims Redis 8.8 cannot load its own snapshot, so they come only after the last one.
    write(primary, [r for r in rules if name != "redis" or "MINID" not in r.syntax], rng)
    rewrite_aof(primary)
    ours, theirs = lab.replica(primary, *flags), lab.replica(primary, *flags, binary=peer(name))
    write(primary, rules, rng)
    catch_up(primary, ours, theirs)
    assert primary.stat("stats", "sync_full") == 2
    assert_same(ours, theirs)

    primary.client("WAITAOF", 1, 0, 0)
    for server in (ours, theirs, primary):
        server.kill()
    loaded = lab.server(*flags)
    loaded.kill()
    shutil.copytree(primary.folder, loaded.folder, dirs_exist_ok=True)
    loaded.command += logging
    for server in (primary, loaded):
        server.start()
    assert_same(loaded, primary)


def test_our_writes_go_by_replication_and_by_dump(lab, peer, name):
    rng = Random(SEED)
    rules = REDIS_8_RULES if name == "redis" else RULES
    flags = (*SMALL_NODES, "--databases", ROUNDS)
    ours = lab.server(*flags)
    write(ours, rules, rng)
    theirs = lab.replica(ours, *flags, binary=peer(name))
    write(ours, rules, rng)
    catch_up(ours, theirs)
    assert_same(ours, theirs)
    assert not theirs.client.info("errorstats").keys() - {"errorstat_LOADING"}

    do(ours.client, "SAVE")
    loaded = lab.server(*flags, binary=peer(name))
    restart_from(loaded, ours.folder / "dump.rdb")
    assert_same(ours, loaded)
