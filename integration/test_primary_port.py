"""`primary-port`: the primary serves a client of any node, and grants it nothing more."""

import json
import os
import re
import shutil
import socket
import subprocess
import threading
from contextlib import suppress

import pytest

from integration.harness import programs
from integration.harness.client import Client, ReplyError, encode
from integration.harness.ctl import ctl
from integration.harness.group import Group
from integration.harness.keyspace import MB
from integration.harness.replication import await_link
from integration.harness.tls import Authority
from integration.harness.waiting import PATIENCE, eventually
from integration.harness.web import Site


def relaying_pair(lab, *flags):
    """A primary, a plain replica of it, and the replica's primary port."""
    port = lab.reserve_port()
    primary = lab.server(*flags)
    return primary, lab.replica(primary, "--primary-port", port), port


def group_with_ports(lab, sites=(), **options):
    ports = [lab.reserve_port() for _ in range(3)]
    own = [
        ("--primary-port", port, *(sites[i].flags if sites else ())) for i, port in enumerate(ports)
    ]
    group = Group(lab, own_flags=own, **options)
    return group, dict(zip(group.members, ports, strict=True))


def serving_port(client):
    return int(client.info("server")["tcp_port"])


def await_stat(server, field, value):
    eventually(lambda: server.stat("clients", field) == value, f"{field} is not {value}")


def greet(client, *, place="local", run=0, password=""):
    addresses = ("192.0.2.7:1234", "192.0.2.1:6381")
    return client("MAYFLY-RELAY", *addresses, place, "plain", run, "", password)


@pytest.mark.quick
def test_every_member_leads_to_the_primary_through_a_handover_and_a_crash(lab):
    group, port_of = group_with_ports(lab)
    first = group.primary()
    clients = [lab.connect(port) for port in port_of.values()]
    assert [client("INCR", "n") for client in clients] == [1, 2, 3]
    assert first.stat("clients", "primary_port_clients") == 3
    for client in clients:
        fields = dict(pair.split("=") for pair in client("CLIENT", "INFO").decode().split())
        assert fields["addr"] == "{}:{}".format(*client.socket.getsockname())
        assert fields["laddr"] == "{}:{}".format(*client.socket.getpeername())

    # A write that the handover holds up is not answered with READONLY.
    first.client("CLIENT", "PAUSE", 60_000, "WRITE")
    for client in clients:
        client.send("INCR", "n")
    first.await_blocked_clients(3)
    first.client("FAILOVER")
    for client in clients:
        with pytest.raises(ConnectionError):
            client.read()
    first.client("CLIENT", "UNPAUSE")

    # One of the two that hold their clients is elected, and has to take its own back.
    second = group.settle()
    survivors = group.others(second)
    subscriber = lab.connect(port_of[survivors[0]])
    subscriber("SUBSCRIBE", "news")
    with second.held():
        held = [lab.connect(port_of[member]) for member in survivors]
        assert [client("INCR", "n") for client in held] == [4, 5]
        third = group.primary(survivors)
        assert [serving_port(client) for client in held] == [third.port] * 2
        eventually(subscriber.hung_up, "a client stayed with the frozen primary")
        second.kill()
    assert sorted(member.stat("clients", "relayed_clients") for member in survivors) == [0, 1]


def test_a_client_is_held_for_a_while_and_one_that_gave_up_is_not_served_late(lab):
    port, nobody = lab.reserve_port(), lab.reserve_port()
    node = lab.server("--primary-port", port, "--replicaof", "127.0.0.1", nobody)
    with pytest.raises(ReplyError, match=r"MASTERDOWN .* cannot be reached"):
        lab.connect(port)("PING")
    assert node.stat("stats", "total_relay_failures") == 1
    eventually(lambda: f"to 127.0.0.1:{nobody}: MASTERDOWN" in node.log(), "nothing is logged")

    patient, hasty = lab.connect(port), lab.connect(port)
    patient.send("INCR", "n")
    hasty.send("SET", "abandoned", 1)
    await_stat(node, "relayed_clients_held", 2)
    hasty.close()
    await_stat(node, "relayed_clients_held", 1)
    node.client("REPLICAOF", "NO", "ONE")
    assert (patient.read(), patient("EXISTS", "abandoned")) == (1, 0)

    assert patient("REPLICAOF", "127.0.0.1", nobody) == "OK"
    eventually(patient.hung_up, "a demoted node kept its client")


