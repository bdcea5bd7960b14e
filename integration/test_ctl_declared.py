"""What mayflyctl does for a caller that says how things should be, as the Helm chart does."""

from integration.harness.cluster import SLOTS, Cluster, ClusterClient, sharded_groups
from integration.harness.ctl import Exit, ctl, ctl_json
from integration.harness.group import Group
from integration.harness.tls import Authority


def apply(cluster, *groups):
    """Each shard's number of slots afterwards."""
    applied = cluster.ctl_json("apply", *(group.members[0] for group in groups))
    return [shard["slots"] for shard in applied["shards"]]


def test_apply_adds_drains_and_removes_and_otherwise_moves_nothing(lab):
    cluster = Cluster(lab, shards=2, spares=1)
    first, second, third = *cluster.groups, *cluster.spares
    data = cluster.fill(1000)
    cluster.ctl("move", "0-999", second.primary())
    assert apply(cluster, first, second) == [SLOTS // 2 - 1000, SLOTS // 2 + 1000]

    assert min(apply(cluster, first, second, third)) > SLOTS // 4
    assert apply(cluster, third) == [SLOTS]
    assert cluster.read(data) == data
    assert third.primary().client("DBSIZE") == len(data)

    node = third.primary()
    assert "named twice" in cluster.ctl("apply", node, node, code=Exit.USAGE)
    cluster.ctl("apply", f"127.0.0.1:{lab.reserve_port()}", code=Exit.FAILED)
    assert len(cluster.slots_of(third)) == SLOTS


def test_apply_takes_back_a_group_that_it_removed_while_that_was_down(lab):
    cluster = Cluster(lab, "--appendonly", "yes", shards=1, spares=1)
    first, second = cluster.groups[0], cluster.add()
    second.members[0].kill()
    assert apply(cluster, first) == [SLOTS]
    second.members[0].start()
    second.primary()
    assert apply(cluster, first, second) == [SLOTS // 2] * 2


def test_apply_creates_a_cluster_and_adopts_only_if_it_may(lab, tmp_path):
    old = Group(lab, "--cluster-mode", "single", size=1).primary()
    old.client("SET", "key", "value")
    (new,) = (group.primary() for group in sharded_groups(lab, 1))
    words = ("cluster", "apply", old, new, "--store", f"file:{tmp_path}/record")
    assert "--adopt" in ctl(*words, code=Exit.REFUSED)
    assert [shard["slots"] for shard in ctl_json(*words, "--adopt")["shards"]] == [SLOTS // 2] * 2
    with ClusterClient([new.port]) as client:
        assert client("GET", "key") == b"value"


def test_sync_goes_by_a_node_outside_the_group(lab, tmp_path):
    (node_file := tmp_path / "node.conf").write_text("timeout 7\nuser old on nopass\n")
    node = lab.server(config=node_file)
    model = lab.server("--maxmemory", "64mb")
    model.client("ACL", "SETUSER", "new", "on", "nopass")
    assert "--from must be" in ctl("config", "sync", node, "--from", model, code=Exit.FAILED)
    ctl("config", "sync", node, "--from", node, "--from-outside", model, code=Exit.USAGE)
    ctl("config", "diff", node, "--from-outside", model, code=Exit.FOUND)

    ctl("config", "sync", node, "--from-outside", model)
    assert node.client("CONFIG", "GET", "maxmemory")[1] == b"%d" % (64 << 20)
    assert node.client("CONFIG", "GET", "timeout")[1] == b"0"
    assert sorted(node.client("ACL", "USERS")) == [b"default", b"new"]


def test_the_environment_can_give_the_options_of_tls(lab, tmp_path):
    tls = Authority(tmp_path)
    port = lab.reserve_port()
    lab.server("--tls-port", port, *tls.flags())
    files = {"MAYFLY_CACERT": tls.ca, "MAYFLY_CERT": tls.cert, "MAYFLY_KEY": tls.key}
    env = {name: str(file) for name, file in files.items()}
    assert "primary" in ctl("status", f"127.0.0.1:{port}", env=env)
    env["MAYFLY_SNI"] = "elsewhere"
    assert "mismatch" in ctl("status", f"127.0.0.1:{port}", env=env, code=Exit.FAILED)
    ctl("status", f"127.0.0.1:{port}", "--sni", "localhost", env=env)
