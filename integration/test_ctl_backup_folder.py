"""mayflyctl backup: its source, its folder, its schedule and its rights."""

import json
import re
import shlex
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from integration.harness import programs
from integration.harness.ctl import Exit, command, ctl, ctl_json
from integration.harness.files import AOF, await_aof_rewrite
from integration.harness.group import Group
from integration.harness.keyspace import contents, fill
from integration.harness.replication import await_link
from integration.harness.server import reserved_port
from integration.harness.talk import do
from integration.harness.waiting import PATIENCE, eventually, now_ms

ONLY_ONE = ("--keep-last", 1, "--keep-daily", 0, "--keep-weekly", 0)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def user_for(server, *tools):
    """Makes a user with the rights that the docs give for the tools, and gives its options."""
    page = (programs.TOP / "docs/backups.md").read_text()
    rules = [re.search(rf"^\| `{tool}`.*? \| `(.*)` \|$", page, re.M)[1] for tool in tools]
    words = " ".join(rules).replace("\\", "").split()
    server.client("ACL", "SETUSER", "tool", "reset", "on", ">secret", *words)
    return "--user", "tool", "--password", "secret"


@pytest.mark.quick
def test_a_group_is_backed_up_from_a_replica_with_the_documented_rights(lab, tmp_path):
    group = Group(lab)
    primary = group.primary()
    for member in group.members:
        login = user_for(member, "backup")
        assert member.stat("persistence", "last_backup_time") == 0
    fill(primary, "key", 200)
    start = now_ms() // 1000
    with reserved_port() as nobody:
        taken = ctl_json("backup", f"127.0.0.1:{nobody}", primary, tmp_path / "new", *login)
    assert (taken["role"], taken["keys"]) == ("replica", 200)
    assert taken["node"] != primary.address
    (name,) = names(tmp_path / "new")
    assert re.fullmatch(r"mayfly-\d{8}T\d{6}\.\d{3}Z\.rdb\.zst", name)
    ctl("diff", taken["file"], primary)
    for member in group.members:
        assert member.stat("persistence", "last_backup_time") >= start - 1
        assert member.client("ACL", "LOG") == []


def test_the_documented_rights_suffice_for_the_other_tools(lab, tmp_path):
    node, file = lab.server(*AOF), tmp_path / "file.rdb"
    await_aof_rewrite(node)
    library = "#!lua name=lib\nredis.register_function('f', function() return 1 end)"
    do(node.client, "SET a 1", ("FUNCTION", "LOAD", library))
    ctl("snapshot", node, file, *user_for(node, "snapshot"))
    ctl("diff", file, node, *user_for(node, "snapshot"))
    do(node.client, "FLUSHALL")
    login = user_for(node, "restore")
    ctl("undo-flush", node.folder, node, *login)
    assert ctl_json("restore", file, node, "--merge", "--dry-run", *login)["would_overwrite"] == 1
    login = user_for(node, "restore", "restore --replace")
    for options in ([], ["--db", 0], ["--match", "a"]):
        ctl("restore", file, node, "--replace", *options, *login)
    assert node.client("ACL", "LOG") == []

    node.client("ACL", "SETUSER", "tool", "-exists")
    dry_run = ctl_json("restore", file, node, "--merge", "--dry-run", *login)
    assert dry_run["would_overwrite"] is None


def test_a_replica_that_is_not_in_step_is_passed_over(lab, peer, tmp_path):
    primary = lab.server()
    # A paused Redis stops applying the stream, though its link stays up.
    replica = lab.replica(primary, binary=peer("redis74"))
    do(replica.client, "CLIENT PAUSE 600000 WRITE")
    do(primary.client, "SET a 1")
    said = ctl("backup", replica, tmp_path, "--timeout", 2)
    assert "lags behind" in said and "1 key from the primary" in said

    primary.kill()
    do(replica.client, "CLIENT UNPAUSE")
    await_link(replica, "down")
    before = names(tmp_path)
    assert "no link" in ctl("backup", replica, tmp_path, *ONLY_ONE, code=Exit.FAILED)
    assert names(tmp_path) == before


