"""mayflyctl cluster, with its record in a file; and `up --shards`."""

import json
import signal
import subprocess

import pytest

from integration.harness.client import Client, ReplyError
from integration.harness.cluster import SLOTS, Cluster, ClusterClient, sharded_groups, slot_of
from integration.harness.ctl import Exit, command, ctl, ctl_json
from integration.harness.group import Group
from integration.harness.waiting import eventually

LIBRARY = "#!lua name=lib\nredis.register_function('echo', function(keys, args) return args[1] end)"


def column(cluster, field):
    return [shard[field] for shard in cluster.ctl_json("status")["shards"]]


def record_of(cluster):
    return json.loads(cluster.record_file.read_text())


def wipe(server):
    server.kill()
    for file in server.folder.iterdir():
        file.unlink()
    server.start()


def read_until(process, text):
    """The lines that it prints, up to one with that text."""
    lines = []
    for line in process.stdout:
        lines.append(line)
        if text in line:
            return lines
    raise AssertionError("".join(lines))


@pytest.mark.quick
def test_a_cluster_grows_and_shrinks_with_its_keys_and_functions(lab):
    cluster = Cluster(lab, spares=1)
    assert column(cluster, "ranges") == ["0-5460", "5461-10922", "10923-16383"]
    data = cluster.fill(300)
    for primary in cluster.primaries():
        primary.client("FUNCTION", "LOAD", LIBRARY)

    newcomer = cluster.add().primary()
    assert "is already shard 4" in cluster.ctl("add", newcomer)
    assert "was there already" in cluster.ctl("create", *cluster.primaries())
    before = record_of(cluster)
    plan = cluster.ctl_json("rebalance", "--dry-run")
    assert (plan["slots"], record_of(cluster)) == (4096, before)
    assert "Nothing was changed" in cluster.ctl("rebalance", "--dry-run")
    assert cluster.ctl_json("rebalance")["moves"] == plan["moves"]
    assert column(cluster, "slots") == [4096] * 4
    assert cluster.read(data) == data
    assert newcomer.client("FCALL", "echo", 1, cluster.key_in(3), "hi") == b"hi"
    assert "the shards are even" in cluster.ctl("rebalance")

    assert "has 4,096 slots" in cluster.ctl("remove", newcomer, code=Exit.REFUSED)
    key = cluster.key_in(3)
    cluster.remove(3)
    assert sorted(column(cluster, "slots")) == [5461, 5461, 5462]
    assert cluster.read(data) == data
    with pytest.raises(ReplyError, match=f"MOVED {slot_of(key)} "):
        newcomer.client("GET", key)
    assert "Shard 4 has left" in cluster.ctl("remove", newcomer)
    assert [shard["id"] for shard in cluster.ctl_json("add", newcomer)["shards"]] == [1, 2, 3, 5]


