"""Requests as they arrive on a socket."""

import pytest

from integration.harness.client import encode
from integration.harness.talk import Error, expect, receive

pytestmark = pytest.mark.quick


def test_requests_parse_however_they_arrive(lab):
    """Binary, inline, LF-ended and empty requests give the same replies whole or one byte at a
    time.
    """
    server = lab.server()
    stream = (
        encode("SET", b"k\r\n\0", b"")
        + b"\r\n*0\r\nPING\nECHO 'a b'\r\n"
        + encode("GET", b"k\r\n\0")
    )
    for size in (len(stream), 1):
        client = lab.connect(server)
        for start in range(0, len(stream), size):
            client.socket.sendall(stream[start : start + size])
            server.client("PING")  # A turn of the server's loop, so that it reads the piece alone.
        assert [receive(client) for _ in range(4)] == ["OK", "PONG", b"a b", b""], (
            f"in pieces of {size}"
        )


def test_malformed_request_gets_an_error_and_a_close(lab):
    """A malformed request gets an error, closes only its connection, and nothing after runs."""
    server = lab.server()
    for bad in (
        b'SET k "open\r\n',
        b"*x\r\n",
        b"*1\r\n$-5\r\n",
        b"*1\r\n:1\r\n",
        b"*1\r\n$99999999999\r\n",
    ):
        client = lab.connect(server)
        client.socket.sendall(bad + encode("SET", "k", "v"))
        assert (receive(client), client.input.read()) == (Error("ERR"), b""), bad
    expect(server.client, ("EXISTS k", 0))
