"""The AOFs of Redis and Valkey, loaded by a server and read by mayflyctl."""

import os
import shutil

import pytest

from integration.harness.client import encode
from integration.harness.ctl import Exit, ctl, ctl_json
from integration.harness.files import AOF, await_aof_rewrite, files_in, rewrite_aof
from integration.harness.keyspace import contents
from integration.harness.refusals import refusal_to_start
from integration.harness.talk import do, expect
from integration.harness.waiting import now_ms

SET = encode("SELECT", 0) + encode("SET", "k", "logged")
MANIFEST = "appendonlydir/appendonly.aof.manifest"
LIBRARY = "#!lua name=one\nredis.register_function('one', function() return 1 end)"


def stopped_with(lab, files, *flags):
    """A server that has not started yet on these files."""
    server = lab.server()
    server.kill()
    server.command += flags
    for name, content in files.items():
        (server.folder / name).parent.mkdir(exist_ok=True)
        (server.folder / name).write_bytes(content)
    return server


@pytest.mark.parametrize(
    ("name", "preamble"), [("redis74", "no"), ("redis", "yes"), ("valkey", "yes")]
)
def test_a_real_aof_is_loaded_once_and_left_alone(lab, peer, tmp_path, name, preamble):
    flags = (*AOF, "--appendfilename", "cache 1", "--aof-use-rdb-preamble", preamble)
    theirs = lab.server(*flags, "--aof-timestamp-enabled", "yes", binary=peer(name))
    do(theirs.client, "SET stale v", "SAVE", "DEL stale", ("FUNCTION", "LOAD", LIBRARY))
    do(theirs.client, "SET text v EX 1000", "RPUSH list a b", "HSET hash f v", "ZADD zset 1 m")
    rewrite_aof(theirs)
    do(theirs.client, "MULTI", "INCR n", "SELECT 3", "SET far v", "SELECT 0", "EXEC", "SADD set m")
    wanted = contents(theirs.client)
    theirs.kill()

    ours = stopped_with(lab, {}, *flags)
    shutil.copytree(theirs.folder, ours.folder, dirs_exist_ok=True)
    before = files_in(ours.folder)
    ours.start()
    assert contents(ours.client) == wanted
    expect(ours.client, ("FCALL one 0", 1), ("INCR n", 2), ("MOVE n 3", 1))
    ours.restart()
    expect(ours.client, ("GET n", None), ("SELECT 3", "OK"), ("MGET n far", [b"2", b"v"]))
    assert all((ours.folder / path).read_bytes() == content for path, content in before.items())

    # The same as one file, which is how Redis wrote it before version 7.
    single = tmp_path / "appendonly.aof"
    parts = sorted((theirs.folder / "appendonlydir").glob("*.[bi][an]*"))
    single.write_bytes(b"".join(part.read_bytes() for part in parts))
    for path in (theirs.folder, single):
        assert ctl_json("inspect", path)["keys"] == len(wanted) + 1
        ctl("restore", path, ours, "--replace")
        do(ours.client, "SELECT 0")
        assert contents(ours.client) == wanted


def test_deadlines_are_judged_only_once_all_of_it_is_replayed(lab):
    past = now_ms() - 1000
    commands = [("SET", "kept", 1), ("PEXPIREAT", "kept", past), ("PERSIST", "kept")]
    commands += [("SET", "due", 1, "PXAT", past), ("INCR", "due")]
    commands += [("EVAL", "redis.call('SET', 'scripted', 1) return redis.call('NOPE')", 0)]
    aof = b"".join(encode(*command) for command in commands)
    server = stopped_with(lab, {"appendonly.aof": aof}, *AOF)
    server.start()
    assert contents(server.client).keys() == {b"kept", b"scripted"}
    assert "1 scripts in appendonly.aof ended with an error" in server.log()


@pytest.mark.parametrize(
    "tail", [b"#TS:17", encode("DEL", "k")[:-3], encode("MULTI") + encode("DEL", "k")]
)
def test_a_torn_tail_is_left_out_unless_that_is_forbidden(lab, tail):
    server = stopped_with(lab, {"appendonly.aof": SET + tail}, *AOF)
    assert f"starts at byte {len(SET)}" in refusal_to_start(server, "--aof-load-truncated", "no")
    server.start()
    expect(server.client, ("GET k", b"logged"))
    assert f"Those {len(tail)} bytes are left out" in server.log()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"appendonly.aof": SET + bytes(9) + SET}, f"damaged at byte {len(SET)}"),
        ({"appendonly.aof": SET + encode("JSON.SET", "d", "$", 1)}, "cannot apply 'JSON.SET'"),
        ({"appendonly.aof": encode("SELECT", 5000)}, "out of range"),
        ({"appendonly.aof": b"REDIS0009\xfe"}, "truncated"),
        ({MANIFEST: b"of Redis"}, "line 1"),
        ({MANIFEST: b"file gone seq 1 type i\n"}, "gone: No such file"),
        (
            {
                MANIFEST: b"file b seq 1 type i\r\nfile old seq 1 type h\r\nfile a seq 2 type b",
                "appendonlydir/a": SET[:-1],
                "appendonlydir/b": SET,
            },
            "a: it is not the last file",
        ),
    ],
)
def test_one_that_cannot_be_loaded_whole_stops_the_start(lab, files, cause):
    server = stopped_with(lab, files, *AOF)
    assert cause in refusal_to_start(server)
    path = server.folder / next(iter(files))
    unopened = len(files) == 1 and MANIFEST in files
    assert cause in ctl("inspect", path, code=Exit.FAILED if unopened else Exit.DAMAGED)


def test_it_does_not_come_back_over_a_dump_of_mayfly(lab):
    server = stopped_with(lab, {"appendonly.aof": SET}, *AOF)
    server.start()
    await_aof_rewrite(server)
    do(server.client, "SET k newer", "SAVE")
    server.kill()
    shutil.rmtree(server.folder / "appendonlydir")
    later = (server.folder / "dump.rdb").stat().st_mtime + 60
    os.utime(server.folder / "appendonly.aof", (later, later))
    assert "Move away the one that is out of date" in refusal_to_start(server)
    os.utime(server.folder / "appendonly.aof", (0, 0))
    server.start()
    expect(server.client, ("GET k", b"newer"))


def test_one_under_another_name_gets_a_warning(lab):
    server = stopped_with(lab, {"cache.aof": SET}, *AOF)
    server.start()
    assert "cache.aof looks like an AOF of Redis" in server.log()


def test_a_first_start_with_the_wrong_settings_does_not_hide_it(lab):
    server = stopped_with(lab, {"appendonly.aof": SET})
    server.start()
    do(server.client, "SAVE")
    server.kill()
    assert "a dump of mayfly with no keys" in refusal_to_start(server, *AOF)
    (server.folder / "dump.rdb").unlink()
    server.command += AOF
    server.start()
    expect(server.client, ("GET k", b"logged"))


def test_mayflyctl_does_not_take_it_for_the_newer_aof_beside_it(lab):
    server = stopped_with(lab, {MANIFEST: b"file a seq 1 type i\n", "appendonlydir/a": SET}, *AOF)
    server.start()
    await_aof_rewrite(server)
    server.kill()
    assert "an AOF of mayfly as well" in ctl("inspect", server.folder, code=Exit.FAILED)
    assert ctl_json("inspect", server.folder / MANIFEST)["keys"] == 1
