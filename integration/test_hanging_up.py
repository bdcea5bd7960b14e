"""However a client leaves, as a health check does without a word, its descriptor is given back."""

import os
import socket
import struct

import pytest

from integration.harness.client import Client, encode
from integration.harness.keyspace import MB
from integration.harness.tls import Authority
from integration.harness.waiting import PATIENCE, eventually
from integration.harness.web import Site

LAST_WORDS = [
    b"",
    b"\r\n",
    b"*2\r\n$3\r\nGET",
    b"GET /metrics HTTP/1.1\r\n",
    encode("PING"),
    encode("MULTI"),
    encode("MONITOR"),
    encode("SUBSCRIBE", "news"),
    encode("BLPOP", "jobs", 0),
    encode("WAIT", 5, 0),
    encode("GET", "large") * 20,
    encode("PSYNC", "?", -1),
]


def descriptors(server):
    return len(os.listdir(f"/proc/{server.process.pid}/fd"))


def hang_up_every_way(server, dial, visit):
    """`visit` completes a request on the same port, so that all before it have been accepted."""
    before = descriptors(server)
    for words in LAST_WORDS:
        for reset in (False, True):
            with dial() as connection:
                connection.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0)
                )
                connection.sendall(words)
    visit()
    eventually(lambda: descriptors(server) <= before, "a connection was kept")


def plainly(port):
    return lambda: socket.create_connection(("127.0.0.1", port), PATIENCE)


@pytest.mark.quick
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("password", ["", "secret"])
def test_on_the_plain_port(lab, threads, password):
    server = lab.server("--io-threads", threads)
    server.client("SET", "large", "v" * MB)
    server.client("CONFIG", "SET", "requirepass", password)

    def visit():
        with Client(server.port, PATIENCE) as client:
            client("QUIT")

    hang_up_every_way(server, plainly(server.port), visit)
    eventually(lambda: server.stat("clients", "connected_clients") == 1, "a client was kept")


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("handshake", [False, True])
def test_on_the_tls_port(lab, tmp_path, threads, handshake):
    authority, port = Authority(tmp_path / "own"), lab.reserve_port()
    server = lab.server("--io-threads", threads, "--tls-port", port, *authority.flags())
    server.client("SET", "large", "v" * MB)

    def securely():
        client = authority.connect(port, shows=authority)
        client.input.close()
        return client.socket

    def visit():
        with authority.connect(port, shows=authority) as client:
            client("QUIT")

    hang_up_every_way(server, securely if handshake else plainly(port), visit)
    eventually(lambda: server.stat("clients", "connected_clients") == 1, "a client was kept")


def test_on_the_http_port(lab):
    site = Site(lab)
    hang_up_every_way(lab.server(*site.flags), plainly(site.port), lambda: site.ask("/healthz"))
