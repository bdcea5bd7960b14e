"""Runs the recipes of docs/backups.md as they are written."""

import pytest

from integration.harness.ctl import Exit, ctl
from integration.harness.files import AOF, await_aof_rewrite, rewrite_aof
from integration.harness.keyspace import contents
from integration.harness.recipes import follow_recipe
from integration.harness.replication import agree
from integration.harness.talk import do

KEYS = ("SET text v EX 1000", "RPUSH list a b", "HSET hash f v", "SADD set m", "ZADD zset 1 m")


@pytest.fixture
def recipe(tmp_path):
    def follow(heading, server, **variables):
        variables |= {"HOST": "127.0.0.1", "PORT": server.port, "DIR": server.folder}
        follow_recipe("backups.md", heading, tmp_path, variables)

    return follow


def test_back_up_and_restore(lab, recipe, tmp_path):
    primary, replica = lab.pair()
    do(primary.client, *KEYS)
    wanted = contents(primary.client)
    recipe("Back up", primary)
    do(primary.client, "DEL text", "RPUSH list c", "SET stray v")
    recipe("Restore", primary)
    assert contents(primary.client) == wanted

    do(primary.client, "FLUSHALL")
    ctl("backup", primary, tmp_path / "backups", code=Exit.FOUND)
    recipe("Restore", primary)
    assert contents(primary.client) == wanted
    agree(primary, replica)


@pytest.mark.parametrize("rewritten", [False, True])
def test_undo_a_flush(lab, recipe, rewritten):
    server = lab.server(*AOF)
    await_aof_rewrite(server)
    do(server.client, *KEYS)
    wanted = contents(server.client) | {b"later": (b"v", -1)}
    do(server.client, "flushall", "SET later v")
    if rewritten:
        rewrite_aof(server)
    recipe("Undo a flush", server)
    assert contents(server.client) == wanted
