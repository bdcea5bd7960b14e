"""Runs the recipes of docs/persistence.md as they are written."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from integration.harness import programs
from integration.harness.client import ReplyError
from integration.harness.files import AOF, rewrite_aof
from integration.harness.keyspace import contents
from integration.harness.replication import agree
from integration.harness.talk import do
from integration.harness.waiting import PATIENCE, eventually

KEYS = ("SET text v EX 1000", "RPUSH list a b", "HSET hash f v", "SADD set m", "ZADD zset 1 m")


@pytest.fixture
def recipe(tmp_path):
    def follow(heading, server, **variables):
        page = (programs.TOP / "docs/persistence.md").read_text()
        section = page.split(f"\n### {heading}\n")[1].split("\n##")[0]
        script = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
        folders = [programs.BIN, Path(programs.redis("redis-cli")).parent, os.environ["PATH"]]
        variables |= {"HOST": "127.0.0.1", "PORT": server.port, "DIR": server.folder}
        variables["PATH"] = os.pathsep.join(map(str, folders))
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        subprocess.run(
            ["sh", "-euc", script], cwd=tmp_path, env=environment, check=True, timeout=PATIENCE
        )

    return follow


def test_back_up_and_restore(lab, recipe):
    primary, replica = lab.pair()
    do(primary.client, *KEYS)
    wanted = contents(primary.client)
    recipe("Back up", primary)
    do(primary.client, "DEL text", "RPUSH list c", "SET stray v")
    recipe("Restore", primary)
    assert contents(primary.client) == wanted
    agree(primary, replica)


@pytest.mark.parametrize("rewritten", [False, True])
def test_undo_a_flushall(lab, recipe, rewritten):
    server = lab.server(*AOF, "--aof-history", "1h")
    do(server.client, *KEYS)
    wanted = contents(server.client) | {b"later": (b"v", -1)}
    do(server.client, "flushall", "SET later v")
    if rewritten:
        rewrite_aof(server)
    recipe("Undo a FLUSHALL", server)
    assert contents(server.client) == wanted


def count_until_refused(client):
    count = 0
    try:
        while True:
            count = client("INCR", "counter")
    except ReplyError:
        return count


@pytest.mark.parametrize("name", ["redis74", "redis", "valkey"])
def test_migrate_under_writes(lab, peer, recipe, name):
    old, new = lab.server(binary=peer(name)), lab.server()
    do(old.client, *KEYS)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(count_until_refused, lab.connect(old))
        try:
            eventually(lambda: old.client("EXISTS", "counter"), "the writer did not start")
            recipe(
                "Migrate from Redis with no downtime", new, OLD_HOST="127.0.0.1", OLD_PORT=old.port
            )
            acknowledged = writing.result(PATIENCE)
        finally:
            old.client("CLIENT", "KILL", "TYPE", "normal")
    assert new.client("INCR", "counter") == acknowledged + 1
    assert new.client("DBSIZE") == len(KEYS) + 1
    agree(new, old)
