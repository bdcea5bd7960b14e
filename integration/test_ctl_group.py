"""mayflyctl up, status and failover."""

import json
import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from integration.harness import programs
from integration.harness.client import Client
from integration.harness.ctl import Exit, command, ctl, ctl_json
from integration.harness.replication import agree, catch_up
from integration.harness.waiting import PATIENCE, eventually

# So that a busy machine starts no election of its own.
STEADY = ("--failover-timeout", 1500)


def up(lab, tmp_path, *options):
    """The process, once it is ready, and its nodes. Temporary folders go in `tmp_path`."""
    words = command("up", "--json", *options)
    env = os.environ | {"TMPDIR": str(tmp_path)}
    process = lab.spawn(words, stdout=subprocess.PIPE, env=env)
    return process, json.loads(process.stdout.readline())["nodes"]


def connect(lab, node):
    return lab.enter_context(Client(int(node["address"].rpartition(":")[2])))


def has_ended(node):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{node['pid']}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    return True


def is_healthy(node):
    return subprocess.run(command("status", node["address"]), capture_output=True).returncode == 0


def test_up_runs_a_group_that_hands_over_and_survives_a_crash(lab, tmp_path):
    process, nodes = up(lab, tmp_path, "--port", 0, "--", "--maxmemory", "64mb", *STEADY)
    first, second, third = nodes
    primary = connect(lab, first)
    for name, value in (
        ("maxmemory", 64 << 20),
        ("maxmemory-policy", "allkeys-adaptive"),
        ("appendonly", "yes"),
    ):
        assert primary("CONFIG", "GET", name)[1].decode() == str(value)
    with build_opener(ProxyHandler({})).open(first["dashboard"] + "primary") as page:
        assert page.status == 200
    primary("SET", "kept", 1)

    eventually(lambda: is_healthy(first), "the group did not become healthy")
    status = ctl_json("status", third["address"])
    assert (status["group"], status["primary"]) == ("mayfly", first["address"])
    assert [node["role"] for node in status["nodes"]] == ["primary", "replica", "replica"]
    assert status["nodes"][0]["term"] >= 1

    moved = ctl_json("failover", second["address"], "--to", third["address"])
    assert moved == {"primary": third["address"], "previous": first["address"]}
    assert connect(lab, third)("INCR", "kept") == 2
    assert "already" in ctl("failover", first["address"], "--to", third["address"])
    heir = ctl_json("failover", first["address"])["primary"]
    (doomed,) = (node for node in (first, second) if node["address"] == heir)

    os.kill(doomed["pid"], signal.SIGKILL)
    assert [json.loads(process.stdout.readline())["event"] for _ in "12"] == ["ended", "restarted"]
    eventually(lambda: is_healthy(third), "the group did not recover")
    assert connect(lab, doomed)("GET", "kept") == b"2"

    process.send_signal(signal.SIGINT)
    assert process.wait(60) == Exit.OK
    assert all(map(has_ended, nodes))
    assert not any(tmp_path.iterdir())


def test_status_says_why_a_group_has_no_primary(lab, tmp_path):
    _, nodes = up(lab, tmp_path, "--port", 0, "--http-port", 0)
    assert nodes[0]["dashboard"] is None
    for node in nodes[:2]:
        os.kill(node["pid"], signal.SIGSTOP)

    def troubles():
        status = ctl_json("status", nodes[2]["address"], "--timeout", 1, code=Exit.FOUND)
        assert status["primary"] is None
        return sorted(str(node["trouble"]).partition(":")[0] for node in status["nodes"])

    wanted = ["no answer in 1.0s", "no answer in 1.0s", "no majority"]
    eventually(lambda: troubles() == wanted, "status did not explain")


def test_nodes_do_not_outlive_a_killed_up_and_dir_keeps_their_data(lab, tmp_path):
    port = lab.reserve_port()
    options = ("--replicas", 0, "--port", port, "--dir", tmp_path / "data")
    process, (node,) = up(lab, tmp_path, *options)
    connect(lab, node)("SET", "kept", 1)
    process.kill()
    eventually(lambda: has_ended(node), "the node outlived mayflyctl")
    process, (node,) = up(lab, tmp_path, *options)
    client = connect(lab, node)
    assert client("GET", "kept") == b"1"
    client.send("SHUTDOWN")
    assert process.wait(PATIENCE) == Exit.OK


def test_up_with_a_password(lab, tmp_path):
    _, nodes = up(lab, tmp_path, "--port", 0, "--replicas", 1, "--", "--requirepass", "x", *STEADY)
    assert "password" in ctl("status", nodes[1]["address"], code=Exit.FAILED)
    assert connect(lab, nodes[1])("AUTH", "x") == "OK"


def test_up_says_why_it_cannot_start(tmp_path):
    def complaint(*options, code):
        return ctl("up", "--replicas", 0, *options, code=code, env={"TMPDIR": str(tmp_path)})

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is in use" in complaint("--port", port, code=Exit.FAILED)
        assert "--http-port" in complaint("--port", 0, "--http-port", port, code=Exit.FAILED)
    settings = ("--port", 0, "--")
    assert "'maxmemory'" in complaint(*settings, "--maxmemry", "1gb", code=Exit.USAGE)
    assert "`up` sets it" in complaint(*settings, "--port", 1, code=Exit.USAGE)
    assert "Is a directory" in complaint(*settings, "--logfile", tmp_path, code=Exit.FAILED)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("program", ["mayfly", "redis"])
def test_status_and_failover_without_a_group(lab, program):
    binary = programs.SERVER if program == "mayfly" else programs.redis()
    primary = lab.server(binary=binary)
    heir, other = (lab.replica(primary, binary=binary) for _ in "12")
    primary.client("SET", "a", 1)
    catch_up(primary, heir, other)
    status = ctl_json("status", f"localhost:{other.port}")
    assert (status["group"], status["primary"]) == (None, primary.address)
    assert [node["keys"] for node in status["nodes"]] == [1, 1, 1]

    stranger = lab.server(binary=binary)
    assert "not in this group" in ctl("failover", primary, "--to", stranger, code=Exit.FAILED)
    assert "FAILOVER failed" in ctl("failover", stranger, code=Exit.FAILED)
    ctl("failover", other, "--to", f"localhost:{heir.port}")
    heir.client("SET", "b", 1)
    agree(heir, primary, other)

    heir.kill()
    assert "there is no primary" in ctl("status", primary, code=Exit.FOUND)
    assert "no primary answers" in ctl("failover", primary, code=Exit.FAILED)


def test_status_lists_a_group_that_has_never_had_a_primary(lab):
    ports = [lab.reserve_port() for _ in range(3)]
    names = [f"127.0.0.1:{port}" for port in ports]
    lab.server("--failover-peers", " ".join(names), port=ports[0])
    status = ctl_json("status", names[0], code=Exit.FOUND)
    assert (status["group"], status["primary"]) == ("mayfly", None)
    assert {node["address"] for node in status["nodes"]} == set(names)


def test_up_refuses_more_replicas_than_a_group_can_have():
    done = subprocess.run(command("up", "--port", 0, "--replicas", 7), capture_output=True)
    assert (done.returncode, b"--replicas" in done.stderr) == (Exit.USAGE, True)