def test_a_node_outside_the_roster_turns_clients_away_without_holding_them(lab):
    member, own, port = Group(lab, size=1).primary(), lab.reserve_port(), lab.reserve_port()
    name = f"127.0.0.1:{own}"
    flags = ("--failover-peers", f"{name} 127.0.0.1:{member.port}", "--failover-timeout", 1000)
    newcomer = lab.server(*flags, "--primary-port", port, port=own)
    with pytest.raises(ReplyError, match=r"MASTERDOWN .* yet to be added"):
        lab.connect(port)("PING")

    ctl("member", "add", member, newcomer)
    client = lab.connect(port)
    assert serving_port(client) == member.port
    ctl("member", "remove", member, newcomer)
    eventually(client.hung_up, "a removed member kept its client")
    with pytest.raises(ReplyError, match=r"MASTERDOWN .* was removed"):
        lab.connect(port)("PING")


def test_a_node_that_follows_its_own_primary_port_does_not_relay_in_a_circle(lab):
    port = lab.reserve_port()
    node = lab.server("--primary-port", port, "--replicaof", "127.0.0.1", port)
    with pytest.raises(ReplyError, match="its own primary-port"):
        lab.connect(port)("PING")
    assert node.stat("stats", "rejected_connections") == 0


def test_a_check_that_only_connects_does_not_reach_the_primary(lab):
    _, replica, port = relaying_pair(lab)
    with replica.held():
        for _ in range(5):
            socket.create_connection(("127.0.0.1", port)).close()
    assert lab.connect(port)("PING") == "PONG"
    await_stat(replica, "relayed_clients", 1)
    assert replica.stat("stats", "total_relayed_connections") == 1
    assert replica.stat("stats", "total_relay_failures") == 0


@pytest.mark.parametrize("threads", [1, 2])
def test_large_values_and_long_pipelines_pass_through_small_buffers(lab, threads):
    primary, replica, port = relaying_pair(lab, "--io-threads", threads)
    client, value = lab.connect(port), os.urandom(MB) * 100
    client("SET", "large", value)
    client.send("GET", "large")
    eventually(
        lambda: replica.stat("stats", "total_relayed_output_bytes") > 100_000, "nothing came back"
    )
    assert primary.stat("clients", "client_recent_max_output_buffer") > 50 * MB
    eventually(lambda: replica.stat("memory", "mem_clients_relayed") > 0, "nothing is counted")
    assert replica.stat("memory", "mem_clients_relayed") < MB // 2
    assert client.read() == value

    # It is written whole before any reply is read.
    client.socket.sendall(encode("ECHO", value[:10_000]) * 4000)
    assert all(client.read() == value[:10_000] for _ in range(4000))


