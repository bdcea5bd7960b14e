"""CLIENT TRACKING on a running node."""

from integration.harness.talk import do
from integration.harness.waiting import outlast


def track(lab, server, *options):
    client = lab.connect(server)
    client("HELLO", 3)
    client("CLIENT", "TRACKING", "ON", *options)
    return client


def test_a_fields_deadline_invalidates_on_a_node_that_may_not_delete(lab):
    server = lab.server()
    reader = track(lab, server)
    deadline = lab.soon(200)
    do(
        server.client,
        "MULTI",
        "HSET h brief 1 lasting 2",
        f"HPEXPIREAT h {deadline} FIELDS 1 brief",
        "CLIENT PAUSE 600000 WRITE",
        "EXEC",
    )
    assert reader("HGET", "h", "lasting") == b"2"
    outlast(deadline)
    assert reader.read() == [b"invalidate", [b"h"]]
    server.client("CLIENT", "UNPAUSE")


def test_client_list_shows_broadcasting_and_a_broken_redirect(lab):
    server = lab.server()
    listener = lab.connect(server)("CLIENT", "ID")
    reader = track(lab, server, "BCAST", "REDIRECT", listener)
    assert b" flags=tB " in server.client("CLIENT", "LIST")
    server.client("CLIENT", "KILL", "ID", listener)
    server.client("SET", "k", 1)
    assert reader.read() == [b"tracking-redir-broken", listener]
    assert b" flags=tRB " in server.client("CLIENT", "LIST")
