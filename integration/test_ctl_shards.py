"""status, doctor, verify, config, acl, failover, member and HTTP, on sharded clusters."""

import pytest

from integration.harness.client import Client, ReplyError
from integration.harness.cluster import Cluster, ClusterClient, shared_cluster
from integration.harness.ctl import Exit, ctl, ctl_json, findings, report_of, start_doctor
from integration.harness.group import Group
from integration.harness.waiting import eventually
from integration.harness.web import Site, create_cluster

FLAGS = ("--maxmemory", "256mb", "--maxmemory-policy", "allkeys-lru")
LIBRARY = "#!lua name=shop\nredis.register_function('one', function() return 1 end)"
NOT_SAVED = Exit.FOUND  # These nodes have no config files.


def await_hearing(nodes, unheard=0):
    eventually(
        lambda: all(node.stat("cluster", "cluster_shards_unheard") == unheard for node in nodes),
        f"some node does not have {unheard} unheard shards",
    )


def small_cluster(lab, *flags, **options):
    cluster = Cluster(lab, *FLAGS, *flags, shards=2, timeout_ms=300, **options)
    await_hearing(cluster.nodes())
    return cluster


@pytest.fixture(scope="module")
def shared():
    """Two shards of three. Each test leaves it as it was, but for who is primary."""
    with shared_cluster(*FLAGS, shards=2, size=3) as cluster:
        cluster.fill(200)
        yield cluster


@pytest.fixture
def cluster(shared):
    def is_healthy(node):
        return node.stat("failover", "failover_healthy") == 1

    for group in shared.groups:
        group.settle()
    eventually(lambda: all(map(is_healthy, shared.nodes())), "a member is not healthy")
    await_hearing(shared.nodes())
    return shared


def test_the_reading_tools_cover_every_shard_from_a_replica(cluster):
    group = cluster.groups[1]
    replica = group.others(group.primary())[0]
    status = ctl_json("status", replica)
    assert status["healthy"]
    assert [(each["shard"], each["slots"], each["primary"]) for each in status["shards"]] == [
        (n, 8192, primary.address) for n, primary in enumerate(cluster.primaries(), 1)
    ]
    assert sum(each["nodes"][0]["keys"] for each in status["shards"]) == 200
    assert "every shard is well" in ctl("status", replica)
    own = ctl_json("status", replica, "--this-group")
    assert (own["primary"], len(own["nodes"])) == (group.primary().address, 3)

    report = report_of(start_doctor(replica))
    assert (report["findings"], report["nodes"]) == ({}, 6)
    verdict = ctl_json("verify", replica)
    assert [[node["result"] for node in each["nodes"]] for each in verdict["shards"]] == [
        ["primary", "equal", "equal"]
    ] * 2
    assert len(ctl_json("verify", replica, "--this-group")["nodes"]) == 3


def test_shards_that_differ_are_found_and_mended(cluster):
    first, second = cluster.primaries()
    ctl("config", "set", second, "--this-group", "ttl-jitter-percent", 7, code=NOT_SAVED)
    ctl("acl", second, "--this-group", "SETUSER", "ann", "on", code=NOT_SAVED)
    second.client("FUNCTION", "LOAD", LIBRARY)
    found = findings(first)
    assert "ttl-jitter-percent is '7', not '0'" in found["shard-settings-differ"]["what"]
    assert "user ann is extra" in found["shard-users-differ"]["what"]
    assert "shop is extra" in found["shard-libraries-differ"]["what"]

    nodes = ctl_json("config", "diff", first, code=Exit.FOUND)["nodes"]
    assert [node["shard"] for node in nodes if node["result"] == "differs"] == [2, 2, 2]
    ctl("config", "sync", first, code=NOT_SAVED)
    ctl("config", "diff", second)
    second.client("FUNCTION", "DELETE", "shop")


def test_a_member_that_is_restarted_in_another_mode_is_found_and_mended(lab):
    cluster = Cluster(lab, "--appendonly", "yes", shards=2)
    first, second = cluster.primaries()
    second.kill()
    second.command += ["--cluster-mode", "single"]
    second.start()
    cluster.groups[1].primary()
    assert findings(first)["not-sharded"]["nodes"] == [second.address]
    ctl("config", "sync", first, code=NOT_SAVED)
    assert second.setting("cluster-mode") == "sharded"


