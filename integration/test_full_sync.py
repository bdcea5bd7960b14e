"""Full syncs with no disk, and with a primary whose lengths cannot be trusted."""

import random
import resource
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from integration.harness.client import encode
from integration.harness.keyspace import MB, noise
from integration.harness.replication import agree
from integration.harness.talk import do
from integration.harness.waiting import PATIENCE, eventually

either_threading = pytest.mark.parametrize("threads", [1, 2])


def fill(server, megabytes):
    do(server.client, *(("SET", number, noise(MB // 16)) for number in range(16 * megabytes)))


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
