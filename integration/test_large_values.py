"""Large strings over real sockets: read in place, shared by their readers, and given back."""

import random
import socket

import pytest

from integration.harness import programs, skips
from integration.harness.client import encode
from integration.harness.keyspace import MB
from integration.harness.replication import agree
from integration.harness.talk import do, receive, send
from integration.harness.waiting import eventually

measures_memory = skips.by_design(programs.SANITIZED, "the allocator is not ours")
with_and_without_threads = pytest.mark.parametrize("threads", [1, 2])


def slow_clients(lab, server, count):
    """Their small buffers keep the kernel from taking the replies off the server's hands."""
    clients = [lab.connect(server) for _ in range(count)]
    for client in clients:
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)
    return clients


def calls(server, command):
    counts = server.client.info("commandstats").get(f"cmdstat_{command}", "calls=0,")
    return int(counts.split(",")[0].removeprefix("calls="))


@with_and_without_threads
def test_pipelined_values_of_every_size_come_back_whole(lab, threads):
    primary, replica = lab.pair("--io-threads", threads)
    chance = random.Random(threads)
    sizes = [65_535, 65_536, 3 * MB, *(int(2 ** chance.uniform(4, 19)) for _ in range(60))]
    values = [chance.randbytes(size) for size in sizes]
    options = ((), ("EX", 1000), ("KEEPTTL",) * 30)
    send(primary.client, [("SET", n, value, *options[n % 3]) for n, value in enumerate(values)])
    assert [receive(primary.client) for _ in values] == ["OK"] * len(values)
    assert primary.client("MGET", *range(len(values))) == values
    assert primary.client("GETRANGE", 2, 5, -5) == values[2][5:-4]
    agree(primary, replica)


@with_and_without_threads
def test_lone_large_requests_and_values_that_look_like_them_come_back_whole(lab, threads):
    server = lab.server("--io-threads", threads)
    chance = random.Random(threads)
    for size in (65_536, 100_000, MB - 200, MB + 200):
        value = chance.randbytes(size)
        server.client("SET", "k", value, "EX", 100)
        assert server.client("GET", "k") == value

    # A read begins inside the value, with what seems to be a request that never ends.
    decoy = encode("SET", "other", bytes(500_000))[:70_000]
    request = encode("SET", "k", decoy)
    head = request.index(decoy)
    server.client.socket.sendall(encode("PING") + request[:head])
    assert server.client.read() == "PONG"
    server.client.socket.sendall(request[head:])
    assert server.client.read() == "OK"
    assert server.client("MGET", "k", "other") == [decoy, None]


@measures_memory
@with_and_without_threads
def test_slow_readers_share_a_value_and_see_it_as_it_was(lab, threads):
    server = lab.server("--io-threads", threads)
    value = random.Random(1).randbytes(10 * MB)
    server.client("SET", "k", value)
    before = server.anonymous_bytes()
    readers = slow_clients(lab, server, 50)
    for reader in readers:
        reader.send("GET", "k")
    eventually(lambda: calls(server, "get") == len(readers), "the readers were not served")
    assert server.anonymous_bytes() - before < 10 * MB
    server.client("SETRANGE", "k", 9 * MB, "changed")
    assert readers[0].read() == value


@measures_memory
@with_and_without_threads
def test_evicted_readers_let_go_of_their_values_at_once(lab, threads):
    server = lab.server("--io-threads", threads, "--maxmemory-clients", "32mb")
    before = server.anonymous_bytes()
    for count, reader in enumerate(slow_clients(lab, server, 40), 1):
        do(server.client, "DEL k", f"SETRANGE k {10 * MB} x")
        reader.send("GET", "k")
        eventually(lambda count=count: calls(server, "get") == count, "it was not served")
    assert server.stat("stats", "evicted_clients") > 30
    assert server.anonymous_bytes() - before < 200 * MB


@measures_memory
@with_and_without_threads
def test_slow_subscribers_share_a_message(lab, threads):
    server = lab.server("--io-threads", threads)
    message = random.Random(1).randbytes(5 * MB)
    subscribers = slow_clients(lab, server, 50)
    for subscriber in subscribers:
        subscriber("SUBSCRIBE", "news")
    before = server.anonymous_bytes()
    assert server.client("PUBLISH", "news", message) == len(subscribers)
    assert server.anonymous_bytes() - before < 25 * MB
    assert subscribers[0].read() == [b"message", b"news", message]


@measures_memory
@with_and_without_threads
def test_buffers_go_back_after_a_burst(lab, threads):
    server = lab.server("--io-threads", threads)
    server.client("RPUSH", "list", *[bytes(60_000)] * 10)
    before = server.anonymous_bytes()
    readers = slow_clients(lab, server, 40)
    for reader in readers:
        reader.socket.sendall(encode("LRANGE", "list", 0, -1) * 10)
    eventually(lambda: server.anonymous_bytes() - before > 80 * MB, "the replies took no memory")
    for reader in readers:
        reader.close()
    eventually(lambda: server.anonymous_bytes() - before < 20 * MB, "the memory did not go back")
