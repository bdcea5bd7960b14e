"""Groups that elect their own primary."""

import signal
import subprocess

import pytest

from integration.harness import programs
from integration.harness.client import Client, ReplyError
from integration.harness.group import Group
from integration.harness.replication import agree
from integration.harness.server import reserved_port
from integration.harness.talk import Error, ask, do, expect, receive, send
from integration.harness.waiting import PATIENCE, eventually

QUORUM = ("--replication-ack", "quorum")


def address_of(server):
    return [b"127.0.0.1", b"%d" % server.port]


def term_of(server):
    return server.stat("failover", "failover_term")


@pytest.mark.quick
def test_a_killed_primary_is_replaced_and_rejoins_empty_without_wiping_anyone(lab):
    group = Group(lab, *QUORUM)
    old = group.primary()
    do(old.client, *["INCR n"] * 100, "SET session x EX 1000")
    group.settle()
    old.kill()
    new = group.settle()
    expect(new.client, ("INCR n", 101))
    assert [new.stat("stats", f) for f in ("sync_full", "sync_partial_ok")] == [0, 1]
    old.start()
    assert group.settle() is new
    agree(new, *group.others(new))
    expect(old.client, ("GET n", b"101"), ("SET k v", Error("READONLY")))


def test_failover_hands_over_to_the_named_member_with_no_full_sync(lab):
    group = Group(lab)
    old = group.primary()
    heir = group.others(old)[1]
    listener = lab.connect(old)
    listener("SUBSCRIBE", "+switch-master")
    replies = ask(old.client, [*["INCR n"] * 50, f"FAILOVER TO 127.0.0.1 {heir.port}", "INCR n"])
    assert replies[-3:] == [50, "OK", Error("READONLY")]
    assert listener.read()[2] == b"mayfly 127.0.0.1 %d 127.0.0.1 %d" % (old.port, heir.port)
    assert group.settle() is heir
    expect(heir.client, ("INCR n", 51))
    assert heir.stat("stats", "sync_full") == 0
    for member in group.members:
        expect(member.client, ("SENTINEL get-master-addr-by-name mayfly", address_of(heir)))


def test_sigterm_hands_over_without_waiting_for_a_timeout(lab):
    group = Group(lab)
    old = group.primary()
    do(old.client, "SET k v")
    old.process.send_signal(signal.SIGTERM)
    assert old.process.wait(PATIENCE) == 0
    assert f"The primary of term {term_of(group.primary())}" in old.log()
    expect(group.primary().client, ("GET k", b"v"))


def test_shutdown_of_the_primary_gets_no_reply(lab):
    old = Group(lab).primary()
    with pytest.raises(ConnectionError):
        old.client("SHUTDOWN")
    assert old.process.wait(PATIENCE) == 0


def test_a_minority_says_why_it_refuses_and_a_held_write_gets_no_answer(lab):
    group = Group(lab, *QUORUM)
    primary = group.primary()
    first, second = group.others(primary)
    writer = lab.connect(primary)
    with first.held(), second.held():
        send(writer, ["SET k v"])
        with pytest.raises(ConnectionError):
            assert receive(writer) == Error("READONLY")  # The lease ran out before it arrived.
            raise ConnectionError
        eventually(lambda: "Closing its clients" in primary.log(), "it did not step down")
        assert "no majority" in primary.log()
        later = lab.connect(primary)
        for command, code in (("SET", "READONLY"), ("GETSET", "READONLY"), ("HGET", "MASTERDOWN")):
            with pytest.raises(ReplyError, match=f"{code}.*no majority: 1 of 3"):
                later(command, "k", "v")
        expect(later, ("SENTINEL CKQUORUM mayfly", Error("NOQUORUM")))
    do(group.settle().client, "SET k v")


def test_a_slow_command_starts_no_election(lab):
    group = Group(lab)
    primary = group.primary()
    term = term_of(primary)
    spin = "local function now() return os.clock() end local t = now() while now() < t + 2 do end"
    primary.client("EVAL", spin, 0)
    do(primary.client, "SET k v")
    assert [term_of(member) for member in group.members] == [term] * 3


