"""Runs the recipes of docs/caching.md as they are written, and the tools on namespaces."""

import runpy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from integration.harness.ctl import Exit, ctl, ctl_json
from integration.harness.group import Group
from integration.harness.recipes import code_in
from integration.harness.replication import agree
from integration.harness.talk import do, pairs
from integration.harness.waiting import PATIENCE, TooSlow, eventually

READERS = 200
KILOBYTES_10 = "x" * 10_000


def recipe_for_cache_aside():
    names = {}
    exec(code_in("caching.md", "Cache-aside with leases", "python"), names)
    return names["cached"]


def server_from_recipe(lab, tmp_path, heading):
    config = tmp_path / "mayfly.conf"
    config.write_text(code_in("caching.md", heading, "conf"))
    return lab.server(config=config)


def stats(server):
    return {name: pairs(row) for name, row in pairs(server.client("NAMESPACE", "STATS")).items()}


def write_megabytes(server, prefix, megabytes):
    do(server.client, *[("SET", f"{prefix}{i}", KILOBYTES_10) for i in range(100 * megabytes)])


def test_cache_aside_computes_once_through_expiries_a_crash_and_a_failover(lab):
    group = Group(lab, "--replication-ack", "quorum", timeout_ms=2000)
    sentinel = redis.Sentinel(group.addresses)
    name = group.primary().client.info("failover")["failover_group"]
    client = sentinel.master_for(name, retry=Retry(ConstantBackoff(0.2), 100), max_connections=500)
    lab.callback(client.close)
    cached = recipe_for_cache_aside()
    pool = lab.enter_context(ThreadPoolExecutor(READERS + 1))
    source, computed = [b"first"], []

    def compute():
        computed.append(source[0])
        return source[0]

    def stampede():
        computed.clear()
        readers = [pool.submit(cached, client, "hot", compute) for _ in range(READERS)]
        assert {reader.result(PATIENCE * 2) for reader in readers} == {source[0]}
        if len(computed) > 1 and group.primary().stat("stats", "lease_sets_refused") > 0:
            raise TooSlow("the thread that held the lease did not get to run before it lapsed")
        assert computed == source

    def expire():
        client.pexpire("hot", 1)
        eventually(lambda: not client.exists("hot"), "the key did not expire")

    for _ in range(3):
        stampede()
        expire()

    crashing = lab.connect(group.primary())
    assert crashing("LEASEGET", "hot", 500)[1]
    crashing.close()
    stampede()

    has_read, may_store = threading.Event(), threading.Event()
    lab.callback(may_store.set)

    def compute_slowly():
        value = source[0]
        has_read.set()
        may_store.wait()
        return value

    expire()
    slow = pool.submit(cached, client, "hot", compute_slowly)
    assert has_read.wait(PATIENCE)
    group.primary().kill()
    source[0] = b"second"
    stampede()
    may_store.set()
    assert slow.result(PATIENCE) == b"first"
    assert client.get("hot") == b"second"


def test_cache_aside_hands_over_at_once_if_computing_fails(lab):
    server = lab.server()
    client = lab.enter_context(redis.Redis(port=server.port))
    with pytest.raises(ZeroDivisionError):
        recipe_for_cache_aside()(client, "k", lambda: 1 / 0)
    assert server.client("LEASEGET", "k", 10)[1]
    client.set("k", "ending", px=5000)
    assert recipe_for_cache_aside()(client, "k", lambda: 1 / 0) == b"ending"


def test_cluster_clients_route_leases_and_delmatch(cluster):
    with redis.RedisCluster("127.0.0.1", cluster.seed.port) as client:
        cached = recipe_for_cache_aside()
        for value in (b"computed", b"unused"):
            assert {cached(client, f"k{i}", lambda v=value: v) for i in range(30)} == {b"computed"}
        deleted = client.execute_command("DELMATCH", "k*", target_nodes="primaries")
        assert (sum(deleted.values()) if isinstance(deleted, dict) else deleted) == 30


