"""Streams across processes: with Redis and Valkey, mayflyctl, and the libraries that use them."""

import asyncio
import sys

import pytest
import redis
import rq
from taskiq_redis import RedisStreamSentinelBroker

from integration.harness.ctl import Exit, ctl, ctl_json
from integration.harness.files import AOF, restart_from
from integration.harness.group import Group
from integration.harness.keyspace import contents
from integration.harness.replication import agree, catch_up
from integration.harness.talk import do, expect
from integration.harness.waiting import PATIENCE, eventually

# What Redis 8.8 can do to a stream that older servers cannot.
NEWEST_COMMANDS = """
    XADD s IDMP p first * f v; XADD s IDMP p first * f again; XADD s IDMPAUTO q * f v;
    XADD s IDMPAUTO q * f v; XNACK s g FAIL IDS 2 2-0 1-0; XNACK s g FATAL IDS 1 9-0 FORCE;
    XREADGROUP GROUP g d COUNT 1 CLAIM 100000 STREAMS s >; XDELEX s DELREF IDS 1 3-0;
    XACKDEL s g ACKED IDS 1 4-0; XADD t 1-1 f v; XCFGSET t IDMP-DURATION 5000
"""


def add_busy_stream(server):
    do(server.client, *(f"XADD s {n}-0 f {n}" for n in range(1, 11)))
    do(server.client, "XGROUP CREATE s g 0", "XREADGROUP GROUP g c COUNT 6 STREAMS s >")


@pytest.mark.parametrize("role", ["primary", "replica"])
def test_the_state_of_redis_8_crosses_by_replication_and_by_dump(lab, peer, role):
    theirs, ours = lab.server(binary=peer("redis")), lab.server()
    primary, replica = (theirs, ours) if role == "primary" else (ours, theirs)
    add_busy_stream(primary)
    do(replica.client, f"REPLICAOF 127.0.0.1 {primary.port}")
    catch_up(primary, replica)
    do(primary.client, *NEWEST_COMMANDS.split(";"))
    agree(primary, replica)
    assert primary.stat("stats", "sync_full") == 1

    do(primary.client, "SAVE")
    restart_from(replica, primary.folder / "dump.rdb")
    assert contents(replica.client) == contents(primary.client)
    for command in ("XADD s IDMP p first * f v", "XPENDING s g"):
        assert replica.client(*command.split()) == primary.client(*command.split())
    claim = "XREADGROUP GROUP g e COUNT 2 CLAIM 100000 STREAMS s >"
    assert [entry[0] for entry in replica.client(*claim.split())[0][1]] == [b"1-0", b"9-0"]


@pytest.mark.parametrize("name", ["redis74", "valkey"])
def test_an_older_replica_gets_the_newer_deletions_as_their_outcomes(lab, peer, name):
    primary = lab.server()
    add_busy_stream(primary)
    replica = lab.replica(primary, binary=peer(name))
    expect(
        primary.client,
        ("XTRIM s MAXLEN 9 DELREF", 1),
        ("XDELEX s DELREF IDS 1 3-0", [1]),
        ("XACKDEL s g ACKED IDS 1 4-0", [1]),
        ("XACK s g 5-0", 1),
        ("XADD s ACKED MAXLEN 0 11-0 f v", b"11-0"),
        ("XLEN s", 7),
    )
    do(primary.client, "XREADGROUP GROUP g d CLAIM 0 STREAMS s >")
    agree(primary, replica)


def test_mayflyctl_inspects_restores_and_compares_streams(lab, tmp_path):
    source, target, file = lab.server(*AOF), lab.server(), tmp_path / "backup.rdb"
    replica = lab.replica(source)
    add_busy_stream(source)
    do(source.client, *NEWEST_COMMANDS.split(";"))
    catch_up(source, replica)
    ctl("verify", source)
    ctl("snapshot", source, file)
    assert ctl_json("inspect", file)["types"]["stream"]["keys"] == 2
    ctl("restore", file, target)
    assert contents(target.client) == contents(source.client)
    assert ctl_json("diff", file, target)["same"] == 2
    do(target.client, "XACK s g 5-0")
    assert ctl_json("diff", file, target, code=Exit.FOUND)["same"] == 1

    source.restart()
    assert ctl_json("diff", file, source)["same"] == 2


JOBS = """
from rq import get_current_job

def flaky():
    runs = get_current_job().connection.incr("runs")
    if runs < 3:
        raise RuntimeError("not yet")
    return runs
"""


def test_rq_retries_a_job_until_it_succeeds_and_keeps_its_result(lab, tmp_path):
    server = lab.server()
    (tmp_path / "jobs.py").write_text(JOBS)
    with redis.Redis(port=server.port) as connection:
        job = rq.Queue(connection=connection).enqueue("jobs.flaky", retry=rq.Retry(max=4))
        url = f"redis://127.0.0.1:{server.port}"
        command = [sys.executable, "-m", "rq.cli", "worker", "--url", url]
        # The worker is killed, since RQ can take a minute to stop the thread of its subscription.
        lab.spawn(command, cwd=tmp_path)
        eventually(lambda: job.get_status() == "finished", "the job did not finish")
        assert job.return_value() == 3
        assert connection.get("runs") == b"3"


def test_a_taskiq_consumer_group_loses_nothing_when_the_primary_is_killed(lab):
    group = Group(lab, "--replication-ack", "quorum")

    async def connect(consumer):
        broker = RedisStreamSentinelBroker(
            group.addresses, "mayfly", consumer_name=consumer, consumer_id="0"
        )
        await broker.startup()
        return broker

    async def consume(broker, count, acknowledges):
        numbers, messages = [], broker.listen()
        for _ in range(count):
            message = await anext(messages)
            numbers += broker.formatter.loads(message.data).args
            if acknowledges:
                await message.ack()
        await messages.aclose()
        return numbers

    async def scenario():
        first = await connect("first")
        task = first.register_task(lambda number: number, task_name="work")
        for number in range(2):
            await task.kiq(number)
        assert await consume(first, 2, acknowledges=True) == [0, 1]
        await task.kiq(2)
        assert await consume(first, 1, acknowledges=False) == [2]
        for number in range(3, 6):
            await task.kiq(number)
        group.settle().kill()
        primary = group.primary()
        second = await connect("second")
        assert await consume(second, 3, acknowledges=True) == [3, 4, 5]
        assert primary.client("XPENDING", "taskiq", "taskiq")[3] == [[b"first", b"1"]]
        for broker in (first, second):
            await broker.shutdown()

    asyncio.run(asyncio.wait_for(scenario(), 2 * PATIENCE))