def test_one_shards_refusal_undoes_the_change_in_all(cluster):
    second = cluster.primaries()[1]
    ctl("acl", cluster.seed, "SETUSER", "ann", "on", ">old", code=NOT_SAVED)
    second.client("ACL", "SETUSER", "ann", "resetpass")
    before = [node.client("ACL", "LIST") for node in cluster.nodes()]
    report = ctl_json("acl", cluster.seed, "SETUSER", "ann", "<old", code=Exit.FAILED)
    assert [n["address"] for n in report["nodes"] if n["result"] == "refused"] == [second.address]
    assert [node.client("ACL", "LIST") for node in cluster.nodes()] == before
    ctl("acl", cluster.seed, "DELUSER", "ann", code=NOT_SAVED)


def test_failover_and_member_act_on_one_shard(lab, cluster):
    before = cluster.primaries()
    assert "not in this group" in ctl("failover", before[0], "--to", before[1], code=Exit.FAILED)
    assert ctl_json("failover", before[1])["previous"] == before[1].address
    assert [now is then for now, then in zip(cluster.primaries(), before, strict=True)] == [
        True,
        False,
    ]

    def newcomer(*flags):
        port = lab.reserve_port()
        peers = ("--failover-peers", f"127.0.0.1:{port} {before[0].address}")
        return lab.server(*FLAGS, *peers, "--failover-timeout", 1000, *flags, port=port)

    refusal = ctl("member", "add", before[0], newcomer(), code=Exit.REFUSED)
    assert "needs `cluster-mode sharded`" in refusal
    fourth = newcomer("--cluster-mode", "sharded")
    assert "cluster run" in ctl("member", "add", before[0], fourth)
    assert len(ctl_json("config", "diff", before[1])["nodes"]) == 7
    assert fourth.client("DBSIZE") == before[0].client("DBSIZE") > 0
    ctl("member", "remove", before[0], fourth)


def test_a_password_is_rotated_in_every_shard_and_slots_still_move(lab):
    cluster = small_cluster(lab, spares=1)
    data = cluster.fill(100)
    cluster.add()
    seed, old, new = cluster.seed, ("--password", "old"), ("--password", "new")
    assert "run SHARD" in ctl("config", "set", seed, "requirepass", "old", code=Exit.REFUSED)
    ctl("config", "set", seed, "requirepass", "old", "masterauth", "old", code=NOT_SAVED)
    assert "run SHARD" in ctl("config", "set", seed, "masterauth", "new", *old, code=Exit.REFUSED)
    assert "run SHARD" in ctl("acl", seed, "SETUSER", "default", "-shard", *old, code=Exit.REFUSED)

    ctl("acl", seed, "SETUSER", "default", ">new", *old, code=NOT_SAVED)
    ctl("config", "set", seed, "masterauth", "new", *old, code=NOT_SAVED)
    ctl("config", "set", seed, "requirepass", "new", *new, code=NOT_SAVED)
    for node in cluster.nodes():
        with Client(node.port) as client, pytest.raises(ReplyError, match="WRONGPASS"):
            client("AUTH", "old")
    assert findings(seed, *new, code=Exit.OK).keys() == {"uneven-shards"}
    cluster.ctl("rebalance", *new)
    with ClusterClient([seed.port], "new") as client:
        assert client.pipeline([("GET", key) for key in data]) == list(data.values())

    # A whole shard has missed the change.
    late = cluster.primaries()[2]
    late.client("CONFIG", "SET", "requirepass", "old", "masterauth", "old")
    assert "shard 3" in ctl("config", "sync", seed, *new, code=Exit.REFUSED)
    ctl("config", "sync", seed, *new, "--old-password", "old", code=NOT_SAVED)
    assert late.setting("masterauth") == "new"