def test_sharing_a_group_among_teams(lab, tmp_path):
    server = server_from_recipe(lab, tmp_path, "Sharing a group among teams")
    write_megabytes(server, "checkout:", 15)
    write_megabytes(server, "search:", 50)
    write_megabytes(server, "reports:", 20)
    assert stats(server)["reports"]["bytes"] <= (10 << 20) + 11_000
    assert stats(server)["search"]["keys"] == 5000
    write_megabytes(server, "flood:", 200)
    assert stats(server)["checkout"]["keys"] == 1500
    assert stats(server)["search"]["bytes"] > (30 << 20) - 11_000

    checkout = lab.connect(server)
    checkout("AUTH", "checkout", "PASSWORD")
    assert checkout("DELMATCH", "*") == 1500
    assert server.client("DBSIZE") > 5000


TASKS = """
from celery import Celery

app = Celery("tasks", broker="{url}", backend="{url}")

@app.task(name="measure")
def measure(text):
    return len(text)
"""


def test_a_cache_beside_a_job_queue(lab, tmp_path):
    server = server_from_recipe(lab, tmp_path, "A cache beside a job queue")
    (tmp_path / "tasks.py").write_text(TASKS.format(url=f"redis://127.0.0.1:{server.port}/1"))
    tasks = runpy.run_path(str(tmp_path / "tasks.py"))
    lab.callback(tasks["app"].close)
    server.client("SET", "lock:report", "held", "EX", 3000)
    jobs = []
    with pytest.raises(Exception, match="limit of namespace 'backlog'"):
        for _ in range(100):
            jobs.append(tasks["measure"].delay(KILOBYTES_10 * 50))
    write_megabytes(server, "page:", 150)
    assert server.stat("stats", "evicted_keys") > 5000
    assert server.client("TTL", "lock:report") > 2900

    command = "-m celery -A tasks worker --pool solo --without-mingle --without-gossip"
    lab.spawn([sys.executable, *command.split()], cwd=tmp_path)
    assert len(jobs) > 20
    assert {job.get(timeout=120) for job in jobs} == {500_000}


def test_mayflyctl_changes_them_on_every_node_and_mends_a_slip(lab, tmp_path):
    files = [tmp_path / name for name in ("primary.conf", "replica.conf")]
    for file in files:
        file.write_text("maxmemory 10mb\nnamespace old old:\n")
    primary = lab.server(config=files[0])
    replica = lab.server("--replicaof", "127.0.0.1", primary.port, config=files[1])
    agree(primary, replica)

    ctl("config", "set", primary, "namespace", "jobs", "", "db", 1, "evict", "no")
    ctl("config", "set", primary, "namespace", "team team: reserve 6mb")
    ctl("config", "set", primary, "--", "namespace", "-old")
    refusal = ctl("config", "set", primary, "namespace", "big big: reserve 6mb", code=Exit.FAILED)
    assert "exceed maxmemory" in refusal
    replica.client("CONFIG", "SET", "namespace", "stray stray: ; -jobs")
    ctl("config", "sync", primary)
    replica.restart()
    assert list(stats(primary)) == list(stats(replica)) == ["jobs", "team"]


def test_the_survey_and_inspect_show_the_largest_prefixes(lab):
    server = lab.server()
    do(server.client, *[("SET", f"user:{i}", "v") for i in range(300)])
    do(server.client, *[("SET", f"page:{i}:html", KILOBYTES_10) for i in range(20)])

    def survey():
        return pairs(server.client("MEMORY", "SURVEY"))

    eventually(lambda: survey()["coverage"] == b"1", "the survey did not end")
    rows = [pairs(row) for row in survey()["prefixes"]]
    assert [(row["prefix"], row["keys"]) for row in rows] == [(b"page:", 20), (b"user:", 300)]
    rows = ctl_json("inspect", server)["prefixes"]
    assert [(row["prefix"], row["keys"]) for row in rows] == [("page:", 20), ("user:", 300)]
