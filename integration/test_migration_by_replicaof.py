"""Runs the recipe of docs/migration.md that makes a lone node a replica of the old server."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from integration.harness.client import ReplyError
from integration.harness.recipes import follow_recipe
from integration.harness.replication import agree
from integration.harness.talk import do
from integration.harness.waiting import PATIENCE, eventually

KEYS = ("SET text v EX 1000", "RPUSH list a b", "HSET hash f v", "SADD set m", "ZADD zset 1 m")


def count_until_refused(client):
    count = 0
    try:
        while True:
            count = client("INCR", "counter")
    except ReplyError:
        return count


@pytest.mark.parametrize("name", ["redis74", "redis", "valkey"])
def test_migrate_under_writes(lab, peer, tmp_path, name):
    old, new = lab.server(binary=peer(name)), lab.server()
    do(old.client, *KEYS)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(count_until_refused, lab.connect(old))
        try:
            eventually(lambda: old.client("EXISTS", "counter"), "the writer did not start")
            hosts = {"HOST": "127.0.0.1", "OLD_HOST": "127.0.0.1"}
            variables = hosts | {"PORT": new.port, "OLD_PORT": old.port}
            follow_recipe("migration.md", "Into a lone node, by REPLICAOF", tmp_path, variables)
            acknowledged = writing.result(PATIENCE)
        finally:
            old.client("CLIENT", "KILL", "TYPE", "normal")
    assert new.client("INCR", "counter") == acknowledged + 1
    assert new.client("DBSIZE") == len(KEYS) + 1
    agree(new, old)
