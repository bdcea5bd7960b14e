"""mayflyctl snapshot, inspect, diff and restore."""

import random
import subprocess

import pexpect
import pytest

from integration.harness import programs
from integration.harness.ctl import Exit, command, ctl, ctl_json, ctl_lines
from integration.harness.keyspace import MB, contents, fill, noise
from integration.harness.replication import agree
from integration.harness.talk import do, expect
from integration.harness.waiting import HOUR_MS, now_ms, outlast

LIBRARY = "#!lua name=lib\nredis.register_function('answer', function() return 42 end)"
ODD_KEY = b"\x1b[2J\xff \n'\""
FIXTURES = programs.TOP / "tests/fixtures/rdb"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.rdb"


def seeded(lab, *flags, **options):
    """A server with eight keys in database 0 and one in database 3."""
    server = lab.server(*flags, **options)
    do(
        server.client,
        f"SET timed x PX {HOUR_MS // 2}",
        ("SET", "large", noise(600_000)),
        ("SET", ODD_KEY, ""),
        ("RPUSH", "list", *range(500)),
        "SADD set a b c",
        "SADD numbers 1 2 3",
        "ZADD zset 1.5 a -inf b",
        "HSET hash f v g w",
        "SELECT 3",
        "SET elsewhere y",
        "SELECT 0",
    )
    return server


def without_checksum(body):
    return b"REDIS0009" + body + b"\xff" + bytes(8)


@pytest.mark.quick
def test_a_snapshot_restores_to_a_primary_and_its_replica(lab, file):
    source = seeded(lab)
    primary, replica = lab.pair()
    saved = ctl_json("snapshot", source, file)
    assert (saved["keys"], saved["bytes"]) == (9, file.stat().st_size)
    restored = ctl_json("restore", file, primary)
    assert (restored["keys"], restored["replicas_confirmed"]) == (9, 1)
    assert contents(primary.client) == contents(source.client)
    agree(primary, replica)
    expect(replica.client, ("SELECT 3", "OK"), ("GET elsewhere", b"y"))
    assert ctl_json("diff", file, replica)["same"] == 9


@pytest.mark.parametrize(
    ("name", "diskless"), [("redis74", "yes"), ("redis", "no"), ("valkey", "yes")]
)
def test_other_servers_are_sources_and_targets(lab, peer, file, name, diskless):
    other = seeded(lab, "--repl-diskless-sync", diskless, binary=peer(name))
    other.client("FUNCTION", "LOAD", LIBRARY)
    ours = lab.server()
    ctl("snapshot", other, file)
    ctl("restore", file, ours)
    assert contents(ours.client) == contents(other.client)
    assert ours.client("FCALL", "answer", 0) == 42
    ctl("diff", other, ours)
    ours.client("DEL", "list")
    ctl("snapshot", ours, file)
    ctl("restore", file, other, "--replace")
    assert contents(other.client) == contents(ours.client)


def test_fields_deadlines_are_restored_compared_and_rebased(lab, file):
    source, target = lab.server(), lab.server()
    soon, later = lab.soon(500), now_ms() + HOUR_MS
    do(
        source.client,
        "HSET h brief 1 long 2 plain 3",
        f"HPEXPIREAT h {soon} FIELDS 1 brief",
        f"HPEXPIREAT h {later} FIELDS 1 long",
    )
    saved_at = ctl_json("snapshot", source, file)["saved_at_ms"]
    outlast(soon)
    ctl("restore", file, target)
    expect(target.client, ("HPEXPIRETIME h FIELDS 3 brief long plain", [-2, later, -1]))
    ctl("diff", file, target)
    target.client("HPERSIST", "h", "FIELDS", 1, "long")
    found = ctl_json("diff", source, target, code=Exit.FOUND)
    assert found["differences"] == [{"kind": "field_deadlines", "db": 0, "key": "h"}]
    before = now_ms()
    ctl("restore", file, target, "--replace", "--rebase-ttl")
    (deadline,) = target.client("HPEXPIRETIME", "h", "FIELDS", 1, "long")
    assert before <= deadline - (later - saved_at) <= now_ms()


