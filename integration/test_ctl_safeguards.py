"""Slips with mayflyctl that must not cost a backup or a node's data."""

import pytest

from integration.harness.ctl import Exit, ctl, ctl_json
from integration.harness.replication import await_link, catch_up
from integration.harness.server import reserved_port
from integration.harness.talk import do, expect
from integration.harness.waiting import outlast


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.rdb"


def test_a_replica_that_never_synced_does_not_replace_a_backup(lab, file):
    file.write_bytes(b"the last good one")
    with reserved_port() as nobody:
        replica = lab.server("--replicaof", "127.0.0.1", nobody)
        assert "NOMASTERLINK" in ctl("snapshot", replica, file, code=Exit.FAILED)
    assert file.read_bytes() == b"the last good one"


def test_a_replica_that_is_cut_off_gives_its_data_with_a_warning(lab, file):
    primary, replica = lab.pair()
    do(primary.client, "SET a 1")
    catch_up(primary, replica)
    assert ctl_json("snapshot", replica, file)["stale"] is False
    primary.kill()
    await_link(replica, "down")
    saved = ctl_json("snapshot", replica, file, code=Exit.FOUND)
    assert (saved["keys"], saved["stale"]) == (1, True)


def test_replace_refuses_to_delete_and_restore_nothing(lab, file, tmp_path):
    node = lab.server()
    empty = tmp_path / "empty.rdb"
    ctl("snapshot", node, empty)
    soon = lab.soon(500)
    do(node.client, f"SET brief x PXAT {soon}")
    ctl("snapshot", node, file)
    outlast(soon)
    do(node.client, "SET live 1")
    for source, options, reason in [
        (file, [], "--rebase-ttl"),
        (file, ["--match", "live"], "fits --match"),
        (empty, [], "has none"),
    ]:
        assert reason in ctl("restore", source, node, "--replace", *options, code=Exit.REFUSED)
    expect(node.client, ("GET live", b"1"))


def test_an_empty_time_is_not_taken_for_the_latest(file, tmp_path):
    assert "is not a time" in ctl("aof", "export", tmp_path, file, "--at", "", code=Exit.USAGE)
