"""Many clients at once get their own replies, with io_uring and where it is forbidden."""

import pytest

from integration.harness import programs
from integration.harness.client import Client, encode

FORBIDDING = """
#include <cerrno>
extern "C" int io_uring_queue_init(unsigned, void*, unsigned) { return -EPERM; }
"""
NOTICE = "io_uring is not available (Operation not permitted)"


@pytest.mark.quick
@pytest.mark.parametrize("io_threads", [1, 2])
@pytest.mark.parametrize("io_uring", ["as the machine has it", "forbidden"])
def test_clients_that_are_all_ready_at_once_get_their_own_replies(
    lab, tmp_path, monkeypatch, io_uring, io_threads
):
    if io_uring == "forbidden":
        monkeypatch.setenv("LD_PRELOAD", programs.library_of(FORBIDDING, tmp_path))
    server = lab.server("--io-threads", io_threads)
    assert io_uring != "forbidden" or NOTICE in server.log()

    # There are more than one system call takes, and the longest replies overflow a socket.
    values = [b"%d," % n * (20_000 if n % 25 == 0 else n) for n in range(150)]
    clients = [lab.enter_context(Client(server.port)) for _ in values]
    for number, (client, value) in enumerate(zip(clients, values, strict=True)):
        client("SET", number, value)
    repeats = 100
    with server.held():
        for number, client in enumerate(clients):
            client.socket.sendall(encode("GET", number) * repeats)
            if number % 10 == 9:
                client.socket.close()
    for number, (client, value) in enumerate(zip(clients, values, strict=True)):
        if number % 10 != 9:
            assert [client.read() for _ in range(repeats)] == [value] * repeats
