"""A machine that is short of descriptors or memory, or whose clock jumps."""

import resource
import socket
from contextlib import suppress
from pathlib import Path

import pytest

from integration.harness import programs, skips
from integration.harness.client import ReplyError, encode
from integration.harness.group import Group
from integration.harness.keyspace import MB
from integration.harness.replication import agree
from integration.harness.server import Server
from integration.harness.talk import do, expect, receive, send
from integration.harness.waiting import HOUR_MS, PATIENCE, eventually


def dial(lab, server):
    return lab.enter_context(socket.create_connection(("127.0.0.1", server.port), PATIENCE))


def test_a_full_node_with_many_io_threads_has_descriptors_left_to_save(lab, tmp_path):
    limited = tmp_path / "limited"
    limited.write_text(f'#!/bin/sh\nulimit -n 300\nexec "{programs.SERVER}" "$@"\n')
    limited.chmod(0o700)
    server = lab.enter_context(Server(str(limited), "--io-threads", 20))
    for _ in range(int(server.setting("maxclients")) - 1):
        client = dial(lab, server)
        client.sendall(encode("PING"))
        assert client.recv(100) == b"+PONG\r\n"
    assert server.client("SAVE") == "OK"


@pytest.mark.parametrize("threads", [1, 2])
def test_ten_thousand_clients_are_served_and_the_next_is_told_why_not(lab, threads):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < 10_200:
        pytest.skip("this machine allows too few open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server = lab.server("--io-threads", threads)
    clients = []
    for _ in range(9999):
        clients.append(dial(lab, server))
        clients[-1].sendall(encode("INCR", "n"))
        clients[-1].recv(100)
    assert dial(lab, server).recv(100) == b"-ERR max number of clients reached\r\n"
    for client in clients:
        client.sendall(encode("INCR", "n"))
    assert {int(client.recv(100)[1:]) for client in clients} == set(range(10_000, 19_999))


@skips.by_design(programs.SANITIZED, "UBSan needs descriptors to check an object's type")
def test_out_of_descriptors_it_serves_those_it_has_and_recovers(lab):
    server = lab.server("--appendonly", "yes")
    do(server.client, "SET before v")
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    waiting = lab.connect(server)
    send(waiting, ["GET during"])
    eventually(lambda: "Too many open files" in server.log(), "the log does not say why")
    do(server.client, "SET during v", "BGSAVE")
    eventually(
        lambda: server.client.info("persistence")["rdb_last_bgsave_status"] == "err",
        "the save did not fail",
    )
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)
    assert receive(waiting) == b"v"
    do(server.client, "SAVE")
    server.restart()
    expect(server.client, ("MGET before during", [b"v", b"v"]))


def test_a_clock_that_jumps_moves_deadlines_but_no_timeout_or_election(lab, tmp_path, monkeypatch):
    def set_clock(offset):
        (tmp_path / "draft").write_text(offset)
        (tmp_path / "draft").replace(tmp_path / "clock")

    set_clock("+0")
    monkeypatch.setenv("LD_PRELOAD", programs.faketime_library())
    monkeypatch.setenv("FAKETIME_TIMESTAMP_FILE", str(tmp_path / "clock"))
    monkeypatch.setenv("FAKETIME_NO_CACHE", "1")
    monkeypatch.setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1")
    group = Group(lab, "--timeout", 600, timeout_ms=2000)
    primary = group.primary()
    term = primary.stat("failover", "failover_term")
    waiter = lab.connect(primary)
    send(waiter, ["BLPOP queue 600"])
    primary.await_blocked_clients(1)
    do(primary.client, f"SET brief v PX {HOUR_MS // 2}", f"SET long v PX {2 * HOUR_MS}")

    set_clock("+1h")
    eventually(lambda: primary.stat("stats", "expired_keys") == 1, "the due key was not reaped")
    set_clock("-1h")
    assert 0.9 * HOUR_MS < primary.client("PTTL", "long") <= HOUR_MS  # It never steps back.
    do(primary.client, "SET after v PX 50", "RPUSH queue job")
    eventually(lambda: primary.stat("stats", "expired_keys") == 2, "the reaper stopped")
    assert receive(waiter) == [b"queue", b"job"]
    agree(primary, *group.others(primary))
    assert primary.client("KEYS", "*") == [b"long"]
    assert [member.stat("failover", "failover_term") for member in group.members] == [term] * 3


def with_checksum(payload):
    """Adds the CRC-64 that ends a payload for RESTORE."""
    crc = 0
    for byte in payload:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x95AC9329AC4BC9B5 if crc & 1 else 0)
    return payload + crc.to_bytes(8, "little")


def test_requests_past_each_limit_are_refused_under_a_memory_cap(lab):
    limits = ("--proto-max-bulk-len", "4mb", "--client-query-buffer-limit", "16mb")
    server = lab.server(*limits, "--maxmemory-clients", "32mb", "--lua-memory-limit", "16mb")
    do(server.client, "SET kept v", "SADD set a b", ("SET", "large", b"x" * MB))
    status = Path(f"/proc/{server.process.pid}/status").read_text().split()
    cap = int(status[status.index("VmData:") + 1]) * 1024 + 256 * MB
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))

    two_gigabytes = with_checksum(b"\x00\x80\x7f\xff\xff\xff" + b"\x09\x00")
    for command, cause in (
        (("SETBIT", "k", 4294967295, 1), "out of range"),
        (("SETRANGE", "k", 500000000, "x"), "proto-max-bulk-len"),
        (("SRANDMEMBER", "set", -9000000000000000000), "out of range"),
        (("EVAL", "local t = {} for i = 1, 1e9 do t[i] = i .. 'x' end", 0), "memory"),
        (("EVAL", "return string.rep('x', 2e9)", 0), "memory"),
        (("EVAL", "local function f() return 1 + f() end return f()", 0), "stack overflow"),
        (("RESTORE", "k", 0, two_gigabytes), "Bad data format"),
    ):
        with pytest.raises(ReplyError, match=cause):
            server.client(*command)

    piece = encode("SET", "k", b"x" * MB)
    for opening, repeated in (
        (b"*2\r\n$4\r\nECHO\r\n$1000000000\r\n", b"x" * MB),
        (b"*2000000000\r\n", b"$1\r\nx\r\n" * 100_000),
        (b"ECHO ", b"x" * MB),
        (encode("MULTI"), piece),
        (encode("MGET", *["large"] * 1000), piece),
    ):
        client = dial(lab, server)
        with suppress(ConnectionError):  # It must be closed: a time-out fails the test.
            client.sendall(opening)
            for _ in range(40):
                client.sendall(repeated)
            while client.recv(MB):
                pass
    expect(server.client, ("GET kept", b"v"), ("EXISTS k", 0))
