"""What a real process does with its folder: at start, at shutdown, and when the disk refuses."""

import resource
from contextlib import contextmanager

import pytest

from integration.harness.files import AOF, await_aof_rewrite, await_save, restart_from, stop
from integration.harness.keyspace import contents, fill, noise
from integration.harness.refusals import refusal_to_start
from integration.harness.replication import agree
from integration.harness.talk import Error, ask, do, expect, send
from integration.harness.waiting import eventually


@contextmanager
def files_limited(server, size):
    """Writes past that size fail in any file, the log included, as on a full disk."""
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, unlimited))
    yield
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))


def test_two_servers_cannot_share_a_file(lab):
    server = lab.server(*AOF)
    assert "in use by another server; give each its own 'dbfilename'" in refusal_to_start(server)
    assert "its own 'appendfilename'" in refusal_to_start(server, "--dbfilename", "other.rdb")


def test_servers_with_their_own_file_names_share_a_folder(lab):
    first = lab.server(*AOF)
    names = ("--dbfilename", "second.rdb", "--appendfilename", "second.aof")
    second = lab.server(*AOF, "--dir", first.folder, *names)
    for server in (first, second):
        do(server.client, f"SET port {server.port}")
        server.kill()
    for server in (second, first):
        server.start()
        expect(server.client, ("GET port", b"%d" % server.port))


@pytest.mark.parametrize("flush", ["FLUSHALL", "FLUSHDB"])
def test_flushed_keys_do_not_come_back_after_a_crash(lab, flush):
    server = lab.server("--save", "3600 1")
    do(server.client, "SET stale v", "SAVE", flush)
    eventually(lambda: server.stat("persistence", "rdb_saves") == 2, "the flush was not saved")
    assert await_save(server) == "ok"
    do(server.client, "SET never-saved v", flush)
    assert server.stat("persistence", "rdb_saves") == 2
    server.restart()
    assert contents(server.client) == {}


def test_a_shutdown_after_flushall_keeps_the_last_dump(lab):
    server = lab.server("--save", "3600 1")
    do(server.client, "SET precious v", "SAVE", "FLUSHALL")
    stop(server)
    server.start()
    assert contents(server.client) == {}
    kept = min(server.folder.glob("dump.rdb.0*"))
    restart_from(server, kept)
    assert contents(server.client) == {b"precious": (b"v", -1)}


@pytest.mark.parametrize("damage", ["cut", "changed"])
def test_a_damaged_dump_stops_the_start_and_is_left_alone(lab, damage):
    server = lab.server("--save", "3600 1")
    fill(server, "key", 20)
    stop(server)
    dump = server.folder / "dump.rdb"
    whole = dump.read_bytes()
    damaged = whole[:5000] if damage == "cut" else whole[:5000] + b"damage" + whole[5006:]
    dump.write_bytes(damaged)
    message = refusal_to_start(server)
    assert "cannot load dump.rdb" in message
    assert "at byte" in message
    assert dump.read_bytes() == damaged


def test_the_aof_starts_from_a_dump_that_was_there(lab):
    server = lab.server()
    do(server.client, "SET old v", "SAVE")
    server.kill()
    server.command += AOF
    server.start()
    do(server.client, "SET new v")
    server.kill()
    (server.folder / "dump.rdb").unlink()
    server.start()
    assert contents(server.client).keys() == {b"old", b"new"}


@pytest.mark.quick
@pytest.mark.parametrize("storage", [AOF, ("--save", "3600 1")], ids=["aof", "dump"])
def test_either_role_resumes_the_stream_after_a_restart(lab, storage):
    primary = lab.server(*storage)
    replica = lab.replica(primary, *storage)
    do(primary.client, "SELECT 2", "SET a 1 EX 1000", "SELECT 0", "RPUSH b x")
    agree(primary, replica)
    stop(replica)
    do(primary.client, "RPUSH b y")
    replica.start()
    agree(primary, replica)
    assert ask(primary.client, ["RPUSH b z"]) == [3]
    assert [primary.stat("stats", f) for f in ("sync_full", "sync_partial_ok")] == [1, 1]
    stop(primary)
    primary.start()
    do(primary.client, "RPUSH b last")
    agree(primary, replica)
    assert [primary.stat("stats", f) for f in ("sync_full", "sync_partial_ok")] == [0, 1]


@pytest.mark.quick
@pytest.mark.parametrize("mode", ["always", "everysec"])
def test_a_failing_aof_refuses_writes_serves_reads_and_recovers(lab, mode):
    server = lab.server("--appendonly", "yes", "--appendfsync", mode)
    do(server.client, "SET before v")
    unlucky = lab.connect(server)
    with files_limited(server, 1):
        send(unlucky, [("SET", "held", noise(5000))])
        eventually(
            lambda: server.client.info("persistence")["aof_last_write_status"] == "err",
            "the failure was not noticed",
        )
        expect(server.client, ("SET refused v", Error("MISCONF")), ("GET before", b"v"))
    assert unlucky.read() == "OK"
    do(server.client, "SET after v")
    server.restart()
    assert contents(server.client).keys() == {b"before", b"held", b"after"}


def test_a_rewrite_that_fails_leaves_the_aof_whole(lab):
    server = lab.server(*AOF)
    fill(server, "key", 500)
    with files_limited(server, 1 << 20):
        do(server.client, "BGREWRITEAOF")
        eventually(
            lambda: server.client.info("persistence")["aof_last_bgrewrite_status"] == "err",
            "the rewrite did not fail",
        )
    eventually(lambda: ask(server.client, ["SET after v"]) == ["OK"], "writes stay refused")
    do(server.client, "BGREWRITEAOF")
    await_aof_rewrite(server)
    wanted = contents(server.client)
    server.restart()
    assert contents(server.client) == wanted


def test_a_save_that_fails_keeps_the_dump_and_the_process(lab):
    server = lab.server("--save", "3600 1")
    do(server.client, "SET small v", "SAVE")
    before = (server.folder / "dump.rdb").read_bytes()
    fill(server, "key", 100)
    with files_limited(server, 100_000):
        do(server.client, "BGSAVE")
        assert await_save(server) == "err"
        expect(server.client, ("SET k v", Error("MISCONF")), ("SHUTDOWN", Error("ERR")))
    assert (server.folder / "dump.rdb").read_bytes() == before
    expect(server.client, ("SAVE", "OK"), ("SET k v", "OK"))
