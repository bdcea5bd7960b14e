"""VERIFY: digests that a primary and its replicas take at one offset."""

import pytest

from integration.harness import programs
from integration.harness.client import ReplyError
from integration.harness.replication import catch_up
from integration.harness.waiting import eventually

FAR = 4_000_000_000_000


def result(server, id):
    def fields():
        reply = server.client("VERIFY", "RESULT", id) or [b"state", b"unseen"]
        return dict(zip(reply[::2], reply[1::2], strict=True))

    eventually(lambda: fields()[b"state"] in (b"done", b"skipped"), "the digest did not end")
    return fields()


def digest_of(server, *commands):
    server.client("FLUSHALL")
    server.client("SELECT", 0)
    for command in commands:
        server.client(*command.split())
    return result(server, server.client("VERIFY", "BEGIN"))[b"digest"]


def test_any_difference_in_the_data_changes_the_digest(lab):
    server = lab.server()
    states = [
        [],
        ["SET k ab"],
        ["SET k ac"],
        ["SET ka b"],
        ["SELECT 1", "SET k ab"],
        [f"SET k ab PXAT {FAR}"],
        [f"SET k ab PXAT {FAR + 1}"],
        ["SET k 1", "SET l 2"],
        ["SET k 2", "SET l 1"],
        ["RPUSH k ab"],
        ["RPUSH k a b"],
        ["RPUSH k b a"],
        ["SADD k ab"],
        ["SADD k a b"],
        ["ZADD k 0 ab"],
        ["ZADD k 1 a 2 b"],
        ["ZADD k 2 a 1 b"],
        ["HSET k a b"],
        ["HSET k b a"],
        ["HSET k a 1 b 2"],
        ["HSET k a 2 b 1"],
        ["HSET k a 1 b 2", f"HPEXPIREAT k {FAR} FIELDS 1 a"],
        ["HSET k a 1 b 2", f"HPEXPIREAT k {FAR} FIELDS 1 b"],
    ]
    assert len({digest_of(server, *state) for state in states}) == len(states)


def test_the_digest_is_the_one_that_released_nodes_give(lab):
    commands = [
        f"SET string ab PXAT {FAR}",
        "RPUSH list a b",
        "SADD set a b",
        "ZADD zset 1.5 a 2 b",
        "SELECT 1",
        "HSET hash a 1 b 2",
        f"HPEXPIREAT hash {FAR} FIELDS 1 a",
    ]
    assert digest_of(lab.server(), *commands) == b"b93264267a9a422f"


def test_encoding_and_order_do_not_change_the_digest(lab):
    one, other = lab.server(), lab.server()
    long = "x" * 100_000
    assert digest_of(
        one, "SADD s 1 2", "HSET h a 1 b 2", "ZADD z 1 a", "RPUSH l a", "SET n 12", f"SET t {long}y"
    ) == digest_of(
        other,
        *(f"SET t {long}", "APPEND t y", "SET n 1", "APPEND n 2", f"RPUSH l {long} a", "LPOP l"),
        *(f"ZADD z 1 a 2 {long}", f"ZREM z {long}", f"HSET h b 2 c {long} a 1", "HDEL h c"),
        *(f"SADD s 2 {long} 1", f"SREM s {long}"),
    )


@pytest.mark.quick
def test_writes_after_the_entry_are_in_no_nodes_digest(lab):
    primary, replica = lab.pair()
    chained = lab.replica(replica)
    client, keys = primary.client, 20_000
    client("MSET", *(word for i in range(keys) for word in (f"key:{i}", i)))
    client("SADD", "large", *(f"member:{i}" for i in range(keys)))
    at_rest = result(primary, first := client("VERIFY", "BEGIN"))
    for node in (replica, chained):
        result(node, first)

    later = [("DEL", f"key:{i}") for i in range(500)] + [("SADD", "large", "new"), ("FLUSHALL",)]
    for command in [("VERIFY", "BEGIN"), *later]:
        client.send(*command)
    id, *_ = [client.read() for _ in range(len(later) + 1)]

    found = result(primary, id)
    assert (found[b"keys"], found[b"digest"]) == (keys + 1, at_rest[b"digest"])
    assert result(replica, id) == result(chained, id) == found


def test_only_a_primary_begins_and_an_unknown_id_is_null(lab):
    primary, replica = lab.pair()
    with pytest.raises(ReplyError, match="needs a primary"):
        replica.client("VERIFY", "BEGIN")
    assert primary.client("VERIFY", "RESULT", "nonsense") is None


def test_a_redis_replica_passes_over_the_entry(lab):
    primary = lab.server()
    replica = lab.replica(primary, binary=programs.redis())
    primary.client("VERIFY", "BEGIN")
    primary.client("SET", "after", "it")
    catch_up(primary, replica)
    assert replica.client("GET", "after") == b"it"
    assert primary.stat("stats", "sync_full") == 1
