"""`mayflyctl member`, on real processes."""

import socket
import subprocess

import pytest

from integration.harness.ctl import Exit, ctl, ctl_json
from integration.harness.group import Group
from integration.harness.talk import Error, ask, do, expect
from integration.harness.waiting import eventually

FLAGS = ("--failover-timeout", 1000, "--appendonly", "yes")


def newcomer(lab, member, *flags):
    port = lab.reserve_port()
    peers = f"127.0.0.1:{port} {member.address}"
    return lab.server(*FLAGS, "--failover-peers", peers, *flags, port=port)


def refuses_reads(lab, node):
    try:
        return ask(lab.connect(node), ["GET k"]) == [Error("MASTERDOWN")]
    except ConnectionError:  # It has just heard of its removal.
        return False


@pytest.mark.quick
def test_a_lone_node_becomes_a_group_and_is_then_replaced(lab):
    lone = lab.server(*FLAGS)
    client = lab.connect(lone)
    client("SET", "k", "v")
    second, third, fourth = (newcomer(lab, lone) for _ in range(3))
    assert "It takes three" in ctl("member", "add", lone, second)
    ctl("member", "add", second, third)
    assert client("INCR", "n") == 1

    lone.restart()
    assert lone.stat("failover", "failover_voters") == 3
    ctl("member", "replace", third, lone, fourth)
    staying = sorted(member.address for member in (second, third, fourth))
    assert ctl_json("member", "add", fourth, second)["members"] == staying
    eventually(
        lambda: lab.connect(fourth)("MGET", "k", "n") == [b"v", b"1"],
        "the last newcomer lacks keys",
    )


def test_a_newcomer_that_is_still_starting_is_waited_for(lab):
    lone = lab.server(*FLAGS)
    second = newcomer(lab, lone)
    second.kill()
    # The harness would wait until it is ready, as an operator's script may not.
    lab.spawn(second.command, stdout=subprocess.DEVNULL)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", second.port)) == 0

    eventually(listens, "the newcomer does not listen", every=0.001)
    assert "has a vote" in ctl("member", "add", lone, second)


def test_a_dead_member_and_the_primary_are_removed(lab):
    group = Group(lab, "--appendonly", "yes", size=5)
    primary = group.primary()
    dead, *rest = group.others(primary)
    do(primary.client, "SET k v")
    dead.kill()
    ctl("member", "remove", rest[0], dead)
    assert "has handed over" in ctl("member", "remove", primary, primary)
    successor = group.primary(rest)
    expect(successor.client, ("GET k", b"v"))
    assert successor.stat("failover", "failover_members") == 3
    eventually(
        lambda: successor.stat("failover", "failover_members_healthy") == 3, "a member is unwell"
    )
    dead.start()
    for removed in (dead, primary):
        eventually(lambda node=removed: refuses_reads(lab, node), "a removed member serves")


def test_slips_are_refused_with_their_cause(lab):
    relay_ports = [lab.reserve_port() for _ in range(3)]
    group = Group(
        lab, "--appendonly", "yes", own_flags=[("--primary-port", p) for p in relay_ports]
    )
    member = group.primary()

    def refusal(*words, code=Exit.REFUSED):
        return ctl("member", *words, code=code)

    assert "failover-peers" in refusal("add", member, lab.server())
    assert "another group" in refusal("add", member, Group(lab, size=1).members[0])
    assert "failover-group" in refusal(
        "add", member, newcomer(lab, member, "--failover-group", "x")
    )
    assert "is not a member" in refusal("remove", member, lab.server(), code=Exit.FAILED)

    waiting = newcomer(lab, member)
    eventually(
        lambda: "member add" in waiting.client.info("failover")["failover_why_no_primary"],
        "the newcomer has not heard from the group",
    )
    assert "name it last" in refusal("add", waiting, member)
    assert "name it last" in refusal("replace", member, waiting, group.others(member)[0])

    # The primary answers at these, and must not be taken for the member that was meant.
    for relay in (f"127.0.0.1:{port}" for port in relay_ports):
        assert "primary-port" in refusal("remove", member, relay, code=Exit.FAILED)
        assert "primary-port" in refusal("add", member, relay)

    port = lab.reserve_port()
    misnamed = ("--failover-peers", f"127.0.0.1:{port} {member.address}")
    elsewhere = lab.server(*FLAGS, *misnamed, "--failover-self", f"127.0.0.1:{port}")
    said = refusal("add", member, elsewhere, "--timeout", "1", code=Exit.FAILED)
    assert "cannot log in to it" in said
    assert "taken off the roster again" in said
    assert member.stat("failover", "failover_members") == 3