def test_the_rule_prunes_only_its_own_files(lab, tmp_path):
    node = lab.server()
    do(node.client, "SET a 1")
    wednesday = datetime(2020, 1, 15, 18, tzinfo=UTC)
    old = {
        hours: f"mayfly-{wednesday - timedelta(hours=hours):%Y%m%dT%H%M%S}.000Z.rdb.zst"
        for hours in range(0, 24 * 20, 12)
    }
    foreign = ["notes.txt", old[36] + ".keep", "mayfly-20201399T000000.000Z.rdb.zst"]
    for name in (*old.values(), *foreign, ".mayfly-incoming.123.partial"):
        (tmp_path / name).write_text("x")
    rule = ("--keep-last", 3, "--keep-daily", 3, "--keep-weekly", 4)
    taken = ctl_json("backup", node, tmp_path, *rule)
    # The new one fills a place of each kind. Then come two more, Tuesday's, and two Sundays'.
    kept = [old[hours] for hours in (0, 12, 24, 24 * 3, 24 * 10)]
    assert names(tmp_path) == sorted([*kept, *foreign, taken["file"].rsplit("/")[-1]])
    assert (taken["kept"], len(taken["pruned"])) == (6, len(old) - 5)


def test_a_flushed_cache_does_not_push_out_the_last_good_backup(lab, tmp_path):
    node = lab.server()
    assert ctl_json("backup", node, tmp_path)["emptied"] is False
    fill(node, "key", 100)
    wanted = contents(node.client)
    good = ctl_json("backup", node, tmp_path, *ONLY_ONE)["file"]
    node.restart()
    do(node.client, "FLUSHALL")
    for _ in range(3):
        empty = ctl_json("backup", node, tmp_path, *ONLY_ONE, code=Exit.FOUND)
    assert empty["emptied"] and node.stat("persistence", "last_backup_time") == 0
    assert sorted(map(str, tmp_path.iterdir())) == [good, empty["file"]]

    do(node.client, "SET refilling 1")
    for _ in range(3):
        small = ctl_json("backup", node, tmp_path, *ONLY_ONE)["file"]
    assert sorted(map(str, tmp_path.iterdir())) == [good, small]
    ctl("restore", good, node, "--replace")
    assert contents(node.client) == wanted


def test_every_outlives_failures_and_ends_at_sigterm(lab, tmp_path):
    node = lab.server()
    node.kill()
    words = command("backup", node, tmp_path, "--every", 1, "--json")
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tool:
        try:
            reports = map(json.loads, tool.stdout)
            assert "cannot connect" in next(reports)["error"]
            node.start()
            taken = (report["file"] for report in reports if "file" in report)
            assert next(taken) < next(taken)
        finally:
            tool.terminate()
        assert tool.wait(PATIENCE) == 0
    assert len(names(tmp_path)) == 1


def test_slips_are_refused(lab, tmp_path, monkeypatch):
    one, other = lab.server(), lab.server()
    monkeypatch.chdir(tmp_path)
    for words in ([one], [one, other], [one, "redis://:secret@localhost"], [one, "-"]):
        said = ctl("backup", *words, code=Exit.USAGE)
        assert "then a folder" in said and "secret" not in said
    assert "same data" in ctl("backup", one, other, ".", code=Exit.REFUSED)
    assert names(tmp_path) == []

    with one.held():
        first = subprocess.Popen(command("backup", one, ".", "--timeout", 60))
        with open("/proc/locks") as locks:

            def is_locked():
                locks.seek(0)
                return f":{tmp_path.stat().st_ino} " in locks.read()

            eventually(is_locked, "the folder was not locked")
        assert "another backup" in ctl("backup", other, ".", code=Exit.FAILED)
    assert first.wait(PATIENCE) == 0


def test_the_packages_command_backs_up_a_redis_too(lab, peer, tmp_path):
    primary = lab.server(binary=peer("redis74"))
    lab.replica(primary, binary=peer("redis74"))
    do(primary.client, "SET a 1")
    unit = (programs.TOP / "deploy/package/mayfly-backup.service").read_text()
    line = re.search(r"^ExecStart=mayflyctl (.*)", unit, re.M)[1]
    line = line.replace("$MAYFLY_BACKUP_NODES", primary.address)
    line = line.replace("$MAYFLY_BACKUP_OPTIONS", "--keep-last 6")
    said = ctl(*shlex.split(line.replace("/var/lib/mayfly-backups", str(tmp_path))))
    assert "1 key from the replica" in said and "warning" not in said