def test_too_many_empty_members_wait_for_the_last_or_for_an_operator(lab):
    group = Group(lab, timeout_ms=400)
    for member in group.members:
        member.kill()
    for member in group.members[:2]:
        member.start()
    first = group.members[0]
    eventually(
        lambda: "operator" in first.client.info("failover")["failover_why_no_primary"],
        "the group does not say that it waits",
    )
    do(first.client, "ELECTION FORCE")
    do(group.settle().client, "SET k v")
    expect(first.client, ("ELECTION FORCE", Error("ERR")), ("REPLICAOF NO ONE", Error("ERR")))


@pytest.mark.parametrize(
    ("flags", "stop"),
    [(("--appendonly", "yes"), signal.SIGKILL), (("--save", "3600 1"), signal.SIGTERM)],
)
def test_a_majority_that_kept_its_data_elects_without_the_third(lab, flags, stop):
    group = Group(lab, *QUORUM, *flags)
    primary = group.primary()
    do(primary.client, "SET k v")
    group.settle()
    replicas = group.others(primary)
    if stop == signal.SIGKILL:
        ballots = [replica.folder / "election.ballot" for replica in replicas]
        eventually(lambda: all(" 0 process " in b.read_text() for b in ballots), "not on disk")
    for member in [*replicas, primary]:
        member.process.send_signal(stop)
        member.process.wait(PATIENCE)
    for member in replicas:
        member.start()
    expect(group.settle().client, ("GET k", b"v"))


def test_clients_of_the_outside_port_get_outside_addresses(lab):
    inside, outside = (lab.reserve_port() for _ in range(2))
    flags = ["--failover-peers", f"localhost:{inside}", "--outside-port", outside]
    member = lab.server(*flags, "--outside-address", "cache.example:7000", port=inside)
    query = ("SENTINEL", "get-master-addr-by-name", "mayfly")
    eventually(lambda: member.client(*query), "a group of one elected nobody")
    assert member.client(*query) == [b"localhost", b"%d" % inside]
    with Client(outside, PATIENCE) as client:
        assert client(*query) == [b"cache.example", b"7000"]


def test_a_lone_node_cannot_be_switched_to_quorum_mode(lab):
    expect(
        lab.server().client,
        ("CONFIG SET replication-ack quorum", Error("ERR")),
        ("CONFIG GET replication-ack", [b"replication-ack", b"async"]),
    )


SLOW_RESOLVER = """
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>
int getaddrinfo(const char* host, const char* port, const addrinfo* hints, addrinfo** found) {
  if (host != nullptr && strcmp(host, "localhost") == 0) sleep(1);
  const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  return real(host, port, hints, found);
}
"""


def test_a_group_forms_though_names_resolve_more_slowly_than_it_gives_up(
    lab, tmp_path, monkeypatch
):
    monkeypatch.setenv("LD_PRELOAD", programs.library_of(SLOW_RESOLVER, tmp_path))
    ports = [lab.reserve_port() for _ in range(2)]
    peers = " ".join(f"localhost:{port}" for port in ports)
    first, _ = (lab.server("--failover-peers", peers, port=port) for port in ports)
    eventually(lambda: first.client.info("failover")["failover_primary"], "nobody was elected")


def test_a_peer_with_another_member_list_is_refused(lab):
    ports = [lab.reserve_port() for _ in range(3)]
    names = [f"127.0.0.1:{port}" for port in ports]
    first = lab.server("--failover-peers", " ".join(names), port=ports[0])
    lab.server("--failover-peers", " ".join(names[:2]), port=ports[1])
    eventually(lambda: "a peer lists the members" in first.log(), "the peer was not refused")
    assert first.client.info("failover")["failover_primary"] == ""


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--failover-peers", "127.0.0.1:1 127.0.0.1:2"], "none of `failover-peers` has port"),
        (["--failover-peers", "a:1", "--failover-self", "b:1"], "is not one of"),
        (["--failover-peers", "a:1", "--failover-self", "a:1", "--replicaof", "a", "2"], "elect"),
        (["--replication-ack", "quorum"], "needs `failover-peers`"),
        (["--failover-self", "a:1"], "needs `failover-peers`"),
        (["--failover-peers", "a:1,b:1,c:1"], "with spaces"),
        (["--outside-address", "a:1"], "need each other"),
        (["--sentinel-port", "1"], "needs `failover-peers`"),
    ],
)
def test_a_group_that_cannot_work_stops_the_start(tmp_path, flags, complaint):
    with reserved_port() as port:
        command = [programs.SERVER, "--dir", tmp_path, "--port", str(port), *flags]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (ended.returncode, complaint in ended.stderr) == (1, True), ended.stderr
