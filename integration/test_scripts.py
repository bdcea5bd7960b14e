"""scripts/run, and the check of includes in scripts/lint."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pexpect
import pytest

from integration.harness import programs
from integration.harness.client import Client
from integration.harness.ctl import Exit
from integration.harness.waiting import PATIENCE, eventually

RUN = str(programs.TOP / "scripts/run")
ALREADY_BUILT = os.environ | {"MAYFLY_BIN": str(programs.BIN)}


@pytest.fixture
def ports(lab):
    return lab.reserve_ports_in_a_row(3)


def is_listening(port):
    with suppress(ConnectionRefusedError), Client(port):
        return True
    return False


@pytest.mark.parametrize("stop", ["Ctrl-C", "SIGTERM"])
def test_run_starts_a_primary_and_two_replicas_and_stops_them_all(lab, ports, stop):
    script = pexpect.spawn(RUN, [str(ports[0])], env=ALREADY_BUILT, timeout=60)
    lab.callback(script.close, force=True)
    script.expect_exact(f"redis-cli -p {ports[0]} set")
    script.expect_exact("Ctrl-C stops")
    primary, *replicas = (lab.enter_context(Client(port)) for port in ports)
    primary("SET", "greeting", "hello")
    eventually(lambda: all(r("GET", "greeting") for r in replicas), "a replica did not follow")
    if stop == "Ctrl-C":
        script.sendintr()
    else:
        script.kill(signal.SIGTERM)
    script.expect(pexpect.EOF)
    assert script.wait() == 0
    assert not any(map(is_listening, ports))


def test_run_names_a_port_that_is_taken(ports):
    with socket.create_server(("127.0.0.1", ports[1])):
        result = subprocess.run(
            [RUN, str(ports[0])],
            env=ALREADY_BUILT,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
    assert result.returncode == Exit.FAILED
    assert f"port {ports[1]} is in use" in result.stderr
    assert not is_listening(ports[0])


@pytest.mark.parametrize(
    ("file", "include", "complaint"),
    [
        ("store/a.cpp", '"common/clock.h"', ""),
        ("server/net/a.cpp", '"server/net/socket.h"', ""),
        ("tests/persistence/a.cpp", "<rocksdb/db.h>", ""),
        ("store/a.cpp", '"commands/call.h"', "store/ may not include commands/"),
        ("replica/a.cpp", '"primary/reaper.h"', "replica/ may not include primary/"),
        ("primary/a.cpp", '"replica/link.h"', "primary/ may not include replica/"),
        ("store/a.cpp", '"../server/node.h"', "from the top of the tree"),
        ("server/a.cpp", '"server/net/socket.h"', "its place in SERVER_PARTS"),
        ("server/users/a.cpp", '"server/net/socket.h"', "which comes after it"),
        ("server/node.cpp", '"server/net/socket.h"', "boost/asio headers belong in"),
        ("server/net/a.cpp", "<boost/beast/http.hpp>", "boost/beast headers belong in"),
        ("persistence/rdb/a.cpp", "<rocksdb/db.h>", "rocksdb/ headers belong in"),
    ],
)
def test_layer_check(tmp_path, file, include, complaint):
    for name, header in ((file, include), ("server/net/socket.h", "<boost/asio.hpp>")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#include {header}\n")
    result = subprocess.run(
        [sys.executable, "-m", "scripts.checks.layers", file],
        cwd=tmp_path,
        env={"PYTHONPATH": str(programs.TOP)},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (1 if complaint else 0, "")
    assert complaint in result.stdout
