"""mayflyctl verify."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from integration.harness import programs
from integration.harness.ctl import Exit, ctl_json
from integration.harness.replication import catch_up
from integration.harness.waiting import eventually


def results(report):
    return [(node["result"], node["detail"]) for node in report["nodes"]]


@pytest.mark.quick
def test_replicas_are_equal_under_writes_expiry_and_snapshots(lab):
    primary, replica = lab.pair()
    lab.replica(primary)
    primary.client("MSET", *(word for i in range(20_000) for word in (f"key:{i}", i)))
    client, stop = lab.connect(primary), threading.Event()

    def write():
        while not stop.is_set():
            number = client("INCR", "count")
            client("SET", f"key:{number % 20_000}", number, "PX", 1 + number % 20)
            client("HSETEX", "fields", "PX", 1 + number % 20, "FIELDS", 1, number, "v")

    writer = lab.enter_context(ThreadPoolExecutor()).submit(write)
    try:
        eventually(lambda: primary.client("GET", "count"), "the writer did not start")
        digests = set()
        for node in (primary, replica) * 3:
            node.client("BGSAVE", "SCHEDULE")
            report = ctl_json("verify", node)
            assert results(report) == [("primary", ""), ("equal", ""), ("equal", "")]
            digests.add(report["nodes"][0]["digest"])
    finally:
        stop.set()
        writer.result()
    assert len(digests) > 1


def test_a_replica_that_differs_by_one_value_is_named_with_its_database(lab):
    primary, replica = lab.pair()
    primary.client("SET", "same", "v")
    primary.client("SELECT", 3)
    primary.client("SET", "changed", "right-value")
    catch_up(primary, replica)
    replica.client("SAVE")
    replica.kill()
    dump = replica.folder / "dump.rdb"
    no_checksum = bytes(8)
    dump.write_bytes(dump.read_bytes().replace(b"right-value", b"wrong-value")[:-8] + no_checksum)
    replica.start()
    catch_up(primary, replica)

    report = ctl_json("verify", primary, code=Exit.FOUND)
    assert report["equal"] is False
    assert results(report) == [("primary", ""), ("differs", "db3")]


def test_a_replica_that_cannot_be_compared_is_not_called_equal(lab):
    primary, frozen = lab.pair()
    lab.replica(primary, binary=programs.redis())
    with frozen.held():
        report = ctl_json("verify", primary, "--timeout", 2, code=Exit.FAILED)
    assert report["equal"] is False
    assert [result for result, _ in results(report)] == ["primary", "unknown", "unknown"]


def test_a_lone_primary_has_nothing_to_verify(lab):
    report = ctl_json("verify", lab.server(), code=Exit.FAILED)
    assert "no replica" in report["error"]
