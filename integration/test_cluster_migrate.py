"""`mayflyctl migrate`, with a cluster on one side or on both."""

import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from integration.harness import programs
from integration.harness.client import ReplyError
from integration.harness.cluster import (
    SLOTS,
    Cluster,
    ClusterClient,
    shared_cluster,
    slot_of,
    slot_ports,
)
from integration.harness.ctl import Exit, ctl, ctl_json
from integration.harness.group import Group
from integration.harness.keyspace import contents
from integration.harness.lab import Lab
from integration.harness.migration import WRITE_PAUSE, PendingMigration, problems
from integration.harness.recipes import follow_recipe
from integration.harness.replication import await_link
from integration.harness.server import Server
from integration.harness.talk import Error, ask, do, expect
from integration.harness.waiting import eventually

LIBRARY = "#!lua name=lib\nredis.register_function('one', function() return 1 end)"
PATIENT = ("--cutover-timeout", 20_000)


class RedisCluster:
    """Three primaries of Redis or Valkey with even slots, and a replica of the first."""

    def __init__(self, lab: Lab, binary: str) -> None:
        buses = [lab.reserve_port() for _ in range(4)]
        flags = ("--cluster-enabled", "yes", "--cluster-node-timeout", 5000)
        self.nodes = [lab.server(*flags, "--cluster-port", bus, binary=binary) for bus in buses]
        *self.primaries, self.replica = self.nodes
        for index, node in enumerate(self.primaries):
            node.client("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            slots = index * SLOTS // 3, (index + 1) * SLOTS // 3 - 1
            node.client("CLUSTER", "ADDSLOTSRANGE", *slots)
        for index, node in enumerate(self.nodes):
            for other, bus in zip(self.nodes[:index], buses, strict=False):
                node.client("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
        self.client = lab.enter_context(ClusterClient(node.port for node in self.primaries))

    def settle(self) -> None:
        def is_up(node: Server) -> bool:
            return b"cluster_state:ok" in node.client("CLUSTER", "INFO")

        def agree() -> bool:
            first, *others = (slot_ports(node.client) for node in self.nodes)
            return set(first) == {p.port for p in self.primaries} and all(
                o == first for o in others
            )

        eventually(lambda: all(map(is_up, self.nodes)) and agree(), "the cluster did not form")
        self.replica.client("CLUSTER", "REPLICATE", self.primaries[0].client("CLUSTER", "MYID"))
        await_link(self.replica, "up")


@pytest.fixture(scope="module")
def shared_peers() -> Iterator[dict[str, RedisCluster]]:
    """They start together, since a Redis Cluster serves only two seconds after its start."""
    with Lab() as lab:
        binaries = {name: programs.peer(name) for name in ("redis", "valkey")}
        yield {name: RedisCluster(lab, binary) for name, binary in binaries.items() if binary}


@pytest.fixture
def old_cluster(shared_peers: dict[str, RedisCluster]) -> Callable[[str], RedisCluster]:
    """Gives that peer's cluster, with 300 keys and a library."""

    def prepare(name: str) -> RedisCluster:
        old = shared_peers.get(name) or pytest.skip(f"scripts/peers has not got {name}")
        old.settle()
        for node in old.nodes:
            node.client("CONFIG", "SET", "min-replicas-to-write", 0)
        for node in old.primaries:
            do(node.client, "FLUSHALL", ("FUNCTION", "LOAD", "REPLACE", LIBRARY))
        old.client.pipeline([("SET", f"key:{n}", n, "EX", 1000) for n in range(300)])
        return old

    return prepare


@pytest.fixture(scope="module")
def shared(shared_peers: dict[str, RedisCluster]) -> Iterator[Cluster]:
    with shared_cluster(shards=2, timeout_ms=500) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared: Cluster) -> Cluster:
    primaries = shared.primaries()

    def imports(primary: Server) -> bool:
        return primary.client.info("replication")["import_state"] == "running"

    eventually(lambda: not any(map(imports, primaries)), "the last test's import goes on")
    for primary in primaries:
        do(primary.client, "CLIENT IMPORT OFF", "FLUSHALL", "FUNCTION FLUSH")
    return shared


def held_by(primaries: list[Server]) -> dict[bytes, Any]:
    return {key: value for p in primaries for key, value in contents(p.client).items()}


@contextmanager
def writing_until_refused(write: Callable[[int], bool]) -> Iterator[list[int]]:
    """Calls `write` with 1, 2 and so on until it gives False. The list gets those that it took."""
    taken: list[int] = []
    abandoned = threading.Event()

    def run() -> None:
        while not abandoned.wait(WRITE_PAUSE) and write(len(taken) + 1):
            taken.append(len(taken) + 1)

    with ThreadPoolExecutor() as pool:
        task = pool.submit(run)
        try:
            eventually(lambda: task.done() or taken, "the writes did not begin")
            yield taken
            eventually(task.done, "the old side still takes writes")
        finally:
            abandoned.set()
        task.result()


def test_a_plain_server_into_a_cluster_under_writes(
    lab: Lab, peer: Callable[[str], str], cluster: Cluster
) -> None:
    old = lab.server(binary=peer("redis"))
    members = [f"member:{n}" for n in range(16_000)]
    do(old.client, ("FUNCTION", "LOAD", LIBRARY), ("SADD", "large", *members), "MSET a 1 b 2")
    client = lab.connect(old)

    def write(n: int) -> bool:
        steps = (
            "INCR counter",
            f"MSET x:{n} 1 y:{n} 2 z:{n} 3",
            f"MSETNX p:{n} 1 q:{n} 2",
            f"DEL x:{n - 1} y:{n - 1} p:{n}",
            f"UNLINK z:{n - 2} q:{n - 1}",
            f"SET {{user}}:a {n} EX 1000",
            "RENAME {user}:a {user}:b",
            "PUBLISH news hello",
        )
        return not isinstance(ask(client, ("MULTI", *steps, "EXEC"))[-1], Error)

    with writing_until_refused(write) as taken:
        report = ctl_json("migrate", old, cluster.seed, *PATIENT)
    assert (report["verified"], report["from_state"]) == (True, "refuses-writes")
    assert any("MSET" in finding["what"] for finding in report["findings"])
    assert held_by(cluster.primaries()) == contents(old.client)
    assert cluster.client("INCR", "counter") == len(taken) + 1
    assert [primary.client("FCALL", "one", 0) for primary in cluster.primaries()] == [1, 1]
    assert "sharded mayfly cluster" in problems(cluster.seed, old, "--replace")["roles"]


def test_a_flush_and_a_library_reach_every_shard(
    lab: Lab, cluster: Cluster, tmp_path: Path
) -> None:
    old = lab.server()
    do(old.client, *(f"SET key:{n} v" for n in range(50)))
    pending = PendingMigration(lab, tmp_path, old, cluster.seed, *PATIENT)
    for index, primary in enumerate(cluster.primaries()):
        expect(primary.client, (f"SET {cluster.key_in(index)} v", Error("READONLY")))
    do(old.client, "SELECT 4", "FLUSHALL", ("FUNCTION", "LOAD", LIBRARY))
    do(old.client, "SELECT 0", "SET kept v", "SELECT 4", "FLUSHDB")
    pending.cut_over()
    assert held_by(cluster.primaries()) == {b"kept": (b"v", -1)}
    assert [primary.client("FCALL", "one", 0) for primary in cluster.primaries()] == [1, 1]


@pytest.mark.parametrize(
    ("commands", "complaint"),
    [
        (["RENAME a b"], "RENAME on a and b, which are in different slots"),
        (["SELECT 3", "SET c v"], "in database 3"),
        (["MOVE a 3"], "cannot apply MOVE"),
    ],
)
def test_a_write_that_a_cluster_cannot_take_stops_the_migration(
    lab: Lab, cluster: Cluster, tmp_path: Path, commands: list[str], complaint: str
) -> None:
    old = lab.server()
    old.client("SET", "a", "v")
    pending = PendingMigration(lab, tmp_path, old, cluster.seed)
    do(old.client, *commands)
    assert complaint in pending.end(Exit.FAILED)
    assert old.client("SET", "k", "v") == "OK"


def test_the_checks_cover_every_shard(lab: Lab, cluster: Cluster) -> None:
    old, last = lab.server(), cluster.primaries()[-1]
    do(old.client, "ACL SETUSER app on >hunter2 ~* +@all", "SELECT 5", "SET k v")
    cluster.primaries()[0].client("ACL", "SETUSER", "app", "on", ">hunter2")
    last.client("SET", cluster.key_in(-1), "v")
    found = problems(old, cluster.seed)
    assert found.keys() == {"empty", "users", "limits"}
    assert f"(On TO's 127.0.0.1:{last.port}.)" in found["users"]
    assert "only database 0" in found["limits"]


@pytest.mark.parametrize(
    ("name", "mode"),
    [("redis", "sharded"), ("valkey", "sharded"), ("redis", "single"), ("valkey", "no")],
)
def test_a_redis_cluster_moves_in_under_writes(
    lab: Lab,
    old_cluster: Callable[[str], RedisCluster],
    cluster: Cluster,
    tmp_path: Path,
    name: str,
    mode: str,
) -> None:
    old = old_cluster(name)
    if mode == "sharded":
        new = cluster.primaries()
    else:
        new = Group(lab, "--cluster-mode", mode, size=1, timeout_ms=300).members

    def write(n: int) -> bool:
        if n % 100 == 0:
            ask(old.primaries[n % 3].client, [("FUNCTION", "LOAD", "REPLACE", LIBRARY)])
        try:
            return bool(old.client("RPUSH", f"list:{n % 20}", n))
        except ReplyError as error:
            if not str(error).startswith("NOREPLICAS"):
                raise
            return False

    variables = {"OLD": f"127.0.0.1:{old.replica.port}", "NODE": f"127.0.0.1:{new[-1].port}"}
    with writing_until_refused(write) as taken:
        follow_recipe("migration.md", "From a Redis Cluster", tmp_path, variables)
    copied = held_by(new)
    assert copied == held_by(old.primaries)
    lists = (value for key, (value, _) in copied.items() if key.startswith(b"list:"))
    assert sorted(int(item) for items in lists for item in items) == taken
    for node in old.nodes:
        assert node.client("CONFIG", "GET", "min-replicas-to-write")[1] == b"1000"
    for primary in new:
        assert primary.client("FCALL", "one", 0) == 1
        assert primary.client.info("replication")["import_state"] == "none"


def test_a_cutover_that_fails_on_one_primary_is_undone_on_all(
    lab: Lab, old_cluster: Callable[[str], RedisCluster], cluster: Cluster, tmp_path: Path
) -> None:
    old = old_cluster("redis")
    for stubborn in old.primaries:
        pending = PendingMigration(lab, tmp_path, old.replica, cluster.seed, "--replace", *PATIENT)
        stubborn.client("ACL", "SETUSER", "default", "-config|set")
        said = pending.cut_over(Exit.FAILED)
        stubborn.client("ACL", "SETUSER", "default", "+@all")
        pending.go.unlink()
        assert "the writes were not moved" in said
        assert old.client.pipeline([("SET", f"key:{n}", n) for n in range(50)]) == ["OK"] * 50


@pytest.mark.parametrize("name", ["redis", "valkey"])
def test_an_atomic_slot_migration_stops_the_copy(
    lab: Lab,
    old_cluster: Callable[[str], RedisCluster],
    cluster: Cluster,
    tmp_path: Path,
    name: str,
) -> None:
    old = old_cluster(name)
    _, giver, taker = old.primaries
    slots = (8000, 8200)
    pending = PendingMigration(lab, tmp_path, giver, cluster.seed)
    if name == "redis":
        taker.client("CLUSTER", "MIGRATION", "IMPORT", *slots)
    else:
        taker_id = taker.client("CLUSTER", "MYID")
        giver.client("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", *slots, "NODE", taker_id)
    assert re.search("being migrated|changed hands", pending.end(Exit.FAILED))
    eventually(lambda: slot_ports(giver.client)[slots[0]] == taker.port, "the slots did not move")


def test_what_a_redis_cluster_must_not_do_meanwhile(
    lab: Lab, old_cluster: Callable[[str], RedisCluster], cluster: Cluster, tmp_path: Path
) -> None:
    old = old_cluster("redis")
    first, second, _ = old.primaries
    words = (first, cluster.seed, "--replace")
    assert "TO is a node of a Redis Cluster" in problems(lab.server(), first)["roles"]

    pending = PendingMigration(lab, tmp_path, *words)
    second.client("FLUSHALL")
    assert "ran FLUSHALL" in pending.end(Exit.FAILED)

    pending = PendingMigration(lab, tmp_path, *words)
    slot = slot_of("b")
    first.client("CLUSTER", "SETSLOT", slot, "MIGRATING", second.client("CLUSTER", "MYID"))
    assert "being migrated" in pending.end(Exit.FAILED)
    assert "being migrated" in problems(*words)["roles"]
    first.client("CLUSTER", "SETSLOT", slot, "STABLE")

    second.client("FUNCTION", "LOAD", "REPLACE", LIBRARY + " ")
    assert "different versions of library lib" in problems(*words)["functions"]
    second.client("FUNCTION", "LOAD", "REPLACE", LIBRARY)

    pending = PendingMigration(lab, tmp_path, *words)
    old.replica.client("CLUSTER", "FAILOVER", "TAKEOVER")
    old.primaries[0], old.replica = old.replica, first
    assert "the writes were not moved" in pending.end(Exit.FAILED)
    assert old.client("SET", "b", "v") == "OK"


def test_a_failover_of_a_shard_starts_the_copy_again(lab: Lab, tmp_path: Path) -> None:
    old, cluster = lab.server(), Cluster(lab, shards=2, size=3)
    do(old.client, *(f"SET key:{n} v" for n in range(50)))
    pending = PendingMigration(lab, tmp_path, old, cluster.seed, *PATIENT)
    ctl("failover", cluster.primaries()[1])
    do(old.client, "MSET a 1 b 2")
    pending.await_line("Keeping in step")
    pending.cut_over()
    assert held_by(cluster.primaries()) == contents(old.client)


def test_a_reshard_waits_for_the_migration(lab: Lab, tmp_path: Path) -> None:
    old, cluster = lab.server(), Cluster(lab, shards=1, spares=1, timeout_ms=500)
    newcomer = cluster.add().primary()
    pending = PendingMigration(lab, tmp_path, old, newcomer, *PATIENT)
    record = cluster.record_file.read_text()
    with ThreadPoolExecutor() as pool:
        rebalancing = pool.submit(cluster.ctl, "rebalance")
        eventually(lambda: cluster.record_file.read_text() != record, "no move was opened")
        do(old.client, *(f"SET key:{n} v" for n in range(50)))
        pending.cut_over()
        rebalancing.result()
    assert held_by(cluster.primaries()) == contents(old.client)
    assert newcomer.client("DBSIZE") > 0