def test_a_shard_that_is_down_and_then_in_doubt(lab):
    cluster = small_cluster(lab)
    up, down = cluster.primaries()
    down.client("SETRANGE", cluster.key_in(1), 20 << 20, "x")
    assert findings(up)["uneven-shards"]["nodes"] == [down.address]
    assert "no shard has a replica" in ctl("verify", up, code=Exit.FAILED)
    down.kill()
    await_hearing([up], unheard=1)
    shards = ctl_json("status", up, code=Exit.FOUND)["shards"]
    assert [each["primary"] for each in shards] == [up.address, None]
    assert shards[0]["nodes"][0]["trouble"] == "does not hear shard 2"
    assert findings(up).keys() == {"unreadable", "shard-unheard"}
    assert [each["equal"] for each in ctl_json("verify", up, code=Exit.FAILED)["shards"]] == [
        None,
        None,
    ]
    assert "missed" in ctl("config", "diff", up, code=Exit.FAILED)
    assert "Nothing was changed" in ctl("config", "set", up, "timeout", 600, code=Exit.REFUSED)
    assert up.setting("timeout") == "0"

    # Its address passes to a node that is not the cluster's.
    with_its_port = lab.server(port=down.port)
    ctl("config", "set", up, "timeout", 600, "--force", code=Exit.FAILED)
    assert [node.setting("timeout") for node in (up, with_its_port)] == ["600", "0"]
    with_its_port.kill()

    down.start()
    cluster.groups[1].primary()
    assert "waits for a controller" in ctl("status", up, code=Exit.FOUND)
    assert "cluster run" in findings(up)["shard-in-doubt"]["remedy"]


def test_a_user_without_shard_and_the_move_that_then_fails(lab):
    cluster = small_cluster(lab)
    first, second = cluster.primaries()
    rules = ("on", ">secret", "+psync", "+replconf", "+election|link")
    ctl("acl", first, "SETUSER", "node", *rules, code=NOT_SAVED)
    login = ("masteruser", "node", "masterauth", "secret")
    ctl("config", "set", first, *login, code=Exit.REFUSED)
    ctl("config", "set", first, *login, "--force", code=NOT_SAVED)
    assert "+shard" in findings(first)["shard-login-fails"]["remedy"]
    ctl("acl", first, "SETUSER", "node", "+shard", code=NOT_SAVED)
    assert "shard-login-fails" not in findings(first, code=Exit.OK)

    first.client("FUNCTION", "LOAD", LIBRARY)
    cluster.ctl("drain", first, code=Exit.FAILED)
    reason = second.client.info("cluster")["cluster_move_reason"]
    assert "librar" in reason
    assert reason in findings(second, "--this-group", code=Exit.OK)["move-failed"]["what"]


def test_http_and_outside_addresses(lab, tmp_path):
    sites = [Site(lab), Site(lab)]
    outside = [lab.reserve_port() for _ in sites]
    own = [
        (*site.flags, "--outside-port", port, "--outside-address", f"127.0.0.1:{port}")
        for site, port in zip(sites, outside, strict=True)
    ]
    flags = (*FLAGS, "--cluster-mode", "sharded")
    nodes = [Group(lab, *flags, size=1, timeout_ms=300, own_flags=[o]).primary() for o in own]
    assert sites[0].ask("/readyz").status == 200
    assert sites[0].status()["shard_state"] == "in no cluster"
    assert findings(nodes[0]).keys() == {"not-in-cluster"}

    create_cluster(nodes, tmp_path)
    await_hearing(nodes)
    assert sites[0].status()["shard_state"] == "confirmed"
    shards = ctl_json("status", f"127.0.0.1:{outside[0]}")["shards"]
    assert [each["primary"] for each in shards] == [f"127.0.0.1:{port}" for port in outside]
    metrics = sites[1].metrics()
    assert metrics['mayfly_shard_slots{shard="1"}'] == 8192
    assert metrics['mayfly_shard_heard{shard="1"}'] == 1
    assert [name for name in metrics if name.startswith("mayfly_info") and 'shard="2"' in name]

    nodes[0].kill()
    eventually(lambda: sites[1].metrics()['mayfly_shard_heard{shard="1"}'] == 0, "it is heard")