def test_rebalance_goes_by_bytes_in_moves_that_fit_the_target(lab):
    cluster = Cluster(lab, "--maxmemory", "16mb", shards=2)
    cluster.ctl("move", "12000-16383,8192-11999", cluster.groups[0].primary())
    assert column(cluster, "slots") == [SLOTS, 0]
    keys = cluster.keys_in(0)
    low = [key for key in (next(keys) for _ in range(4000)) if slot_of(key) < SLOTS // 4]
    cluster.client.pipeline([("SET", key, "x" * 6000) for key in low])

    controller = cluster.start("run")
    moves = cluster.ctl_json("rebalance")["moves"]
    assert len(moves) > 1
    assert max(move["bytes"] for move in moves) <= 2 << 20
    assert cluster.ctl_json("rebalance")["moves"] == []
    first, second = column(cluster, "bytes")
    assert abs(first - second) < first / 25
    assert set(cluster.read(low).values()) == {b"x" * 6000}
    controller.terminate()
    assert controller.wait() == Exit.OK


def test_moves_between_different_pairs_run_at_once(lab):
    cluster = Cluster(lab, shards=2, spares=2)
    for _ in range(2):
        cluster.add()
    assert len(cluster.ctl_json("rebalance")["moves"]) == 2
    # Closing a move takes a version, so these were open together.
    first, second = sorted(run["epoch"] for run in record_of(cluster)["slots"] if run["shard"] > 2)
    assert second == first + 1


def test_rebalance_outlasts_an_interruption_and_a_frozen_primary(lab):
    cluster = Cluster(lab, shards=1)
    cluster.spares = sharded_groups(lab, 1, size=3, timeout_ms=400)
    data = cluster.fill(500)
    target = cluster.add()

    with cluster.seed.held():
        stuck = cluster.start("rebalance")
        assert "shard 1 has no primary that answers" in read_until(stuck, "Waiting")[-1]
        stuck.send_signal(signal.SIGINT)
        assert stuck.wait() == Exit.INTERRUPTED
    with target.primary().held():
        assert cluster.ctl_json("rebalance", "--wait", 8)["slots"] == SLOTS // 2
    assert cluster.read(data) == data


def test_rebalance_gives_up_with_the_targets_reason(lab):
    cluster = Cluster(lab, shards=1, spares=1)
    data = cluster.fill(50)
    cluster.add()
    cluster.seed.client("FUNCTION", "LOAD", LIBRARY)
    complaint = cluster.ctl("rebalance", code=Exit.FAILED)
    assert "gave up" in complaint
    assert "librar" in complaint
    assert complaint.count("will be tried again") == 1
    assert (record_of(cluster)["moves"], column(cluster, "slots")) == ([], [SLOTS, 0])

    assert "function libraries" in cluster.ctl("add", cluster.groups[1].primary())
    cluster.ctl("rebalance")
    assert cluster.read(data) == data


def test_create_adopts_a_group_that_serves(lab, tmp_path):
    config = tmp_path / "mayfly.conf"
    config.write_text("cluster-mode single\n")
    port = lab.reserve_port()
    live = lab.server("--failover-peers", f"127.0.0.1:{port}", port=port, config=config)
    empty = sharded_groups(lab, 1)[0].primary()
    client = lab.enter_context(ClusterClient([port]))
    client.pipeline([("SET", number, number) for number in range(100)])
    live.client("FUNCTION", "LOAD", LIBRARY)
    store = ("--store", f"file:{tmp_path / 'record.json'}")

    assert "give --adopt" in ctl("cluster", "create", empty, live, *store, code=Exit.REFUSED)
    made = ctl_json("cluster", "create", "--adopt", empty, live, *store)
    assert [(shard["slots"], shard["keys"]) for shard in made["shards"]] == [(0, 0), (SLOTS, 100)]
    assert live.client.info("cluster")["cluster_mode"] == "sharded"
    assert "cluster-mode sharded" in config.read_text()
    ctl("cluster", "create", "--adopt", empty, live, *store)
    ctl("cluster", "rebalance", *store)
    assert client.pipeline([("GET", n) for n in range(100)]) == [b"%d" % n for n in range(100)]
    assert empty.client("DBSIZE") > 0


def test_bad_input_changes_nothing(lab, cluster, tmp_path):
    spare, shard = cluster.spares[0].primary(), cluster.seed
    plain = lab.server()
    single = Group(lab, "--cluster-mode", "single", size=1).primary()
    modes = [("--cluster-mode", "sharded"), ()]
    mixed = Group(lab, size=2, own_flags=modes, timeout_ms=400).members
    nobody = f"127.0.0.1:{lab.reserve_port()}"
    before = record_of(cluster)

    def create(*nodes, code=Exit.REFUSED, store=tmp_path / "record.json"):
        return ctl("cluster", "create", spare, *nodes, "--store", f"file:{store}", code=code)

    def add(node):
        return cluster.ctl("add", node, code=Exit.REFUSED)

    for refuse in (create, add):
        assert "has no failover-peers" in refuse(plain)
        assert "has `cluster-mode single`" in refuse(single)
        assert f"{mixed[1].port} is not in a cluster mode" in refuse(mixed[0])
    single.client("SET", "a", 1)
    assert "is not empty, it has 1 key" in create(single)
    assert "is not empty, it has 1 key" in add(single)
    assert f"is shard 1 of cluster {before['cluster']}" in create(shard)
    assert "in the same group" in create(f"localhost:{spare.port}", code=Exit.USAGE)
    assert "cannot connect" in create(nobody, code=Exit.FAILED)
    assert "No such file" in create(store=tmp_path / "absent/record.json", code=Exit.FAILED)
    assert "already holds a cluster" in create(store=cluster.record_file)
    assert not any(tmp_path.iterdir())

    other = Cluster(lab, shards=1)
    assert "which is another" in add(other.seed)
    for verb in ("drain", "remove"):
        assert "is not in the cluster" in cluster.ctl(verb, other.seed, code=Exit.REFUSED)
    assert "holds cluster" in cluster.ctl("repair", other.seed, code=Exit.REFUSED)
    assert "nowhere to go" in other.ctl("drain", other.seed, code=Exit.REFUSED)
    assert "'16384' is not a slot" in cluster.ctl("move", "1,16384", shard, code=Exit.USAGE)
    assert "--lose-its-keys" in cluster.ctl("forget", 1, code=Exit.REFUSED)
    assert "still answers" in cluster.ctl("forget", 1, "--lose-its-keys", code=Exit.REFUSED)
    assert "no shard 9" in cluster.ctl("forget", 9, "--lose-its-keys", code=Exit.REFUSED)
    assert "a store is file:PATH" in ctl("cluster", "status", "--store", "x", code=Exit.USAGE)
    assert record_of(cluster) == before
    assert "cluster_id" not in spare.client.info("cluster")


def test_the_store_is_named_by_the_environment_or_is_in_the_working_folder(cluster, tmp_path):
    assert "serving" in ctl("cluster", "status", env={"MAYFLY_STORE": cluster.store})
    (tmp_path / "mayfly-cluster.json").symlink_to(cluster.record_file)
    assert b"serving" in subprocess.check_output(command("cluster", "status"), cwd=tmp_path)


def test_repair_rebuilds_a_record_that_is_behind_lost_or_damaged(lab):
    cluster = Cluster(lab, shards=2, spares=1)
    data = cluster.fill(100)
    backup = cluster.record_file.read_text()
    cluster.add()
    cluster.ctl("rebalance")
    ranges = column(cluster, "ranges")
    assert "needs no repair" in cluster.ctl("repair", cluster.seed)

    cluster.record_file.write_text(backup)
    assert "cluster repair" in cluster.ctl("rebalance", code=Exit.FAILED)
    assert "cluster repair" in cluster.ctl("status", code=Exit.FOUND)
    assert "is rebuilt" in cluster.ctl("repair", cluster.seed)
    assert column(cluster, "ranges") == ranges

    cluster.record_file.write_text(backup.replace("0-8191", "0-8000"))
    assert "slot 8001 has no owner" in cluster.ctl("rebalance", code=Exit.DAMAGED)
    assert "Move it away" in cluster.ctl("repair", cluster.seed, code=Exit.DAMAGED)
    cluster.record_file.unlink()
    seen = cluster.ctl_json("status", cluster.seed, code=Exit.FOUND)
    assert ([shard["ranges"] for shard in seen["shards"]], seen["version"]) == (ranges, None)
    with cluster.groups[1].primary().held():
        complaint = cluster.ctl("repair", cluster.seed, "--wait", 1, code=Exit.FAILED)
    assert "every shard is needed" in complaint
    cluster.ctl("repair", cluster.seed)
    cluster.remove(2)
    assert cluster.read(data) == data


def test_run_revives_a_wiped_group_and_forget_replaces_a_lost_one(lab):
    cluster = Cluster(lab)
    wiped, lost = (cluster.groups[i].primary() for i in (1, 2))
    keys = [cluster.key_in(i) for i in range(3)]
    cluster.client.pipeline([("SET", key, 1) for key in keys])
    library = "#!lua name=shop\nredis.register_function('one', function() return 1 end)"
    for primary in cluster.primaries():
        primary.client("FUNCTION", "LOAD", library)

    wipe(wiped)
    cluster.groups[1].primary()
    eventually(lambda: "in-doubt" in cluster.ctl("status", code=Exit.FOUND), "it is not in doubt")
    controller = cluster.start("run")
    assert len(read_until(controller, "Shard 2 serves")) == 3
    assert wiped.client("FCALL", "one", 1, keys[1]) == 1
    lost.kill()
    assert len(read_until(controller, "Shard 3 has no primary")) == 1

    left = cluster.ctl_json("forget", 3, "--lose-its-keys")["shards"]
    assert ([shard["id"] for shard in left], sum(s["slots"] for s in left)) == ([1, 2], SLOTS)
    assert len(read_until(controller, "Shard 3 has left")) == 1
    assert list(cluster.read(keys).values()) == [b"1", None, None]
    assert "is forgotten" in cluster.ctl("forget", 3, "--lose-its-keys")


def test_a_shard_whose_members_were_all_replaced_is_found_by_the_others(lab):
    cluster = Cluster(lab, shards=2)
    backup = record_of(cluster)
    (member,) = backup["shards"][1]["members"]
    gone = f"127.0.0.1:{lab.reserve_port()}"
    cluster.record_file.write_text(json.dumps(backup).replace(member, gone))
    cluster.ctl("move", 0, member)
    assert record_of(cluster)["shards"][1]["members"] == [member]


def test_up_runs_a_cluster_again_from_the_same_folder(lab, tmp_path):
    port = lab.reserve_ports_in_a_row(2)[0]
    place = ("--replicas", 0, "--port", port, "--http-port", 0, "--dir", tmp_path)
    keys = [f"key:{number}" for number in range(20)]

    def up():
        words = command("up", "--shards", 2, *place, "--json", "--", "--requirepass", "pw")
        process = lab.spawn(words, stdout=subprocess.PIPE, text=True)
        return process, json.loads(process.stdout.readline())

    process, started = up()
    assert [node["shard"] for node in started["nodes"]] == [1, 2]
    with ClusterClient([port], "pw") as client:
        client.pipeline([("SET", key, key) for key in keys])
    status = ctl_json("cluster", "status", "--store", started["store"], "--password", "pw")
    assert all(shard["keys"] > 0 for shard in status["shards"])
    assert "password" in ctl("cluster", "rebalance", "--store", started["store"], code=Exit.FAILED)
    process.terminate()
    assert process.wait() == Exit.OK

    for fewer in ((), ("--shards", 1)):
        assert "holds a cluster of 2 shards" in ctl("up", *fewer, *place, code=Exit.REFUSED)
    process, _ = up()
    assert "Controlling" in json.loads(process.stdout.readline())["message"]
    with ClusterClient([port], "pw") as client, Client(port + 1) as second:
        assert client.pipeline([("GET", key) for key in keys]) == [key.encode() for key in keys]
        second("AUTH", "pw")
        assert second.info("cluster")["cluster_shard"] == "2"
