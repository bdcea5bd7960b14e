"""`snapshot`, `backup`, `inspect`, `diff`, `restore` and the AOF's tools, on sharded clusters."""

import json
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from integration.harness import programs
from integration.harness.cluster import Cluster, shared_cluster, slot_of
from integration.harness.ctl import Exit, command, ctl, ctl_json, ctl_lines, ending
from integration.harness.files import await_aof_rewrite
from integration.harness.keyspace import contents
from integration.harness.lab import Lab
from integration.harness.recipes import follow_recipe
from integration.harness.talk import do
from integration.harness.waiting import HOUR_MS, TooSlow, eventually

FIXTURE = programs.TOP / "tests/fixtures/cluster-snapshot-v1"
LIBRARY = "#!lua name=lib\nredis.register_function('answer', function() return 42 end)"
MANY = 40_000


@pytest.fixture(scope="module")
def shared() -> Iterator[Cluster]:
    with shared_cluster("--appendonly", "yes", spares=1, timeout_ms=500) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared: Cluster) -> Cluster:
    """Three empty shards of one node each, and a spare."""
    for primary in shared.primaries():
        do(primary.client, "FLUSHALL", "FUNCTION FLUSH")
    return shared


def held_by(cluster: Cluster) -> dict[bytes, Any]:
    return {key: value for p in cluster.primaries() for key, value in contents(p.client).items()}


def count_keys(cluster: Cluster) -> int:
    return sum(primary.client("DBSIZE") for primary in cluster.primaries())


def keys_in(source: object) -> set[str]:
    return {facts["key"] for facts in ctl_lines("inspect", source, "--keys", "*")}


def put_every_type(cluster: Cluster) -> None:
    cluster.fill(300)
    words = ("RPUSH list a b", "HSET hash f v", "XADD events 1 n 0", f"SET timed v PX {HOUR_MS}")
    for each in words:
        cluster.client(*each.split())
    for primary in cluster.primaries():
        primary.client("FUNCTION", "LOAD", LIBRARY)


def large_dump(folder: Path) -> Path:
    path = folder / "large.rdb"
    records = b"".join(b"\x00\x09big:%05d\x08abcdefgh" % i for i in range(MANY))
    path.write_bytes(b"REDIS0009" + records + b"\xff" + bytes(8))
    return path


def start(lab: Lab, *words: object) -> subprocess.Popen[str]:
    return lab.spawn(command(*words), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@contextmanager
def halfway(lab: Lab, cluster: Cluster, file: Path) -> Iterator[subprocess.Popen[str]]:
    """A restore that is frozen, for the length of the block, with some of its keys in."""
    first = cluster.primaries()[0]
    tool = start(lab, "restore", file, cluster.seed, "--replace")
    eventually(lambda: first.client("DBSIZE") > 300, "the restore did not begin", every=0)
    tool.send_signal(signal.SIGSTOP)
    if count_keys(cluster) > MANY - 3000:
        raise TooSlow
    yield tool
    tool.send_signal(signal.SIGCONT)


@contextmanager
def repeating(step: Callable[[], object]) -> Iterator[None]:
    """Runs the step on another thread, at least once, until the block ends."""
    stop = threading.Event()

    def run() -> None:
        step()
        while not stop.is_set():
            step()

    with ThreadPoolExecutor() as pool:
        task = pool.submit(run)
        try:
            yield
        finally:
            stop.set()
        task.result()


def test_a_snapshot_is_a_folder_that_the_other_tools_take(
    lab: Lab, cluster: Cluster, tmp_path: Path
) -> None:
    put_every_type(cluster)
    folder = tmp_path / "saved"
    saved = ctl_json("snapshot", cluster.seed, folder, "--compress", "zstd")
    assert (saved["keys"], saved["libraries"], len(saved["shards"])) == (304, 1, 3)
    files = {shard["file"] for shard in saved["shards"]}
    assert {path.name for path in folder.iterdir()} == {"manifest.json", *files}
    for side in (folder, cluster.nodes()[1]):
        assert ctl_json("inspect", side)["keys"] == 304
    assert ctl_json("diff", folder, cluster.nodes()[2])["same"] == 304

    plain = lab.server()
    assert ctl_json("restore", folder, plain)["keys"] == 304
    assert contents(plain.client) == held_by(cluster)
    assert plain.client("FCALL", "answer", 0) == 42
    assert "cluster_id" not in plain.client.info("cluster")

    cluster.client("SET", "key:7", "changed")
    (difference,) = ctl_json("diff", cluster.seed, plain, code=Exit.FOUND)["differences"]
    assert difference["key"] == "key:7"
    ctl("snapshot", cluster.seed, f"{folder}/")
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]
    assert not list(folder.glob("*.zst"))
    ctl("diff", cluster.seed, folder)