def test_a_primary_that_does_not_read_holds_the_writer_back(lab):
    primary, replica, port = relaying_pair(lab)
    client = lab.connect(port)
    client("PING")
    writer = threading.Thread(target=client.send, args=("ECHO", b"x" * 64 * MB))
    with primary.held():
        writer.start()
        eventually(lambda: replica.stat("stats", "total_relayed_input_bytes") > MB // 8, "no bytes")
        writer.join(0.3)
        assert writer.is_alive()
        assert replica.stat("memory", "mem_clients_relayed") < MB // 2
    writer.join()
    assert len(client.read()) == 64 * MB


@pytest.mark.quick
def test_subscribers_blocked_clients_and_hanging_up_work_as_on_the_data_port(lab):
    primary, replica, port = relaying_pair(lab)
    subscriber, waiter, leaver, brief = (lab.connect(port) for _ in range(4))
    subscriber("SUBSCRIBE", "news")
    assert primary.client("PUBLISH", "news", "hello") == 1
    assert subscriber.read() == [b"message", b"news", b"hello"]

    leaver.send("BLPOP", "jobs", 0)
    primary.await_blocked_clients(1)
    leaver.close()
    primary.await_blocked_clients(0)
    waiter.send("BLPOP", "jobs", 0)
    primary.client("RPUSH", "jobs", "one")
    assert waiter.read() == [b"jobs", b"one"]

    primary.client("SET", "large", b"x" * 20 * MB)
    brief.socket.sendall(b"GET large\r\nINCR n\r\n")
    brief.socket.shutdown(socket.SHUT_WR)
    assert (len(brief.read()), brief.read(), brief.input.read()) == (20 * MB, 1, b"")

    assert (waiter("QUIT"), waiter.input.read()) == ("OK", b"")
    address = "{}:{}".format(*subscriber.socket.getsockname())
    assert primary.client("CLIENT", "KILL", "ADDR", address) == 1
    assert subscriber.input.read() == b""
    await_stat(replica, "relayed_clients", 0)


def test_the_client_logs_in_for_itself(lab):
    primary, replica, port = relaying_pair(lab)
    primary.client("ACL", "SETUSER", "copier", "on", ">secret", "+psync", "+replconf", "+ping")
    primary.client("CONFIG", "SET", "requirepass", "hunter2")
    with pytest.raises(ReplyError, match=r"DENIED .* masterauth"):
        lab.connect(port)("PING")

    replica.client("CONFIG", "SET", "masteruser", "copier", "masterauth", "secret")
    client = lab.connect(port)
    with pytest.raises(ReplyError, match="NOAUTH"):
        client("PING")
    with pytest.raises(ReplyError, match="WRONGPASS"):
        client("AUTH", "guess")
    address = "addr={}:{} ".format(*client.socket.getsockname())
    assert address in str(primary.client("ACL", "LOG", 1))
    assert (client("AUTH", "hunter2"), client("ACL", "WHOAMI")) == ("OK", b"default")
    assert "secret" not in primary.log() + replica.log()


def test_only_a_member_or_a_replica_is_believed(lab):
    primary = Group(lab, size=1).primary()
    for run in (0, 12345):
        client = lab.connect(primary)
        with pytest.raises(ReplyError, match=r"TRYAGAIN .* does not know it"):
            greet(client, run=run)
        assert b"192.0.2.7" not in client("CLIENT", "INFO")

    # From a replica's address a greeting is believed, and the client that it names is judged.
    lab.replica(primary)
    assert greet(lab.connect(primary)) == "OK"
    with pytest.raises(ReplyError, match=r"DENIED .* protected mode"):
        greet(lab.connect(primary), place="remote")
    with pytest.raises(ReplyError, match="invalid greeting"):
        greet(lab.connect(primary), run="soon")
    client = lab.connect(primary)
    client("PING")
    with pytest.raises(ReplyError, match="unknown command"):
        greet(client)


def test_tls_judges_the_real_client(lab, tmp_path):
    authority = Authority(tmp_path)
    data, plain, secure = (lab.reserve_port() for _ in range(3))
    # The harness needs a plain port, so this primary, which has none, is started by hand.
    flags = ("--port", 0, "--tls-port", data, "--bind", "127.0.0.1", "--dir", tmp_path)
    command = [programs.SERVER, *map(str, (*flags, *authority.flags()))]
    lab.spawn(command, stdout=subprocess.DEVNULL)
    replica = lab.server(
        *authority.flags(),
        *("--tls-replication", "yes", "--replicaof", "127.0.0.1", data),
        *("--primary-port", plain, "--tls-primary-port", secure),
    )
    await_link(replica, "up")

    with authority.connect(secure, shows=authority) as client:
        value = os.urandom(3 * MB)
        assert (client("SET", "k", value), client("GET", "k") == value) == ("OK", True)
    with pytest.raises(OSError), authority.connect(secure, shows=None) as client:
        client("PING")
    with pytest.raises(ReplyError, match=r"DENIED .* TLS and a certificate"):
        lab.connect(plain)("PING")
    replica.client("CONFIG", "SET", "tls-auth-clients", "no")
    with pytest.raises(ReplyError, match="DENIED"), authority.connect(secure, shows=None) as client:
        client("PING")
    with pytest.raises(ReplyError, match="tls-primary-port needs tls-cert-file"):
        replica.client("CONFIG", "SET", "tls-cert-file", "")


def test_a_relayed_client_counts_against_maxclients_on_both_nodes(lab):
    site, port, primary = Site(lab), lab.reserve_port(), lab.server()
    replica = lab.replica(primary, "--primary-port", port, *site.flags)
    lab.connect(port)("PING")
    metrics = site.metrics()
    assert (metrics["mayfly_relayed_clients"], metrics["mayfly_relayed_connections_total"]) == (
        1,
        1,
    )
    assert replica.stat("clients", "connected_clients") == 2
    for node, limit in ((replica, 2), (primary, 3)):
        node.client("CONFIG", "SET", "maxclients", limit)
        for full in (port, node.port):
            with pytest.raises(ReplyError, match="max number of clients"):
                lab.connect(full).read()
        node.client("CONFIG", "SET", "maxclients", 100)
    assert lab.connect(port)("PING") == "PONG"


@pytest.mark.parametrize(
    "other",
    [
        ("redis74", "redis-server"),
        pytest.param(("released", "mayfly-server"), marks=pytest.mark.upgrade),
    ],
    ids=lambda other: other[0],
)
def test_a_primary_that_takes_no_relayed_clients_gives_a_clear_error(lab, peer, other):
    primary, port = lab.server("--requirepass", "secret", binary=peer(*other)), lab.reserve_port()
    replica = lab.server(
        "--replicaof", "127.0.0.1", primary.port, "--masterauth", "secret", "--primary-port", port
    )
    with pytest.raises(ReplyError, match="takes no relayed clients") as refusal:
        lab.connect(port)("PING")
    assert "secret" not in str(refusal.value) + replica.log()


def test_the_documented_haproxy_configuration_follows_the_primary(lab, tmp_path):
    haproxy = shutil.which("haproxy", path="/usr/sbin") or pytest.skip("HAProxy is not installed")
    sites = [Site(lab) for _ in range(3)]
    group, port_of = group_with_ports(lab, sites)
    page = (programs.TOP / "docs/clients.md").read_text()
    text, port = re.search(r"^```\n(defaults\n.*?)^```", page, re.M | re.S)[1], lab.reserve_port()
    text = text.replace(":6379", f"127.0.0.1:{port}")
    for number, (own, site) in enumerate(zip(port_of.values(), sites, strict=True), 1):
        text = text.replace(f"10.0.0.{number}:6381 port 9121", f"127.0.0.1:{own} port {site.port}")
    (tmp_path / "haproxy.cfg").write_text(text)
    lab.spawn([haproxy, "-db", "-f", tmp_path / "haproxy.cfg"])

    def reaches_without_a_relay(primary):
        """An error reply fails the test, and a closed connection is only a reason to try again."""
        with suppress(OSError), Client(port, PATIENCE) as client:
            client("INCR", "n")
            return f"laddr=127.0.0.1:{port_of[primary]} " in client("CLIENT", "INFO").decode()
        return False

    for change in (lambda member: member.client("FAILOVER"), lambda member: member.kill()):
        old = group.settle()
        eventually(lambda old=old: reaches_without_a_relay(old), "HAProxy found no primary")
        others = group.others(old)
        change(old)
        eventually(
            lambda others=others: any(map(reaches_without_a_relay, others)),
            "HAProxy did not find the new primary",
        )


def test_up_opens_a_primary_port_on_every_node(lab, tmp_path):
    command = [programs.CTL, "up", "--json", "--port", "0", "--replicas", "1", "--dir", tmp_path]
    process = lab.spawn(command, stdout=subprocess.PIPE)
    nodes = json.loads(process.stdout.readline())["nodes"]
    assert [lab.connect(node["primary_port"])("INCR", "n") for node in nodes] == [1, 2]
