"""mayflyctl aof show and aof export."""

import shutil
from datetime import UTC, datetime

import pytest

from integration.harness.ctl import Exit, ctl, ctl_json, ctl_lines
from integration.harness.files import AOF, await_aof_rewrite, files_in, rewrite_aof
from integration.harness.keyspace import contents, fill
from integration.harness.talk import do, expect
from integration.harness.waiting import HOUR_MS, eventually, now_ms, outlast

LIBRARY = "#!lua name=lib\nredis.register_function('answer', function() return 42 end)"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "export.rdb"


def logging(lab, *flags):
    server = lab.server(*AOF, *flags)
    await_aof_rewrite(server)
    return server


def entries(server, *options):
    lines = ctl_lines("aof", "show", server.folder, *options)
    return [line for line in lines if line.get("command", ["SELECT"])[0] != "SELECT"]


def quiet_moment():
    """A millisecond after all that was written so far, and before all that will be."""
    moment = now_ms() + 1
    eventually(lambda: now_ms() > moment, "the clock stands still")
    return moment


def exported_keys(server, file, *options):
    ctl("aof", "export", server.folder, file, *options)
    return sorted(key["key"] for key in ctl_lines("inspect", file, "--keys", "*"))


def test_show_prints_every_effect_with_its_offset_and_time(lab):
    server = logging(lab)
    start = now_ms()
    do(server.client, "SELECT 2", "SET brief x PX 1")
    eventually(lambda: server.client("DBSIZE") == 0, "the key did not expire")
    since = quiet_moment()
    server.client("SET", b"\x1b[2J\n", "v" * 300)
    shown = entries(server)
    assert [entry["command"][:2] for entry in shown] == [
        ["SET", "brief"],
        ["DEL", "brief"],
        ["SET", "\x1b[2J\n"],
    ]
    assert all(entry["db"] == 2 and start <= entry["time_ms"] <= now_ms() for entry in shown)
    assert shown[2]["offset"] - shown[1]["offset"] == len(b"*2\r\n$3\r\nDEL\r\n$5\r\nbrief\r\n")
    assert entries(server, "--since", since) == shown[2:]
    assert rf'SET "\x1b[2J\x0a" {"v" * 200}...(300 bytes)' in ctl("aof", "show", server.folder)
    assert "v" * 300 in ctl("aof", "show", server.folder / "appendonlydir", "--full")


@pytest.mark.quick
def test_a_flushall_is_undone(lab, file):
    server = logging(lab)
    do(server.client, f"SET timed x PX {HOUR_MS}", "HSET h f v g w")
    rewrite_aof(server)
    later = now_ms() + HOUR_MS
    do(
        server.client,
        ("FUNCTION", "LOAD", LIBRARY),
        f"HPEXPIREAT h {later} FIELDS 1 f",
        "RPUSH l a",
    )
    before = contents(server.client)
    do(server.client, "FLUSHALL", "FUNCTION FLUSH")
    (offset,) = (e["offset"] for e in entries(server) if e["command"][0] == "FLUSHALL")
    exported = ctl_json("aof", "export", server.folder, file, "--at-offset", offset)
    assert (exported["keys"], exported["offset"]) == (3, offset)
    ctl("restore", file, server)
    assert contents(server.client) == before
    expect(server.client, ("FCALL answer 0", 42), ("HPEXPIRETIME h FIELDS 2 f g", [later, -1]))


def test_export_reaches_any_moment_in_the_history_and_changes_nothing(lab, file):
    server = logging(lab, "--aof-history", "1h")
    moments = []
    for key in "abc":
        server.client("SET", key, 1)
        moments.append(quiet_moment())
        rewrite_aof(server)
    server.kill()
    untouched = files_in(server.folder)
    assert exported_keys(server, file, "--at", moments[0]) == ["a"]
    date = datetime.fromtimestamp(moments[1] / 1000, UTC).isoformat()
    assert exported_keys(server, file, "--at", date) == ["a", "b"]
    assert (
        exported_keys(server, file, "--at", "0s ago") == exported_keys(server, file) == list("abc")
    )
    assert [entry["command"][1] for entry in entries(server)] == list("abc")
    assert files_in(server.folder) == untouched


def test_what_is_logged_during_a_rewrite_is_shown_once(lab):
    server = logging(lab, "--aof-history", "1h")
    fill(server, "key", 2000)
    since = quiet_moment()
    server.client("BGREWRITEAOF")
    for number in range(50):
        server.client("SET", "n", number)
    await_aof_rewrite(server)
    assert [int(entry["command"][2]) for entry in entries(server, "--since", since)] == [*range(50)]


def test_export_judges_deadlines_at_its_own_moment(lab, file):
    server = logging(lab)
    soon = lab.soon(300)
    server.client("SET", "brief", "x", "PXAT", soon)
    moment = quiet_moment()
    outlast(soon)
    server.client("SET", "later", "x")
    assert exported_keys(server, file, "--at", moment) == ["brief"]
    assert ctl_json("inspect", file)["saved_at_ms"] == moment
    assert exported_keys(server, file) == ["later"]


def test_export_never_splits_a_transaction(lab, file):
    server = logging(lab)
    do(server.client, "SET a 1", "MULTI", "SET b 1", "SET c 1", "EXEC")
    offsets = {" ".join(entry["command"]): entry["offset"] for entry in entries(server)}
    assert exported_keys(server, file, "--at-offset", offsets["SET c 1"]) == ["a"]
    assert exported_keys(server, file, "--at-offset", offsets["MULTI"] - 1) == []


def test_export_of_many_databases(lab, file):
    server = logging(lab, "--databases", 1000)
    do(server.client, "SELECT 999", "SET far 1")
    assert "--databases" in ctl("aof", "export", server.folder, file, code=Exit.DAMAGED)
    assert exported_keys(server, file, "--databases", 1000) == ["far"]


def test_a_bad_request_says_why_and_writes_nothing(lab, file):
    server = logging(lab)
    server.client("SET", "a", 1)
    end = server.stat("replication", "master_repl_offset")
    cut = ctl_lines("aof", "show", server.folder)[0]["time_ms"]
    covers = f"covers {datetime.fromtimestamp(cut // 1000, UTC):%Y-%m-%dT%H:%M:%S}"
    for options, complaint in (
        (["--at", "1h ago"], covers),
        (["--at", now_ms() + HOUR_MS], covers),
        (["--at-offset", end + 1], f"covers 0 to {end}"),
        (["--at", "teatime"], "is not a time"),
        (["--at", "1s ago", "--at-offset", 0], "not both"),
    ):
        assert complaint in ctl("aof", "export", server.folder, file, *options, code=Exit.USAGE)
    ctl("aof", "export", server.folder, server.folder / "appendonlydir/CURRENT", code=Exit.REFUSED)
    assert "holds no AOF" in ctl("aof", "show", file.parent, code=Exit.FAILED)
    assert "No such file" in ctl("aof", "show", file, code=Exit.FAILED)
    assert not any(file.parent.iterdir())


def test_a_damaged_aof_exports_nothing(lab, file, tmp_path):
    server = logging(lab)
    fill(server, "key", 200)
    rewrite_aof(server)
    server.kill()
    copy = shutil.copytree(server.folder, tmp_path / "copy")
    largest = max(copy.rglob("*.sst"), key=lambda path: path.stat().st_size)
    with largest.open("r+b") as table:
        table.seek(largest.stat().st_size // 2)
        table.write(b"damage")
    assert f"{largest.name} offset" in ctl("aof", "export", copy, file, code=Exit.DAMAGED)
    assert [*tmp_path.iterdir()] == [copy]