def test_a_snapshot_replaces_nothing_else_and_fails_whole(cluster: Cluster, tmp_path: Path) -> None:
    notes = tmp_path / "notes"
    notes.write_text("mine")
    assert "no part of a cluster's" in ctl("snapshot", cluster.seed, tmp_path, code=Exit.FAILED)
    assert "is a file" in ctl("snapshot", cluster.seed, notes, code=Exit.FAILED)
    assert "--one-shard" in ctl("snapshot", cluster.seed, "-", code=Exit.USAGE)
    last = cluster.primaries()[-1]
    last.client("ACL", "SETUSER", "default", "-sync")
    said = ctl("snapshot", cluster.seed, tmp_path / "new", code=Exit.FAILED)
    last.client("ACL", "SETUSER", "default", "+@all")
    assert "NOPERM" in said
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_one_shard_alone(cluster: Cluster, tmp_path: Path) -> None:
    data = cluster.fill(100)
    node, file = cluster.primaries()[1], tmp_path / "shard.rdb"
    assert ctl_json("snapshot", node, file, "--one-shard")["keys"] == node.client("DBSIZE")
    ctl("diff", file, node, "--one-shard")
    assert "only one shard" in ctl("restore", file, node, "--replace", code=Exit.REFUSED)
    node.client("FLUSHALL")
    ctl("restore", file, cluster.seed, "--merge")
    assert cluster.read(data) == data


def test_the_first_format_is_read_however_it_was_saved(tmp_path: Path) -> None:
    assert keys_in(FIXTURE) == {"a", "b", "c", "d"}
    folder = Path(shutil.copytree(FIXTURE, tmp_path / "copy"))
    manifest = folder / "manifest.json"
    spread = json.dumps(json.loads(manifest.read_text()), indent=2).replace("\n", "\r\n")
    manifest.write_bytes(spread.encode("utf-8-sig"))
    assert ctl_json("diff", FIXTURE, manifest)["same"] == 4


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"version":1', '"version":2', "has version 2"),
        ('"0-8191"', '"1-8191"', "no shard owns slots 0"),
        ('"0-8191"', '"0-8192"', "two shards own slots 8192"),
        ("shard-1.rdb", "shard-2.rdb", "is not the snapshot of shard 1"),
        ("shard-1.rdb", "gone.rdb", "No such file"),
        ("shard-1.rdb", "../shard-1.rdb", '"file" is missing or wrong'),
        ("]", "", "not JSON"),
    ],
)
def test_a_damaged_folder_is_named(tmp_path: Path, old: str, new: str, complaint: str) -> None:
    folder = Path(shutil.copytree(FIXTURE, tmp_path / "copy"))
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    assert complaint in ctl("inspect", folder, code=Exit.DAMAGED)


def test_keys_that_a_ledger_did_not_own_do_not_count(tmp_path: Path) -> None:
    """A cut in the middle of a move has staged keys, or ones that are yet to be purged."""
    assert slot_of("b") < 8192 <= slot_of("a")
    header = (FIXTURE / "shard-1.rdb").read_bytes().partition(b"\xfe\x00")[0]
    file = tmp_path / "moving.rdb"
    first, second = b"\xfe\x00\x00\x01b\x01v\x00\x01a\x01v", b"\xfe\x01\x00\x01c\x01v"
    file.write_bytes(header + first + second + b"\xff" + bytes(8))
    assert keys_in(file) == {"b"}


