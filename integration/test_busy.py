"""Other clients, while one command keeps the keyspace thread busy."""

from contextlib import suppress

import pytest

from integration.harness.client import Client
from integration.harness.keyspace import MB
from integration.harness.talk import Error, ask, do, expect, receive, send
from integration.harness.waiting import PATIENCE, TooSlow, eventually

# With two, all connections share the one I/O thread.
either_threading = pytest.mark.parametrize("threads", [1, 2])


def run_for_ever(lab, server):
    send(lab.connect(server), [("EVAL", "while true do end", 0)])
    eventually(lambda: ask(server.client, ["PING"]) == [Error("BUSY")], "nobody was told BUSY")


@pytest.mark.quick
@either_threading
def test_a_busy_script_is_killed_from_another_connection(lab, threads):
    server = lab.server("--io-threads", threads, "--busy-reply-threshold", 10)
    runner = lab.connect(server)
    send(runner, ["PING", ("EVAL", "while true do end", 0)])
    eventually(lambda: ask(server.client, ["PING"]) == [Error("BUSY")], "nobody was told BUSY")
    send(runner, ["ECHO after"])
    expect(lab.connect(server), ("SHUTDOWN", Error("BUSY")), ("SCRIPT KILL", "OK"))
    assert [receive(runner) for _ in range(3)] == ["PONG", Error("ERR"), b"after"]


def test_a_busy_script_that_wrote_ends_only_by_shutdown_and_leaves_no_trace(lab):
    server = lab.server("--appendonly", "yes", "--busy-reply-threshold", 10)
    do(server.client, "SET before v")
    send(lab.connect(server), [("EVAL", "redis.call('SET', 'half', 1) while true do end", 0)])
    eventually(lambda: ask(server.client, ["PING"]) == [Error("BUSY")], "nobody was told BUSY")
    expect(server.client, ("SCRIPT KILL", Error("UNKILLABLE")))
    send(server.client, ["SHUTDOWN NOSAVE"])
    assert server.process.wait(PATIENCE) == 0
    server.start()
    expect(server.client, ("MGET before half", [b"v", None]))


@either_threading
def test_a_request_that_arrives_with_a_long_script_is_answered_meanwhile(lab, threads):
    server = lab.server("--io-threads", threads, "--busy-reply-threshold", 10)
    runner = lab.connect(server)
    do(runner, "PING")
    with server.held():
        send(runner, [("EVAL", "while true do end", 0)])
        send(server.client, ["PING"])
    reply = receive(server.client)
    if reply == "PONG":
        raise TooSlow("the script was read second")
    assert reply == Error("BUSY")


@pytest.mark.quick
@either_threading
def test_clients_that_come_and_go_leave_room_to_kill_a_script(lab, threads):
    server = lab.server("--io-threads", threads, "--busy-reply-threshold", 10, "--maxclients", 5)
    run_for_ever(lab, server)

    def is_let_in():
        with Client(server.port, PATIENCE) as visitor, suppress(ConnectionError):
            return ask(visitor, ["PING"]) == [Error("BUSY")]

    for _ in range(20):
        eventually(is_let_in, "closed connections still count")
    expect(server.client, ("SCRIPT KILL", "OK"))


@either_threading
def test_refused_requests_do_not_pile_up(lab, threads, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=0")
    server = lab.server("--io-threads", threads, "--busy-reply-threshold", 10)
    run_for_ever(lab, server)
    before = server.resident_bytes()
    for _ in range(100):
        assert ask(server.client, [("ECHO", b"x" * MB)]) == [Error("BUSY")]
    assert server.resident_bytes() - before < 50 * MB


@either_threading
def test_a_waiter_that_left_first_is_not_handed_an_element(lab, threads):
    server = lab.server("--io-threads", threads)
    waiter = lab.connect(server)
    send(waiter, ["BLPOP queue 0"])
    server.await_blocked_clients(1)
    with server.held():
        waiter.close()
        send(server.client, ["RPUSH queue job"])
    assert receive(server.client) == 1
    if server.client("LLEN", "queue") == 0:
        raise TooSlow("the push was read first")
