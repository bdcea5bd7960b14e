"""How clients follow a failover: closed connections, the Sentinel port, and full members."""

import pytest

from integration.harness import programs
from integration.harness.group import Group
from integration.harness.keyspace import MB, noise
from integration.harness.talk import Error, do, expect, pairs, send
from integration.harness.tls import Authority
from integration.harness.waiting import eventually

FULL = b"-ERR max number of clients reached\r\n"
WHO_LEADS = ("SENTINEL", "get-master-addr-by-name", "mayfly")


def reserve(lab, count):
    return [lab.reserve_port() for _ in range(count)]


def group_of_one(lab, *flags):
    """The member, and its Sentinel port."""
    port, sentinel = reserve(lab, 2)
    own = ("--failover-peers", f"127.0.0.1:{port}", "--sentinel-port", sentinel)
    member = lab.server(*own, *flags, port=port)
    eventually(lambda: "Elected" in member.log(), "a group of one elected nobody")
    return member, sentinel


@pytest.mark.quick
def test_a_handover_closes_all_but_those_who_watch_or_asked_for_it(lab):
    ports = reserve(lab, 3)
    group = Group(lab, own_flags=[("--sentinel-port", port) for port in ports])
    old = group.primary()
    heir = group.others(old)[0]
    idle, slow, events, named, pattern, asker = (lab.connect(old) for _ in range(6))
    sentinel = lab.connect(ports[group.members.index(old)])
    value = noise(6 * MB)
    do(slow, ("SET", "k", value))
    slow.send("GET", "k")
    events("SUBSCRIBE", "__keyevent@0__:expired")
    named("SUBSCRIBE", "+switch-master")
    pattern("PSUBSCRIBE", "*switch*")
    group.settle()

    expect(asker, (f"FAILOVER TO 127.0.0.1 {heir.port}", "OK"), ("INCR n", Error("READONLY")))
    assert (named.read()[1], pattern.read()[2]) == (b"+switch-master",) * 2
    assert slow.read() == value
    assert [client.input.read() for client in (idle, slow, events)] == [b""] * 3
    assert group.settle() is heir
    for client in (asker, sentinel):
        assert client(*WHO_LEADS) == [b"127.0.0.1", b"%d" % heir.port]
    assert named("PING") == [b"pong", b""]


def test_a_client_that_came_back_before_there_was_a_successor_is_closed_again(lab):
    group = Group(lab, timeout_ms=400)
    old = group.primary()
    first, second = group.others(old)
    early = lab.connect(old)
    with first.held(), second.held():
        assert early.input.read() == b""
        returned = lab.connect(old)
        expect(returned, ("CONFIG SET replica-priority 0", "OK"), ("SET k v", Error("READONLY")))
    assert returned.input.read() == b""
    assert group.settle() is not old


def test_the_sentinel_port_is_a_sentinel_and_nothing_else(lab):
    member, port = group_of_one(lab)
    client = lab.connect(port)
    eventually(lambda: client(*WHO_LEADS), "it names no primary")
    assert client.info("server")["redis_mode"] == "sentinel"
    assert member.client.info("server")["redis_mode"] == "standalone"
    assert f"status=ok,address=127.0.0.1:{member.port}," in client.info("sentinel")["master0"]
    assert "role" not in client.info("everything")
    do(member.client, "CLIENT PAUSE 60000 ALL")
    expect(
        client,
        ("ROLE", [b"sentinel", [b"mayfly"]]),
        ("PING", "PONG"),
        ("CLIENT SETINFO lib-name test", "OK"),
        *((command, Error("ERR")) for command in ("GET k", "MULTI", "PUBLISH a b", "SYNC")),
        *((command, Error("ERR")) for command in ("CONFIG GET *", "CLIENT LIST", "RESET", "NO")),
    )
    hello = client("HELLO", 3)
    assert (hello[b"mode"], b"role" in hello) == (b"sentinel", False)


