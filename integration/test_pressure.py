"""Saturating writers, requests that do not fit in memory, and the report of a crash."""

import resource
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from integration.harness import programs, skips
from integration.harness.keyspace import MB, noise
from integration.harness.replication import catch_up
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
