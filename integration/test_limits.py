"""Each limit refuses what passes it, says so, and leaves other clients and the data alone."""

import socket
from contextlib import suppress

import pytest

from integration.harness.client import ReplyError, encode
from integration.harness.keyspace import MB, noise
from integration.harness.talk import do, expect, send
from integration.harness.waiting import eventually


def listed(server, name):
    """The CLIENT LIST fields of the client with that name, or None once it is gone."""
    for line in server.client("CLIENT", "LIST").decode().splitlines():
        fields = dict(field.split("=", 1) for field in line.split())
        if fields["name"] == name:
            return fields
    return None


def named_client(lab, server, name):
    client = lab.connect(server)
    client("CLIENT", "SETNAME", name)
    return client


def await_drop(server, name):
    eventually(lambda: listed(server, name) is None, f"{name} was not disconnected")


@pytest.mark.quick
def test_maxclients_turns_away_the_next_client_until_one_leaves(lab):
    server = lab.server("--maxclients", 3)
    first, _ = named_client(lab, server, "first"), named_client(lab, server, "second")
    extra = lab.connect(server)
    assert extra.input.read() == b"-ERR max number of clients reached\r\n"
    assert server.stat("stats", "rejected_connections") == 1
    first.close()
    await_drop(server, "first")
    assert lab.connect(server)("PING") == "PONG"


