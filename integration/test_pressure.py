"""Saturating writers, requests that do not fit in memory, crashes, and full syncs with no disk."""

import random
import resource
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from integration.harness import programs, skips
from integration.harness.client import encode
from integration.harness.keyspace import MB, noise
from integration.harness.replication import agree, catch_up
from integration.harness.server import reserved_port
from integration.harness.talk import Error, do, expect, receive, send
from integration.harness.waiting import PATIENCE, eventually

either_threading = pytest.mark.parametrize("threads", [1, 2])
under_a_cap = skips.by_design(programs.SANITIZED, "the allocator is not ours")


def cap_memory(server, spare):
    """Lets the process allocate only that much more."""
    pages = int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[5])
    cap = pages * resource.getpagesize() + spare
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))


def fill(server, megabytes):
    do(server.client, *(("SET", number, noise(MB // 16)) for number in range(16 * megabytes)))


@either_threading
@pytest.mark.parametrize("kind", ["mayfly", "redis"])
def test_a_saturated_primary_keeps_its_replica_within_the_limit(lab, peer, kind, threads):
    """The output limit would end the link if the stream were ever 4 MB ahead of it."""
    limits = ("--repl-throttle-lag", "1mb", "--repl-backlog-size", "1mb")
    primary = lab.server("--io-threads", threads, *limits)
    do(primary.client, ("CONFIG", "SET", "client-output-buffer-limit", "replica 4mb 0 0"))
    replica = lab.replica(primary, binary=peer(kind) if kind == "redis" else programs.SERVER)
    expect(primary.client, ("SET k v", "OK"), ("WAIT 1 0", 1))
    writers = [lab.connect(primary) for _ in range(100)]
    do(primary.client, "CLIENT PAUSE 60000 WRITE")
    value = noise(10_000)
    for writer in writers:
        send(writer, [("SET", number, value) for number in range(40)])
    do(primary.client, "CLIENT UNPAUSE")
    assert all(writer.read() == "OK" for writer in writers for _ in range(40))
    catch_up(primary, replica)
    stats = primary.client.info("stats")
    assert (stats["sync_full"], stats["client_output_buffer_limit_disconnections"]) == ("1", "0")


@either_threading
@pytest.mark.parametrize("hog", ["reply", "value", "arguments"])
@under_a_cap
def test_a_request_too_large_for_the_memory_costs_only_its_connection(lab, hog, threads):
    server = lab.server("--io-threads", threads)
    do(server.client, ("SET", "v", noise(4000)))
    client = lab.connect(server)
    cap_memory(server, 100 * MB)
    with suppress(ConnectionError):
        if hog == "reply":
            client.send("MGET", *["v"] * 200_000)
        elif hog == "value":
            client.send("SET", "k", bytes(300 * MB))
        else:
            client.socket.sendall(b"*3000001\r\n$3\r\nDEL\r\n" + b"$0\r\n\r\n" * 3_000_000)
        assert receive(client) in (Error("OOM"), Error("ERR"))
    expect(server.client, ("STRLEN v", 4000), ("DBSIZE", 1))


def crash_report(lab, server):
    server.process.wait(PATIENCE)
    lab.servers.remove(server)
    return server.log()


@pytest.mark.quick
def test_a_fatal_signal_leaves_the_version_the_cause_and_the_stack(lab, tmp_path):
    log = tmp_path / "log"
    with reserved_port() as port:
        command = [programs.SERVER, "--dir", tmp_path, "--port", str(port), "--logfile", log]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                eventually(lambda: log.exists() and "Ready" in log.read_text(), "it did not start")
                process.send_signal(signal.SIGILL)
                assert process.wait(PATIENCE) == -signal.SIGILL
            finally:
                process.kill()
    version = subprocess.check_output([programs.SERVER, "--version"], text=True).split()[1]
    heading, stack = log.read_text().split("Stack:\n")
    assert f"=== mayfly {version} crashed ===\nCause: SIGILL" in heading
    assert stack.count("mayfly-server(") >= 3


@under_a_cap
def test_a_failed_allocation_leaves_a_report(lab):
    server = lab.server()
    cap_memory(server, 50 * MB)
    with pytest.raises(ConnectionError):
        server.client("EVAL", "for n = 1, 1000 do redis.call('SETRANGE', n, 2e7, 'x') end", 0)
    assert "Cause: out of memory" in crash_report(lab, server)


@under_a_cap
def test_more_io_threads_than_the_memory_allows_stop_the_start_with_the_reason(tmp_path):
    with reserved_port() as port:
        command = ["prlimit", "--data=600000000", "--stack=8388608", programs.SERVER]
        command += ["--dir", tmp_path, "--port", str(port), "--io-threads", "128"]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (ended.returncode, "cannot start 128 `io-threads`" in ended.stdout) == (1, True)


@either_threading
@pytest.mark.parametrize("told", [True, False], ids=["settings", "no-dir"])
def test_a_full_sync_needs_no_disk_at_either_end(lab, told, threads):
    flags = ("--repl-diskless-sync", "yes", "--repl-diskless-load", "swapdb") if told else ()
    primary, replica = (lab.server("--io-threads", threads, *flags) for _ in range(2))
    fill(primary, 10)
    for server in (primary, replica):
        shutil.rmtree(server.folder)  # Permissions would not stop root.
    do(replica.client, f"REPLICAOF 127.0.0.1 {primary.port}")
    do(primary.client, *["INCR n"] * 1000)
    agree(primary, replica)
    assert primary.stat("stats", "sync_full") == 1
    assert ("without the disk" in primary.log(), "into memory" in replica.log()) == (not told,) * 2


def test_redis_and_its_tools_take_a_snapshot_that_has_no_file(lab, peer, tmp_path):
    primary = lab.server("--repl-diskless-sync", "yes")
    fill(primary, 4)
    replica = lab.server(binary=peer("redis"))
    do(replica.client, f"REPLICAOF 127.0.0.1 {primary.port}")
    eventually(lambda: primary.client("INCR", "n") and primary.client("WAIT", 1, 1), "no sync")
    agree(primary, replica)
    dump = tmp_path / "dump.rdb"
    command = [peer("redis", "redis-cli"), "-p", str(primary.port), "--rdb", dump]
    subprocess.run(command, check=True, capture_output=True, timeout=PATIENCE)
    assert lab.server("--dir", tmp_path).client("DBSIZE") == 65

    sized = lab.connect(primary)
    sized.send("SYNC")
    header = next(line for line in iter(sized.input.readline, b"") if line != b"\n")
    assert abs(len(sized.input.read(int(header[1:]))) - dump.stat().st_size) < 100


def test_a_snapshot_with_no_file_waits_for_its_replica_and_not_in_memory(lab):
    primary = lab.server("--repl-diskless-sync", "yes")
    fill(primary, 40)
    stalled = lab.connect(primary)
    do(stalled, "REPLCONF capa eof")
    stalled.socket.sendall(encode("PSYNC", "?", -1))

    def unsent():
        line = primary.client("CLIENT", "LIST", "TYPE", "replica").decode()
        return int(dict(field.split("=", 1) for field in line.split()).get("omem", 0))

    eventually(lambda: unsent() > 2 * MB, "no blocks were queued")
    for _ in range(200):  # Each is a turn, in which the snapshot could go on.
        assert unsent() < 10 * MB
    assert stalled.input.readline().startswith(b"+FULLRESYNC")
    mark = next(line for line in iter(stalled.input.readline, b"") if line != b"\n")[5:45]
    received = bytearray()
    while not received.endswith(mark):
        block = stalled.input.read1(MB)
        assert block
        received += block
    assert len(received) > 40 * MB


def test_a_replica_that_stalls_in_a_sync_with_no_file_does_not_hold_the_writers(lab):
    primary = lab.server("--repl-diskless-sync", "yes")
    writes = [("SET", n, random.Random(n).randbytes(100_000)) for n in range(600)]
    do(primary.client, *writes)
    stalled = lab.connect(primary)
    do(stalled, "REPLCONF capa eof")
    stalled.socket.sendall(encode("PSYNC", "?", -1))
    assert stalled.input.readline().startswith(b"+FULLRESYNC")
    do(primary.client, *writes)
    assert "it stopped taking its snapshot" in primary.log()


def accept_psync(replica):
    """The socket of a made-up primary, which the replica has just asked for a sync."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        do(replica.client, f"REPLICAOF 127.0.0.1 {listener.getsockname()[1]}")
        link, _ = listener.accept()
    link.settimeout(PATIENCE)
    with link.makefile("rb") as lines:
        while (word := next(lines).strip()) != b"PSYNC":
            link.sendall({b"PING": b"+PONG\r\n", b"REPLCONF": b"+OK\r\n"}.get(word, b""))
    return link


def test_a_length_in_the_stream_is_not_taken_on_trust(lab):
    def mapped_bytes():
        pages = Path(f"/proc/{replica.process.pid}/statm").read_text().split()[0]
        return int(pages) * resource.getpagesize()

    replica = lab.server()
    mapped = mapped_bytes()
    with accept_psync(replica) as link:
        empty = b"REDIS0009\xff" + bytes(8)
        link.sendall(b"+FULLRESYNC %b 0\r\n$%d\r\n%b" % (b"a" * 40, len(empty), empty))
        for part in (b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$%d\r\n" % 10**11, b"v", b"v"):
            before = replica.stat("stats", "total_net_repl_input_bytes")
            link.sendall(part)
            eventually(
                lambda before=before: replica.stat("stats", "total_net_repl_input_bytes") > before,
                "it was not read",
            )
        assert mapped_bytes() - mapped < 10**10


def test_a_snapshot_that_is_received_into_memory_is_counted(lab):
    replica = lab.server("--repl-diskless-load", "swapdb")
    with accept_psync(replica) as link:
        record = b"\x00\x01k\x80" + MB.to_bytes(4, "big") + bytes(MB)
        link.sendall(b"+FULLRESYNC %b 0\r\n$99999999\r\nREDIS0009" % (b"a" * 40) + 20 * record)
        eventually(
            lambda: replica.stat("memory", "mem_replica_full_sync_buffer") > 20 * MB,
            "the snapshot was not counted",
        )
