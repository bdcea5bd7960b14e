"""Other clients, while one command keeps the keyspace thread busy."""

from contextlib import suppress

import pytest

from integration.harness.client import Client, ReplyError
from integration.harness.keyspace import MB
from integration.harness.replication import agree, catch_up
from integration.harness.talk import Error, ask, do, expect, receive, send
from integration.harness.waiting import PATIENCE, TooSlow, eventually

# With two, all connections share the one I/O thread.
either_threading = pytest.mark.parametrize("threads", [1, 2])


def await_busy(client):
    eventually(lambda: ask(client, ["PING"]) == [Error("BUSY")], "nobody was told BUSY")


def run_for_ever(lab, server):
    send(lab.connect(server), [("EVAL", "while true do end", 0)])
    await_busy(server.client)


@pytest.mark.quick
@either_threading
def test_a_busy_script_is_killed_from_another_connection(lab, threads):
    server = lab.server("--io-threads", threads, "--busy-reply-threshold", 10)
    runner = lab.connect(server)
    send(runner, ["PING", ("EVAL", "while true do end", 0)])
    await_busy(server.client)
    send(runner, ["ECHO after"])
    expect(lab.connect(server), ("SHUTDOWN", Error("BUSY")), ("SCRIPT KILL", "OK"))
    assert [receive(runner) for _ in range(3)] == ["PONG", Error("ERR"), b"after"]


RUNAWAYS = [
    "while true do end",
    "while true do redis.pcall('get', 'k') end",
    "while true do pcall(function() while true do end end) end",
    "local function spin() while true do end end while true do xpcall(spin, spin) end",
    "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
    "local function f(n) if n > 0 then for _ = 1, 9 do coroutine.wrap(f)(n - 1) end end end f(40)",
    "return ('a'):rep(100):match(('a*'):rep(50) .. 'b')",
    "while true do pcall(string.gsub, ('a'):rep(100), ('a-'):rep(50) .. 'b', '') end",
    "return ('('):rep(1e7):find('%b()')",
    "for _ in ('a'):rep(60):gmatch(('a?'):rep(60) .. ('a'):rep(60) .. 'b') do end",
]


@pytest.mark.quick
def test_a_runaway_script_makes_the_node_busy_and_can_be_killed(lab):
    server = lab.server("--busy-reply-threshold", 10)
    runner = lab.connect(server)
    for script in RUNAWAYS:
        runner.send("EVAL", script, 0)
        await_busy(server.client)
        with pytest.raises(ReplyError, match=r"^BUSY .* SCRIPT KILL"):
            server.client("FUNCTION", "KILL")
        assert lab.connect(server)("SCRIPT", "KILL") == "OK"
        with pytest.raises(ReplyError, match="killed by user"):
            runner.read()
        assert server.client("EVAL", "return 1", 0) == 1


def test_a_runaway_function_shows_in_the_stats_and_can_be_killed(lab):
    server = lab.server("--busy-reply-threshold", 10)
    client, runner = server.client, lab.connect(server)
    with pytest.raises(ReplyError, match="FUNCTION LOAD timeout"):
        client("FUNCTION", "LOAD", "#!lua name=l\nwhile true do end")
    library = "#!lua name=l\nredis.register_function('spin', function() while true do end end)"
    client("FUNCTION", "LOAD", library)
    runner.send("FCALL", "spin", 0, "arg")
    await_busy(client)
    running = client("FUNCTION", "STATS")[1]
    assert running[:4] == [b"name", b"spin", b"command", [b"FCALL", b"spin", b"0", b"arg"]]
    assert client("FUNCTION", "KILL") == "OK"
    with pytest.raises(ReplyError, match="killed by user"):
        runner.read()


def test_a_busy_script_that_wrote_ends_only_by_shutdown_and_leaves_no_trace(lab):
    server = lab.server("--appendonly", "yes", "--busy-reply-threshold", 10)
    do(server.client, "SET before v")
    send(lab.connect(server), [("EVAL", "redis.call('SET', 'half', 1) while true do end", 0)])
    await_busy(server.client)
    expect(server.client, ("SCRIPT KILL", Error("UNKILLABLE")))
    send(server.client, ["SHUTDOWN NOSAVE"])
    assert server.process.wait(PATIENCE) == 0
    server.start()
    expect(server.client, ("MGET before half", [b"v", None]))


def test_a_busy_script_that_wrote_leaves_no_trace_on_a_replica(lab):
    primary, replica = lab.pair("--busy-reply-threshold", 10, "--appendonly", "yes")
    primary.client("SET", "before", 1)
    catch_up(primary, replica)
    lab.connect(primary).send("EVAL", "redis.call('set', 'half', 1) while true do end", 0)
    await_busy(primary.client)
    with pytest.raises(ReplyError, match=r"^UNKILLABLE"):
        primary.client("SCRIPT", "KILL")
    primary.client.send("SHUTDOWN", "NOSAVE")
    eventually(lambda: primary.process.poll() == 0, "the node did not shut down")
    assert replica.client("KEYS", "*") == [b"before"]
    primary.start()
    assert primary.client("KEYS", "*") == [b"before"]
    agree(primary, replica)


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
    before = server.anonymous_bytes()
    for _ in range(100):
        assert ask(server.client, [("ECHO", b"x" * MB)]) == [Error("BUSY")]
    assert server.anonymous_bytes() - before < 50 * MB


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