def test_expired_keys_stay_out_unless_rebased(lab, file):
    source, target = lab.server(), lab.server()
    soon, later = lab.soon(500), now_ms() + HOUR_MS
    do(source.client, f"SET brief x PXAT {soon}", f"SET long x PXAT {later}", "SET plain x")
    saved_at = ctl_json("snapshot", source, file)["saved_at_ms"]
    outlast(soon)
    assert ctl_json("inspect", file)["expired_now"] == 1
    restored = ctl_json("restore", file, target)
    assert (restored["keys"], restored["expired"]) == (2, 1)
    expect(target.client, ("DBSIZE", 2), ("PEXPIRETIME long", later))
    ctl("diff", file, target)

    before = now_ms()
    assert ctl_json("restore", file, target, "--replace", "--rebase-ttl")["keys"] == 3
    assert before <= target.client("PEXPIRETIME", "long") - (later - saved_at) <= now_ms()
    assert target.client("PTTL", "plain") == -1


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        (["--merge"], "a:1=file a:2=node b:1=file b:2=node"),
        (["--replace"], "a:1=file b:1=file"),
        (["--merge", "--match", "a:*"], "a:1=file a:2=node b:1=node b:2=node"),
        (["--replace", "--match", "a:*"], "a:1=file b:1=node b:2=node"),
        (["--replace", "--dry-run"], "a:1=node a:2=node b:1=node b:2=node"),
    ],
)
def test_what_becomes_of_the_targets_keys(lab, file, options, wanted):
    node = lab.server()
    do(node.client, "MSET a:1 file b:1 file")
    ctl("snapshot", node, file)
    do(node.client, "MSET a:1 node a:2 node b:1 node b:2 node", ("FUNCTION", "LOAD", LIBRARY))
    assert "holds 4 keys" in ctl("restore", file, node, code=Exit.REFUSED)
    ctl("restore", file, node, *options)
    held = sorted(b"%s=%s" % (key, value) for key, (value, _) in contents(node.client).items())
    assert b" ".join(held).decode() == wanted
    assert len(node.client("FUNCTION", "LIST")) == (0 if options == ["--replace"] else 1)


@pytest.mark.parametrize(
    ("obstacle", "complaint"),
    [
        ("REPLICAOF 127.0.0.1 {source}", "restore to its primary, 127.0.0.1:"),
        ("CONFIG SET maxmemory 2mb", "`maxmemory`"),
        ("CONFIG SET proto-max-bulk-len 1mb", "key huge takes"),
        ("CONFIG SET min-replicas-to-write 1", "NOREPLICAS"),
    ],
)
def test_a_restore_that_could_not_finish_does_not_start(lab, file, obstacle, complaint):
    source, target = lab.server(), lab.server()
    do(source.client, "SET mine 1", ("SET", "huge", noise(3 * MB)))
    ctl("snapshot", source, file)
    source.kill()
    do(target.client, "SET mine 2", obstacle.format(source=source.port))
    assert complaint in ctl("restore", file, target, "--replace", code=Exit.REFUSED)
    expect(target.client, ("GET mine", b"2"), ("DBSIZE", 1))


def test_too_few_databases_and_an_unknown_format_are_found_first(lab, peer, file):
    source = seeded(lab)
    source.client("HPEXPIRE", "hash", HOUR_MS, "FIELDS", 1, "f")
    ctl("snapshot", source, file)
    small, valkey = lab.server("--databases", 2), lab.server(binary=peer("valkey"))
    assert "database 3" in ctl("restore", file, small, code=Exit.REFUSED)
    assert small.client("DBSIZE") == 0
    small.client("SET", "mine", 1)
    refusal = ctl("restore", file, small, "--db", 9, "--replace", code=Exit.REFUSED)
    assert "--db names database 9" in refusal
    assert small.client("DBSIZE") == 1
    # Whether it takes Redis 7.4's hashes is Valkey's affair, but it is all or nothing.
    code = subprocess.run(command("restore", file, valkey), capture_output=True).returncode
    assert (code, valkey.client("DBSIZE")) in ((Exit.REFUSED, 0), (Exit.OK, 8))


def test_a_target_that_fills_up_is_reported(lab, file):
    source = lab.server()
    fill(source, "key", 1000)
    ctl("snapshot", source, file)
    full = lab.server("--maxmemory", 8 * MB, "--maxmemory-policy", "noeviction")
    evicting = lab.server("--maxmemory", 8 * MB, "--maxmemory-policy", "allkeys-lru")
    for target in (full, evicting):
        fill(target, "own", 1500)
    assert "of 1,000 keys went in" in ctl("restore", file, full, "--merge", code=Exit.FAILED)
    assert ctl_json("restore", file, evicting, "--merge", code=Exit.FOUND)["evicted"] > 0
    assert ctl_json("restore", file, full, "--replace")["keys"] == full.client("DBSIZE") == 1000


def test_an_array_is_named_and_never_dropped_silently(lab, peer, file):
    redis, target = lab.server(binary=peer("redis")), lab.server()
    do(redis.client, "ARSET events 0 a", "SET plain x")
    assert "array events in db 0" in ctl("snapshot", redis, file)
    assert ctl_json("inspect", file)["unsupported"] == 1
    assert "array events" in ctl("restore", file, target, code=Exit.REFUSED)
    assert target.client("DBSIZE") == 0
    ctl("restore", file, target, "--match", "plain", "--dry-run")
    assert "array events" in ctl("restore", file, target, "--skip-unsupported")
    assert "array events" in ctl("diff", file, target, code=Exit.REFUSED)
    assert ctl_json("diff", file, target, "--skip-unsupported")["same"] == 1


