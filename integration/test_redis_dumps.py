"""Snapshots in forms that only some of Redis's and Valkey's programs write or read."""

import subprocess

import pytest

from integration.harness.ctl import ctl_json
from integration.harness.files import restart_from
from integration.harness.talk import do, expect
from integration.harness.waiting import HOUR_MS, PATIENCE, now_ms


@pytest.mark.parametrize("name", ["redis", "valkey"])
def test_a_snapshot_piped_from_their_cli_loads(lab, peer, name, tmp_path):
    theirs, ours = lab.server(binary=peer(name)), lab.server()
    do(theirs.client, "SET k v")
    command = [peer(name, "redis-cli"), "-p", str(theirs.port), "--rdb", "-"]
    piped = tmp_path / "piped.rdb"
    piped.write_bytes(subprocess.check_output(command, timeout=PATIENCE))
    assert ctl_json("inspect", piped)["has_checksum"]
    restart_from(ours, piped)
    expect(ours.client, ("GET k", b"v"))


def test_each_replica_gets_field_deadlines_in_a_form_that_it_reads(lab, peer):
    primary, deadline = lab.server(), now_ms() + HOUR_MS
    for key, size in (("small", 2), ("large", 5000)):
        do(primary.client, ("HSET", key, *(n for n in range(size) for _ in "fv")))
        do(primary.client, f"HPEXPIREAT {key} {deadline} FIELDS 1 1")
    replicas = [lab.replica(primary, binary=peer(name)) for name in ("valkey", "redis74")]
    for replica in (*replicas, lab.replica(primary)):
        for key in ("small", "large"):
            expect(replica.client, (f"HPEXPIRETIME {key} FIELDS 2 0 1", [-1, deadline]))