def test_one_instant_shows_writes_in_their_order(
    lab: Lab, cluster: Cluster, tmp_path: Path
) -> None:
    keys = [cluster.key_in(shard) for shard in range(3)]
    client, plain = cluster.connect(), lab.server()
    with repeating(lambda: [client("INCR", key) for key in keys]):
        for _ in range(5):
            saved = ctl_json("snapshot", cluster.seed, tmp_path / "saved", "--one-instant")
            assert saved["paused_ms"] is not None
            ctl("restore", tmp_path / "saved", plain, "--merge")
            first, second, third = (int(count or 0) for count in plain.client("MGET", *keys))
            assert first >= second >= third >= first - 1
    assert ctl_json("inspect", tmp_path / "saved")["one_instant"]


def test_a_pause_that_lapses_is_taken_again(lab: Lab, cluster: Cluster, tmp_path: Path) -> None:
    slow, key = cluster.primaries()[0], cluster.key_in(0)
    slow.client("CONFIG", "SET", "repl-diskless-sync-delay", 600)
    tool = start(
        lab, "snapshot", slow, tmp_path / "saved", "--one-instant", "--pause-limit", 20_000
    )
    eventually(lambda: slow.stat("replication", "connected_slaves") == 1, "it did not ask")
    do(slow.client, "CLIENT UNPAUSE", f"SET {key} v", "CONFIG SET repl-diskless-sync-delay 0")
    assert "did not stay paused" in ending(tool)
    assert keys_in(tmp_path / "saved") == {key}


def test_a_plain_dump_is_spread_over_the_shards(lab: Lab, cluster: Cluster, tmp_path: Path) -> None:
    plain, file = lab.server(), tmp_path / "plain.rdb"
    do(plain.client, *(f"SET user:{n} {n}" for n in range(200)), ("FUNCTION", "LOAD", LIBRARY))
    wanted = contents(plain.client)
    do(plain.client, "SELECT 2", "SET other v")
    ctl("snapshot", plain, file)
    old = cluster.fill(50)
    assert "only database 0" in ctl("restore", file, cluster.seed, "--replace", code=Exit.REFUSED)
    assert "holds 50 keys" in ctl("restore", file, cluster.seed, "--db", 0, code=Exit.REFUSED)
    assert count_keys(cluster) == 50

    cluster.client("SET", "user:1", "live")
    cluster.client("SET", "user:stray", "v")
    words = ("restore", file, cluster.seed, "--db", 0)
    assert ctl_json(*words, "--merge", "--dry-run")["would_overwrite"] == 1
    assert ctl_json(*words, "--missing-only")["kept"] == 1
    assert ctl_json(*words, "--replace", "--match", "user:*")["shards"] == 3
    assert count_keys(cluster) == 250
    assert cluster.read(old) == old

    plain.client("FLUSHDB")
    ctl("snapshot", plain, file)
    ctl("restore", file, cluster.seed, "--replace")
    assert held_by(cluster) == wanted
    assert [primary.client("FCALL", "answer", 0) for primary in cluster.primaries()] == [42] * 3


def test_a_shard_without_room_or_rights_costs_no_keys(cluster: Cluster, tmp_path: Path) -> None:
    put_every_type(cluster)
    old, file, last = held_by(cluster), large_dump(tmp_path), cluster.primaries()[-1]
    last.client("CONFIG", "SET", "maxmemory", 300_000)
    said = ctl("restore", file, cluster.seed, "--replace", code=Exit.REFUSED)
    last.client("CONFIG", "SET", "maxmemory", 0)
    assert f"{last.port}: the keys need" in said

    # The user may write the last keys, which the tool tries out first, but not those before them.
    rules = "on >secret ~big:0* ~big:399* ~[^b]* +@all"
    for primary in cluster.primaries():
        primary.client("ACL", "SETUSER", "limited", *rules.split())
    login = ("--user", "limited", "--password", "secret")
    said = ctl("restore", file, cluster.seed, "--replace", *login, code=Exit.FAILED)
    assert "the cluster's old keys were put back" in said
    assert held_by(cluster) == old
    assert last.client("FCALL", "answer", 0) == 42