@pytest.mark.quick
def test_a_damaged_file_is_refused_with_its_position(lab, file):
    node = seeded(lab)
    ctl("snapshot", node, file)
    whole, held, rng = file.read_bytes(), contents(node.client), random.Random(1)
    cuts = [0, 5, 9, len(whole) - 1, *(rng.randrange(len(whole)) for _ in range(2))]
    flips = [0, 30, len(whole) - 1, *(rng.randrange(len(whole)) for _ in range(2))]
    for damaged in (
        *(whole[:cut] for cut in cuts),
        *(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in flips),
        whole + b"more",
        without_checksum(b"\x00\x01k\x81" + (1 << 60).to_bytes(8, "big")),
    ):
        file.write_bytes(damaged)
        for words in (
            ["inspect", file],
            ["restore", file, node, "--replace"],
            ["diff", file, file],
        ):
            assert "byte " in ctl(*words, code=Exit.DAMAGED)
    file.write_bytes(without_checksum(b"\x02\x03set\x02\x01a\x01a"))
    assert "repeated" in ctl("restore", file, node, "--replace", code=Exit.DAMAGED)
    assert contents(node.client) == held


def test_a_file_with_no_time_or_checksum(lab, file):
    node = lab.server()
    file.write_bytes(without_checksum(b"\x00\x01k\x01v"))
    assert "no checksum" in ctl("inspect", file)
    assert "when it was saved" in ctl("restore", file, node, "--rebase-ttl", code=Exit.REFUSED)
    ctl("restore", file, node)
    assert node.client("GET", "k") == b"v"


def test_inspect(lab, file):
    ctl("snapshot", seeded(lab), file)
    report = ctl_json("inspect", file, "--top", 2)
    types = {name: sums["keys"] for name, sums in report["types"].items()}
    assert types == {"string": 4, "list": 1, "set": 2, "zset": 1, "hash": 1}
    assert {db: sums["keys"] for db, sums in report["databases"].items()} == {"0": 8, "3": 1}
    assert {t["band"]: t["keys"] for t in report["ttls"] if t["keys"]} == {
        "under 1h": 1,
        "no TTL": 8,
    }
    largest = [(key["key"], key["elements"], key["bytes"]) for key in report["largest"]]
    assert largest == [("large", 1, 600_005), ("list", 500, 1394)]
    assert {key["key"] for key in ctl_lines("inspect", file, "--keys", "l*")} == {"large", "list"}
    for text in (ctl("inspect", file), ctl("inspect", file, "--keys", "*")):
        assert r'''"\x1b[2J\xff \x0a'\""''' in text
        assert "\x1b" not in text


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.rdb")), ids=lambda path: path.stem)
def test_every_servers_file_restores_whole(lab, path):
    node = lab.server()
    assert ctl_json("restore", path, node, "--skip-unsupported")["keys"] > 0
    ctl("diff", path, node, "--skip-unsupported")


def test_diff_finds_each_kind_of_difference(lab, file):
    node = seeded(lab)
    ctl("snapshot", node, file)
    do(
        node.client,
        "DEL numbers hash",
        "SET hash now-a-string",
        "SET new 1",
        "PERSIST timed",
        "SETRANGE large 300000 changed",
        "LMOVE list list LEFT RIGHT",
        "ZADD zset 2 a",
        "SREM set a",
        "SADD set a",
        ("FUNCTION", "LOAD", LIBRARY),
    )
    report = ctl_json("diff", file, node, code=Exit.FOUND)
    assert {found["key"]: found["kind"] for found in report["differences"]} == {
        "numbers": "only_a",
        "new": "only_b",
        "hash": "type",
        "timed": "deadline",
        "large": "value",
        "list": "value",
        "zset": "value",
    }
    assert (report["same"], report["libraries_differ"]) == (3, True)
    assert "and 5 more" in ctl("diff", file, node, "--limit", 2, code=Exit.FOUND)
    ctl("diff", file, node, "--match", "timed", code=Exit.FOUND)
    ctl("diff", file, node, "--match", "timed", "--ignore-ttl")


def test_only_a_terminal_gets_a_progress_bar():
    path = FIXTURES / "mayfly-0.1.rdb"
    assert b"100%" in pexpect.spawn(programs.CTL, ["inspect", str(path)], timeout=60).read()
    assert "100%" not in ctl("inspect", path)


def test_memory_does_not_grow_with_the_file(lab, file, tmp_path, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=0")

    def peak_kb(*words):
        report = tmp_path / "peak"
        subprocess.run(["time", "-f%M", "-o", report, *command(*words)], check=True)
        return int(report.read_text())

    def peaks(node):
        return [
            peak_kb("snapshot", node, file),
            peak_kb("inspect", file),
            peak_kb("restore", file, node, "--replace"),
        ]

    node = lab.server()
    fill(node, "key", 1000)
    small = peaks(node)
    fill(node, "key", 16_000)
    growth = [after - before for before, after in zip(small, peaks(node), strict=True)]
    assert max(growth) < file.stat().st_size / 1024 / 3