@pytest.mark.quick
def test_proto_max_bulk_len_bounds_arguments_and_strings(lab):
    server = lab.server("--proto-max-bulk-len", "1mb")
    assert server.client("SET", "k", noise(MB)) == "OK"
    for command in (("APPEND", "k", "x"), ("SETRANGE", "k", MB, "x")):
        with pytest.raises(ReplyError, match="proto-max-bulk-len"):
            server.client(*command)
    client = lab.connect(server)
    client.socket.sendall(b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$%d\r\n" % (MB + 1))
    assert client.input.read().startswith(b"-ERR Protocol error: invalid bulk length")
    expect(server.client, ("STRLEN k", MB))


@pytest.mark.quick
def test_query_buffer_limit_drops_a_client_whose_request_outgrows_it(lab):
    server = lab.server("--client-query-buffer-limit", "1mb")
    client = named_client(lab, server, "greedy")
    assert client("SET", "fits", noise(MB // 2)) == "OK"
    with suppress(ConnectionError):
        client.send("SET", "too-long", noise(4 * MB))
    await_drop(server, "greedy")
    expect(server.client, ("KEYS *", [b"fits"]))
    assert server.stat("stats", "client_query_buffer_limit_disconnections") == 1


@pytest.mark.quick
@pytest.mark.parametrize("limit", ["1mb 0 0", "0 1mb 1"], ids=["hard", "soft"])
def test_output_buffer_limit_drops_a_subscriber_that_does_not_read(lab, limit):
    server = lab.server()
    server.client("CONFIG", "SET", "client-output-buffer-limit", f"pubsub {limit}")
    named_client(lab, server, "deaf")("SUBSCRIBE", "news")
    message = noise(200_000)
    eventually(lambda: server.client("PUBLISH", "news", message) == 0, "it is still subscribed")
    await_drop(server, "deaf")
    assert server.stat("stats", "client_output_buffer_limit_disconnections") == 1


@pytest.mark.quick
def test_output_buffer_limit_drops_a_client_that_asks_for_too_much(lab):
    server = lab.server()
    do(server.client, ("SET", "k", noise(MB)))
    server.client("CONFIG", "SET", "client-output-buffer-limit", "normal 4mb 0 0")
    client = named_client(lab, server, "greedy")
    assert len(client("GET", "k")) == MB
    client.send("MGET", *["k"] * 40)
    await_drop(server, "greedy")
    expect(server.client, ("STRLEN k", MB))


@pytest.mark.quick
def test_maxmemory_clients_drops_the_largest_client_that_is_not_exempt(lab):
    server = lab.server()
    do(server.client, ("SET", "k", noise(MB)), "CONFIG SET maxmemory-clients 4mb")
    modest, exempt, greedy = (named_client(lab, server, n) for n in ("modest", "exempt", "greedy"))
    greedy.send("MGET", *["k"] * 40)
    await_drop(server, "greedy")
    assert modest("PING") == "PONG"
    assert server.stat("stats", "evicted_clients") == 1
    exempt("CLIENT", "NO-EVICT", "ON")
    assert len(exempt("MGET", *["k"] * 40)) == 40


@pytest.mark.parametrize("header", [b"*2\r\n$4\r\nECHO\r\n$500000000\r\nabc", b"*1000000\r\n"])
def test_a_declared_length_allocates_nothing(lab, header):
    server = lab.server()
    resident = server.anonymous_bytes()
    for number in range(20):
        client = lab.connect(server)
        client.socket.sendall(encode("CLIENT", "SETNAME", number) + header)
        assert client.read() == "OK"
    assert max(int(listed(server, str(number))["tot-mem"]) for number in range(20)) < MB
    assert server.anonymous_bytes() < resident + 16 * MB


def test_requests_of_a_client_that_does_not_read_wait_until_it_does(lab):
    server = lab.server()
    value = noise(MB)
    do(server.client, ("SET", "k", value))
    client = named_client(lab, server, "slow")
    send(client, ["GET k", "INCR served"] * 200)
    eventually(lambda: int(listed(server, "slow")["omem"]) >= 4 * MB, "no replies were queued")
    # The kernel's buffers take a few more replies than client-output-pause.
    assert int(server.client("GET", "served")) < 50
    assert int(listed(server, "slow")["omem"]) < 20 * MB
    for number in range(1, 201):
        assert (client.read() == value, client.read()) == (True, number)


def test_a_client_that_never_reads_is_closed_at_the_query_buffer_limit(lab):
    server = lab.server("--client-query-buffer-limit", "4mb", "--client-output-pause", "1mb")
    client = lab.connect(server)
    value = noise(MB // 4)
    send(client, [("ECHO", value)] * 400)
    assert server.stat("stats", "client_query_buffer_limit_disconnections") == 1
    with pytest.raises(ReplyError, match="client-query-buffer-limit"):
        while True:
            assert client.read() == value
    assert client.input.read() == b""


def test_a_client_whose_requests_have_to_wait_is_no_longer_read_from(lab):
    server = lab.server()
    client = named_client(lab, server, "paused")
    do(server.client, "CLIENT PAUSE 60000 WRITE")
    request, sent = encode("SET", "k", noise(MB // 4)), 0
    client.socket.settimeout(0.5)
    with pytest.raises(TimeoutError):
        while sent < 256 * MB:
            sent += client.socket.send(request[sent % len(request) :])
    assert int(listed(server, "paused")["qbuf"]) < 2 * MB


@pytest.mark.parametrize("command", ["SUBSCRIBE", "PSUBSCRIBE", "WATCH"])
def test_subscriptions_and_watched_keys_count_toward_maxmemory_clients(lab, command):
    server = lab.server("--maxmemory-clients", "2mb")
    client = named_client(lab, server, "hoarder")
    with pytest.raises(ConnectionError):
        for number in range(300):
            client(command, b"%d" % number + bytes(10_000))
    assert server.stat("stats", "evicted_clients") == 1
    assert 16_000 < server.stat("memory", "mem_clients_normal") < MB


def test_a_blocked_client_that_leaves_behind_a_long_pipeline_takes_no_element(lab):
    server = lab.server("--client-read-ahead", "1kb")
    client = lab.connect(server)
    send(client, ["BLPOP list 0"])
    server.await_blocked_clients(1)
    send(client, [("ECHO", noise(MB))])
    client.socket.shutdown(socket.SHUT_RDWR)
    server.await_blocked_clients(0)
    expect(server.client, ("RPUSH list v", 1), ("LLEN list", 1))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_pipeline_sent_before_any_reply_is_read_does_not_deadlock(lab, threads):
    """Blocking clients write a whole pipeline first."""
    client = lab.server("--io-threads", threads).client
    value = noise(MB // 4)
    send(client, [("ECHO", value)] * 400)
    assert all(client.read() == value for _ in range(400))


@pytest.mark.quick
def test_a_glob_built_to_backtrack_is_answered(lab):
    client = lab.server().client
    client("SET", "a" * 200, "v")
    assert client("KEYS", "a*" * 50 + "b") == []
