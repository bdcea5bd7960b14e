"""Promotion, pauses and handover."""

import pytest

from integration.harness.expiry import add_heavy_keys
from integration.harness.replication import agree, catch_up
from integration.harness.talk import Error, do, expect, receive, send
from integration.harness.waiting import eventually, give_a_reaper_time, outlast

pytestmark = pytest.mark.quick


def test_promoted_replica_reaps_and_its_sibling_resumes(lab):
    """A promoted replica reaps keys that expired earlier, and a sibling gets the DELs by partial
    resync.
    """
    primary, heir = lab.pair()
    sibling = lab.replica(primary)
    do(primary.client, "SET live v EX 100")
    deadline, freed = add_heavy_keys(lab, primary, heir, sibling)
    primary.kill()
    outlast(deadline)
    do(heir.client, "REPLICAOF NO ONE", "SET after v")
    sibling.client("REPLICAOF", "127.0.0.1", heir.port)
    eventually(freed, "expired keys are still held after the promotion")
    agree(heir, sibling)
    assert [heir.stat("stats", f) for f in ("sync_full", "sync_partial_ok")] == [0, 1]


def test_promoting_a_fresh_replica_leaves_no_orphans(lab):
    """Expired keys left out of one replica's full sync are still freed on its sibling after it is
    promoted.
    """
    primary, sibling = lab.pair()
    deadline, freed = add_heavy_keys(lab, primary, sibling)
    do(primary.client, "CLIENT PAUSE 60000 WRITE")  # Stops the reaper.
    outlast(deadline)
    heir = lab.replica(primary)
    primary.kill()
    do(heir.client, "REPLICAOF NO ONE")
    sibling.client("REPLICAOF", "127.0.0.1", heir.port)
    catch_up(heir, sibling)
    eventually(freed, "the sibling still holds the expired keys")


def test_write_pause_hides_expired_keys_without_deleting(lab):
    """During a write pause expired keys read as missing, RANDOMKEY ends, and no DEL is issued."""
    server = lab.server()
    deadline = lab.soon(200)
    do(server.client, f"SET k v PXAT {deadline}", "CLIENT PAUSE 60000 WRITE")
    outlast(deadline)
    expect(server.client, ("GET k", None), ("EXISTS k", 0), ("KEYS *", []))
    do(server.client, "RANDOMKEY")
    give_a_reaper_time()
    assert server.stat("stats", "expired_keys") == 0
    do(server.client, "CLIENT UNPAUSE")
    eventually(lambda: server.stat("stats", "expired_keys") == 1, "reaping did not resume")


def test_coordinated_failover_loses_nothing(lab):
    """FAILOVER to a lagging replica keeps every acknowledged write, needs no full sync, and leaves
    no pause.
    """
    old, new = lab.pair()
    eventually(lambda: old.client("WAIT", 1, 50) == 1, "the replica never acknowledged")
    writer = lab.connect(old)
    with new.held():
        deadline = lab.soon(300)
        do(
            old.client,
            *["INCR n"] * 100,
            f"SET brief v PXAT {deadline}",
            f"FAILOVER TO 127.0.0.1 {new.port}",
        )
        send(writer, ["INCR n"])
        outlast(deadline)
    assert receive(writer) in (Error("READONLY"), Error("UNBLOCKED"))
    eventually(
        lambda: new.client.info("replication")["role"] == "master", "the replica was not promoted"
    )
    expect(new.client, ("INCR n", 101), ("GET brief", None))
    agree(new, old)
    assert new.stat("stats", "sync_full") == 0
    do(old.client, "REPLICAOF NO ONE", "CLIENT PAUSE 50 WRITE", "SET k v")
