"""Snapshots through pipes, and under gzip and zstd."""

import gzip
import json
import subprocess

import pytest

from integration.harness.ctl import Exit, command, ctl, ctl_json
from integration.harness.keyspace import MB, contents, noise
from integration.harness.talk import do


@pytest.fixture
def node(lab):
    """One value does not compress, and the other expands to many of a codec's pieces."""
    node = lab.server()
    do(node.client, ("SET", "noise", noise(MB)), ("SET", "zeros", bytes(3 * MB)), "SET t v EX 900")
    return node


def piped(*words, data=b"", code=Exit.OK):
    done = subprocess.run(command(*words), input=data, capture_output=True, timeout=120)
    assert done.returncode == code, done.stderr
    return done


def program(*words, data):
    return subprocess.run(words, input=data, capture_output=True, check=True).stdout


@pytest.mark.quick
@pytest.mark.parametrize(("name", "ending"), [("gzip", "gz"), ("zstd", "zst")])
def test_files_are_those_of_the_usual_programs(lab, node, tmp_path, name, ending):
    ours, theirs = tmp_path / f"ours.rdb.{ending}", tmp_path / "theirs"
    assert ctl_json("snapshot", node, ours)["bytes"] == ours.stat().st_size < 2 * MB
    plain = program(name, "-d", data=ours.read_bytes())
    whole = program(name, data=plain[:1000]) + program(name, data=plain[1000:])
    theirs.write_bytes(whole)
    report = ctl_json("inspect", theirs)
    assert (report["compression"], report["keys"]) == (name, 3)
    ctl("diff", ours, theirs)
    target = lab.server()
    ctl("restore", ours, target, "--rebase-ttl", "--dry-run")
    ctl("restore", theirs, target)
    assert contents(target.client) == contents(node.client)

    flipped = whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]
    for damaged in (whole[:-1], whole[: MB // 2], whole[:6], flipped, whole + b"more"):
        theirs.write_bytes(damaged)
        assert "byte " in ctl("restore", theirs, target, "--replace", code=Exit.DAMAGED)
    assert target.client("DBSIZE") == 3


def test_a_pipe_gets_the_snapshot_or_nothing(lab, node):
    plain = piped("snapshot", node, "-")
    assert plain.stdout.startswith(b"REDIS") and b"Saved 3 keys" in plain.stderr
    packed = piped("snapshot", node, "-", "--compress", "gzip", "--json")
    assert json.loads(packed.stderr)["bytes"] == len(packed.stdout)
    assert gzip.decompress(packed.stdout).startswith(b"REDIS")

    target = lab.server()
    assert b"3 keys" in piped("inspect", "-", data=plain.stdout).stdout
    piped("restore", "-", target, data=plain.stdout[:-9], code=Exit.DAMAGED)
    piped("restore", "-", target, data=b"", code=Exit.DAMAGED)
    piped("restore", "-", target, data=packed.stdout)
    piped("diff", target, "-", data=plain.stdout)
    piped("diff", "-", "-", code=Exit.USAGE)
    assert b"give -" in piped("inspect", "/dev/stdin", code=Exit.FAILED).stderr
    node.kill()
    assert piped("snapshot", node, "-", "--json", code=Exit.FAILED).stdout == b""
