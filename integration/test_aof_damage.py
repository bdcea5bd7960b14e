"""The AOF is whole or says why not: damage, power cuts, and mayflyctl aof repair."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from integration.harness.ctl import Exit, command, ctl, ctl_json, ctl_lines
from integration.harness.files import AOF, await_aof_rewrite, files_in, rewrite_aof, stop
from integration.harness.group import Group

KEYS = 100
PAGE = 4096


def write(server, numbers=range(KEYS)):
    for number in numbers:
        server.client("SET", f"key-{number:03}", "v" * 100)


def killed_after_writes(lab):
    server = lab.server(*AOF)
    await_aof_rewrite(server)
    write(server)
    server.kill()
    return server


def holder(server, marker=b"key-050"):
    return next(p for p in (server.folder / "appendonlydir").iterdir() if marker in p.read_bytes())


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


def record_of_key_50(log):
    """Where its header is: a checksum (4 bytes), a length (2) and a type (1)."""
    content, at = log.read_bytes(), 0
    while True:
        end = at + 7 + int.from_bytes(content[at + 4 : at + 6], "little")
        if end > content.index(b"key-050"):
            return at
        at = end


DAMAGE = {
    "flipped length": lambda log, at: overwrite(log, at + 5, b"\x40"),
    "zeroed header": lambda log, at: overwrite(log, at, bytes(7)),
    "zeroed page": lambda log, at: overwrite(log, at, bytes(PAGE)),
    "cut short": os.truncate,
}


def damage(server, kind="zeroed header"):
    log = holder(server)
    at = record_of_key_50(log)
    DAMAGE[kind](log, at)
    return log, at


def refusal(server):
    before, seen = files_in(server.folder), len(server.log())
    with pytest.raises(RuntimeError):
        server.start()
    assert files_in(server.folder) == before
    message = server.log()[seen:]
    assert "mayflyctl aof repair" in message
    return message


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_to_synced_writes_stops_the_start_until_it_is_repaired(lab, kind):
    server = killed_after_writes(lab)
    log, at = damage(server, kind)
    assert re.search(rf"{log.name} .* at byte {at}\b", refusal(server))

    damaged = files_in(log.parent)
    report = ctl_json("aof", "repair", server.folder)
    assert report["repaired"]
    assert not report["recovering"]
    assert log.name in report["damage"]
    assert files_in(Path(report["copy"])) == damaged
    assert (report["lost_bytes"] > 0) == (kind != "cut short")

    server.start()
    assert server.client("DBSIZE") == 50
    assert server.stat("replication", "master_repl_offset") == report["offset"]
    write(server, [KEYS])
    server.restart()
    assert server.client("DBSIZE") == 51


@pytest.mark.parametrize(
    ("pattern", "keys"), [("*.log", 0), ("CURRENT", KEYS), ("MANIFEST*", KEYS)]
)
def test_a_missing_file_stops_the_start_until_it_is_repaired(lab, pattern, keys):
    server = killed_after_writes(lab)
    gone = max((server.folder / "appendonlydir").glob(pattern))
    gone.unlink()
    assert f"{gone.name} file is missing" in refusal(server)
    assert "Any later write is lost" in ctl("aof", "repair", server.folder / "appendonlydir")
    server.start()
    assert server.client("DBSIZE") == keys


def test_a_zeroed_page_that_was_not_synced_only_warns(lab, tmp_path):
    server = lab.server("--appendonly", "yes", "--appendfsync", "no")
    write(server, range(10))
    server.client("WAITAOF", 1, 0, 0)
    write(server, range(10, KEYS))
    server.kill()
    log, at = damage(server, "zeroed page")
    warning = f"The {log.stat().st_size - at} bytes from there on are dropped"

    before = files_in(server.folder)
    assert warning in ctl("aof", "show", server.folder)
    assert warning in ctl("aof", "export", server.folder, tmp_path / "export.rdb")
    assert "not damaged" in ctl("aof", "repair", server.folder)
    assert files_in(server.folder) == before

    server.start()
    assert server.client("DBSIZE") == 50
    assert warning in server.log()


def test_repair_leaves_a_running_or_sound_aof_alone(lab):
    server = lab.server(*AOF)
    write(server)
    assert "in use" in ctl("aof", "repair", server.folder, code=Exit.REFUSED)
    assert "in use" in ctl("aof", "repair", server.folder / "appendonlydir", code=Exit.REFUSED)
    stop(server)
    before = files_in(server.folder)
    assert ctl_json("aof", "repair", server.folder) == {"repaired": False}
    assert files_in(server.folder) == before


def test_repair_changes_nothing_when_no_base_is_whole(lab):
    server = lab.server(*AOF)
    write(server)
    rewrite_aof(server)
    server.kill()
    table = max(server.folder.rglob("*.sst"), key=lambda path: path.stat().st_size)
    overwrite(table, 100, b"damage")
    assert f"{table.name} offset" in refusal(server)
    before = files_in(server.folder)
    assert "move its folder away" in ctl("aof", "repair", server.folder, code=Exit.DAMAGED)
    assert files_in(server.folder) == before
    (server.folder / "appendonlydir").rename(server.folder / "damaged")
    server.start()
    assert server.client("DBSIZE") == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_a_repair_by_root_keeps_the_owner(lab):
    server = killed_after_writes(lab)
    damage(server)
    folder = server.folder / "appendonlydir"
    os.chown(folder, 1234, 1234)
    ctl("aof", "repair", server.folder)
    assert {path.stat().st_uid for path in (folder, *folder.iterdir())} == {1234}


def test_show_and_export_read_up_to_the_damage_and_say_so(lab, tmp_path):
    server = killed_after_writes(lab)
    log, _ = damage(server)
    *entries, last = ctl_lines("aof", "show", server.folder, code=Exit.DAMAGED)
    assert entries[-1]["command"][1] == "key-049"
    assert log.name in last["error"]
    end = re.search(r"offset (\d+)", last["error"])[1]

    file = tmp_path / "export.rdb"
    assert log.name in ctl("aof", "export", server.folder, file, code=Exit.DAMAGED)
    assert not file.exists()
    said = ctl("aof", "export", server.folder, file, "--at-offset", end)
    assert "50 keys" in said
    assert log.name in said


def test_a_repaired_member_is_recovering_and_cannot_lose_a_quorum_write(lab):
    group = Group(lab, *AOF, "--replication-ack", "quorum")
    primary = group.primary()
    repaired, behind = group.others(primary)
    for member in group.members:
        await_aof_rewrite(member)
    behind.kill()
    write(primary)
    repaired.kill()
    primary.kill()
    damage(repaired)
    assert ctl_json("aof", "repair", repaired.folder)["recovering"]

    # Were the repaired member trusted, these two would be a majority that lacks half of the keys.
    repaired.start()
    behind.start()
    assert repaired.stat("failover", "failover_recovering") == 1
    primary.start()
    group.settle()
    assert [member.client("DBSIZE") for member in group.members] == [KEYS] * 3


def test_a_tool_reads_an_aof_of_more_files_than_its_soft_limit(lab):
    server = lab.server(*AOF, "--aof-history", "1h")
    for number in range(12):
        write(server, [number])
        rewrite_aof(server)
    stop(server)
    limited = ["prlimit", "--nofile=12:", *command("aof", "show", server.folder)]
    assert b"key-011" in subprocess.run(limited, capture_output=True, check=True).stdout