def test_a_flush_of_one_shard_is_undone_from_any_node(cluster: Cluster) -> None:
    data, flushed = cluster.fill(100), cluster.primaries()[2]
    keys = flushed.client("DBSIZE")
    flushed.client("FLUSHALL")
    assert ctl_json("undo-flush", flushed.folder, cluster.seed)["keys"] == keys
    assert cluster.read(data) == data


def test_a_reshard_harms_no_snapshot_export_or_restore(lab: Lab, tmp_path: Path) -> None:
    cluster = Cluster(lab, "--appendonly", "yes", shards=2, spares=1, timeout_ms=500)
    data, file = cluster.fill(200), large_dump(tmp_path)
    newcomer = cluster.add().primary()
    await_aof_rewrite(newcomer)
    seed, folder = cluster.seed, tmp_path / "saved"

    def take_snapshot() -> None:
        ctl("snapshot", seed, folder)
        assert ctl_json("inspect", folder)["keys"] == len(data)

    with repeating(take_snapshot):
        cluster.ctl("rebalance")

    # Just before the newcomer's first TAKE, all that it holds is staged.
    shown = ctl("aof", "show", newcomer.folder, "--full").splitlines()
    take = next(line for line in shown if "stage taken" in line).split()[0]
    exported, plain = tmp_path / "exported.rdb", lab.server()
    assert ctl_json("aof", "export", newcomer.folder, exported, "--at-offset", take)["keys"] == 0
    assert b"key:" not in exported.read_bytes()
    ctl("aof", "export", newcomer.folder, exported)
    ctl("restore", exported, plain)
    assert contents(plain.client) == contents(newcomer.client) != {}

    with halfway(lab, cluster, file) as tool:
        cluster.remove(0)
    ending(tool)
    assert ctl_json("diff", file, cluster.seed)["same"] == MANY


def test_backups_come_from_replicas_and_a_restore_outlasts_a_failover(
    lab: Lab, tmp_path: Path
) -> None:
    cluster = Cluster(lab, shards=2, size=3)
    cluster.fill(100)
    page = (programs.TOP / "docs/backups.md").read_text()
    rules = re.findall(r"^\| (?:`backup`|In a cluster, besides) \| `(.*)` \|$", page, re.M)
    for node in cluster.nodes():
        words = " ".join(rules).replace("\\", "").split()
        node.client("ACL", "SETUSER", "tool", "on", ">secret", *words)
    folder = tmp_path / "backups"
    login = ("--user", "tool", "--password", "secret")
    keep = ("--keep-last", 1, "--keep-daily", 0, "--keep-weekly", 0)
    first = ctl_json("backup", cluster.seed, cluster.nodes()[-1], folder, *login, *keep)
    assert (first["role"], first["keys"]) == ("replica", 100)
    for node in cluster.nodes():
        assert node.stat("persistence", "last_backup_time") > 0
        assert node.client("ACL", "LOG") == []
    second = ctl_json("backup", cluster.seed, folder, *keep)
    assert second["pruned"] == [Path(first["file"]).name]
    (name,) = (path.name for path in folder.iterdir())
    assert re.fullmatch(r"mayfly-\d{8}T\d{6}\.\d{3}Z\.cluster", name)
    stranger = lab.server()
    assert "same data" in ctl("backup", cluster.seed, stranger, folder, code=Exit.REFUSED)

    file = large_dump(tmp_path)
    with halfway(lab, cluster, file) as tool:
        cluster.primaries()[1].kill()
    assert "starting again" in ending(tool)
    assert count_keys(cluster) == MANY

    follow_recipe("backups.md", "A cluster", tmp_path, {"NODE": cluster.seed.address})
    assert count_keys(cluster) == MANY