def test_the_sentinel_port_carries_only_sentinels_channels(lab):
    ports = reserve(lab, 3)
    own = [("--sentinel-port", port) for port in ports]
    group = Group(lab, "--notify-keyspace-events", "KEA", own_flags=own)
    old = group.primary()
    port = ports[group.members.index(old)]
    listener, client = lab.connect(port), lab.connect(port)
    listener("PSUBSCRIBE", "*")
    expect(old.client, ("SET k v", "OK"), ("PUBLISH +switch-master forged", 0))

    def ports_in(entries):
        return {int(pairs(entry)["port"]) for entry in entries}

    others = {member.port for member in group.others(old)}
    assert ports_in(client("SENTINEL", "REPLICAS", "mayfly")) == others
    moved = {(other + port - old.port) % 65536 for other in others}
    assert ports_in(client("SENTINEL", "SENTINELS", "mayfly")) == moved
    do(client, "SENTINEL FAILOVER mayfly")
    channel, message = listener.read()[2:]
    assert (channel, message.split()[2]) == (b"+switch-master", b"%d" % old.port)


def test_the_sentinel_port_has_its_own_password_or_none(lab):
    member, port = group_of_one(lab, "--requirepass", "data")
    client = lab.connect(port)
    expect(
        client,
        ("SENTINEL CKQUORUM mayfly", "OK 1 members are in contact, and 1 are needed"),
        ("AUTH data", "OK"),
        ("GET k", Error("ERR")),
        ("SENTINEL FAILOVER mayfly", Error("NOPERM")),
    )
    do(member.client, "AUTH data", "CONFIG SET sentinel-password own", "ACL SETUSER default -ping")
    expect(client, ("PING", "PONG"))
    expect(
        lab.connect(port),
        ("PING", Error("NOAUTH")),
        ("AUTH data", Error("WRONGPASS")),
        ("HELLO 2 AUTH admin own", Error("WRONGPASS")),
        ("AUTH default own", "OK"),
        ("PING", "PONG"),
    )
    expect(lab.connect(member), ("AUTH own", Error("WRONGPASS")))


def test_the_sentinel_ports_follow_the_data_ports_in_tls_and_in_addresses(lab, tmp_path):
    authority = Authority(tmp_path)
    data, inside, outside_data, outside = reserve(lab, 4)
    member = lab.server(
        *("--failover-peers", f"127.0.0.1:{data}", "--tls-port", data, "--tls-replication", "yes"),
        *("--sentinel-port", inside, "--outside-sentinel-port", outside, *authority.flags()),
        *("--outside-port", outside_data, "--outside-address", "cache.example:7000"),
    )
    eventually(lambda: member.client(*WHO_LEADS), "a group of one elected nobody")
    with authority.connect(inside, authority) as client:
        assert client(*WHO_LEADS) == [b"127.0.0.1", b"%d" % data]
    with authority.connect(outside, authority) as client:
        assert client(*WHO_LEADS) == [b"cache.example", b"7000"]


def test_members_link_to_a_full_node_and_clients_do_not(lab):
    group = Group(lab, "--replication-ack", "quorum")
    primary = group.primary()
    do(primary.client, "CONFIG SET maxclients 1")
    silent = [lab.connect(primary) for _ in range(40)]
    assert [client.input.read() for client in silent[:8]] == [FULL] * 8

    for member in group.others(primary):
        member.restart()
        assert group.settle() is primary
    do(primary.client, "SET k v")
    assert primary.stat("replication", "connected_slaves") == 2
    for command in ("GET k", "PING", "PSYNC ? -1", "SYNC", "NONSENSE"):
        client = lab.connect(primary)
        send(client, [command])
        assert client.input.read() == FULL

    do(primary.client, "CONFIG SET maxclients 100")
    assert lab.connect(primary)("PING") == "PONG"


def test_the_example_user_in_the_docs_can_follow_a_failover(lab):
    page = (programs.TOP / "docs/operations.md").read_text()
    rules = next(line for line in page.splitlines() if line.startswith("user shop ")).split()[2:]
    member, _ = group_of_one(lab)
    do(member.client, ("ACL", "SETUSER", "shop", *rules), "AUTH shop PASSWORD")
    do(member.client, WHO_LEADS, "ROLE", "INFO", "SUBSCRIBE +switch-master")
